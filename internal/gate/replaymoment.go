package gate

import (
	"cmp"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// fate is how a request would have gone under the replayed policy.
type fate uint8

const (
	asItWent fate = iota
	paidAtOnce
	deniedAtOnce
	// unanswered is for a request that would be put to someone who was never
	// asked. Silence is no, so it waits until it expires.
	unanswered
)

func fateOf(again Replayed) fate {
	switch route := again.Verdict.Route; {
	case route == again.Was, route == refund.Auto && again.Status == refund.Failed:
		return asItWent
	case route == refund.Auto:
		return paidAtOnce
	case route == refund.Deny:
		return deniedAtOnce
	default:
		return unanswered
	}
}

func (w *replayer) setFate(seq int64, f fate) {
	i := int(seq - w.firstSeq)
	w.fates = append(w.fates, make([]fate, max(0, i+1-len(w.fates)))...)
	w.fates[i] = f
}

func (w *replayer) fate(seq int64) fate {
	if i := int(seq - w.firstSeq); i >= 0 && i < len(w.fates) {
		return w.fates[i]
	}
	return asItWent
}

// course returns a request as it would have ended.
func (w *replayer) course(r store.Request) store.Request {
	f := w.fate(r.Seq)
	if f == asItWent {
		return r
	}
	r.Terms.Amount = cmp.Or(r.Asked.Money(), r.Defaults.Amount)
	r.SentAt, r.ReversedAt, r.EndedAt = time.Time{}, time.Time{}, r.CreatedAt
	switch f {
	case paidAtOnce:
		r.Status, r.Route, r.SentAt = refund.Succeeded, refund.Auto, r.CreatedAt
	case unanswered:
		r.Status, r.EndedAt = refund.Expired, r.CreatedAt.Add(w.Policy.ExpiresAfter)
	default:
		r.Status = refund.Denied
	}
	return r
}

// asOf returns a request as it stood at a time.
func asOf(r store.Request, now time.Time) store.Request {
	if r.ReversedAt.After(now) {
		r.Status, r.SentAt = refund.Succeeded, r.PaidAt
	}
	if r.SentAt.After(now) {
		r.SentAt = time.Time{}
	}
	if r.EndedAt.After(now) {
		r.Status, r.EndedAt = refund.Pending, time.Time{}
	}
	return r
}

// moment is the [ledger] as r would have met it.
type moment struct {
	*replayer
	r       store.Request
	now     time.Time
	onOrder []store.Request
}

// rebook loads the order's earlier requests, and makes the order show those that
// would have been paid in place of those that were.
func (m *moment) rebook(order *refund.Order) error {
	earlier, err := m.q.EarlierOnOrder(m.r, order.ID)
	for _, r := range earlier {
		would := asOf(m.course(r), m.now)
		m.onOrder = append(m.onOrder, would)
		if m.fate(r.Seq) != asItWent {
			book(order, asOf(r, m.now), -1)
			book(order, would, +1)
		}
	}
	return err
}

// book adds a request's refund to an order, or with -1 takes it back.
func book(order *refund.Order, r store.Request, sign int) {
	amount, none := r.Terms.Amount, refund.Minor(0, order.Currency())
	if r.SentAt.IsZero() || amount.Currency() != none.Currency() {
		return
	}
	for i, method := range order.PaymentMethods {
		// The gate's own record lowers a share, so one is only ever given back.
		if sign < 0 && method.ID == r.Terms.Destination && !method.Refundable.IsZero() {
			order.PaymentMethods[i].Refundable = method.Refundable.Add(amount.Min(takenFromShares(*order)))
		}
	}
	order.Refunded = order.Refunded.Add(amount.Times(sign)).Max(none)
	units := make(map[string]int, len(r.Terms.Items))
	for _, item := range r.Terms.Items {
		units[item.ID] = sign * item.Quantity
	}
	for i, line := range order.Lines {
		order.Lines[i].RefundedQuantity = min(line.Quantity, max(0, line.RefundedQuantity+units[line.ID]))
	}
}

func (m *moment) OnOrder(_, _ string) ([]store.Request, error) {
	return slices.DeleteFunc(slices.Clone(m.onOrder), func(r store.Request) bool {
		return r.Status.Final() && r.SentAt.IsZero() && r.Status != refund.Rejected
	}), nil
}

func (m *moment) OffOrder(_, _, order string, since time.Time) ([]store.Request, error) {
	earlier, err := m.q.EarlierOffOrder(m.r, order, since)
	for i, r := range earlier {
		earlier[i] = asOf(m.course(r), m.now)
	}
	return slices.DeleteFunc(earlier, func(r store.Request) bool { return r.Status == refund.Denied }), err
}

func (m *moment) Spent(s store.Spending) (int, refund.Money, error) {
	count, _ := m.spent.since(subject{s.App, s.CustomerID, ""}, s.Since)
	_, minor := m.spent.since(subject{s.App, s.CustomerID, s.Currency}, s.Since)
	return count, refund.Minor(minor, s.Currency), nil
}
