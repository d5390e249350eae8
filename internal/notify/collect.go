package notify

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/store"
)

const (
	collectBatch = 256
	pruneBatch   = 1000
	// keepFor is how long an operator has to retry a notice.
	keepFor = 30 * 24 * time.Hour
)

// Collector turns the sealed log into notices. Each channel has a cursor of its
// own, so processes whose configurations differ lose nothing for each other.
type Collector struct {
	Store    *store.Store
	Channels []Channel
	Now      func() time.Time
}

// Open starts new channels from this moment. A process calls it before it
// serves, so that a channel misses nothing that the process does.
func (c Collector) Open(ctx context.Context) error {
	if len(c.Channels) == 0 {
		return nil
	}
	return c.Store.Write(ctx, func(tx *store.Tx) error {
		for _, channel := range c.Channels {
			if err := tx.OpenChannel(channel.Channel, c.Now()); err != nil {
				return err
			}
		}
		return nil
	})
}

// CloseOthers closes the channels that these tenants no longer have, so that one
// which comes back does not replay the time in between.
func (c Collector) CloseOthers(ctx context.Context, tenants []string) error {
	channels := c.byName()
	return c.Store.Write(ctx, func(tx *store.Tx) error {
		cursors, err := tx.Cursors()
		for _, cursor := range cursors {
			if _, kept := channels[cursor.Channel]; !kept && slices.Contains(tenants, cursor.Tenant) {
				err = cmp.Or(err, tx.CloseChannel(cursor.Channel))
			}
		}
		return err
	})
}

func (c Collector) byName() map[store.Channel]Channel {
	channels := make(map[store.Channel]Channel, len(c.Channels))
	for _, channel := range c.Channels {
		channels[channel.Channel] = channel
	}
	return channels
}

// Collect reads one batch of the log, and reports whether there may be more.
func (c Collector) Collect(ctx context.Context) (more bool, err error) {
	q, channels := c.Store.Read(ctx), c.byName()
	cursors, err := q.Cursors()
	if err != nil || len(channels) == 0 {
		return false, err
	}
	cursors = slices.DeleteFunc(cursors, func(cursor store.Cursor) bool { _, ours := channels[cursor.Channel]; return !ours })
	if len(cursors) < len(channels) {
		return true, c.Open(ctx) // a process with another configuration has closed one
	}
	last := slices.MinFunc(cursors, func(a, b store.Cursor) int { return cmp.Compare(a.NextSeq, b.NextSeq) })
	entries, err := q.SealedFrom(last.NextSeq, collectBatch)
	if err != nil || len(entries) == 0 {
		return false, err
	}
	news, err := newsIn(q, entries, cursors)
	if err != nil {
		return false, err
	}
	next := entries[len(entries)-1].Seq + 1
	return len(entries) == collectBatch, c.Store.Write(ctx, func(tx *store.Tx) error {
		for _, cursor := range cursors {
			if err := advance(tx, channels[cursor.Channel], cursor, next, news[cursor.Tenant]); err != nil {
				return err
			}
		}
		return nil
	})
}

// newsIn sorts the entries' news by tenant, for the tenants that have a cursor.
func newsIn(q store.Queries, entries []store.SealedEntry, cursors []store.Cursor) (map[string][]news, error) {
	byTenant := map[string][]news{}
	for _, cursor := range cursors {
		byTenant[cursor.Tenant] = nil
	}
	for _, e := range entries {
		if earlier, followed := byTenant[e.Tenant]; followed {
			found, err := newsOf(q, e)
			if err != nil {
				return nil, err
			}
			byTenant[e.Tenant] = append(earlier, found...)
		}
	}
	return byTenant, nil
}

// advance moves a cursor and stores the notices that it passes, as one step.
func advance(tx *store.Tx, channel Channel, cursor store.Cursor, next int64, all []news) error {
	if cursor.NextSeq >= next {
		return nil
	}
	if won, err := tx.MoveCursor(cursor, next); !won {
		return err
	}
	var notices []store.Notice
	for _, n := range all {
		if n.entry.Seq >= cursor.NextSeq && !n.entry.At.Before(cursor.Since) && channel.hears(n.event, n.entry.Facts.App) {
			notices = append(notices, n.noticesFor(channel)...)
		}
	}
	return tx.AddNotices(notices)
}

// Prune deletes one batch of old notices, and reports whether there may be more.
func (c Collector) Prune(ctx context.Context) (more bool, err error) {
	err = c.Store.Write(ctx, func(tx *store.Tx) error {
		pruned, err := tx.PruneNotices(c.Now().Add(-keepFor), pruneBatch)
		more = pruned == pruneBatch
		return err
	})
	return more, err
}
