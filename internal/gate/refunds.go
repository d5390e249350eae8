package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// refunds is the [Action] that moves money.
type refunds struct{ Tenant }

// orderFindings is what the shop said of a request's order.
type orderFindings struct {
	Tenant
	providers.Reading
	evidence []refund.Evidence
	found    bool // false for another customer's order too, with Reading empty
	foreign  bool
}

func (a refunds) Read(ctx context.Context, r store.Request, _ *policies.Policy) (Findings, error) {
	return a.readOrder(ctx, r.CustomerID, r.Asked.OrderID)
}

func (a refunds) readOrder(ctx context.Context, customer, id string) (orderFindings, error) {
	reading, err := a.Orders.Order(ctx, id)
	switch {
	case errors.Is(err, providers.ErrNotFound):
		return orderFindings{}, nil
	case err != nil:
		return orderFindings{}, err
	case reading.Order.CustomerID != customer:
		return orderFindings{foreign: true}, nil
	}
	document := reading.Order.Document()
	document.Version = "" // moves without any fact moving
	order, err := refund.NewEvidence(refund.OrderEvidence, reading.Source, document)
	return orderFindings{a.Tenant, reading, append([]refund.Evidence{order}, reading.Support...), true, false}, err
}

func (a refunds) Lookup(ctx context.Context, r store.Request) (Answer, error) {
	receipt, err := a.Payments.Lookup(ctx, PayoutOf(r))
	return Answer{Receipt: receipt}, err
}

func (f orderFindings) Send(ctx context.Context, r store.Request) (Answer, error) {
	payout := PayoutOf(r)
	payout.OrderVersion = f.Order.Version
	receipt, err := f.Payments.Send(ctx, payout)
	return Answer{Receipt: receipt}, err
}

// PayoutOf is r as the provider knows it. It comes from the store alone, so
// every send of one round has the same key and body.
func PayoutOf(r store.Request) providers.Payout {
	return providers.Payout{Key: refund.IdempotencyKey(r.WorkflowID), RequestID: r.ID, Terms: r.Terms, ProviderRef: r.ProviderRef}
}

// ledger is what an assessment reads of other requests: the store, or a
// replay's view of it at an earlier time.
type ledger interface {
	OnOrder(tenant, order string) ([]store.Request, error)
	OffOrder(tenant, customer, order string, since time.Time) ([]store.Request, error)
	Spent(store.Spending) (count int, amount refund.Money, err error)
}

// facts gathers all that r is judged on, and what its order has had refunded
// outside the gate.
func (f orderFindings) facts(q ledger, r store.Request, p *policies.Policy, now time.Time) (facts policies.Facts, outside refund.Money, err error) {
	facts = policies.Facts{Request: r.Asked.Request, App: r.App, RequestedAt: r.Asked.RequestedAt, Floor: r.Floor, Conflicts: f.Conflicts}
	if !r.Amended.IsZero() {
		facts.Request.Amount, facts.Request.Currency = r.Amended.Decimal(), r.Amended.Currency()
	}
	if !f.found {
		return facts, outside, nil
	}
	own, err := ownRecordOf(q, r, f.Order, now)
	if err != nil {
		return facts, outside, err
	}
	facts.Order = new(own.applyTo(f.Order))
	if facts.Others, err = f.others(q, r, p, own); err != nil {
		return facts, outside, err
	}
	facts.Usage, err = f.usage(q, r, p, now)
	return facts, facts.Order.Refunded.Less(own.total), err
}

func (f orderFindings) Assess(q store.Queries, r store.Request, p *policies.Policy, now time.Time) (Assessment, error) {
	facts, outside, err := f.facts(q, r, p, now)
	if err != nil {
		return Assessment{}, err
	}
	a := Assessment{Evidence: f.evidence, Repeatable: true, Foreign: f.foreign, Outside: outside}
	if a.Verdict = p.Judge(facts); !f.found {
		a.Terms = r.Terms // with no order to fill them in from, they stay as asked
	}
	a.Arguments = a.Terms
	a.Target = refund.Target{Tenant: r.Tenant, CustomerID: r.CustomerID, OrderID: a.Terms.OrderID, System: f.Provider}
	destination, _ := f.Order.PaymentMethod(cmp.Or(a.Terms.Destination, f.Order.DefaultDestination()))
	a.ProviderRef, a.Defaults = destination.ProviderRef, store.Defaults{OrderAliases: f.Order.Aliases, Destination: f.Order.DefaultDestination()}
	if f.found && len(a.Terms.Items) > 0 {
		a.Defaults.Amount, _ = f.Order.Price(a.Terms.Items)
	}
	return a, nil
}

// others reads the customer's history beyond the order only if a rule asks.
func (f orderFindings) others(q ledger, r store.Request, p *policies.Policy, own ownRecord) ([]policies.Other, error) {
	rows := own.requests
	if p.ReadsCustomer() {
		elsewhere, err := q.OffOrder(r.Tenant, r.CustomerID, f.Order.ID, r.Asked.RequestedAt.Add(-policies.CustomerHistory))
		if err != nil {
			return nil, err
		}
		rows = slices.Concat(rows, elsewhere)
	}
	var others []policies.Other
	for _, o := range rows {
		// An erased request has no customer, and still counts on its order.
		if o.ID != r.ID && (o.CustomerID == r.CustomerID || o.CustomerID == "") {
			others = append(others, policies.Other{
				Terms: o.Terms, Unamended: o.Unamended, Status: o.Status, Earlier: o.Seq < r.Seq, Sent: !o.SentAt.IsZero(), RequestedAt: o.CreatedAt, EndedAt: o.EndedAt,
			})
		}
	}
	return others, nil
}

func (f orderFindings) usage(q ledger, r store.Request, p *policies.Policy, now time.Time) (map[string]policies.Usage, error) {
	usage := make(map[string]policies.Usage, len(p.Limits))
	for _, limit := range p.Limits {
		s := store.Spending{Tenant: r.Tenant, Since: now.Add(-limit.Window), Currency: f.Order.Currency()}
		switch limit.Per {
		case policies.PerCustomer:
			s.CustomerID = r.CustomerID
		case policies.PerApp:
			s.App = r.App
		case policies.PerTenant:
		}
		count, amount, err := q.Spent(s)
		if err != nil {
			return nil, err
		}
		if r.SentAt.After(s.Since) && r.Terms.Amount.Currency() == s.Currency {
			count, amount = count-1, amount.Less(r.Terms.Amount) // a resend does not count against itself
		}
		usage[limit.ID] = policies.Usage{Count: count, Amount: amount, UnderReview: r.Status != refund.Checking && slices.Contains(codes(r.Reasons), limit.ID)}
	}
	return usage, nil
}

func (f orderFindings) Reserve(tx *store.Tx, r store.Request, p *policies.Policy) error {
	if err := tx.Lock("order", r.Tenant, r.Terms.OrderID); err != nil {
		return err
	}
	if err := lockLimits(tx, r, p); err != nil {
		return err
	}
	others, err := tx.OnOrder(r.Tenant, r.Terms.OrderID)
	if slices.ContainsFunc(others, func(o store.Request) bool { return o.ID != r.ID && len(o.Unanswered) > 0 }) {
		return &Later{"another refund of the order is being sent"}
	}
	return err
}

// lockLimits locks the subject of each limit, narrowest first.
func lockLimits(tx *store.Tx, r store.Request, p *policies.Policy) error {
	subjects := []struct {
		per  policies.Scope
		name string
	}{{policies.PerCustomer, r.CustomerID}, {policies.PerApp, r.App}, {policies.PerTenant, ""}}
	for _, subject := range subjects {
		if slices.ContainsFunc(p.Limits, func(l policies.Limit) bool { return l.Per == subject.per }) {
			if err := tx.Lock(string(subject.per), r.Tenant, subject.name); err != nil {
				return err
			}
		}
	}
	return nil
}
