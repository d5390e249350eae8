package policies_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

func refunded(cents int64) func(*policies.Facts) {
	return func(f *policies.Facts) { f.Order.Refunded = usd(cents) }
}

// returned marks units of the order's line as refunded at their price.
func returned(line, units int) func(*policies.Facts) {
	return func(f *policies.Facts) {
		f.Order.Lines[line].RefundedQuantity += units
		f.Order.Refunded = f.Order.Refunded.Add(f.Order.Lines[line].UnitPrice.Times(units))
	}
}

func TestRulesRunAgainOnTheRunningTotal(t *testing.T) {
	t.Parallel()
	p := withRules(t,
		`small: auto if refund.amount <= money("20.00 USD")`,
		`medium: confirm if refund.amount > money("25.00 USD")`,
		`large: review finance 2 if refund.amount > money("100.00 USD")`,
		`huge: deny if refund.amount > money("150.00 USD")`,
	)
	worth := func(amount refund.Money) func(*policies.Other) {
		return func(o *policies.Other) { o.Terms.Items, o.Terms.Amount = nil, amount }
	}
	unrouted := func(o *policies.Other) { o.Terms.Items, o.Terms.Amount = units("headphones", 1), refund.Money{} }
	const open, large = "review [earlier_request_open] reviewer×1", "review [large running_total earlier_request_open] finance×2"
	judgeRows(t, p, []row{
		{"still small", refunded(10_00), "auto [small]"},
		{"matches nothing", refunded(10_01), "review [running_total] reviewer×1"},
		{"medium", refunded(20_00), "confirm [medium running_total]"},
		{"large", refunded(90_01), "review [large running_total] finance×2"},
		{"huge", refunded(160_00), "deny [huge running_total]"},
		{"large by itself", func(f *policies.Facts) { ask(f, usd(101_00)); refunded(1_00)(f) }, "review [large] finance×2"},
		{"earlier open", after(other(refund.Pending, 0, worth(usd(95_00)))), large},
		{"earlier and not yet priced", after(other(refund.Checking, 0, unrouted)), large},
		{"sent, so counted by the order", after(other(refund.Unknown, 0, worth(usd(95_00)))), open},
		{"in another currency", after(other(refund.Checking, 0, worth(refund.Minor(95_00, "EUR")))), open},
		{"later", after(other(refund.Pending, 0, worth(usd(95_00)), later)), "auto [small]"},
		{"canceled", after(other(refund.Canceled, 0, worth(usd(95_00)))), "auto [small]"},
		{"another order", after(other(refund.Pending, 0, worth(usd(95_00)), elsewhere)), "auto [small]"},
	})
}

func TestSplittingByItemsGainsNothing(t *testing.T) {
	t.Parallel()
	judgeRows(t, withRules(t, "all: auto if true", "many: deny if refund.items.exists(i, i.quantity > 2)"), []row{
		{"second unit", returned(0, 1), "auto [all]"},
		{"third unit", returned(0, 2), "deny [many running_total]"},
		{"third beside open requests", after(other(refund.Pending, 0), other(refund.Pending, 0)), "deny [many running_total]"},
	})
	judgeRows(t, withRules(t, "single: auto if size(refund.items) == 1"), []row{
		{"first line", untouched, "auto [single]"},
		{"second line", returned(1, 1), "review [running_total] reviewer×1"},
		{"second line after a free one", returned(2, 1), "review [running_total] reviewer×1"},
	})
	judgeRows(t, withRules(t, "all: auto if true", "opened: deny if refund.items.exists(i, i.attributes.opened)"), []row{
		{"no items means all", func(f *policies.Facts) { ask(f, usd(1)) }, "deny [opened]"},
		{"after the shop's own exception", returned(1, 1), "review [opened running_total] reviewer×1"},
	})
}

var splitConditions = []string{
	`refund.amount > money("%d0.00 USD")`,
	`refund.amount <= money("%d0.00 USD")`,
	`size(refund.items) == %d`,
	`refund.items.exists(i, i.quantity > %d)`,
	`refund.items.all(i, i.quantity <= %d && !i.attributes.opened)`,
	`refund.items.exists(i, i.attributes.opened) && refund.items.exists(i, i.id == "cable" && i.quantity >= %d)`,
}

// Whatever the rules, if every part of a refund is paid without a reviewer,
// the whole would have been too.
func TestNoSplitAvoidsAReviewer(t *testing.T) {
	t.Parallel()
	draw := rapid.Custom(func(t *rapid.T) string {
		then := rapid.SampledFrom([]string{"auto", "auto", "confirm", "review", "deny"}).Draw(t, "then")
		return then + " if " + fmt.Sprintf(rapid.SampledFrom(splitConditions).Draw(t, "when"), rapid.IntRange(1, 4).Draw(t, "n"))
	})
	needsPerson := func(v policies.Verdict) bool { return v.Route == refund.Review || v.Route == refund.Deny }
	stopped := 0
	for seed := range 300 {
		var rules []string
		for i, rule := range rapid.SliceOfN(draw, 1, 4).Example(seed) {
			rules = append(rules, fmt.Sprintf("r%d: %s", i, rule))
		}
		p, whole, part := withRules(t, rules...), sample(), sample()
		lines := rapid.Permutation([]int{0, 0, 0, 0, 0, 1}).Example(seed)[:2+seed%4]
		whole.Request.Items = nil
		caught := false
		for _, line := range lines {
			part.Request.Items = units(part.Order.Lines[line].ID, 1)
			whole.Request.Items = append(whole.Request.Items, part.Request.Items...)
			caught = needsPerson(p.Judge(part)) || caught
			returned(line, 1)(&part)
		}
		var err error
		if whole.Request, err = whole.Request.Normalize(); err != nil {
			t.Fatal(err)
		}
		if needsPerson(p.Judge(whole)) {
			if stopped++; !caught {
				t.Errorf("seed %d: lines %v pass one by one, and not together, under %q", seed, lines, rules)
			}
		}
	}
	if stopped < 100 {
		t.Errorf("only %d wholes needed a person, so the test shows little", stopped)
	}
}
