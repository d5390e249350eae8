package gate

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const (
	// watchFor is how long after paying a provider may still fail a refund.
	watchFor = 30 * 24 * time.Hour

	watchBatch    = 64
	watchesAtOnce = 4
)

// nextWatch spaces lookups out with the refund's age. A pending one is asked
// about after 1 s, doubling to an hour. A paid one is asked about after 10 s,
// growing fourfold to a day: 37 lookups in its 30 days.
func nextWatch(r store.Request, now time.Time) time.Time {
	switch {
	case r.Action != refund.IssueRefund, r.Receipt != nil && r.Receipt.Status == refund.ReceiptFailed:
		return time.Time{}
	case awaitsProvider(r):
		return now.Add(min(max(now.Sub(r.SentAt), time.Second), time.Hour))
	case now.Sub(r.EndedAt) > watchFor:
		return time.Time{}
	default:
		return now.Add(min(max(3*now.Sub(r.EndedAt), 10*time.Second), 24*time.Hour))
	}
}

func awaitsProvider(r store.Request) bool {
	return r.Receipt != nil && r.Receipt.Status == refund.ReceiptPending
}

// retryWatch is when to ask again if this lookup fails, or its process dies.
func retryWatch(r store.Request, now time.Time) time.Time {
	return now.Add(min(max(now.Sub(r.UpdatedAt)/10, 2*time.Second), 10*time.Minute))
}

// Watch asks the provider about one batch of the refunds that are due it, and
// reports whether there may be more. Any number of processes may call it: each
// claims a refund by moving its next watch a little, and only an answer moves
// that the whole way.
func (g *Gate) Watch(ctx context.Context) (more bool, err error) {
	due, err := g.store.Read(ctx).DueAWatch(g.Now(), watchBatch)
	if err != nil {
		return false, err
	}
	claimed, err := g.moveWatches(ctx, due, retryWatch)
	if err != nil {
		return false, err
	}
	failures := make([]error, len(claimed))
	var lookups errgroup.Group
	lookups.SetLimit(watchesAtOnce)
	for i, r := range claimed {
		lookups.Go(func() error { failures[i] = g.watch(ctx, r); return failures[i] })
	}
	failure := lookups.Wait()
	var answered []store.Request
	for i, r := range claimed {
		if failures[i] == nil {
			answered = append(answered, r)
		}
	}
	_, err = g.moveWatches(ctx, answered, nextWatch)
	return len(due) == watchBatch, errors.Join(failure, err)
}

// moveWatches returns the requests whose watch nobody else had moved first.
func (g *Gate) moveWatches(ctx context.Context, requests []store.Request, to func(store.Request, time.Time) time.Time) (moved []store.Request, err error) {
	if len(requests) == 0 {
		return nil, nil
	}
	err = g.store.Write(ctx, func(tx *store.Tx) error {
		moved = nil
		for _, r := range requests {
			next := to(r, g.Now())
			won, err := tx.MoveWatch(r, next)
			if err != nil {
				return err
			}
			if r.WatchAt = next; won {
				moved = append(moved, r)
			}
		}
		return nil
	})
	return moved, err
}

func (g *Gate) watch(ctx context.Context, r store.Request) error {
	action, err := g.action(r)
	if err != nil {
		return err
	}
	answer, err := action.Lookup(ctx, r)
	switch {
	case errors.Is(err, providers.ErrNotFound):
		return nil
	case err != nil:
		return &Later{"the provider could not be asked for a refund: " + providers.Summary(err)}
	case r.Receipt == nil || r.Receipt.Status != answer.Receipt.Status || r.Receipt.ID != answer.Receipt.ID:
		_, err = g.change(ctx, theGate, r.ID, func(c *change) error { c.accept(answer); return nil })
	}
	return err
}

// Prompt has the provider asked about a refund soon. It is all that a webhook
// can do: what counts is the answer.
func (g *Gate) Prompt(ctx context.Context, tenant string, id refund.ID) error {
	return g.store.Write(ctx, func(tx *store.Tx) error { return tx.WatchNow(tenant, id, g.Now()) })
}
