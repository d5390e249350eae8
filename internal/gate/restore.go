package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const (
	restoreBatch = 256

	restoreJob = "restore" // among the heartbeats
	// wary is how long after a restore a new request is looked up before it is
	// judged: it may be the retry of one that the backup never held.
	wary = 7 * 24 * time.Hour

	// recovered is the remark on a request that was paid after its backup was taken.
	recovered = "recovered"
)

func (c *change) latelyRestored() (bool, error) {
	at, err := c.tx.LastBeat(restoreJob)
	return c.now.Sub(at) < wary, err
}

// AfterRestore makes a store from a backup safe to run, and returns how many
// requests were open in it. The backup does not know what was paid, rejected or
// revoked after it was taken. So every tenant is paused, everyone is signed out,
// and each open request is first looked up at the provider and then put to a
// person, whatever its route was.
func (g *Gate) AfterRestore(ctx context.Context, by store.Actor, configured []string) (open int, err error) {
	stored, err := g.store.Read(ctx).Tenants()
	if err != nil {
		return 0, err
	}
	for _, tenant := range slices.Compact(slices.Sorted(slices.Values(append(stored, configured...)))) {
		if err := g.Pause(ctx, by, tenant); err != nil {
			return 0, err
		}
	}
	err = g.store.Write(ctx, func(tx *store.Tx) error { return errors.Join(tx.ForgetSecrets(), tx.Beat(restoreJob, g.Now())) })
	if err != nil {
		return 0, err
	}
	for after := int64(0); ; {
		batch, err := g.store.Read(ctx).OpenAfter(after, restoreBatch)
		if err != nil || len(batch) == 0 {
			return open, err
		}
		for _, r := range batch {
			if _, err := g.change(ctx, caller{actor: by, sees: theGate.sees}, r.ID, (*change).distrust); err != nil {
				return open, err
			}
			open, after = open+1, r.Seq
		}
	}
}

func (c *change) distrust() error {
	switch {
	case c.Receipt != nil: // Watch follows it
	case len(c.Unanswered) > 0:
		c.Status, c.ApprovedAt = refund.Unknown, time.Time{} // it is looked up, and never sent again
		c.record(store.PayoutUnknown).Facts.Cause = store.Restored
	default:
		c.Floor, c.Restored = c.reviewedFloor(), true
		c.void(store.Restored)
	}
	return nil
}

// reconcile asks whether a restored request was carried out after the backup was
// taken. Assessed first, it would be denied for the room that it took itself.
func (g *Gate) reconcile(ctx context.Context, by caller, r store.Request) (store.Request, error) {
	action, err := g.action(r)
	if err != nil {
		return r, err
	}
	if r.Round == 0 && r.Action == refund.IssueRefund {
		if r, err = g.withTerms(ctx, r); err != nil {
			return r, err
		}
	}
	answer, err := action.Lookup(ctx, r)
	if err != nil && !errors.Is(err, providers.ErrNotFound) {
		return r, &Later{"the provider could not be asked for the refund: " + providers.Summary(err)}
	}
	found := err == nil
	return g.change(ctx, by, r.ID, func(c *change) error {
		if !c.Restored {
			return nil
		}
		if c.Restored = false; found {
			c.Terms, c.ProviderRef = r.Terms, r.ProviderRef
			c.Remark = refund.Reason{Code: recovered, Message: "The gate was restored from a backup, and found this at the provider. If a reviewer lowered the amount meanwhile, less was paid."}
			c.accept(answer)
		} else {
			c.record(store.Reconciled)
		}
		return nil
	})
}

// withTerms fills in what a request that was never routed would have been sent as.
func (g *Gate) withTerms(ctx context.Context, r store.Request) (store.Request, error) {
	read, err := g.read(ctx, r)
	if err != nil {
		return r, err
	}
	if read.err != nil {
		return r, read.later()
	}
	policy, err := g.Policy(ctx, r.Tenant)
	if err != nil {
		return r, err
	}
	a, err := read.Assess(g.store.Read(ctx), r, policy.Policy, g.Now())
	r.Terms.OrderID, r.ProviderRef = a.Terms.OrderID, a.ProviderRef
	r.Terms.Amount, r.Terms.Destination = cmp.Or(r.Terms.Amount, a.Defaults.Amount), cmp.Or(r.Terms.Destination, a.Defaults.Destination)
	return r, err
}
