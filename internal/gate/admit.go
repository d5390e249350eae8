package gate

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// rejectionStands is how long asking again gets the same rejection back.
const rejectionStands = 24 * time.Hour

// Admit stores a refund request, or finds the one that it repeats. Once it
// returns, the request will finish whether or not anyone starts its workflow.
func (g *Gate) Admit(ctx context.Context, by auth.Agent, key string, request refund.Request) (r store.Request, isNew bool, err error) {
	if err := by.RequireStage(refund.StageRequest); err != nil {
		return r, false, err
	}
	if request, err = vouched(by, request); err != nil {
		return r, false, err
	}
	return g.AdmitAsked(ctx, by, key, store.Asked{Request: request})
}

func vouched(by auth.Agent, request refund.Request) (refund.Request, error) {
	request, err := by.Vouch(request)
	if err != nil {
		return request, err
	}
	return request.Normalize()
}

// AdmitAsked is [Gate.Admit] for anything that has been vouched for and
// normalized, a tool call too.
func (g *Gate) AdmitAsked(ctx context.Context, by auth.Agent, key string, asked store.Asked) (r store.Request, isNew bool, err error) {
	if key == "" {
		return r, false, refund.Refuse(refund.KeyRequired, "This call needs an Idempotency-Key header.")
	}
	if err := refund.CheckName("Idempotency-Key", key); err != nil {
		return r, false, err
	}
	tenant, err := g.tenant(by.Tenant)
	if err != nil {
		return r, false, err
	}
	digest, err := refund.DigestOf(asked)
	if err != nil {
		return r, false, refund.Invalid("body", "has no canonical JSON form: %v", err)
	}
	a := admission{by: by, asked: asked, maxOpen: tenant.MaxOpen, key: store.Key{ID: refund.NewID(by.Tenant, asked.CustomerID, key), Digest: digest}}
	err = g.store.Write(ctx, func(tx *store.Tx) (err error) {
		r, isNew, err = a.run(&change{gate: g, tx: tx, now: g.Now(), by: by.Actor()})
		return err
	})
	return r, isNew, err
}

type admission struct {
	by      auth.Agent
	asked   store.Asked
	key     store.Key
	maxOpen int
}

func (a admission) run(c *change) (r store.Request, isNew bool, err error) {
	if err := c.tx.Lock("customer", a.by.Tenant, a.asked.CustomerID); err != nil {
		return r, false, err
	}
	switch used, err := c.tx.Key(a.key.ID); {
	case err == nil && used.Digest != a.key.Digest:
		return r, false, refund.Refuse(refund.KeyReused, "This Idempotency-Key was first used for a different request.")
	case err == nil:
		r, err = c.tx.Request(used.RequestID)
		return r, false, err
	case !errors.Is(err, store.ErrNotFound):
		return r, false, err
	}
	if c.Request, err = a.repeated(c); err != nil {
		return r, false, err
	}
	if isNew = c.Request == nil; isNew {
		err = a.add(c)
	} else {
		err = c.recordAsked(store.RequestRepeated, a.asked)
	}
	if err != nil {
		return r, false, err
	}
	a.key.RequestID = c.ID
	return *c.Request, isNew, c.tx.AddKey(a.key)
}

// repeated finds the open or lately rejected request that a new key asks for
// again. It returns nil if there is none and the customer has room for another.
func (a admission) repeated(c *change) (*store.Request, error) {
	open, err := c.tx.OpenRequests(a.by.Tenant, a.asked.CustomerID)
	if err != nil {
		return nil, err
	}
	rejected, err := c.tx.RejectedSince(a.by.Tenant, a.asked.CustomerID, c.now.Add(-rejectionStands))
	if err != nil {
		return nil, err
	}
	for _, earlier := range slices.Concat(open, rejected) {
		if repeats(a.asked, earlier) {
			return &earlier, nil
		}
	}
	if len(open) >= a.maxOpen {
		return nil, refund.Refuse(refund.TooManyOpen, "This customer already has %d open requests.", len(open))
	}
	return nil, nil
}

// repeats reports whether asked is for the same thing as an earlier request,
// as that was asked or as it now stands, however either spelled its defaults.
func repeats(asked store.Asked, earlier store.Request) bool {
	first := earlier.Asked
	if asked.Call != nil || first.Call != nil {
		return asked.Call != nil && first.Call != nil && asked.Call.Tool == first.Call.Tool &&
			string(asked.Call.Arguments) == string(first.Call.Arguments)
	}
	amount := func(r refund.Request) refund.Money { return cmp.Or(r.Money(), earlier.Defaults.Amount) }
	destination := func(r refund.Request) string { return cmp.Or(r.Destination, earlier.Defaults.Destination) }
	return (asked.OrderID == first.OrderID || asked.OrderID == earlier.Terms.OrderID) &&
		slices.Equal(asked.Items, first.Items) &&
		(amount(asked.Request) == amount(first.Request) || amount(asked.Request) == earlier.Terms.Amount) &&
		destination(asked.Request) == destination(first.Request)
}

func (a admission) add(c *change) error {
	if err := auth.ChargeRequest(c.tx, a.by); err != nil {
		return err
	}
	a.asked.RequestedAt = c.now
	c.Request = new(Draft(a.by, a.asked))
	return c.admit(a.key.ID)
}

// Draft is a request that has not been admitted, as a check judges it: later
// than every other.
func Draft(by auth.Agent, asked store.Asked) store.Request {
	r := store.Request{Seq: math.MaxInt64, Tenant: by.Tenant, Action: refund.IssueRefund, App: by.App, CustomerID: asked.CustomerID, Asked: asked}
	if asked.Call != nil {
		r.Action = refund.CallTool
	}
	if by.Session != nil {
		r.SessionID = by.Session.ID
	}
	r.Terms = refund.Terms{OrderID: asked.OrderID, Items: asked.Items, Amount: asked.Money(), Destination: asked.Destination, Reason: asked.Reason}
	return r
}

// admit stores c's draft, owing its workflow a start.
func (c *change) admit(id refund.ID) error {
	c.ID, c.WorkflowID = id, "refund/"+string(id)
	if c.Action == refund.CallTool {
		c.WorkflowID = "tool-call/" + string(id)
	}
	c.Status, c.StatusSince, c.CreatedAt, c.UpdatedAt, c.WakeAt = refund.Checking, c.now, c.now, c.now, c.now
	if err := c.tx.AddRequest(c.Request); err != nil {
		return err
	}
	return c.recordAsked(store.RequestAdmitted, c.Asked)
}

// recordAsked writes its entry at once: the request itself needs no saving.
func (c *change) recordAsked(event store.Event, asked store.Asked) error {
	e := c.entry(event)
	e.Facts.Subject = string(asked.Reopens)
	c.tell(&e, store.Private{Asked: &asked})
	return c.tx.Record(e)
}
