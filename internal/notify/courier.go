package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/refundgate/refundgate/internal/store"
)

const (
	dueBatch = 64
	// The waits start at 2 s and double up to 4 h, so the tries span three days.
	firstWait   = 2 * time.Second
	longestWait = 4 * time.Hour
	maxTries    = 31
	// recordWithin bounds the storing of a try's result. A lease lasts this much
	// longer than the try may.
	recordWithin = 10 * time.Second
)

// Post is what all couriers share.
type Post struct {
	Store *store.Store
	URL   string // where people reach the gate
	Now   func() time.Time
	Log   *zap.Logger
}

// Courier delivers one channel's notices. Couriers share no queue and no
// connection, so a dead channel holds up only itself.
type Courier struct {
	Channel
	post    Post
	sender  sender
	failing atomic.Bool
}

// Courier reads a channel's secrets from the environment. It sends nothing yet.
func (p Post) Courier(c Channel) (*Courier, error) {
	s, err := c.connect()
	if err != nil {
		return nil, fmt.Errorf("tenants.%s.notify.%s.%w", c.Tenant, c.Name, err)
	}
	p.Log = p.Log.With(zap.String("tenant", c.Tenant), zap.String("channel", c.Name))
	return &Courier{Channel: c, post: p, sender: s}, nil
}

// Deliver makes one try at a batch of due notices, and reports whether there
// may be more. A try that fails is recorded on its notice, and is no error.
func (c *Courier) Deliver(ctx context.Context) (more bool, err error) {
	q := c.post.Store.Read(ctx)
	due, err := q.DueNotices(c.Channel.Channel, c.post.Now(), dueBatch)
	if err != nil || len(due) == 0 {
		return false, err
	}
	var b batch
	for i := 0; i < len(due) && len(b.messages) < c.manner.atOnce; i++ {
		if err := c.sort(q, due[i], &b); err != nil {
			return false, err
		}
	}
	claimed, err := c.claim(ctx, b)
	if err != nil {
		return false, err
	}
	var tries errgroup.Group
	for _, m := range claimed {
		tries.Go(func() error { return c.record(ctx, m.Notice, c.try(ctx, m)) })
	}
	return true, tries.Wait()
}

// batch is what to do with some due notices.
type batch struct {
	messages []message
	replaced []replacement
}

// replacement is a notice that is not to be sent, and any that take its place.
type replacement struct {
	id string
	by []store.Notice
}

func (c *Courier) sort(q store.Queries, n store.Notice, b *batch) error {
	r, err := q.Request(n.RequestID)
	switch m := (message{Notice: n, request: r, gateURL: c.post.URL}); {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return err
	case err != nil || !stillTrue(n, r, c.post.Now()) || !c.hears(n.Event, r.App):
		b.replaced = append(b.replaced, replacement{id: n.ID})
	case c.manner.personal:
		return sortPersonal(q, m, b)
	default:
		b.messages = append(b.messages, m)
	}
	return nil
}

func sortPersonal(q store.Queries, m message, b *batch) error {
	n := m.Notice
	people, err := audience(q, n.Event, m.request)
	if err != nil {
		return err
	}
	switch own := slices.IndexFunc(people, func(p store.Reviewer) bool { return p.ID == n.ReviewerID }); {
	case own >= 0:
		m.to = people[own].Email
		b.messages = append(b.messages, m)
	case n.ReviewerID != "": // they have since voted, or lost the role
		b.replaced = append(b.replaced, replacement{id: n.ID})
	case len(people) > 0:
		b.replaced = append(b.replaced, replacement{n.ID, address(n, people)})
	default:
		b.messages = append(b.messages, m) // to nobody, which fails where operators see it
	}
	return nil
}

// claim returns the messages that this process may send. Each is leased, so it
// falls due again if the process dies.
func (c *Courier) claim(ctx context.Context, b batch) (claimed []message, err error) {
	err = c.post.Store.Write(ctx, func(tx *store.Tx) error {
		now, pause := c.post.Now(), c.manner.pause
		if claimed = nil; len(b.messages) == 0 {
			pause = 0
		}
		if ours, err := tx.TakeTurn(c.Channel.Channel, now, now.Add(pause)); !ours {
			return err
		}
		for _, m := range b.messages {
			due := m.DueAt
			m.DueAt, m.Tries = now.Add(c.times.Timeout+recordWithin), m.Tries+1
			won, err := tx.MoveNotice(m.Notice, due)
			if err != nil {
				return err
			}
			if won {
				claimed = append(claimed, m)
			}
		}
		return replace(tx, b.replaced)
	})
	return claimed, err
}

func replace(tx *store.Tx, replacements []replacement) error {
	for _, r := range replacements {
		won, err := tx.RemoveNotice(r.id)
		if won {
			err = tx.AddNotices(r.by)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Courier) try(ctx context.Context, m message) error {
	ctx, cancel := context.WithTimeout(ctx, c.times.Timeout)
	defer cancel()
	return c.sender.send(ctx, m)
}

// record stores how a try went, even while the process is stopping.
func (c *Courier) record(ctx context.Context, n store.Notice, failure error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordWithin)
	defer cancel()
	if failure != nil {
		return c.recordFailure(ctx, n, failure)
	}
	if c.failing.Swap(false) {
		c.post.Log.Info("notifications get through again")
	}
	return c.post.Store.Write(ctx, func(tx *store.Tx) error {
		_, err := tx.RemoveNotice(n.ID)
		return err
	})
}

func (c *Courier) recordFailure(ctx context.Context, n store.Notice, failure error) error {
	word, _ := errors.AsType[*refusal](failure)
	word = cmp.Or(word, &refusal{})
	now, lease := c.post.Now(), n.DueAt
	n.DueAt, n.Trouble = now.Add(max(word.wait, waitAfter(n.Tries))), failure.Error()
	if word.forGood || n.Tries >= maxTries {
		n.DueAt = time.Time{}
		c.post.Log.Error("gave up on a notification; see `refundgate notify list`", zap.String("request_id", string(n.RequestID)), zap.Error(failure))
	} else if !c.failing.Swap(true) {
		c.post.Log.Warn("notifications fail, and will be retried", zap.Error(failure))
	}
	return c.post.Store.Write(ctx, func(tx *store.Tx) error {
		if word.wait > 0 {
			if err := tx.QuietChannel(n.Channel, now.Add(word.wait)); err != nil {
				return err
			}
		}
		_, err := tx.MoveNotice(n, lease)
		return err
	})
}

func waitAfter(tries int) time.Duration {
	return min(firstWait<<(min(tries, maxTries)-1), longestWait)
}
