package stripe_test

import (
	"cmp"
	"crypto/rand"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/providertest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/providers/stripe"
	"github.com/refundgate/refundgate/internal/providers/stripe/stripetest"
	"github.com/refundgate/refundgate/refund"
)

var money = providertest.Money

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// account is the stand-in with a connector for it.
type account struct {
	*stripetest.Server
	t      *testing.T
	url    string
	client *stripe.Client
}

func newAccount(t *testing.T) account {
	t.Helper()
	a := account{Server: stripetest.New(), t: t}
	server := httptest.NewServer(a.Server)
	t.Cleanup(server.Close)
	a.url = server.URL
	a.client = a.connect(stripe.Options{WriteKey: stripetest.WriteKey})
	return a
}

func (a account) connect(o stripe.Options) *stripe.Client {
	a.t.Helper()
	o.URL, o.ReadKey, o.Rate = a.url, cmp.Or(o.ReadKey, stripetest.ReadKey), cmp.Or(o.Rate, 10_000)
	client, err := stripe.New(o)
	check(a.t, err)
	return client
}

func (a account) failOnce(route stripetest.Route, mode stripetest.Mode) {
	a.Fail(stripetest.Fault{Route: route, Mode: mode, Times: 1})
}

// over returns a shop whose money is at the account, and a reader of the two.
func (a account) over() (*sandbox.Shop, providers.Orders) {
	a.t.Helper()
	shop, err := sandbox.Open(":memory:")
	check(a.t, err)
	a.t.Cleanup(func() { check(a.t, shop.Close()) })
	orders, err := shop.Connect()
	check(a.t, err)
	return shop, a.client.Over(orders)
}

// oneUnit is what 1 means to Stripe, written apart from the connector's table.
var oneUnit = map[string]refund.Money{
	"usd": money("0.01 USD"), "jpy": money("1 JPY"), "kwd": money("0.001 KWD"), "mga": money("1 MGA"),
}

func (a account) charge(customer string, paid refund.Money) stripetest.Payment {
	p := stripetest.Payment{Customer: customer, Currency: strings.ToLower(string(paid.Currency())), Amount: paid.Minor() * 100}
	if p.Currency != "isk" {
		p.Amount = paid.Minor() / oneUnit[p.Currency].Minor()
	}
	return a.AddPayment(p)
}

func (a account) paid(paymentID string) (amounts []refund.Money) {
	for _, r := range a.Refunds(paymentID) {
		switch {
		case !r.Status.Stands():
		case r.Currency == "isk":
			amounts = append(amounts, refund.Minor(r.Amount/100, "ISK"))
		default:
			amounts = append(amounts, oneUnit[r.Currency].Times(int(r.Amount)))
		}
	}
	return amounts
}

func (a account) rig() providertest.Rig {
	return providertest.Rig{
		Orders: a.client, Payments: a.client, Paid: a.paid, ForgetKeys: a.ForgetKeys,
		AddOrder: func(customer string, paid refund.Money) string { return a.charge(customer, paid).Intent },
		AnswerNextSend: func(status int, body string) {
			a.Fail(stripetest.Fault{Route: stripetest.Create, Mode: stripetest.Answer, Times: 1, Status: status, Body: body})
		},
		LoseNextReply:  func() { a.failOnce(stripetest.Create, stripetest.DropAfter) },
		HoldNextRefund: func() { a.failOnce(stripetest.Create, stripetest.StartPending) },
		Settle:         func(id string, status refund.ReceiptStatus) { check(a.t, a.SetStatus(id, stripetest.Status(status))) },
		BreakReads: func() {
			a.Fail(
				stripetest.Fault{Route: stripetest.ReadPayment, Mode: stripetest.Answer, Status: 503},
				stripetest.Fault{Route: stripetest.ListRefunds, Mode: stripetest.Answer, Status: 503},
			)
		},
	}
}

func TestConformanceAlone(t *testing.T) {
	t.Parallel()
	providertest.Run(t, func(t *testing.T) providertest.Rig {
		t.Helper()
		return newAccount(t).rig()
	})
}

func TestConformanceOverAShop(t *testing.T) {
	t.Parallel()
	providertest.Run(t, func(t *testing.T) providertest.Rig {
		t.Helper()
		a := newAccount(t)
		shop, orders := a.over()
		rig, intents := a.rig(), map[string]string{}
		rig.Orders = orders
		rig.AddOrder = func(customer string, paid refund.Money) string {
			id := "#W" + rand.Text()
			intents[id] = a.charge("", paid).Intent
			check(t, shop.Put(refund.OrderDocument{
				ID: id, CustomerID: customer, Currency: paid.Currency(), Paid: paid.Decimal(), Refunded: "0",
				PaymentMethods: []refund.PaymentMethodDocument{{ID: "pm_1", Original: true, ProviderRef: intents[id]}},
			}))
			return id
		}
		rig.Paid = func(id string) []refund.Money { return a.paid(intents[id]) }
		return rig
	})
}
