package shop

import (
	"cmp"
	"math/rand/v2"
	"testing"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/httpshop"
	"github.com/refundgate/refundgate/internal/providers/stripe"
	"github.com/refundgate/refundgate/refund"
)

var payout = providers.Payout{
	Key: "key-1", RequestID: "request-1", ProviderRef: intent("A", Card),
	Terms: refund.Terms{OrderID: "A", Amount: refund.Minor(1000, "USD"), Destination: Card, Reason: "damaged"},
}

// open returns a calm shop with the order A, and the gate's connector for it.
func open(t *testing.T, kind config.Kind) (*Shop, providers.Payments) {
	t.Helper()
	s, err := Open(t.Context(), kind, rand.New(rand.NewPCG(1, 1)), func(err error) { t.Error(err) })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	s.Calm()
	var payments providers.Payments
	if kind == config.Stripe {
		payments, err = stripe.New(stripe.Options{URL: s.URL, ReadKey: ReadToken, WriteKey: WriteToken})
	} else {
		payments, err = httpshop.New(httpshop.Options{URL: s.URL, ReadToken: ReadToken, WriteToken: WriteToken})
	}
	order := refund.Order{ID: "A", Paid: refund.Minor(5000, "USD"), Refunded: refund.Minor(0, "USD"), PaymentMethods: Methods("A")}
	if err := cmp.Or(err, s.Add(order, Temper{Careless: true})); err != nil {
		t.Fatal(err)
	}
	return s, payments
}

func TestRemembersAKeyOnlyForASenderWhoWasToldOfNoRefund(t *testing.T) {
	cases := map[string]struct {
		calls   []route
		refunds int
	}{
		"two senders who both asked": {[]route{lookup, lookup, send, send}, 1},
		"one answer for two sends":   {[]route{lookup, send, send}, 2},
		"an answer that showed it":   {[]route{lookup, send, lookup, send}, 2},
		"no question at all":         {[]route{send, send}, 2},
	}
	for _, kind := range []config.Kind{config.HTTP, config.Stripe} {
		for name, c := range cases {
			t.Run(string(kind)+"/"+name, func(t *testing.T) {
				t.Parallel()
				s, payments := open(t, kind)
				for _, call := range c.calls {
					if call == lookup {
						_, _ = payments.Lookup(t.Context(), payout)
					} else if _, err := payments.Send(t.Context(), payout); err != nil {
						t.Fatal(err)
					}
				}
				if ledger, err := s.Ledger(); err != nil || len(ledger) != c.refunds {
					t.Errorf("the ledger is %v (%v), want %d refunds", ledger, err, c.refunds)
				}
			})
		}
	}
}

func TestAnOperatorLearnsNothingWhileASendMayStillLand(t *testing.T) {
	s, payments := open(t, config.HTTP)
	s.byID["A"].FirstSend = LandLater
	if _, err := payments.Send(t.Context(), payout); err == nil {
		t.Fatal("the send was answered")
	}
	if made, certain := s.Bar("A", payout.RequestID); certain && made.ID == "" {
		t.Error("the shop vouched for no refund with one on its way")
	}
}
