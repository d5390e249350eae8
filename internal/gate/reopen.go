package gate

import (
	"context"
	"errors"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// Reopen lets a supervisor ask again for what was rejected or expired, as a new
// request that is always reviewed. A request is reopened once: a repeat returns
// the same new one.
func (g *Gate) Reopen(ctx context.Context, by store.Reviewer, id refund.ID) (reopened store.Request, err error) {
	_, err = g.change(ctx, caller{actor: by.Actor(), attempt: "reopen", sees: InTenant(by.Tenant)}, id, func(c *change) error {
		if !by.Holds(refund.Supervisor) {
			return refund.Refuse(refund.RoleRequired, "Only a supervisor can reopen a request.")
		}
		if c.Status != refund.Rejected && c.Status != refund.Expired {
			return refund.Refuse(refund.WrongStatus, "Only a rejected or expired request can be reopened; this one is %s.", c.Status)
		}
		if c.CustomerID == "" {
			return refund.Refuse(refund.WrongStatus, "The customer's data has been erased, so this cannot be reopened.")
		}
		reopened, err = c.reopen(by)
		return err
	})
	return reopened, err
}

// ReopenedID is the id that a request's reopening has, or would have. No
// caller's key can hold its line break.
func ReopenedID(r store.Request) refund.ID {
	return refund.NewID(r.Tenant, r.CustomerID, "reopen\n"+string(r.ID))
}

func (c *change) reopen(by store.Reviewer) (store.Request, error) {
	id := ReopenedID(*c.Request)
	if r, err := c.tx.Request(id); !errors.Is(err, store.ErrNotFound) {
		return r, err
	}
	asked := c.Asked
	asked.Reopens, asked.ReopenedBy = c.ID, by.ID
	r := Draft(auth.Agent{Tenant: c.Tenant, App: c.App}, asked)
	r.SessionID, r.Amended, r.Floor = c.SessionID, c.Amended, c.reviewedFloor()
	err := (&change{Request: &r, gate: c.gate, tx: c.tx, now: c.now, by: c.by}).admit(id)
	return r, err
}
