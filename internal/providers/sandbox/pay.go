package sandbox

import (
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/refund"
)

var errKeyReused = errors.New("this key was used for a different refund")

// pay makes the refund, or finds the one that its key already made. ifMatch is
// the header as it came.
func (s *Shop) pay(r Refund, ifMatch string, careless bool) (made Refund, err error) {
	err = s.write(func(q session) error {
		o, err := q.order(r.Terms.OrderID)
		if errors.Is(err, providers.ErrNotFound) {
			return &providers.Refusal{Reason: "there is no such order"}
		}
		if err != nil {
			return err
		}
		r.Terms.OrderID = o.ID
		if !careless {
			if made, err = q.replay(r); !errors.Is(err, providers.ErrNotFound) {
				return err
			}
			if err := judge(o, r.Terms, ifMatch); err != nil {
				return err
			}
		}
		made, err = q.makeRefund(o, r)
		return err
	})
	return made, err
}

func (q session) replay(r Refund) (Refund, error) {
	first, err := q.firstRefund(`key = ? AND NOT key_forgotten`, r.Key)
	if err != nil {
		return Refund{}, err
	}
	a, b := first.Terms, r.Terms
	if a.OrderID != b.OrderID || a.Amount != b.Amount || a.Destination != b.Destination || !slices.Equal(a.Items, b.Items) {
		return Refund{}, errKeyReused
	}
	return first, nil
}

func (q session) makeRefund(o refund.Order, r Refund) (Refund, error) {
	r.ID, r.At, r.priorVersion = "rf_"+rand.Text(), time.Now(), o.Version
	book(&o, r.Terms, +1)
	o.Version = nextVersion(o.Version)
	if err := q.save(o); err != nil {
		return Refund{}, err
	}
	return r, q.record(r)
}

func judge(o refund.Order, t refund.Terms, ifMatch string) error {
	if ifMatch != "" && ifMatch != `"`+o.Version+`"` {
		return providers.ErrOrderChanged
	}
	if reason := objection(o, t); reason != "" {
		return &providers.Refusal{Reason: reason}
	}
	return nil
}

func objection(o refund.Order, t refund.Terms) string {
	method, known := o.PaymentMethod(t.Destination)
	switch {
	case t.Amount.Currency() != o.Currency():
		return "the order is in another currency"
	case o.Disputed:
		return "the order is disputed"
	case t.Amount.Compare(o.Left()) > 0:
		return "the amount is more than the order has left"
	case !known:
		return "the order has no such payment method"
	case !method.Refundable.IsZero() && t.Amount.Compare(method.Refundable) > 0:
		return "the amount is more than the payment method has left"
	case !hasUnits(o, t.Items):
		return "the order does not have those items left"
	default:
		return ""
	}
}

func hasUnits(o refund.Order, items []refund.Item) bool {
	wanted := units(items)
	for _, line := range o.Lines {
		if wanted[line.ID] <= line.Quantity-line.RefundedQuantity {
			delete(wanted, line.ID)
		}
	}
	return len(wanted) == 0
}

func units(items []refund.Item) map[string]int {
	byID := make(map[string]int, len(items))
	for _, item := range items {
		byID[item.ID] += item.Quantity
	}
	return byID
}

// book enters a refund in its order (+1) or takes it out (-1). The order stays
// valid even where a careless shop paid what did not fit.
func book(o *refund.Order, t refund.Terms, sign int) {
	moved := units(t.Items)
	for i, line := range o.Lines {
		o.Lines[i].RefundedQuantity = min(max(0, line.RefundedQuantity+sign*moved[line.ID]), line.Quantity)
	}
	if t.Amount.Currency() != o.Currency() {
		return
	}
	o.Refunded = o.Refunded.Less(t.Amount.Times(-sign))
	for i, method := range o.PaymentMethods {
		if method.ID == t.Destination && !method.Refundable.IsZero() {
			o.PaymentMethods[i].Refundable = method.Refundable.Less(t.Amount.Times(sign))
		}
	}
}
