package policies_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

var now = time.Date(2026, 12, 10, 9, 0, 0, 0, time.UTC)

const day = 24 * time.Hour

func usd(cents int64) refund.Money { return refund.Minor(cents, "USD") }

func parse(tb testing.TB, src string) *policies.Policy {
	tb.Helper()
	p, err := policies.Parse([]byte(src))
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

// withRules parses a policy of rules written as "id: then [role approvals] if condition".
func withRules(tb testing.TB, rules ...string) *policies.Policy {
	tb.Helper()
	var src strings.Builder
	src.WriteString("name: test\nrules:\n")
	for _, rule := range rules {
		head, when, _ := strings.Cut(rule, " if ")
		words := strings.Fields(strings.Replace(head, ":", "", 1))
		fmt.Fprintf(&src, "- id: %s\n  then: %s\n  when: %q\n", words[0], words[1], when)
		if len(words) > 2 {
			fmt.Fprintf(&src, "  role: %s\n  approvals: %s\n", words[2], words[3])
		}
	}
	return parse(tb, src.String())
}

// sample asks for one 10.00 USD cable of an untouched order.
func sample() policies.Facts {
	return policies.Facts{
		App: "chat", RequestedAt: now,
		Request: refund.Request{CustomerID: "u7", OrderID: "A123", Items: units("cable", 1), Reason: "damaged"},
		Order: &refund.Order{
			ID: "A123", CustomerID: "u7", Status: "delivered", Paid: usd(179_00), Refunded: usd(0), DeliveredAt: now.Add(-5 * day),
			Lines: []refund.Line{
				{ID: "cable", Name: "Cable", Quantity: 5, UnitPrice: usd(10_00), Attributes: map[string]any{"opened": false}},
				{ID: "headphones", Quantity: 1, UnitPrice: usd(129_00), Attributes: map[string]any{"opened": true}},
				{ID: "sticker", Quantity: 1, UnitPrice: usd(0), Attributes: map[string]any{"opened": false}},
			},
			PaymentMethods: []refund.PaymentMethod{{ID: "card", Kind: "card", Original: true}, {ID: "voucher", Kind: "gift_card"}},
		},
	}
}

func units(id string, quantity int) []refund.Item { return []refund.Item{{ID: id, Quantity: quantity}} }

// ask turns the request into one for an amount alone.
func ask(f *policies.Facts, amount refund.Money) {
	f.Request.Items, f.Request.Amount, f.Request.Currency = nil, amount.Decimal(), amount.Currency()
}

// summary writes a verdict as "review [codes] role×2 unverified[codes]".
func summary(v policies.Verdict) string {
	codes := func(reasons []refund.Reason) (all []string) {
		for _, reason := range reasons {
			all = append(all, reason.Code)
		}
		return all
	}
	words := []string{string(v.Route), fmt.Sprint(codes(v.Reasons))}
	for _, need := range v.Needs {
		words = append(words, fmt.Sprintf("%s×%d", need.Role, need.Approvals))
	}
	if len(v.Unverified) > 0 {
		words = append(words, fmt.Sprint("unverified", codes(v.Unverified)))
	}
	return strings.Join(words, " ")
}

// row is a change to the sample, and the summary of the verdict that it must get.
type row struct {
	name   string
	change func(f *policies.Facts)
	want   string
}

func judgeRows(t *testing.T, p *policies.Policy, rows []row) {
	t.Helper()
	for _, r := range rows {
		f := sample()
		r.change(&f)
		if got := summary(p.Judge(f)); got != r.want {
			t.Errorf("%s:\n got %s\nwant %s", r.name, got, r.want)
		}
	}
}
