package gate

import (
	"cmp"
	"context"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// ForeignOrder is the audit log's code for an attempt on another customer's
// order. The caller is told only that there is no such order.
const ForeignOrder = "foreign_order"

// Order returns a customer's order, with no more left to refund than the gate's
// own record allows, and the evidence that it rests on.
func (g *Gate) Order(ctx context.Context, by auth.Agent, customer, id string) (refund.Order, []refund.Evidence, error) {
	customer, err := by.Customer(customer)
	if err = cmp.Or(err, refund.CheckName("customer_id", customer), refund.CheckName("order_id", id)); err != nil {
		return refund.Order{}, nil, err
	}
	f, err := g.consult(ctx, by, "get_order", customer, id)
	if err != nil {
		return refund.Order{}, nil, err
	}
	if !f.found {
		return refund.Order{}, nil, recorded{refund.Refuse(refund.OrderNotFound, "This customer has no such order.")}
	}
	order, err := g.AsRecorded(ctx, store.Request{Tenant: by.Tenant}, f.Order)
	return order, f.evidence, err
}

// AsRecorded returns an order with no more left than the gate's own record
// allows, leaving r's own refund out.
func (g *Gate) AsRecorded(ctx context.Context, r store.Request, order refund.Order) (refund.Order, error) {
	own, err := ownRecordOf(g.store.Read(ctx), r, order, g.Now())
	return own.applyTo(order), err
}

// Check says which route a request would take now. It starts nothing.
func (g *Gate) Check(ctx context.Context, by auth.Agent, request refund.Request) (Assessment, Policy, error) {
	request, err := vouched(by, request)
	if err != nil {
		return Assessment{}, Policy{}, err
	}
	f, err := g.consult(ctx, by, "check_refund", request.CustomerID, request.OrderID)
	if err != nil {
		return Assessment{}, Policy{}, err
	}
	policy, err := g.Policy(ctx, by.Tenant)
	if err != nil {
		return Assessment{}, Policy{}, err
	}
	now := g.Now()
	a, err := f.Assess(g.store.Read(ctx), Draft(by, store.Asked{Request: request, RequestedAt: now}), policy.Policy, now)
	return a, policy, err
}

// consult reads an order for an agent, and records an attempt on one that is
// not the customer's.
func (g *Gate) consult(ctx context.Context, by auth.Agent, attempt, customer, id string) (orderFindings, error) {
	tenant, err := g.tenant(by.Tenant)
	if err != nil {
		return orderFindings{}, err
	}
	f, err := refunds{tenant}.readOrder(ctx, customer, id)
	if err != nil {
		return f, refund.Refuse(refund.EvidenceUnavailable, "The order could not be read: %s.", providers.Summary(err))
	}
	if f.found {
		return f, nil
	}
	code := refund.OrderNotFound
	if f.foreign {
		code = ForeignOrder
	}
	return f, g.RecordRefusal(ctx, store.Entry{
		Tenant: by.Tenant, Actor: by.Actor(), Facts: store.Facts{App: by.App, Attempt: attempt},
		CustomerID: customer, Private: store.Private{OrderID: id},
	}, code)
}

// Cancel withdraws a request. It competes with the send for the same row, so
// exactly one of them wins.
func (g *Gate) Cancel(ctx context.Context, by auth.Agent, id refund.ID) (store.Request, error) {
	return g.change(ctx, caller{actor: by.Actor(), attempt: "cancel", sees: by.Sees}, id, func(c *change) error {
		if err := by.RequireStage(refund.StageRequest); err != nil {
			return err
		}
		switch c.expireIfDue(); {
		case c.Status == refund.Canceled:
			return nil
		case c.mayBeSent():
			return refund.Refuse(refund.AlreadySent, "It may already have been sent, and cannot be withdrawn.")
		case c.Status.Final():
			return refund.Refuse(refund.AlreadyDecided, "The request has already ended as %s.", c.Status)
		}
		c.end(refund.Canceled, refund.Reason{Code: "withdrawn", Message: "The request was withdrawn."})
		return nil
	})
}

// Confirm records the customer's own yes or no, which only the host application
// can pass on.
func (g *Gate) Confirm(ctx context.Context, by auth.Agent, id refund.ID, answer refund.Confirmation) (store.Request, error) {
	d := refund.Decision{Choice: refund.Approve, Fingerprint: answer.Fingerprint}
	if !answer.Confirmed {
		d.Choice, d.Reason = refund.Reject, "The customer said no."
	}
	return g.change(ctx, caller{actor: by.Actor(), attempt: "confirm", sees: by.Sees}, id, func(c *change) error {
		if err := cmp.Or(by.RequireApp(), checkDecision(d)); err != nil {
			return err
		}
		return c.decide(store.Reviewer{}, d)
	})
}
