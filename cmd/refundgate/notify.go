package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/notify"
	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/internal/store"
)

type notifyCommands struct {
	Test    notifyTest    `cmd:"" help:"Send a test message on each channel, and say what failed."`
	List    notifyList    `cmd:"" help:"List the notifications that have not been delivered, and why."`
	Retry   notifyRetry   `cmd:"" help:"Try failed notifications again now, those given up on too."`
	Discard notifyDiscard `cmd:"" help:"Delete the notifications that were given up on."`
}

type channelFlags struct {
	tenantFlags
	Channel string `help:"Only this channel, such as email, slack.desk or webhooks.support." placeholder:"NAME"`
}

type (
	notifyRetry   struct{ channelFlags }
	notifyDiscard struct{ channelFlags }
)

type notifyTest struct {
	channelFlags
	To string `help:"Where the test e-mail goes; the from address by default." placeholder:"EMAIL"`
}

func (c notifyTest) Run(ctx context.Context) error {
	return c.with(ctx, func(core *server.Core) error {
		channels := slices.DeleteFunc(notify.Channels(c.Tenant, core.Config.Tenants[c.Tenant].Notify),
			func(channel notify.Channel) bool { return c.Channel != "" && channel.Name != c.Channel })
		if len(channels) == 0 {
			return fmt.Errorf("there is no channel to test: see tenants.%s.notify in the configuration", c.Tenant)
		}
		var failed error
		err := printTable([]string{"CHANNEL", "RESULT"}, channels, func(channel notify.Channel) []string {
			if err := c.probe(ctx, core, channel); err != nil {
				failed = errors.New("not every channel works")
				return []string{channel.Name, "failed: " + err.Error()}
			}
			return []string{channel.Name, "delivered"}
		})
		return errors.Join(err, failed)
	})
}

// probe also fails a webhook that names an unknown app, and so would hear nothing.
func (c notifyTest) probe(ctx context.Context, core *server.Core, channel notify.Channel) error {
	apps, err := core.Store.Read(ctx).Apps(c.Tenant)
	if err != nil {
		return err
	}
	for _, name := range channel.Apps {
		if name != config.EveryApp && !slices.ContainsFunc(apps, func(a store.App) bool { return a.Name == name }) {
			return fmt.Errorf("the tenant has no app %q", name)
		}
	}
	post := notify.Post{URL: core.Config.URL(core.Config.Listen), Now: core.Gate.Now, Log: zap.NewNop()}
	courier, err := post.Courier(channel)
	if err != nil {
		return err
	}
	return courier.Probe(ctx, c.To)
}

type notifyList struct {
	tenantFlags
	Limit uint16 `help:"How many to show, oldest first." default:"100"`
}

func (c notifyList) Run(ctx context.Context) error {
	return c.with(ctx, func(core *server.Core) error {
		limit := int(c.Limit)
		notices, err := core.Store.Read(ctx).UndeliveredNotices(c.Tenant, core.Gate.Now(), limit+1)
		if err != nil {
			return err
		}
		if len(notices) > limit {
			notices = notices[:limit]
			defer say("There are more; raise --limit to see them.")
		}
		return printTable([]string{"SINCE", "CHANNEL", "EVENT", "REQUEST", "REVIEWER", "TRIES", "NEXT", "WHY"}, notices, noticeCells)
	})
}

func noticeCells(n store.Notice) []string {
	next := n.DueAt.Format(time.RFC3339)
	if n.DueAt.IsZero() {
		next = "given up"
	}
	return []string{
		n.At.Format(time.RFC3339), n.Channel.Name, string(n.Event), string(n.RequestID), cmp.Or(n.ReviewerID, "-"),
		strconv.Itoa(n.Tries), next, cmp.Or(n.Trouble, "waiting its turn"),
	}
}

func (c notifyRetry) Run(ctx context.Context) error {
	return c.change(ctx, store.NoticesRetried, "Notifications to be tried again: %d.", func(tx *store.Tx, channel store.Channel) (int64, error) {
		return tx.RetryNotices(channel, time.Now())
	})
}

func (c notifyDiscard) Run(ctx context.Context) error {
	return c.change(ctx, store.NoticesDiscarded, "Notifications discarded: %d.", (*store.Tx).DiscardNotices)
}

// change alters the chosen channels' notices, on the record, and says how many.
func (f channelFlags) change(ctx context.Context, event store.Event, report string, do func(*store.Tx, store.Channel) (int64, error)) error {
	return f.with(ctx, func(core *server.Core) error {
		var count int64
		err := core.Store.Write(ctx, func(tx *store.Tx) (err error) {
			if count, err = do(tx, store.Channel{Tenant: f.Tenant, Name: f.Channel}); err != nil || count == 0 {
				return err
			}
			return tx.Record(store.Entry{At: core.Gate.Now(), Tenant: f.Tenant, Event: event, Actor: admin(), Facts: store.Facts{Subject: f.Channel}})
		})
		if err == nil {
			say(report, count)
		}
		return err
	})
}
