package policies_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/policies"
)

func TestExamplePassesItsCases(t *testing.T) {
	t.Parallel()
	src, err := os.ReadFile("examples/shop.test.yaml")
	if err != nil {
		t.Fatal(err)
	}
	results, err := parse(t, string(policies.Example())).RunCases(src)
	if err != nil || len(results) != strings.Count(string(src), "- name:") {
		t.Fatalf("got %d results, %v", len(results), err)
	}
	for _, r := range results {
		if r.Problem != "" {
			t.Errorf("line %d, %s: %s", r.Line, r.Name, r.Problem)
		}
	}
}

const caseDefaults = `defaults:
  order: {id: A1, currency: USD, paid: 545.68, payment_methods: [{id: card, original: true}]}
  request: {amount: 545.68, reason: damaged, metadata: {ticket: 4711}}
cases:
`

func TestFailedCaseSaysWhatDiffers(t *testing.T) {
	t.Parallel()
	got, err := policies.Default().RunCases([]byte(caseDefaults + `
- {name: right, expect: {route: Review, amount: 545.68, reasons: no_matching_rule, approvals: 1, unverified: []}}
- {name: route, expect: {route: auto}}
- {name: rest, expect: {route: review, amount: 545.67 USD, reasons: [], approvals: 2, roles: finance, unverified: x}}`))
	want := []policies.CaseResult{
		{Name: "right", Line: 6},
		{Name: "route", Line: 7, Problem: "route: got review [no_matching_rule], want auto"},
		{Name: "rest", Line: 8, Problem: "amount: got 545.68 USD, want 545.67 USD; reasons: got [no_matching_rule], want []; " +
			"unverified: got [], want [x]; approvals: got 1, want 2; roles: got [reviewer], want [finance]"},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestMistakeInCasesNamesItsLine(t *testing.T) {
	t.Parallel()
	for cases, want := range map[string]string{
		"":                                    "line 1: cases: is required",
		"- {expect: {route: auto}}":           "line 5: name: is required",
		"- {name: a}":                         "line 5: expect: route: is required",
		"- {name: a, order: {deliverd: x}}":   `line 5: unknown key "deliverd"`,
		"- {name: a, order: none}":            "line 5: order: expected keys",
		"- {name: a, order: {paid: -1}}":      "line 5: order: paid:",
		"- {name: a, request: {amount: 0}}":   "line 5: request: amount: must be more than zero",
		"- {name: a, usage: {x: {count: 1}}}": `line 5: usage: the policy has no limit "x"`,
		"- {name: a, earlier: [{status: paid, amount: 1}]}": `line 5: status: "paid" is not one of`,
		"- {name: a, earlier: [{status: pending}]}":         "line 5: earlier: give an amount",
	} {
		if _, err := policies.Default().RunCases([]byte(caseDefaults + cases)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %s", cases, err, want)
		}
	}
}
