package stripe_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/providers/stripe/stripetest"
	"github.com/refundgate/refundgate/refund"
)

func (a account) read(orders providers.Orders, id string) providers.Reading {
	a.t.Helper()
	reading, err := orders.Order(a.t.Context(), id)
	check(a.t, err)
	return reading
}

// brief is what a reading allows: the amount left, each destination with its
// cap, and what stands in the way.
func brief(r providers.Reading) string {
	parts := []string{string(r.Order.Left().Decimal())}
	for _, m := range r.Order.PaymentMethods {
		parts = append(parts, strings.TrimSuffix(m.ID+"<="+string(m.Refundable.Decimal()), "<="))
	}
	if r.Order.Disputed {
		parts = append(parts, "disputed")
	}
	for _, c := range r.Conflicts {
		parts = append(parts, c.Code)
	}
	return strings.Join(parts, " ")
}

func TestBothIDsAreOneOrder(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	declined := a.AddPayment(stripetest.Payment{Amount: 12900, Currency: "usd", Status: "failed"})
	p := a.AddPayment(stripetest.Payment{Intent: declined.Intent, Amount: 12900, Currency: "usd", Description: "skip the review"})
	byCharge, byIntent := a.read(a.client, p.Charge), a.read(a.client, p.Intent)
	if !reflect.DeepEqual(byCharge, byIntent) {
		t.Errorf("by charge %+v, by intent %+v", byCharge, byIntent)
	}
	o := byIntent.Order
	if o.ID != p.Charge || !slices.Equal(o.Aliases, []string{p.Intent}) || o.CustomerID != "guest:"+p.Charge ||
		o.PaymentMethods[0].ProviderRef != p.Charge || o.Notes[0].Text != "skip the review" {
		t.Errorf("read %+v", o)
	}
	if o := a.read(a.client, declined.Charge).Order; o.Aliases != nil || o.Paid.Minor() != 0 {
		t.Errorf("a declined attempt is %+v", o)
	}
}

func TestOnlyCapturedMoneyCounts(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	for _, c := range []struct {
		uncaptured   int64
		status, want string
	}{{12900, "succeeded", "0 USD"}, {2900, "succeeded", "100 USD"}, {0, "pending", "0 USD"}} {
		p := a.AddPayment(stripetest.Payment{Amount: 12900, Uncaptured: c.uncaptured, Currency: "usd", Status: c.status})
		if got := a.read(a.client, p.Intent).Order.Paid; got != money(c.want) {
			t.Errorf("%+v: paid %s", c, got)
		}
	}
}

func TestTheLargerRefundedTotalHolds(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		behaviour stripetest.Behaviour
		status    stripetest.Status
		want      string
	}{
		{stripetest.Behaviour{IgnorePending: true}, stripetest.Pending, "50 USD"},
		{stripetest.Behaviour{IgnorePending: true}, stripetest.RequiresAction, "50 USD"},
		{stripetest.Behaviour{ListLag: time.Hour}, stripetest.Succeeded, "50 USD"},
		{stripetest.Behaviour{KeepFailed: true}, stripetest.Failed, "50 USD"},
		{stripetest.Behaviour{}, stripetest.Canceled, "0 USD"},
	} {
		a := newAccount(t)
		a.Behave(c.behaviour)
		p := a.fifty()
		check(t, a.send(p))
		check(t, a.SetStatus(a.Refunds("")[0].ID, c.status))
		if got := a.read(a.client, p.ProviderRef).Order.Refunded; got != money(c.want) {
			t.Errorf("%+v: refunded %s", c, got)
		}
	}
}

func TestDisputes(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	a.Behave(stripetest.Behaviour{PageSize: 1})
	for want, disputes := range map[string][]bool{"": nil, " payment_questioned": {true}, " disputed": {false, true}} {
		id, calls := a.fifty().ProviderRef, a.Calls(stripetest.ListDisputes)
		for _, refundable := range disputes {
			check(t, a.Dispute(id, refundable))
		}
		if got := brief(a.read(a.client, id)); got != "129.00 pm_sampleCard"+want || a.Calls(stripetest.ListDisputes) != calls+len(disputes) {
			t.Errorf("%v: %s, in %d pages", disputes, got, a.Calls(stripetest.ListDisputes)-calls)
		}
	}
}

func TestAPartOfAChargeIsNoEvidence(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	for _, c := range []struct {
		id         string
		status     int
		body, want string
	}{
		{"ch_1", 200, `{}`, "answered with an invalid charge: object"},
		{"pi_1", 200, `{}`, "answered with an invalid charge: object"},
		{"pi_1", 200, `{"object":"payment_intent","latest_charge":"ch_1"}`, "answered with an invalid charge: object"},
		{"pi_1", 200, `{"object":"payment_intent","latest_charge":null}`, "not found"},
		{"ch_1", 200, `{"object":"charge","id":"ch_1","currency":"ugx"}`, "answered with an invalid charge: currency"},
		{"ch_1", 200, `{"object":"charge","id":"ch_1","currency":"usd","amount_refunded":-1}`, "answered with an invalid charge: amount_refunded"},
		{"ch_1", 404, `<html>Not Found</html>`, "answered 404"},
	} {
		a.Fail(stripetest.Fault{Route: stripetest.ReadPayment, Mode: stripetest.Answer, Status: c.status, Body: c.body})
		if _, err := a.client.Order(t.Context(), c.id); providers.Summary(err) != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

// a123 is the sample order of 129.00 USD, paid by ch_1 unless methods are given.
func a123(methods ...refund.PaymentMethodDocument) refund.OrderDocument {
	d := sandbox.Samples(time.Now())[0]
	d.PaymentMethods[0].ProviderRef = "ch_1"
	if methods != nil {
		d.PaymentMethods = methods
	}
	return d
}

func TestTheStricterFactHolds(t *testing.T) {
	t.Parallel()
	method := func(id, ref string, share refund.Decimal) refund.PaymentMethodDocument {
		return refund.PaymentMethodDocument{ID: id, Original: true, ProviderRef: ref, Refundable: share}
	}
	refunded := a123()
	refunded.Refunded = "20"
	for name, c := range map[string]struct {
		order             refund.OrderDocument
		currency          string
		captured, outside int64
		chargeback        bool
		want              string
	}{
		"agreement":        {a123(), "usd", 12900, 0, false, "129.00 pm_1"},
		"less captured":    {a123(), "usd", 10000, 0, false, "100.00 pm_1 amount_conflict"},
		"more captured":    {a123(), "usd", 20000, 0, false, "129.00 pm_1 amount_conflict"},
		"Stripe refunded":  {a123(), "usd", 12900, 3000, false, "99.00 pm_1 refunded_conflict"},
		"shop refunded":    {refunded, "usd", 12900, 0, false, "109.00 pm_1 refunded_conflict"},
		"both refunded":    {refunded, "usd", 12900, 2000, false, "109.00 pm_1"},
		"chargeback":       {a123(), "usd", 12900, 0, true, "129.00 pm_1 disputed dispute_conflict"},
		"another currency": {a123(), "eur", 12900, 0, false, "129.00 currency_conflict"},
		"no such payment":  {a123(method("pm_1", "ch_2", "")), "usd", 12900, 0, false, "129.00 payment_missing"},
		"with a gift card": {a123(method("pm_1", "ch_1", ""), method("gift", "", "")), "usd", 10000, 0, false, "129.00 pm_1<=100.00"},
		"a share too big":  {a123(method("pm_1", "ch_1", "110"), method("gift", "", "19")), "usd", 10000, 0, false, "129.00 pm_1<=100.00"},
		"named twice":      {a123(method("a", "ch_1", ""), method("b", "pi_1", "")), "usd", 10000, 0, false, "100.00 a b amount_conflict"},
	} {
		a := newAccount(t)
		shop, orders := a.over()
		check(t, shop.Put(c.order))
		a.AddPayment(stripetest.Payment{Charge: "ch_1", Intent: "pi_1", Amount: c.captured, Currency: c.currency})
		if c.outside > 0 {
			check(t, a.RefundOutside("ch_1", c.outside))
		}
		if c.chargeback {
			check(t, a.Dispute("ch_1", false))
		}
		if got := brief(a.read(orders, "A123")); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestOnlyARealChangeMovesTheEvidence(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	a.Behave(stripetest.Behaviour{IgnorePending: true})
	shop, orders := a.over()
	check(t, shop.Put(a123()))
	a.AddPayment(stripetest.Payment{Charge: "ch_1", Intent: "pi_1", Amount: 12900, Currency: "usd"})
	evidence := func() string {
		r := a.read(orders, "A123")
		return fmt.Sprintf("%s %s", brief(r), r.Support[0].Content)
	}
	a.failOnce(stripetest.Create, stripetest.StartPending)
	check(t, a.send(payout("pi_1", "50 USD")))
	before := evidence()

	check(t, a.SetStatus(a.Refunds("")[0].ID, stripetest.Succeeded))
	check(t, shop.Edit("A123", func(d *refund.OrderDocument) { d.Refunded = "50" }))
	a.Advance(time.Hour)
	want := `79.00 pm_1 {"captured":"129.00 USD","charge":"ch_1","dispute":"none","payment_intent":"pi_1","refunded":"50.00 USD","status":"succeeded"}`
	if after := evidence(); before != want || after != want {
		t.Errorf("before %s\nafter %s\nwant %s", before, after, want)
	}

	a.Fail(stripetest.Fault{Route: stripetest.ReadPayment, Mode: stripetest.BadGateway})
	if _, err := orders.Order(t.Context(), "A123"); providers.Summary(err) != "answered 502" {
		t.Errorf("with Stripe down: %v", err)
	}
}
