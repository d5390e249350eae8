package stripe_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/providertest"
	"github.com/refundgate/refundgate/internal/providers/stripe"
	"github.com/refundgate/refundgate/internal/providers/stripe/stripetest"
	"github.com/refundgate/refundgate/refund"
)

func payout(ref, amount string) providers.Payout {
	return providertest.Payout(refund.Order{ID: "A123", PaymentMethods: []refund.PaymentMethod{{ID: "pm_1", ProviderRef: ref}}}, "a", amount)
}

// fifty is a payout of 50.00 USD on a new charge of 129.00 USD.
func (a account) fifty() providers.Payout {
	return payout(a.charge("cus_7", money("129 USD")).Charge, "50 USD")
}

func (a account) send(p providers.Payout) error {
	_, err := a.client.Send(a.t.Context(), p)
	return err
}

// lookup gives the refund's status, or the summary of the error.
func (a account) lookup(p providers.Payout) string {
	receipt, err := a.client.Lookup(a.t.Context(), p)
	return string(receipt.Status) + providers.Summary(err)
}

func (a account) wantPaid(times int) {
	a.t.Helper()
	if got := a.Refunds(""); len(got) != times {
		a.t.Fatalf("Stripe made %+v, want %d refunds", got, times)
	}
}

func TestTheExactIntegerIsSent(t *testing.T) {
	t.Parallel()
	for amount, want := range map[string]int64{
		"545.68 USD": 54568, "500 JPY": 500, "1.250 KWD": 1250, "1.255 KWD": 1255, "500 ISK": 50000, "500 MGA": 500, "500 HUF": 50000, "1.250 LYD": 125,
	} {
		a := newAccount(t)
		paid := a.AddPayment(stripetest.Payment{Amount: want, Currency: strings.ToLower(string(money(amount).Currency()))})
		if got := a.read(a.client, paid.Charge).Order.Paid; got != money(amount) {
			t.Errorf("%d %s was read as %s", want, paid.Currency, got)
		}
		check(t, a.send(payout(paid.Charge, amount)))
		if got := a.Refunds("")[0].Amount; got != want {
			t.Errorf("%s was sent as %d, want %d", amount, got, want)
		}
	}
}

func TestWhatStripeCannotPayIsRefusedUnsent(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	for _, c := range []struct{ ref, amount, reason string }{
		{"ch_1", "500 UGX", "UGX is not supported"},
		{"ch_1", "1.255 LYD", "cannot be paid exactly"},
		{"", "1 USD", "provider_ref"},
		{"cs_test_1", "1 USD", "provider_ref"},
	} {
		if err := a.send(payout(c.ref, c.amount)); !providertest.Refused(err) || !strings.Contains(err.Error(), c.reason) {
			t.Errorf("%+v: %v", c, err)
		}
	}
	if got := a.lookup(payout("", "1 USD")); got != "not found" || a.Calls(stripetest.Create)+a.Calls(stripetest.ListRefunds) != 0 {
		t.Errorf("lookup: %s; or Stripe was called", got)
	}
}

func TestStripesRefusalsAreFinal(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	a.Behave(stripetest.Behaviour{WholeTens: true})
	disputed := a.fifty()
	check(t, a.Dispute(disputed.ProviderRef, false))
	for reason, p := range map[string]providers.Payout{
		"charge_disputed":  disputed,
		"resource_missing": payout("ch_none", "1 USD"),
		"divisible by 10":  payout(a.charge("", money("5 KWD")).Charge, "1.255 KWD"),
	} {
		p.Key = reason
		for range 2 { // the second answer is the stored one
			if err := a.send(p); !providertest.Refused(err) || !strings.Contains(err.Error(), reason) {
				t.Errorf("%s: %v", reason, err)
			}
		}
	}
	a.wantPaid(0)
}

func TestOnlyIDsAndTheAmountReachStripe(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	p := a.fifty()
	p.Terms.Reason, p.Terms.OrderID = "fraudulent", "A&amount=1 #é"
	check(t, a.send(p))
	got, want := a.Refunds("")[0], map[string]string{stripe.RequestIDKey: string(p.RequestID), stripe.OrderIDKey: p.Terms.OrderID}
	if got.Reason != "" || got.Key != p.Key || got.Amount != 5000 || !maps.Equal(got.Metadata, want) {
		t.Errorf("Stripe holds %+v", got)
	}
}

func TestARefundMayAppearAfterAnError(t *testing.T) {
	t.Parallel()
	for _, fault := range []stripetest.Fault{
		{Mode: stripetest.LateRefund},
		{Mode: stripetest.ApprovalRequired},
		{Mode: stripetest.ApprovalRequired, Status: 402},
		{Mode: stripetest.ApprovalRequired, Status: 403},
	} {
		a := newAccount(t)
		p := a.fifty()
		fault.Route, fault.Times, fault.Delay = stripetest.Create, 1, time.Hour
		a.Fail(fault)
		for range 2 { // the second answer is the stored one
			if err := a.send(p); !providertest.Unknown(err) {
				t.Errorf("%+v: %v", fault, err)
			}
		}
		before := a.lookup(p)
		a.Advance(time.Hour)
		if after := a.lookup(p); before != "not found" || after != "succeeded" {
			t.Errorf("%+v: %s, and then %s", fault, before, after)
		}
		a.wantPaid(1)
	}
}

func TestEachFaultIsOneRequest(t *testing.T) {
	t.Parallel()
	for mode, want := range map[stripetest.Mode]struct {
		summary string
		unknown bool
	}{
		stripetest.ServerError: {"answered 500", true},
		stripetest.BadGateway:  {"answered 502", true},
		stripetest.DropBefore:  {"connection dropped", true},
		stripetest.RateLimit:   {"answered 429", false},
		stripetest.LockTimeout: {"answered 429", false},
	} {
		a := newAccount(t)
		p := a.fifty()
		a.lookup(p) // leaves a connection to reuse
		a.failOnce(stripetest.Create, mode)
		err := a.send(p)
		if providers.Summary(err) != want.summary || providertest.Unknown(err) != want.unknown || a.Calls(stripetest.Create) != 1 {
			t.Errorf("%s: %v, in %d requests", mode, err, a.Calls(stripetest.Create))
		}
		a.wantPaid(0)
	}
}

func TestAKeyStillRunningIsUnknown(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	p, release, answers := a.fifty(), make(chan struct{}), make(chan error)
	a.Fail(stripetest.Fault{Route: stripetest.Create, Mode: stripetest.Slow, Until: release})
	for range 2 {
		go func() { answers <- a.send(p) }()
	}
	if err := <-answers; !providertest.Unknown(err) || providers.Summary(err) != "answered 409" {
		t.Errorf("the second send: %v", err)
	}
	close(release)
	check(t, <-answers)
	a.wantPaid(1)
}

func TestAnotherAmountForARequestIsNeitherProofNorLicence(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	p := a.fifty()
	check(t, a.send(p))
	p.Terms.Amount = money("40 USD")
	if err := a.send(p); !providertest.Unknown(err) {
		t.Errorf("send: %v", err)
	}
	if got := a.lookup(p); got != "shows this request's refund with another amount" {
		t.Errorf("lookup: %s", got)
	}
	a.wantPaid(1)
}

func TestAnExpiredKeyPaysAgainAndTheLookupShowsTheOneThatStands(t *testing.T) {
	t.Parallel()
	for failed := range 2 {
		a := newAccount(t)
		p := a.fifty()
		check(t, a.send(p))
		a.Advance(25 * time.Hour)
		check(t, a.send(p))
		a.wantPaid(2)
		check(t, a.SetStatus(a.Refunds("")[failed].ID, stripetest.Failed))
		if got := a.lookup(p); got != "succeeded" {
			t.Errorf("with refund %d failed: %s", failed, got)
		}
	}
}

func TestEveryStatusIsFollowed(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	p := a.fifty()
	a.failOnce(stripetest.Create, stripetest.StartAction)
	receipt, err := a.client.Send(t.Context(), p)
	check(t, err)
	got := string(receipt.Status)
	for _, status := range []stripetest.Status{stripetest.Pending, stripetest.Succeeded, stripetest.RequiresAction, stripetest.Canceled} {
		check(t, a.SetStatus(receipt.ID, status))
		got += " " + a.lookup(p)
	}
	if want := "pending pending succeeded pending failed"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAReplayIsNotBelieved(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	p := a.fifty()
	check(t, a.send(p))
	check(t, a.SetStatus(a.Refunds("")[0].ID, stripetest.Failed))
	a.failOnce(stripetest.ReadRefund, stripetest.BadGateway)
	for _, want := range []refund.ReceiptStatus{refund.ReceiptPending, refund.ReceiptFailed} {
		if receipt, err := a.client.Send(t.Context(), p); err != nil || receipt.Status != want {
			t.Errorf("got %+v, %v; want %s", receipt, err, want)
		}
	}
	a.wantPaid(1)
}

func TestAPendingRefundRunsOut(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	p := a.fifty()
	a.Behave(stripetest.Behaviour{ListLag: time.Hour})
	a.failOnce(stripetest.Create, stripetest.StartPending)
	check(t, a.send(p))
	var got []string
	for _, wait := range []time.Duration{0, time.Hour, 45 * 24 * time.Hour} {
		a.Advance(wait)
		got = append(got, a.lookup(p))
	}
	if want := "[not found pending failed]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestEveryPageIsRead(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	p := a.fifty()
	check(t, a.send(p))
	for range 250 {
		check(t, a.RefundOutside(p.ProviderRef, 1))
	}
	if got := a.lookup(p); got != "succeeded" || a.Calls(stripetest.ListRefunds) != 3 {
		t.Errorf("%s, in %d pages", got, a.Calls(stripetest.ListRefunds))
	}
	found, err := providertest.Collect(a.client.Refunds(t.Context(), time.Time{}, time.Now().Add(time.Hour)))
	if err != nil || len(found) != 251 {
		t.Fatalf("listed %d, %v", len(found), err)
	}
	if outside := found[0]; outside.RequestID != "" || outside.OrderID != p.ProviderRef || outside.Amount != money("0.01 USD") {
		t.Errorf("an outside refund is listed as %+v", outside)
	}
}

func TestABrokenListIsNotAnEmptyOne(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	p := a.fifty()
	const other = `{"id":"re_1","status":"succeeded","amount":1,"currency":"usd"}`
	for _, body := range []string{
		`{}`, `null`, `<html>`, `{"data":[]}`, `{"data":[],"has_more":true}`, `{"data":[null],"has_more":false}`, `{"data":["re_1"],"has_more":false}`,
		`{"data":[` + other + `],"has_more":true}`,
	} {
		a.Fail(stripetest.Fault{Route: stripetest.ListRefunds, Mode: stripetest.Answer, Status: 200, Body: body})
		if got := a.lookup(p); !strings.HasPrefix(got, "answered with ") {
			t.Errorf("%s: %s", body, got)
		}
	}
	a.Fail(
		stripetest.Fault{Route: stripetest.ListRefunds, Mode: stripetest.Answer, Times: 1, Status: 200, Body: `{"data":[` + other + `],"has_more":true}`},
		stripetest.Fault{Route: stripetest.ListRefunds, Mode: stripetest.BadGateway},
	)
	if got := a.lookup(p); got != "answered 502" {
		t.Errorf("a failed second page: %s", got)
	}
}

func TestOnlyTheWriteKeyPays(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	for key, want := range map[string]string{"": "not sent", stripetest.ReadKey: "answered 403", "rk_test_revoked": "answered 401"} {
		_, err := a.connect(stripe.Options{WriteKey: key}).Send(t.Context(), a.fifty())
		if !errors.Is(err, providers.ErrNotSent) || providers.Summary(err) != want || strings.Contains(err.Error(), "rk_test") {
			t.Errorf("%q: %v", key, err)
		}
	}
	a.wantPaid(0)
}

func TestRequestsKeepToTheRate(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	a.client = a.connect(stripe.Options{Rate: stripe.DefaultRate})
	p, began := a.fifty(), time.Now()
	for range 12 { // a burst of 4, then 16 a second
		a.lookup(p)
	}
	if took := time.Since(began); took < 490*time.Millisecond || a.Calls(stripetest.ListRefunds) != 12 {
		t.Errorf("%d reads took %v", a.Calls(stripetest.ListRefunds), took)
	}
}

func TestASendDoesNotWaitLongForItsTurn(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	a.client = a.connect(stripe.Options{WriteKey: stripetest.WriteKey, Rate: 1}) // one send in 5 s
	check(t, a.send(a.fifty()))
	if err := a.send(a.fifty()); !errors.Is(err, providers.ErrNotSent) {
		t.Errorf("the second send: %v", err)
	}
	a.wantPaid(1)
}

func TestOptionsAreChecked(t *testing.T) {
	t.Parallel()
	const loopback = "http://127.0.0.1:1"
	for o, want := range map[stripe.Options]string{
		{URL: loopback, ReadKey: "rk_test_a", WriteKey: "rk_live_b"}:   "the read key is a test key and the write key a live key",
		{URL: loopback, ReadKey: "sk_live_a", WriteKey: "sk_test_b"}:   "the read key is a live key and the write key a test key",
		{URL: loopback, ReadKey: "pk_test_a"}:                          "the read key is not a Stripe key",
		{URL: loopback, ReadKey: "rk_test_a", WriteKey: "rk_test_b\n"}: "the write key is not a Stripe key",
		{URL: loopback + "/stripe", ReadKey: "rk_test_a"}:              "url: must have no path",
	} {
		if _, err := stripe.New(o); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%+v: %v", o, err)
		}
	}
	for key, live := range map[string]bool{"rk_live_a": true, "sk_test_a": false} {
		if client, err := stripe.New(stripe.Options{URL: loopback, ReadKey: key}); err != nil || client.Live() != live {
			t.Errorf("%s: live is not %v, or %v", key, live, err)
		}
	}
}
