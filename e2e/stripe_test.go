package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/providers/stripe/stripetest"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/refund"
)

const webhookSecret = "whsec_sample"

// atStripe moves the money to a Stripe on loopback, and with alone the orders too.
func (g *gate) atStripe(url string, alone bool) {
	orders := fmt.Sprintf("{kind: http, url: %q, read_token_env: SHOP_READ}", g.ShopURL)
	if alone {
		orders = "{kind: stripe, read_token_env: STRIPE_READ}"
	}
	g.Env = append(g.Env, "STRIPE_READ="+stripetest.ReadKey, "STRIPE_WRITE="+stripetest.WriteKey, "STRIPE_HOOK="+webhookSecret)
	g.check(g.Write("refundgate.yaml", fmt.Sprintf(`
listen: %s
temporal: {listen: %q}
tenants:
  default:
    orders: %s
    payments: {kind: stripe, url: %q, read_token_env: STRIPE_READ, write_token_env: STRIPE_WRITE, webhook_secret_env: STRIPE_HOOK}
`, strings.TrimPrefix(g.URL, "http://"), g.Temporal, orders, url)))
}

// standIn is a Stripe account with u7's payment of 129.00 USD.
func (g *gate) standIn(alone bool) (*stripetest.Server, stripetest.Payment) {
	stripe := stripetest.New()
	server := httptest.NewServer(stripe)
	g.t.Cleanup(server.Close)
	g.atStripe(server.URL, alone)
	return stripe, stripe.AddPayment(stripetest.Payment{Customer: "u7", Currency: "usd", Amount: 129_00})
}

func expectStripePaid(t *testing.T, stripe *stripetest.Server, want string) {
	t.Helper()
	var got []int64
	for _, r := range stripe.Refunds("") {
		got = append(got, r.Amount)
	}
	if fmt.Sprint(got) != want {
		t.Fatalf("Stripe refunded %v, want %s", got, want)
	}
}

func TestStripeAloneHasOneOrderForBothIDs(t *testing.T) {
	g := prepare(t)
	stripe, payment := g.standIn(true)
	g.serve()
	r := g.submit(ask(payment.Charge, "100.00 USD"))
	if again := g.submit(ask(payment.Intent, "100.00 USD")); again.ID != r.ID {
		t.Fatal("the PaymentIntent's id made a second request")
	}
	stripe.Fail(stripetest.Fault{Route: stripetest.Create, Mode: stripetest.DropAfter, Times: 1})

	g.approve(r, "dana")

	if r = g.await(r, refund.Succeeded); r.Receipt.ID != stripe.Refunds("")[0].ID {
		t.Errorf("the receipt is %v", r.Receipt)
	}
	g.await(g.submit(ask(payment.Intent, "29.01 USD")), refund.Denied)
	expectStripePaid(t, stripe, "[10000]")
	g.run("doctor")

	g.check(stripe.RefundOutside(payment.Charge, 5_00))
	today := time.Now().UTC()
	report, err := g.Run(t.Context(), "reconcile", "--from", today.AddDate(0, 0, -1).Format(time.DateOnly), "--to", today.AddDate(0, 0, 1).Format(time.DateOnly))
	if err == nil || !strings.Contains(report, stripe.Refunds("")[1].ID) || strings.Contains(report, r.Receipt.ID) {
		t.Errorf("reconcile gave %v and\n%s\nwant the outside refund alone", err, report)
	}
}

func TestShopOrdersWithTheMoneyAtStripe(t *testing.T) {
	g := prepare(t)
	stripe, payment := g.standIn(false)
	g.check(g.Shop.Edit("A123", func(o *refund.OrderDocument) { o.PaymentMethods[0].ProviderRef = payment.Intent }))
	g.check(stripe.RefundOutside(payment.Charge, 100_00)) // which the shop does not show
	g.publish(autoPolicy)
	g.serve()
	g.await(g.submit(ask("A123", "29.01 USD")), refund.Denied)
	r := g.await(g.submit(ask("A123", "29.00 USD")), refund.Pending)
	g.check(holds(string(must(g.reviewer("dana").Do(t.Context(), http.MethodGet, "/v1/reviews/"+string(r.ID), nil))(t).Body), "refunded_conflict"))

	g.approve(r, "dana")
	r = g.await(r, refund.Succeeded)
	expectStripePaid(t, stripe, "[10000 2900]")
	g.expectPaid()

	g.check(stripe.SetStatus(r.Receipt.ID, stripetest.Failed))
	event := must(stripe.Event("refund.failed", r.Receipt.ID))(t)
	deliver := func(secret string) int {
		return must(rig.Caller{URL: g.URL}.Do(t.Context(), http.MethodPost, "/webhooks/stripe/default", event,
			"Stripe-Signature", stripetest.Sign(event, secret, time.Now())))(t).Status
	}
	if forged, signed := deliver("whsec_other"), deliver(webhookSecret); forged != http.StatusBadRequest || signed >= http.StatusMultipleChoices {
		t.Fatalf("a forged event got %d and a signed one %d", forged, signed)
	}
	g.await(r, refund.Failed)
}

func TestARefundAgainstTheStatefulMock(t *testing.T) {
	url := stripetest.StartStatefulMock(t)
	g := prepare(t)
	g.atStripe(url, true)
	g.Env = append(g.Env, "STRIPE_READ="+stripetest.MockKey, "STRIPE_WRITE="+stripetest.MockKey)
	charge := stripetest.Charge(t, url, stripetest.MockKey, 545_68, "usd")
	g.serve()
	request := ask(charge, "45.68 USD")
	request.CustomerID = "guest:" + charge

	g.payAll([]refund.Request{request})

	atMock := must(rig.As[struct {
		Refunded int64 `json:"amount_refunded"`
	}](rig.Caller{URL: url, Bearer: stripetest.MockKey}.Do(t.Context(), http.MethodGet, "/v1/charges/"+charge, nil)))(t)
	if atMock.Refunded != 45_68 {
		t.Errorf("the mock has refunded %d cents", atMock.Refunded)
	}
}

func TestLiveStripeKeysAreRefusedWhereTheyDoNotBelong(t *testing.T) {
	g := prepare(t)
	g.standIn(true)
	live := strings.Replace(stripetest.WriteKey, "test", "live", 1)

	g.Env = append(g.Env, "STRIPE_WRITE="+live)
	g.expectFailure("live", "serve")
	g.expectFailure("live Stripe key", "demo")

	g.Env = append(g.Env, "STRIPE_READ="+live)
	g.expectFailure("live Stripe key", "demo")
}
