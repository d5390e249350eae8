package sandbox_test

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/providers/httpshop"
	"github.com/refundgate/refundgate/internal/providers/providertest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/refund"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shop is a sandbox with its connector.
type shop struct {
	*sandbox.Shop
	t      testing.TB
	client *httpshop.Client
}

func open(t testing.TB, path string) shop {
	t.Helper()
	s, err := sandbox.Open(path)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	client, err := s.Connect()
	check(t, err)
	return shop{s, t, client}
}

func withSamples(t testing.TB) shop {
	t.Helper()
	s := open(t, ":memory:")
	check(t, s.Put(sandbox.Samples(time.Now())...))
	return s
}

func (s shop) read(id string) refund.Order {
	s.t.Helper()
	reading, err := s.client.Order(s.t.Context(), id)
	check(s.t, err)
	return reading.Order
}

func (s shop) paid(orderID string) (amounts []refund.Money) {
	s.t.Helper()
	ledger, err := s.Refunds(orderID)
	check(s.t, err)
	for _, r := range ledger {
		if r.Status != refund.ReceiptFailed {
			amounts = append(amounts, r.Terms.Amount)
		}
	}
	return amounts
}

func TestConformance(t *testing.T) {
	t.Parallel()
	providertest.Run(t, func(t *testing.T) providertest.Rig {
		t.Helper()
		s := open(t, ":memory:")
		return providertest.Rig{
			Orders: s.client, Payments: s.client, Paid: s.paid,
			AddOrder: func(customer string, paid refund.Money) string {
				id := "#W" + rand.Text()
				check(t, s.Put(refund.OrderDocument{
					ID: id, CustomerID: customer, Currency: paid.Currency(), Paid: paid.Decimal(), Refunded: "0",
					PaymentMethods: []refund.PaymentMethodDocument{{ID: "pm_1", Original: true}},
				}))
				return id
			},
			AnswerNextSend: func(status int, body string) {
				s.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Answer, Times: 1, Status: status, Body: body})
			},
			LoseNextReply:  func() { s.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.DropAfter, Times: 1}) },
			HoldNextRefund: func() { s.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Pending, Times: 1}) },
			Settle:         func(id string, status refund.ReceiptStatus) { check(t, s.Settle(id, status)) },
			ForgetKeys:     func() { check(t, s.ForgetKeys()) },
			BreakReads: func() {
				s.Fail(
					sandbox.Fault{Route: sandbox.ReadOrder, Mode: sandbox.Answer},
					sandbox.Fault{Route: sandbox.Lookup, Mode: sandbox.Answer},
					sandbox.Fault{Route: sandbox.List, Mode: sandbox.Answer},
				)
			},
		}
	})
}
