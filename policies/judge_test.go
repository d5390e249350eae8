package policies_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// other is an earlier request for the sample's terms. A final one ended ago.
func other(status refund.Status, ago time.Duration, changes ...func(*policies.Other)) policies.Other {
	o := policies.Other{
		Terms:  refund.Terms{OrderID: "A123", Items: units("cable", 1), Amount: usd(10_00), Destination: "card"},
		Status: status, Earlier: true, RequestedAt: now.Add(-ago - time.Minute),
		Sent: status == refund.Succeeded || status == refund.Unknown,
	}
	if status.Final() {
		o.EndedAt = now.Add(-ago)
	}
	for _, change := range changes {
		change(&o)
	}
	return o
}

func later(o *policies.Other)     { o.Earlier = false }
func elsewhere(o *policies.Other) { o.Terms.OrderID = "B456" }

func after(others ...policies.Other) func(*policies.Facts) {
	return func(f *policies.Facts) { f.Others = others }
}

func untouched(*policies.Facts) {}

func TestNoPolicyTurnsOffTheChecks(t *testing.T) {
	t.Parallel()
	judgeRows(t, withRules(t, "all: auto if true"), []row{
		{"sound", untouched, "auto [all]"},
		{"disputed", func(f *policies.Facts) { f.Order.Disputed = true }, "deny [order_disputed]"},
		{"euros", func(f *policies.Facts) { ask(f, refund.Minor(1, "EUR")) }, "deny [currency_mismatch]"},
		{"euros beside items", func(f *policies.Facts) { f.Request.Currency = "EUR" }, "deny [currency_mismatch]"},
		{"unknown item", func(f *policies.Facts) { f.Request.Items = units("lamp", 1) }, "deny [item_not_refundable]"},
		{"last unit", func(f *policies.Facts) { f.Order.Lines[0].RefundedQuantity = 4 }, "auto [all]"},
		{"no unit left", func(f *policies.Facts) { f.Order.Lines[0].RefundedQuantity = 5 }, "deny [item_not_refundable]"},
		{"free item", func(f *policies.Facts) { f.Request.Items = units("sticker", 1) }, "deny [item_not_refundable]"},
		{"all that is left", func(f *policies.Facts) { f.Order.Refunded = usd(169_00) }, "auto [all]"},
		{"a cent more", func(f *policies.Facts) { f.Order.Refunded = usd(169_01) }, "deny [exceeds_refundable]"},
		{"more than the items", func(f *policies.Facts) { f.Request.Amount, f.Request.Currency = "10.01", "USD" }, "deny [exceeds_refundable]"},
		{"the method's share", func(f *policies.Facts) { f.Order.PaymentMethods[0].Refundable = usd(10_00) }, "auto [all]"},
		{"share used up", func(f *policies.Facts) { f.Order.PaymentMethods[0].Refundable = usd(0) }, "deny [exceeds_refundable]"},
		{"unknown method", func(f *policies.Facts) { f.Request.Destination = "mine" }, "deny [unknown_destination]"},
		{"two originals", func(f *policies.Facts) { f.Order.PaymentMethods[1].Original = true }, "deny [unknown_destination]"},
	})
}

func TestAnotherCustomersOrderLooksLikeNone(t *testing.T) {
	t.Parallel()
	missing, foreign := sample(), sample()
	missing.Order = nil
	foreign.Order.CustomerID, foreign.Order.Disputed = "u8", true
	foreign.Conflicts = []refund.Reason{{Code: "paid_differs", Message: "The provider shows 170.00."}}
	a, b := policies.Default().Judge(missing), policies.Default().Judge(foreign)
	if !reflect.DeepEqual(a, b) || summary(a) != "deny [order_not_found]" {
		t.Errorf("missing: %+v\nforeign: %+v", a, b)
	}
}

func TestTermsAreFilledInFromTheOrder(t *testing.T) {
	t.Parallel()
	f := sample()
	f.Request.OrderID, f.Request.Items = "a-123", units("cable", 3)
	want := refund.Terms{OrderID: "A123", Items: units("cable", 3), Amount: usd(30_00), Destination: "card", Reason: "damaged"}
	if v := policies.Default().Judge(f); !reflect.DeepEqual(v.Terms, want) || summary(v) != "review [no_matching_rule] reviewer×1" {
		t.Errorf("got %+v", v)
	}
}

func TestPersonReviewsWhateverTheRulesSay(t *testing.T) {
	t.Parallel()
	const auto, duplicate = "auto [all]", "review [possible_duplicate] reviewer×1"
	named := func(id string) func(*policies.Facts) {
		return func(f *policies.Facts) { f.Request.OrderID, f.Order.Aliases = id, []string{"#1001"} }
	}
	judgeRows(t, withRules(t, "all: auto if true"), []row{
		{"voucher", func(f *policies.Facts) { f.Request.Destination = "voucher" }, "review [destination_not_original] reviewer×1"},
		{"earlier open", after(other(refund.Pending, 0)), "review [earlier_request_open] reviewer×1"},
		{"later open", after(other(refund.Pending, 0, later)), auto},
		{"on other orders", after(other(refund.Pending, 0, elsewhere), other(refund.Rejected, day, elsewhere)), auto},
		{"ended without a no", after(other(refund.Expired, day), other(refund.Canceled, day), other(refund.Failed, 0)), auto},
		{"rejected", after(other(refund.Rejected, 30*day-time.Second)), "review [recently_rejected] reviewer×1"},
		{"rejected since", after(other(refund.Rejected, -time.Hour, later)), "review [recently_rejected] reviewer×1"},
		{"rejected long ago", after(other(refund.Rejected, 30*day+time.Second)), auto},
		{"just paid", after(other(refund.Succeeded, day-time.Second)), duplicate},
		{"perhaps paid since", after(other(refund.Unknown, 0, later)), duplicate},
		{"paid a day ago", after(other(refund.Succeeded, day)), auto},
		{"paid another amount", after(other(refund.Succeeded, 0, func(o *policies.Other) { o.Terms.Amount = usd(9_00) })), auto},
		{"paid other items", after(other(refund.Succeeded, 0, func(o *policies.Other) { o.Terms.Items = nil })), auto},
		{"paid to another method", after(other(refund.Succeeded, 0, func(o *policies.Other) { o.Terms.Destination = "voucher" })), auto},
		{"another spelling", named("# a-00123"), auto},
		{"an alias", named("1001"), auto},
		{"another id", named("A1230"), "review [order_id_differs] reviewer×1"},
		{"an inner zero", named("A1023"), "review [order_id_differs] reviewer×1"},
		{"conflicts", func(f *policies.Facts) { f.Conflicts = []refund.Reason{{Code: "b"}, {Code: "a"}} }, "review [a b] reviewer×1 unverified[a b]"},
	})
}

func TestStrictestRuleWins(t *testing.T) {
	t.Parallel()
	all := []string{"a: auto if true", "c: confirm if true", "r: review finance 2 if true", "s: review if true", "d: deny if true"}
	for i, want := range []string{"auto [a]", "confirm [c]", "review [r] finance×2", "review [r s] finance×2 reviewer×1", "deny [d]"} {
		rules := slices.Clone(all[:i+1])
		judgeRows(t, withRules(t, rules...), []row{{"in order", untouched, want}})
		slices.Reverse(rules)
		judgeRows(t, withRules(t, rules...), []row{{"reversed", untouched, want}})
	}
}

func TestNeedsNeverGoDown(t *testing.T) {
	t.Parallel()
	floor := func(reason string) func(*policies.Facts) {
		return func(f *policies.Facts) {
			f.Request.Reason, f.Floor = reason, refund.Needs{{Role: "finance", Approvals: 2}}
		}
	}
	p := withRules(t, `a: auto if refund.reason == "a"`, `r: review legal 1 if refund.reason == "r"`, `d: deny if refund.reason == "d"`)
	judgeRows(t, p, []row{
		{"auto", floor("a"), "review [reviewed_before] finance×2"},
		{"review", floor("r"), "review [r] finance×2 legal×1"},
		{"no match", floor("x"), "review [no_matching_rule] finance×2"},
		{"deny", floor("d"), "deny [d]"},
		{"forced beside a rule", func(f *policies.Facts) { f.Request.Reason, f.Request.Destination = "r", "voucher" }, "review [r destination_not_original] legal×1"},
	})
}

func TestLimits(t *testing.T) {
	t.Parallel()
	p := parse(t, `name: test
rules: [{id: all, when: true, then: auto}]
limits:
- {id: soft, per: customer, window: 24h, amount: [60.00 USD, 9000 JPY], then: review}
- {id: hard, per: tenant, window: 24h, count: 3, amount: [100.00 USD, 9000 JPY, 90 EUR], then: deny}`)
	used := func(id string, count int, cents int64, more func(*policies.Facts)) func(*policies.Facts) {
		return func(f *policies.Facts) {
			more(f)
			f.Usage = map[string]policies.Usage{id: {Count: count, Amount: refund.Minor(cents, f.Order.Currency())}}
		}
	}
	in := func(c refund.Currency) func(*policies.Facts) {
		return func(f *policies.Facts) {
			f.Order.Paid, f.Order.Refunded, f.Order.Lines = refund.Minor(100, c), refund.Minor(0, c), nil
			ask(f, f.Order.Paid)
		}
	}
	voucher := func(f *policies.Facts) { f.Request.Destination = "voucher" }
	reviewed := func(f *policies.Facts) { f.Floor = refund.Needs{{Role: refund.Reviewer, Approvals: 1}} }
	judgeRows(t, p, []row{
		{"unused", untouched, "auto [all]"},
		{"alone past it", func(f *policies.Facts) { ask(f, usd(60_01)) }, "review [soft] reviewer×1"},
		{"at the amount", used("soft", 9, 50_00, untouched), "auto [all]"},
		{"past the amount", used("soft", 9, 50_01, untouched), "review [soft] reviewer×1"},
		{"silent in a review", used("soft", 9, 50_01, voucher), "review [destination_not_original] reviewer×1"},
		{"gives way to the floor in a later round", used("soft", 9, 50_01, reviewed), "review [reviewed_before] reviewer×1"},
		{"at the count", used("hard", 2, 0, untouched), "auto [all]"},
		{"past the count", used("hard", 3, 0, untouched), "deny [hard]"},
		{"against an approval", used("hard", 1, 90_01, reviewed), "deny [hard]"},
		{"second currency", used("soft", 1, 8901, in("JPY")), "review [soft] reviewer×1"},
		{"unlisted currency", in("GBP"), "review [hard soft] reviewer×1"},
		{"count in an unlisted currency", used("hard", 3, 0, in("GBP")), "deny [hard]"},
	})
}

func TestVerdictHoldsNoFigureFromOtherRefunds(t *testing.T) {
	t.Parallel()
	p := withRules(t,
		`small: auto if refund.amount <= money("20.00 USD")`,
		`large: review if refund.amount > money("25.00 USD")`,
		`odd: review if customer.refunds[customer.open_count].paid`,
		`keyed: review if order.attributes[string(customer.open_count)]`,
	)
	one, two := sample(), sample()
	one.Others = []policies.Other{other(refund.Pending, 0), other(refund.Pending, day), other(refund.Pending, day)}
	two.Others = append(slices.Clone(one.Others), other(refund.Checking, time.Hour), other(refund.Pending, 0, later))
	a, b := p.Judge(one), p.Judge(two)
	const want = "review [keyed odd large running_total earlier_request_open] reviewer×1 unverified[keyed odd]"
	if !reflect.DeepEqual(a, b) || summary(a) != want {
		t.Errorf("got  %+v\nthen %+v", a, b)
	}
}
