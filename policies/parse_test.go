package policies_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

func TestSettings(t *testing.T) {
	t.Parallel()
	settings := func(p *policies.Policy) []any {
		return []any{p.ExpiresAfter, p.ApprovalValidFor, p.EvidenceTimeout, p.MaxHold, p.Bulk, p.SecondLook}
	}
	for src, want := range map[string][]any{
		"name: a": {72 * time.Hour, time.Hour, day, 14 * day, policies.Bulk{}, policies.SecondLook{}},
		"{name: a, expires_after: 50ms, approval_valid_for: 12h, evidence_timeout: 1s, max_hold: 1h30m," +
			" bulk: {count: 5, total: [9 usd, 8 EUR]}, second_look: {auto: 0.7%, approved: 100 %}}": {
			50 * time.Millisecond, 12 * time.Hour, time.Second, 90 * time.Minute,
			policies.Bulk{Count: 5, Totals: []refund.Money{refund.Minor(8_00, "EUR"), usd(9_00)}},
			policies.SecondLook{Auto: 0.007, Approved: 1},
		},
	} {
		if got := settings(parse(t, src)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", src, got, want)
		}
	}
}

func TestMistakeInPolicyNamesItsLineAndCause(t *testing.T) {
	t.Parallel()
	top := func(line string) string { return "name: a\n" + line }
	rule := func(keys string) string { return top("rules:\n- {id: ok, when: true, then: auto}\n- {" + keys + "}") }
	limit := func(keys string) string { return top("limits:\n- {id: l, " + keys + "}") }
	when := func(cel string) string { return top("rules:\n- id: r\n  then: deny\n  when: " + cel) }
	for _, c := range []struct {
		src   string
		line  int
		cause string
	}{
		{"", 1, "name: is required"},
		{top("rule: []"), 2, `unknown key "rule"`},
		{top("expires_after: 0s"), 2, "must be more than zero"},
		{top("expires_after: 3d"), 2, "720h for 30 days"},
		{top("approval_valid_for: 12h1s"), 2, "at most 12h"},
		{top("bulk: {count: 5}"), 2, "needs both count and total"},
		{top("second_look: {auto: 1}"), 2, "write it with the sign"},
		{top("second_look: {auto: 101%}"), 2, "from 0% to 100%"},
		{rule("when: true, then: auto"), 4, "id: is required"},
		{rule("id: OK, when: true, then: auto"), 4, "already used on line 3"},
		{rule("id: order_disputed, when: true, then: auto"), 4, "built-in"},
		{rule("id: r, then: auto"), 4, "when: is required"},
		{rule("id: r, when: true"), 4, "then: is required"},
		{rule("id: r, when: true, then: allow"), 4, `"allow" is not one of auto, confirm, review, deny`},
		{rule("id: r, when: true, then: review, approvals: 0"), 4, "from 1 to 10"},
		{rule("id: r, when: true, then: review, approvals: 11"), 4, "from 1 to 10"},
		{rule("id: r, when: true, then: review, role: 'a, b'"), 4, "with no spaces"},
		{rule("id: r, when: true, then: auto, approvals: 2"), 4, "an auto rule asks nobody"},
		{rule("id: l, when: true, then: auto") + "\nlimits: [{id: l}]", 5, "already used on line 4"},
		{limit("per: order, window: 1h, count: 1, then: deny"), 3, "not one of customer, app, tenant"},
		{limit("per: app, count: 1, then: deny"), 3, "window: is required"},
		{limit("per: app, window: 1h, then: deny"), 3, "needs an amount, a count or both"},
		{limit("per: app, window: 1h, count: 1, then: auto"), 3, "not one of review, deny"},
		{limit("per: app, window: 1h, amount: 60, then: deny"), 3, "an amount and a currency"},
		{limit("per: app, window: 1h, amount: [1 USD, 2 usd], then: deny"), 3, "USD is listed twice"},
		{when("order.deliverd_at < requested_at"), 5, "undefined field 'deliverd_at'"},
		{when("refund.items.exists(i, i.opened)"), 5, "undefined field 'opened'"},
		{when("size(order.notes) > 0"), 5, "undefined field 'notes'"},
		{when(`refund.message == ""`), 5, "undefined field 'message'"},
		{when(`rationale == ""`), 5, "undeclared reference to 'rationale'"},
		{when("refund.amount <= 20"), 5, `write an amount as money("20.00 USD")`},
		{when("refund.amount == 20"), 5, `write an amount as money("20.00 USD")`},
		{when("refund.amount > order.paid * 0.5"), 5, "only by a whole number"},
		{when(`refund.amount > money("1,000 USD")`), 5, "not a plain amount"},
		{when(`refund.amount > money("20 USX")`), 5, "not an ISO 4217"},
		{when(`refund.amount > money(“20 USD”)`), 5, "use straight quotes"},
		{when(`requested_at - order.placed_at > duration("30d")`), 5, `duration("720h")`},
		{when(`app.matches("(")`), 5, "invalid matches argument"},
		{when("refund.reason == 'too\u00A0late'"), 5, "no-break space"},
		{when(`app = "a"`), 5, "compare with =="},
		{when(`app == "a" and true`), 5, "write && for and"},
		{when("refund.amount"), 5, "must be true or false"},
		{when("!destination.original"), 5, "single quotes"},
		{when(strings.Repeat("(", 100) + "true" + strings.Repeat(")", 100)), 5, "limit"},
		{when(`app == "` + strings.Repeat("a", 20_000) + `"`), 5, "limit"},
		{top("rules:\n" + strings.Repeat("- {id: r}\n", 1001)), 1003, "at most 1000 rules"},
	} {
		_, err := policies.Parse([]byte(c.src))
		if err == nil || !strings.HasPrefix(err.Error(), fmt.Sprintf("line %d: ", c.line)) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.200s\n got %v\nwant line %d: %s", c.src, err, c.line, c.cause)
		}
	}
}

const revised = `name: shop
text: Thirty days.
rules:
- {id: a, when: 'refund.amount <= money("20.00 USD")', then: auto}
- {id: b, when: 'refund.items.exists(i, i.attributes.opened)', then: review, role: finance, message: Opened.}
limits:
- {id: l, per: customer, window: 24h, amount: [60.00 USD, 50.00 EUR], count: 3, then: review}
`

// A stored package names its policy by revision, so a release that digests the
// same file differently voids every waiting approval.
func TestRevisionIsStableAcrossReleases(t *testing.T) {
	t.Parallel()
	if got := parse(t, revised).Revision; got != "shop@7bc5381fc1093249" {
		t.Errorf("got %s", got)
	}
}

func TestRevisionIgnoresSpelling(t *testing.T) {
	t.Parallel()
	respelt := "\uFEFF" + strings.ReplaceAll(`# The same policy.
limits:
  - {then: Review, id: l, per: Customer, window: 1440m, count: 3, amount: [50 eur, 60 USD]}
rules:
  - id: b
    then: REVIEW
    role: Finance
    approvals: 1
    message: Opened.
    when: |
      refund.items.exists(   // any one
        i, (i.attributes.opened))
  -
  - id: a
    when: refund.amount<=money('20.00 USD')
    then: auto
expires_after: 72h
bulk:
text: >
  Thirty
  days.
name: shop
`, "\n", "\r\n")
	p := parse(t, respelt)
	if want := parse(t, revised).Revision; p.Revision != want || parse(t, p.Source).Revision != want {
		t.Errorf("got %s, want %s", p.Revision, want)
	}
}

func TestRevisionFollowsMeaning(t *testing.T) {
	t.Parallel()
	seen := map[string]string{parse(t, revised).Revision: "the original"}
	for _, edit := range [][2]string{
		{"Thirty", "Sixty"}, {"id: a", "id: aa"}, {"<=", "<"}, {"20.00", "21.00"}, {"then: auto", "then: confirm"},
		{"exists", "all"}, {"finance", "legal"}, {"finance", "finance, approvals: 2"}, {"Opened.", "Used."},
		{"id: l", "id: m"}, {"customer", "app"}, {"24h", "25h"}, {"50.00", "51.00"}, {"count: 3", "count: 4"},
		{"then: review}", "then: deny}"}, {"count: 3", "count: 3, message: Enough."},
		{"rules:", "expires_after: 1h\nrules:"}, {"rules:", "approval_valid_for: 2h\nrules:"},
		{"rules:", "evidence_timeout: 1h\nrules:"}, {"rules:", "max_hold: 1h\nrules:"},
		{"rules:", "bulk: {count: 1, total: 1 USD}\nrules:"}, {"rules:", "second_look: {auto: 1%}\nrules:"},
	} {
		revision := parse(t, strings.Replace(revised, edit[0], edit[1], 1)).Revision
		if same, ok := seen[revision]; ok {
			t.Errorf("%q has the revision of %q", edit[1], same)
		}
		seen[revision] = edit[1]
	}
}
