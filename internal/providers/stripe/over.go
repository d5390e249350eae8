package stripe

import (
	"context"
	"errors"
	"fmt"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/refund"
)

// Over reads a shop's own orders whose money is at Stripe. Where the two
// disagree, the stricter fact holds and the reading lists the conflict. A payment
// method that Stripe cannot pay is left out, and so is no destination.
func (c *Client) Over(shop providers.Orders) providers.Orders { return overlay{c, shop} }

type overlay struct {
	stripe *Client
	shop   providers.Orders
}

func (v overlay) Order(ctx context.Context, id string) (providers.Reading, error) {
	reading, err := v.shop.Order(ctx, id)
	if err != nil {
		return providers.Reading{}, err
	}
	m := newMerger(reading)
	for _, method := range reading.Order.PaymentMethods {
		switch p, err := v.stripe.payment(ctx, method.ProviderRef); {
		case errors.Is(err, providers.ErrNotFound):
			m.missing(method)
		case err != nil:
			return providers.Reading{}, err
		default:
			if err := m.add(method, p); err != nil {
				return providers.Reading{}, err
			}
		}
	}
	m.compareTotals()
	m.capMethods()
	return m.Reading, nil
}

// merger lays Stripe's payments over one order.
type merger struct {
	providers.Reading
	cited, counted map[string]bool // by charge: two methods may name one payment
	left           []refund.Money  // at Stripe, for each method kept

	// The totals of the original payments. They are the order's own only if
	// none was made elsewhere, such as with a gift card.
	captured, refunded, byGate refund.Money
	paidElsewhere              bool
}

func newMerger(shop providers.Reading) *merger {
	nothing := refund.Minor(0, shop.Order.Currency())
	shop.Order.PaymentMethods = nil
	return &merger{Reading: shop, cited: map[string]bool{}, counted: map[string]bool{}, captured: nothing, refunded: nothing, byGate: nothing}
}

func (m *merger) conflict(code, format string, args ...any) {
	m.Conflicts = append(m.Conflicts, refund.Reason{Code: code, Message: fmt.Sprintf(format, args...)})
}

func (m *merger) missing(method refund.PaymentMethod) {
	m.paidElsewhere = m.paidElsewhere || method.Original
	if method.ProviderRef != "" {
		m.conflict("payment_missing", "The shop names the payment %q, which Stripe does not have.", method.ProviderRef)
	}
}

func (m *merger) add(method refund.PaymentMethod, p payment) error {
	if err := m.cite(p); err != nil {
		return err
	}
	if p.Captured.Currency() != m.Order.Currency() {
		m.paidElsewhere = m.paidElsewhere || method.Original
		return nil
	}
	m.Order.PaymentMethods, m.left = append(m.Order.PaymentMethods, method), append(m.left, p.left())
	if method.Original && !m.counted[p.Charge] {
		m.counted[p.Charge] = true
		m.captured, m.refunded, m.byGate = m.captured.Add(p.Captured), m.refunded.Add(p.Refunded), m.byGate.Add(p.byGate)
	}
	return nil
}

// cite adds a payment to the evidence, once, with what it alone contradicts.
func (m *merger) cite(p payment) error {
	if m.cited[p.Charge] {
		return nil
	}
	m.cited[p.Charge] = true
	if theirs, ours := p.Captured.Currency(), m.Order.Currency(); theirs != ours {
		m.conflict("currency_conflict", "The shop's order is in %s, but Stripe took %s in %s.", ours, p.Charge, theirs)
	}
	if p.Dispute == chargedBack && !m.Order.Disputed {
		m.conflict("dispute_conflict", "The shop shows no dispute, but Stripe shows one on %s.", p.Charge)
		m.Order.Disputed = true
	}
	m.Conflicts = append(m.Conflicts, p.warnings()...)
	evidence, err := refund.NewEvidence(refund.PaymentEvidence, Source, p)
	m.Support = append(m.Support, evidence)
	return err
}

// compareTotals lets the shop lag behind the gate's own refunds, which go to
// Stripe and not through it. So its catching up voids no approval.
func (m *merger) compareTotals() {
	o, whole := &m.Order, !m.paidElsewhere && len(m.counted) > 0
	if m.captured.Compare(o.Paid) > 0 || (whole && m.captured != o.Paid) {
		m.conflict("amount_conflict", "The shop says that %s was paid, but Stripe captured %s.", o.Paid, m.captured)
	}
	if o.Refunded.Compare(m.refunded.Less(m.byGate)) < 0 || (whole && o.Refunded.Compare(m.refunded) > 0) {
		m.conflict("refunded_conflict", "The shop says that %s was refunded, but Stripe shows %s.", o.Refunded, m.refunded)
	}
	if whole {
		o.Paid = o.Paid.Min(m.captured)
	}
	o.Refunded = o.Refunded.Max(m.refunded)
}

// capMethods holds each method to what its payment has left, where that is the
// tighter bound.
func (m *merger) capMethods() {
	for i, left := range m.left {
		method := &m.Order.PaymentMethods[i]
		switch {
		case !method.Refundable.IsZero():
			method.Refundable = method.Refundable.Min(left)
		case left.Compare(m.Order.Left()) < 0:
			method.Refundable = left
		}
	}
}
