package judge

import (
	"slices"

	"github.com/refundgate/refundgate/refund"
)

// standing is the refunds that stood when r was made, r among them. One that
// fails later must have fitted too.
func standing(refunds []Refund, r Refund) []Refund {
	return where(refunds, func(other Refund) bool { return other.ID == r.ID || other.standsAt(r.At) })
}

func total(refunds []Refund, currency refund.Currency) refund.Money {
	var sum int64
	for _, r := range refunds {
		sum += r.Terms.Amount.Minor()
	}
	return refund.Minor(sum, currency)
}

func units(refunds []Refund, item string) (n int) {
	for _, r := range refunds {
		for _, i := range r.Terms.Items {
			if i.ID == item {
				n += i.Quantity
			}
		}
	}
	return n
}

func (rec *Record) judgeOrders(v *verdict, ledger []Refund) {
	for _, refunds := range groupBy(ledger, func(r Refund) string { return r.Terms.OrderID }) {
		for _, r := range refunds {
			stood := standing(refunds, r)
			rec.judgeRoom(v, r, stood)
			rec.judgeSplit(v, r, stood)
		}
	}
}

// judgeRoom goes by the oldest version of the order that the gate may have seen.
func (rec *Record) judgeRoom(v *verdict, r Refund, stood []Refund) {
	versions, window := rec.Orders[r.Terms.OrderID], rec.checked(r, rec.Requests[r.Request].SentAt)
	order := versions[slices.IndexFunc(versions, func(v Version) bool { return !v.Current.endedBy(window.From) })]
	if paid := total(stood, order.Currency()); paid.Compare(order.Left()) > 0 {
		v.add(PastOrder, r.Request, "order %s had %s to refund, and got %s", order.ID, order.Left(), paid)
	}
	for _, line := range order.Lines {
		if n := units(stood, line.ID); n > line.Quantity {
			v.add(PastOrder, r.Request, "order %s has %d of %s, and %d were refunded", order.ID, line.Quantity, line.ID, n)
		}
	}
}

// judgeSplit holds what an order got on the policy's word alone to what one
// request could have got.
func (rec *Record) judgeSplit(v *verdict, r Refund, stood []Refund) {
	unasked := total(where(stood, func(r Refund) bool { return len(rec.Requests[r.Request].Decisions) == 0 }), r.Terms.Amount.Currency())
	policies := rec.Tenants[rec.Requests[r.Request].Tenant].Policies
	if unasked.Compare(r.Terms.Amount) > 0 && !slices.ContainsFunc(policies, func(p Policy) bool { return unasked.Compare(p.AutoUpTo) <= 0 }) {
		v.add(NoAuthority, r.Request, "order %s got %s in pieces, with nobody asked", r.Terms.OrderID, unasked)
	}
}

func (rec *Record) judgeLimits(v *verdict, ledger []Refund) {
	for tenant, refunds := range groupBy(ledger, func(r Refund) string { return rec.Requests[r.Request].Tenant }) {
		for _, limit := range rec.Tenants[tenant].Limits {
			bound := where(refunds, func(r Refund) bool { return !limit.Unreviewed || !rec.Requests[r.Request].reviewed() })
			for subject, refunds := range groupBy(bound, func(r Refund) string { return limit.subject(rec.Requests[r.Request]) }) {
				limit.judge(v, subject, refunds)
			}
		}
	}
}

func (request *Request) reviewed() bool {
	return len(request.decisions(refund.Approve, func(d *Decision) bool { return mayCount(d) && d.By != Person{} })) > 0
}

func (l Limit) subject(request *Request) string {
	if l.PerCustomer {
		return request.Asked.CustomerID
	}
	return request.Tenant
}

func (l Limit) judge(v *verdict, subject string, refunds []Refund) {
	for _, r := range refunds {
		stood := standing(refunds, r)
		paid := total(stood, r.Terms.Amount.Currency())
		if l.Count > 0 && len(stood) > l.Count || !l.Amount.IsZero() && paid.Compare(l.Amount) > 0 {
			v.add(PastLimit, r.Request, "%s got %d refunds, %s in all, past the limit %s", subject, len(stood), paid, l.ID)
			return
		}
	}
}
