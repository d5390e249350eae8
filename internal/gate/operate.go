package gate

import (
	"cmp"
	"context"
	"strings"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// Pause stops a tenant's sending. Requests and reviews go on, and a send that
// has already been recorded is not called back.
func (g *Gate) Pause(ctx context.Context, by store.Actor, tenant string) error {
	return g.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.SetPaused(tenant, true, g.Now()); err != nil {
			return err
		}
		return tx.Record(store.Entry{At: g.Now(), Tenant: tenant, Event: store.PayoutsPaused, Actor: by})
	})
}

// Resume restarts a tenant's sending, and owes each held workflow a signal.
func (g *Gate) Resume(ctx context.Context, by store.Actor, tenant string) error {
	wakeHeld := func(tx *store.Tx) error { return tx.WakeAll(tenant, refund.Paying, g.Now()) }
	err := g.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.SetPaused(tenant, false, g.Now()); err != nil {
			return err
		}
		if err := wakeHeld(tx); err != nil {
			return err
		}
		return tx.Record(store.Entry{At: g.Now(), Tenant: tenant, Event: store.PayoutsResumed, Actor: by})
	})
	if err != nil {
		return err
	}
	// A request approved while that ran was missed by it, and still saw the pause.
	return g.store.Write(ctx, wakeHeld)
}

// Resolution is an operator's word on an unknown request.
type Resolution struct {
	ReceiptID string // the provider's id for the refund; empty if it was not paid
	Reason    string // required if it was not paid
}

// Resolve settles an unknown request. The gate goes on asking the provider for
// 30 days, and the provider's word replaces the operator's.
func (g *Gate) Resolve(ctx context.Context, by store.Actor, tenant string, id refund.ID, word Resolution) (store.Request, error) {
	return g.change(ctx, caller{actor: by, attempt: "resolve", sees: InTenant(tenant)}, id, func(c *change) error {
		err := cmp.Or(refund.CheckOptionalName("receipt", word.ReceiptID), refund.CheckText("reason", word.Reason, refund.MaxTextBytes))
		switch {
		case err != nil:
			return err
		case c.Status != refund.Unknown:
			return refund.Refuse(refund.WrongStatus, "Only an unknown request can be resolved; this one is %s.", c.Status)
		case word.ReceiptID != "":
			c.accept(Answer{Receipt: refund.Receipt{ID: word.ReceiptID, Status: refund.ReceiptSucceeded}})
		case strings.TrimSpace(word.Reason) == "":
			return refund.Invalid("reason", "is required: say how you know that no money moved")
		default:
			c.end(refund.Failed, refund.Reason{Code: "resolved_not_paid", Message: "An operator found that it never went through."})
			c.WatchAt = nextWatch(*c.Request, c.now)
		}
		c.tell(&c.entries[len(c.entries)-1], store.Private{Reason: word.Reason})
		return nil
	})
}
