package policies

import (
	"maps"
	"slices"

	"cel.dev/cel-go/cel"

	"github.com/refundgate/refundgate/refund"
)

// portion is a part of an order that rules see as `refund`.
type portion struct {
	amount refund.Money
	units  map[string]int // by item id; nil stands for all of the order's
}

// ruleFindings runs the rules on the request, and again on the order's running
// total, so that splitting a refund gains nothing.
func (p *Policy) ruleFindings(f Facts, terms refund.Terms) findings {
	see := viewOf(f, terms)
	this, before := portionOf(terms), refundedBefore(f)

	found := apply(p.rules, see(this))
	if len(found) == 0 {
		found = findings{reviewFor(NoMatchingRule)}
	}
	if before.amount.Minor() == 0 && len(before.units) == 0 {
		return found
	}
	total := portion{before.amount.Add(this.amount), this.units}
	found = found.tightened(apply(p.rules, see(total)))
	if this.units == nil || len(before.units) == 0 {
		return found
	}
	total.units = maps.Clone(before.units)
	addUnits(total.units, terms.Items)
	return found.tightened(p.excuse(apply(p.rules, see(total)), see(before)))
}

func portionOf(terms refund.Terms) portion {
	this := portion{amount: terms.Amount}
	if len(terms.Items) > 0 {
		this.units = make(map[string]int, len(terms.Items))
		addUnits(this.units, terms.Items)
	}
	return this
}

// refundedBefore is what the order has refunded, and what earlier requests are
// waiting for.
func refundedBefore(f Facts) portion {
	before := portion{f.Order.Refunded, map[string]int{}}
	for _, line := range f.Order.Lines {
		if line.RefundedQuantity > 0 {
			before.units[line.ID] = line.RefundedQuantity
		}
	}
	for _, o := range f.Others {
		if o.Terms.OrderID != f.Order.ID || !o.Earlier || o.Sent || o.Status.Final() {
			continue
		}
		addUnits(before.units, o.Terms.Items)
		if amount := o.amount(f.Order); amount.Currency() == f.Order.Currency() {
			before.amount = before.amount.Add(amount)
		}
	}
	return before
}

// amount prices the items of a request for this order that is not yet routed.
// It is the zero Money where that cannot be done.
func (o Other) amount(order *refund.Order) refund.Money {
	if !o.Terms.Amount.IsZero() || o.Terms.OrderID != order.ID {
		return o.Terms.Amount
	}
	price, _ := order.Price(o.Terms.Items)
	return price
}

func addUnits(units map[string]int, items []refund.Item) {
	for _, item := range items {
		units[item.ID] += item.Quantity
	}
}

// tightened adds what the rules found on a running total, where that is new and
// at least as strict. A total that matches nothing is reviewed.
func (fs findings) tightened(onTotal findings) findings {
	route := fs.route()
	if len(onTotal) == 0 && needsNobody(route) {
		return append(fs, reviewFor(RunningTotal))
	}
	var added findings
	for _, f := range onTotal {
		if f.route != refund.Auto && f.route.Stricter(route) == f.route && !fs.has(f) {
			added = append(added, f)
		}
	}
	if why := (finding{route: added.route(), reason: because(RunningTotal)}); len(added) > 0 && !fs.has(why) {
		added = append(added, why)
	}
	return append(fs, added...)
}

// excuse turns a denial into a review where the earlier refunds alone meet the
// rule. A final-sale item that the shop once refunded by hand must not bar the
// rest of its order for good.
func (p *Policy) excuse(onTotal findings, before cel.Activation) findings {
	for i, f := range onTotal {
		if f.route != refund.Deny {
			continue
		}
		r := p.rules[slices.IndexFunc(p.rules, func(r rule) bool { return r.id == f.reason.Code })]
		if held, _ := r.when.holds(before); held {
			onTotal[i].route, onTotal[i].need = refund.Review, r.need
		}
	}
	return onTotal
}
