package policies_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

func detailed() policies.Facts {
	f := sample()
	f.Order.Attributes = map[string]any{
		"n": 3.0, "gift": "yes", "gone": nil, "tags": []any{"a", "b"},
		"box": map[string]any{"c": 1.0, "a": 2.0, "e": 3.0, "b": 4.0, "d": 5.0},
	}
	f.Others = []policies.Other{
		other(refund.Succeeded, 2*day, elsewhere), other(refund.Succeeded, 40*day, elsewhere), other(refund.Rejected, day, elsewhere),
		other(refund.Pending, 0, elsewhere), other(refund.Pending, 0, elsewhere, later),
	}
	return f
}

func TestRulesSeeTheFacts(t *testing.T) {
	t.Parallel()
	for _, when := range []string{
		`refund.amount == money("10 usd") && refund.amount != money("10.01 USD") && refund.currency == "USD"`,
		`refund.amount * 2 == money("20.00 USD") && 3 * refund.amount > order.paid - money("150.00 USD")`,
		`order.refunded + refund.amount < order.left && order.paid >= order.left`,
		`refund.amount in [money("10.00 EUR"), money("10.00 USD")]`,
		`refund.amount <= {"USD": money("20.00 USD"), "EUR": money("18.00 EUR")}[order.currency]`,
		`sum(order.items.map(i, i.unit_price * i.quantity)) == order.paid`,
		`sum(order.items.filter(i, false).map(i, i.unit_price)) < refund.amount`,
		`refund.items.map(i, [i.quantity, i.ordered_quantity, i.refunded_quantity]) == [[1, 5, 0]]`,
		`refund.items[0].name.lowerAscii().startsWith("cab") && refund.reason.matches("^dam")`,
		`order.attributes.n == 3 && order.attributes.n > 2 && order.attributes.n < 3.5 && order.attributes.n in [1, 3]`,
		`"b" in order.attributes.tags && !("c" in order.attributes.tags) && "n" in order.attributes`,
		`order.attributes.box.map(k, k) == ["a", "b", "c", "d", "e"]`,
		`has(order.delivered_at) && !has(order.placed_at) && !has(destination.refundable)`,
		`!has(order.attributes.gone) && order.attributes.?vip.orValue(true)`,
		`order.?placed_at.orValue(order.delivered_at) == requested_at - duration("120h")`,
		`destination.original && destination.kind == "card" && size(order.payment_methods) == 2 && app == "chat"`,
		`customer.id == "u7" && [customer.paid_count, customer.open_count, customer.rejected_count] == [2, 1, 1]`,
		`customer.paid_total == money("20.00 USD")`,
		`customer.refunds.map(r, r.status) == ["succeeded", "succeeded", "rejected", "pending"]`,
		`sum(customer.refunds.filter(r, r.paid && requested_at - r.requested_at < duration("720h")).map(r, r.amount)) == refund.amount`,
	} {
		p := withRules(t, "yes: auto if "+when, "no: deny if !("+when+")")
		if v := p.Judge(detailed()); summary(v) != "auto [yes]" {
			t.Errorf("%s: %+v", when, v)
		}
	}
}

func TestRuleThatCannotBeEvaluatedNeverLoosens(t *testing.T) {
	t.Parallel()
	const currency, kind = "different currencies", "not of the kind"
	for when, cause := range map[string]string{
		`requested_at - order.placed_at > duration("1h")`: `the fact "placed_at" is missing`,
		`refund.items.exists(i, i.attributes.fragile)`:    `the fact "fragile" is missing`,
		`order.attributes.gone == true`:                   `the fact "gone" is missing`,
		`refund.amount < money("99.00 EUR")`:              currency,
		`refund.amount == money("10.00 EUR")`:             currency,
		`refund.amount != money("10.00 EUR")`:             currency,
		`!(refund.amount in [money("10.00 EUR")])`:        currency,
		`[refund.amount] == [money("10.00 EUR")]`:         currency,
		`order.attributes.gift`:                           "neither true nor false",
		`order.attributes.gift == true`:                   kind,
		`order.attributes.gift != true`:                   kind,
		`refund.amount > order.attributes.n`:              kind,
		`order.paid * 9223372036854775807 < order.paid`:   kind,
	} {
		for then, want := range map[string]string{
			"auto":              "review [no_matching_rule] reviewer×1",
			"confirm":           "review [r] reviewer×1 unverified[r]",
			"review finance 2":  "review [r] finance×2 unverified[r]",
			"deny supervisor 1": "review [r] supervisor×1 unverified[r]",
		} {
			v := withRules(t, "r: "+then+" if "+when).Judge(detailed())
			if summary(v) != want || then != "auto" && !strings.Contains(v.Unverified[0].Message, cause) {
				t.Errorf("%s if %s: %+v", then, when, v)
			}
		}
	}
}

func TestCustomerTotalIsUnknownAcrossCurrencies(t *testing.T) {
	t.Parallel()
	euros := func(o *policies.Other) { o.Terms.Amount = refund.Minor(900_00, "EUR") }
	judgeRows(t, withRules(t, `new: auto if customer.paid_total < money("50.00 USD")`), []row{
		{"none", untouched, "auto [new]"},
		{"euros", after(other(refund.Succeeded, day, elsewhere, euros)), "review [no_matching_rule] reviewer×1"},
	})
}

// whole asks for every line of an order with that many.
func whole(lines int) policies.Facts {
	f := sample()
	f.Order.Lines, f.Request.Items, f.Order.Paid = nil, nil, usd(int64(lines))
	for i := range lines {
		id := fmt.Sprintf("i%05d", i)
		f.Order.Lines = append(f.Order.Lines, refund.Line{ID: id, Quantity: 1, UnitPrice: usd(1), Attributes: map[string]any{"opened": false, "kind": "book"}})
		f.Request.Items = append(f.Request.Items, refund.Item{ID: id, Quantity: 1})
	}
	return f
}

func TestCostLimitAdmitsTheLargestOrder(t *testing.T) {
	t.Parallel()
	f := whole(refund.MaxLines)
	ordinary := withRules(t,
		`all: auto if refund.items.all(i, !i.attributes.opened && i.attributes.kind in ["book", "toy"] && i.unit_price < money("5.00 USD"))`,
		`sum: deny if sum(refund.items.filter(i, i.attributes.kind == "book").map(i, i.unit_price * i.quantity)) > order.paid`,
	)
	if v := ordinary.Judge(f); summary(v) != "auto [all]" {
		t.Errorf("ordinary rules: %s", summary(v))
	}
	v := withRules(t, `pairs: deny if refund.items.exists(i, order.items.exists(j, i.quantity > j.quantity))`).Judge(f)
	if summary(v) != "review [pairs] reviewer×1 unverified[pairs]" || !strings.Contains(v.Reasons[0].Message, "too much work") {
		t.Errorf("every pair: %+v", v.Reasons)
	}
}

func manyRules(n int, when string) []string {
	var rules []string
	for i := range n {
		rules = append(rules, fmt.Sprintf("r%d: review if "+when, i, i))
	}
	return rules
}

func BenchmarkJudge(b *testing.B) {
	example := parse(b, string(policies.Example()))
	flat := withRules(b, manyRules(500, `refund.amount > money("%d.00 USD") && order.status == "lost"`)...)
	walking := withRules(b, manyRules(500, `refund.items.exists(i, i.id == "sku-%d")`)...)
	run := func(name string, p *policies.Policy, f policies.Facts) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				p.Judge(f)
			}
		})
	}
	run("example", example, sample())
	run("example/1000 lines", example, whole(1000))
	run("example/10000 lines", example, whole(10_000))
	run("500 rules", flat, sample())
	run("500 item rules/1000 lines", walking, whole(1000))
}

func BenchmarkParse500Rules(b *testing.B) {
	src := withRules(b, manyRules(500, `refund.amount > money("%d.00 USD") && order.status == "lost"`)...).Source
	for b.Loop() {
		parse(b, src)
	}
}
