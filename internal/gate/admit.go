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
	a, err := g.admission(by, key, store.Asked{Request: request})
	if err != nil {
		return r, false, err
	}
	return g.admit(ctx, a)
}

func vouched(by auth.Agent, request refund.Request) (refund.Request, error) {
	request, err := by.Vouch(request)
	if err != nil {
		return request, err
	}
	return request.Normalize()
}

// admission is something that has been vouched for and normalized, with its key.
type admission struct {
	by      auth.Agent
	asked   store.Asked
	key     store.Key
	maxOpen int
	// settle, if there is one, takes a new request further in the same transaction.
	settle func(*change) error
}

func (g *Gate) admission(by auth.Agent, key string, asked store.Asked) (a admission, err error) {
	if key == "" {
		return a, refund.Refuse(refund.KeyRequired, "This call needs an Idempotency-Key header.")
	}
	if err := refund.CheckName("Idempotency-Key", key); err != nil {
		return a, err
	}
	tenant, err := g.tenant(by.Tenant)
	if err != nil {
		return a, err
	}
	digest, err := refund.DigestOf(asked)
	if err != nil {
		return a, refund.Invalid("body", "has no canonical JSON form: %v", err)
	}
	return admission{by: by, asked: asked, maxOpen: tenant.MaxOpen, key: store.Key{ID: refund.NewID(by.Tenant, asked.CustomerID, key), Digest: digest}}, nil
}

func (g *Gate) admit(ctx context.Context, a admission) (r store.Request, isNew bool, err error) {
	err = g.store.Write(ctx, func(tx *store.Tx) (err error) {
		r, isNew, err = a.run(&change{gate: g, tx: tx, now: g.Now(), by: a.by.Actor()})
		return err
	})
	return r, isNew, err
}

// replayed finds the request that the key is bound to, or [store.ErrNotFound].
func (a admission) replayed(q store.Queries) (store.Request, error) {
	used, err := q.Key(a.key.ID)
	if err != nil {
		return store.Request{}, err
	}
	if used.Digest != a.key.Digest {
		return store.Request{}, refund.Refuse(refund.KeyReused, "This Idempotency-Key was first used for a different request.")
	}
	return q.Request(used.RequestID)
}

func (a admission) run(c *change) (r store.Request, isNew bool, err error) {
	if err := c.tx.Lock("customer", a.by.Tenant, a.asked.CustomerID); err != nil {
		return r, false, err
	}
	if r, err = a.replayed(c.tx.Queries); !errors.Is(err, store.ErrNotFound) {
		return r, false, err
	}
	open, err := c.tx.OpenRequests(a.by.Tenant, a.asked.CustomerID)
	if err != nil {
		return r, false, err
	}
	if c.Request, err = a.repeated(c, open); err != nil {
		return r, false, err
	}
	if isNew = c.Request == nil; isNew {
		err = a.add(c, open)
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
// again. It returns nil if there is none.
func (a admission) repeated(c *change, open []store.Request) (*store.Request, error) {
	rejected, err := c.tx.RejectedSince(a.by.Tenant, a.asked.CustomerID, c.now.Add(-rejectionStands))
	if err != nil {
		return nil, err
	}
	for _, earlier := range slices.Concat(open, rejected) {
		if repeats(a.asked, earlier) && (a.asked.Call == nil || earlier.App == a.by.App) {
			return &earlier, nil
		}
	}
	return nil, nil
}

// repeats reports whether asked is for the same thing as an earlier request,
// as that was asked or as it now stands, however either spelled its defaults.
func repeats(asked store.Asked, earlier store.Request) bool {
	first := earlier.Asked
	if asked.Call != nil || first.Call != nil {
		return asked.Call != nil && asked.RequestedBy == first.RequestedBy && repeatsCall(*asked.Call, earlier)
	}
	amount := func(r refund.Request) refund.Money { return cmp.Or(r.Money(), earlier.Defaults.Amount) }
	destination := func(r refund.Request) string { return cmp.Or(r.Destination, earlier.Defaults.Destination) }
	return (asked.OrderID == first.OrderID || asked.OrderID == earlier.Terms.OrderID || slices.Contains(earlier.Defaults.OrderAliases, asked.OrderID)) &&
		slices.Equal(asked.Items, first.Items) &&
		(amount(asked.Request) == amount(first.Request) || amount(asked.Request) == earlier.Terms.Amount) &&
		destination(asked.Request) == destination(first.Request)
}

// add charges for a request last: a tool call that has ended or is being sent
// leaves nothing waiting, and costs only the session's call.
func (a admission) add(c *change, open []store.Request) error {
	a.asked.RequestedAt = c.now
	c.Request = new(Draft(a.by, a.asked))
	var err error
	if c.Action == refund.IssueRefund {
		c.Restored, err = c.latelyRestored()
	}
	if err == nil {
		err = c.admit(a.key.ID)
	}
	if err == nil && a.settle != nil {
		err = a.settle(c)
	}
	if err != nil || c.Status.Final() || c.Sends > 0 {
		return err
	}
	// Each action has its own room, so that stuck tool calls bar no refund.
	if open = slices.DeleteFunc(open, func(o store.Request) bool { return o.Action != c.Action }); len(open) >= a.maxOpen {
		return refund.Refuse(refund.TooManyOpen, "This customer already has %d open requests.", len(open))
	}
	// An upstream's outage must not spend the budget that a refund would need.
	if c.Action == refund.CallTool && (c.Route == refund.Auto || c.Route == "") {
		return nil
	}
	return auth.ChargeRequest(c.tx, a.by)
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
	if c.Action == refund.CallTool {
		if err := c.joinSession(); err != nil {
			return err
		}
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
