package gate

import (
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// shopLag is how long the gate trusts its memory of outside refunds over a shop
// that shows less. After that, the shop has undone them.
const shopLag = 24 * time.Hour

// ownRecord is what the gate itself has paid or perhaps paid on an order.
type ownRecord struct {
	requests      []store.Request // all that bear on the order
	total         refund.Money
	outside       refund.Money
	units         map[string]int
	byDestination map[string]refund.Money
}

// ownRecordOf leaves r itself out.
func ownRecordOf(q ledger, r store.Request, order refund.Order, now time.Time) (ownRecord, error) {
	requests, err := q.OnOrder(r.Tenant, order.ID)
	none := refund.Minor(0, order.Currency())
	own := ownRecord{requests, none, none, map[string]int{}, map[string]refund.Money{}}
	for _, m := range order.PaymentMethods {
		own.byDestination[m.ID] = none
	}
	for _, o := range requests {
		if o.ID == r.ID || o.SentAt.IsZero() || o.Terms.Amount.Currency() != none.Currency() {
			continue
		}
		own.total = own.total.Add(o.Terms.Amount)
		if sum, known := own.byDestination[o.Terms.Destination]; known {
			own.byDestination[o.Terms.Destination] = sum.Add(o.Terms.Amount)
		}
		for _, item := range o.Terms.Items {
			own.units[item.ID] += item.Quantity
		}
		if !o.Outside.IsZero() && now.Sub(o.SentAt) < shopLag {
			own.outside = own.outside.Max(o.Outside)
		}
	}
	return own, err
}

// applyTo returns the order with no more left than the gate's record allows,
// since shops and providers lag.
func (own ownRecord) applyTo(o refund.Order) refund.Order {
	taken := takenFromShares(o)
	o.Refunded = o.Refunded.Max(own.total.Add(own.outside))
	unshown := o.Refunded.Less(taken)
	o.Lines, o.PaymentMethods = slices.Clone(o.Lines), slices.Clone(o.PaymentMethods)
	for i, line := range o.Lines {
		o.Lines[i].RefundedQuantity = min(line.Quantity, max(line.RefundedQuantity, own.units[line.ID]))
	}
	for i, m := range o.PaymentMethods {
		if !m.Refundable.IsZero() {
			o.PaymentMethods[i].Refundable = m.Refundable.Less(own.byDestination[m.ID].Min(unshown))
		}
	}
	return o
}

// takenFromShares is how much of what was refunded the shop has already taken
// off the shares of a split payment. Some shops lower a share with each refund,
// and some leave it as it was paid.
func takenFromShares(o refund.Order) refund.Money {
	missing := o.Paid
	for _, m := range o.PaymentMethods {
		if m.Original && m.Refundable.IsZero() {
			return refund.Minor(0, o.Currency()) // the shares do not add up to anything
		}
		if m.Original {
			missing = missing.Less(m.Refundable)
		}
	}
	return missing.Min(o.Refunded)
}
