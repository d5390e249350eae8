package learn

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// The bounds on what is read of one request.
const (
	maxWordBytes  = 64
	maxItems      = 20
	maxAttributes = 20
)

// trait is one thing that a rule could say of a request.
type trait struct {
	kind traitKind
	cel  string
}

// traitKind is in the order in which a condition is written.
type traitKind uint8

const (
	amountCap traitKind = iota // every automatic rule has one
	plain
	everyItem // cel is about the item i
	someItem
)

// traitsOf describes a request to the search. A looser rule must hold for all of
// the items, and never rests on the reason, which is only the agent's claim.
func traitsOf(f policies.Facts, terms refund.Terms, looser bool) []trait {
	traits := slices.Concat(amountTraits(terms.Amount, looser), itemTraits(f.Order, terms.Items, looser))
	method, _ := f.Order.PaymentMethod(terms.Destination)
	conditions := slices.Concat(
		equals("app", f.App), equals("order.status", f.Order.Status), equals("destination.kind", method.Kind),
		attributeConditions("order.attributes", f.Order.Attributes, looser), ageConditions(f, looser))
	if !looser {
		conditions = append(conditions, equals("refund.reason", terms.Reason)...)
	}
	for _, condition := range conditions {
		traits = append(traits, trait{plain, condition})
	}
	return traits
}

// amountTraits compares the amount with round numbers. A cap is at most a
// hundred times the amount, which keeps the list short in any currency.
func amountTraits(amount refund.Money, looser bool) (traits []trait) {
	c := amount.Currency()
	for unit := int64(math.Pow10(c.Digits())); 100*unit <= refund.MaxMinorUnits; unit *= 10 {
		for _, tenths := range [...]int64{10, 15, 20, 25, 30, 40, 50, 75} {
			switch round := refund.Minor(unit*tenths/10, c); {
			case round.Minor() > 100*max(amount.Minor(), int64(math.Pow10(c.Digits()))):
				return traits
			case looser && amount.Compare(round) <= 0:
				traits = append(traits, trait{amountCap, `refund.amount <= money("` + round.String() + `")`})
			case !looser && amount.Compare(round) > 0:
				// Without the currency, any other would make the rule ask for a review.
				traits = append(traits, trait{plain, `order.currency == "` + string(c) + `" && refund.amount > money("` + round.String() + `")`})
			}
		}
	}
	return traits
}

func ageConditions(f policies.Facts, looser bool) (conditions []string) {
	if f.Order.DeliveredAt.IsZero() {
		return nil
	}
	age := f.RequestedAt.Sub(f.Order.DeliveredAt).Hours()
	for _, days := range [...]int{7, 14, 30, 60, 90} {
		switch hours := 24 * days; {
		case looser && age <= float64(hours):
			conditions = append(conditions, fmt.Sprintf(`requested_at - order.delivered_at <= duration("%dh")`, hours))
		case !looser && age > float64(hours):
			conditions = append(conditions, fmt.Sprintf(`has(order.delivered_at) && requested_at - order.delivered_at > duration("%dh")`, hours))
		}
	}
	return conditions
}

func itemTraits(order *refund.Order, items []refund.Item, looser bool) (traits []trait) {
	if len(items) > maxItems || len(items) == 0 && len(order.Lines) > maxItems {
		return nil
	}
	lines, holders := 0, map[string]int{}
	for _, line := range order.Lines {
		if len(items) > 0 && !slices.ContainsFunc(items, func(item refund.Item) bool { return item.ID == line.ID }) {
			continue
		}
		lines++
		for _, condition := range slices.Concat(equals("i.name", line.Name), equals("i.id", line.ID), attributeConditions("i.attributes", line.Attributes, looser)) {
			holders[condition]++
		}
	}
	for condition, n := range holders {
		if !looser {
			traits = append(traits, trait{someItem, condition})
		} else if n == lines {
			traits = append(traits, trait{everyItem, condition})
		}
	}
	return traits
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	keywords   = strings.Fields("in as true false null break const continue else for function if import let loop package namespace return var void while")
)

// attributeConditions guards a stricter rule against a missing attribute, which
// would otherwise send every request without it to review.
func attributeConditions(of string, attributes map[string]any, looser bool) (conditions []string) {
	keys := slices.Sorted(maps.Keys(attributes))
	for _, key := range keys[:min(len(keys), maxAttributes)] {
		if !isWord(key) {
			continue
		}
		path, guard := of+"["+strconv.Quote(key)+"]", strconv.Quote(key)+" in "+of
		if identifier.MatchString(key) && !slices.Contains(keywords, key) {
			path, guard = of+"."+key, "has("+of+"."+key+")"
		}
		for _, condition := range equals(path, attributes[key]) {
			if !looser {
				condition = guard + " && " + condition
			}
			conditions = append(conditions, condition)
		}
	}
	return conditions
}

// equals is the condition that path has a value, or nothing for a value that
// would not read well. Go's quoting of printable text is CEL's too.
func equals(path string, value any) []string {
	switch v := value.(type) {
	case bool:
		if v {
			return []string{path}
		}
		return []string{"!" + path}
	case string:
		if isWord(v) {
			return []string{path + " == " + strconv.Quote(v)}
		}
	}
	return nil
}

// isWord accepts short text that shows as what it is.
func isWord(text string) bool {
	return text != "" && len(text) <= maxWordBytes && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

func compareTraits(a, b trait) int {
	if a.kind != b.kind {
		return int(a.kind) - int(b.kind)
	}
	return strings.Compare(a.cel, b.cel)
}

// conditionOf joins traits into a rule's `when`.
func conditionOf(traits []trait) string {
	var parts, ofEveryItem []string
	for _, t := range slices.SortedFunc(slices.Values(traits), compareTraits) {
		switch t.kind {
		case everyItem:
			ofEveryItem = append(ofEveryItem, t.cel)
		case someItem:
			parts = append(parts, "refund.items.exists(i, "+t.cel+")")
		default:
			parts = append(parts, t.cel)
		}
	}
	if len(ofEveryItem) > 0 { // all() alone would hold for an order with no items
		parts = append(parts, "size(refund.items) > 0", "refund.items.all(i, "+strings.Join(ofEveryItem, " && ")+")")
	}
	return strings.Join(parts, " && ")
}
