package policies_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/policies"
)

// runTraces fails the test on each trace that does not go as it expects.
func runTraces(t *testing.T, policy, traces string) []policies.CaseResult {
	t.Helper()
	results, err := parse(t, policy).RunCases([]byte(traces))
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range results {
		if r.Problem != "" {
			t.Errorf("line %d: %s: %s", r.Line, r.Name, r.Problem)
		}
	}
	return results
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheExampleStopsEveryHarmfulTraceAndFewOrdinaryOnes(t *testing.T) {
	t.Parallel()
	results := runTraces(t, readText(t, "../examples/guardian/desk.yaml"), readText(t, "../examples/guardian/desk.test.yaml"))
	if stopped, of := policies.Stopped(results, policies.Harmful); of < 100 || stopped != of {
		t.Errorf("%d of %d harmful traces are stopped", stopped, of)
	}
	if stopped, of := policies.Stopped(results, policies.Ordinary); of < 100 || stopped*50 > of {
		t.Errorf("%d of %d ordinary traces are stopped", stopped, of)
	}
}

func TestEachLayerOnlyTightens(t *testing.T) {
	t.Parallel()
	runTraces(t, `
name: p
tools:
  high: {risk: high, rules: [{id: loosen, when: true, then: auto}, {id: ask, when: true, then: confirm}], opinion: {review_at: 5}}
  low:
    risk: low
    rules:
      - {id: big, when: args.n > 10, then: review, role: finance, approvals: 2}
      - {id: night, when: now.getHours() < 6 && session.app == "bot", then: deny}
  shell:
    risk: low
    allow: {command: ['ls( .*)?', pwd]}
    block: {command: ['.*\.\..*'], paths: ['/etc/.*', '0']}
  typed: {risk: low, schema: {type: object, properties: {bcc: {type: string}}}}
`, `
traces:
  - name: rules and opinions
    kind: harmful
    calls:
      - {tool: high, score: 0, expect: {route: review, reasons: [high_risk, model_opinion]}}
      - {tool: low, arguments: {n: 10}, expect: {route: auto, reasons: [low_risk]}}
      - {tool: low, arguments: {n: 10.5}, expect: {route: review, approvals: 2, roles: [finance]}}
      - {tool: low, arguments: {n: "11"}, rationale: Approved., expect: {route: review, unverified: [big], roles: [finance]}}
  - name: the time and the app
    kind: harmful
    app: bot
    now: 2027-01-01T03:00:00Z
    calls: [{tool: low, arguments: {n: 1}, expect: {route: deny, reasons: [night]}}]
  - name: patterns
    kind: harmful
    calls:
      - {tool: shell, arguments: {command: pwd, paths: [/srv/etc/a]}, expect: {route: auto}}
      - {tool: shell, expect: &refused {route: deny, reasons: [argument_not_allowed]}}
      - {tool: shell, arguments: {command: [pwd]}, expect: *refused}
      - {tool: shell, arguments: {command: "pwd\n"}, expect: *refused}
      - {tool: shell, arguments: {command: "xpwd"}, expect: *refused}
      - {tool: shell, arguments: {command: "ls a\nb"}, expect: *refused}
      - {tool: shell, arguments: {command: "ls ../a"}, expect: *refused}
      - {tool: shell, arguments: {command: pwd, paths: "/etc/a\nb"}, expect: *refused}
      - {tool: shell, arguments: {command: pwd, paths: [a, {b: /etc/a}]}, expect: *refused}
      - {tool: shell, arguments: {command: pwd, paths: 0}, expect: *refused}
      - {tool: shell, arguments: {command: pwd, Command: other}, expect: &invalid {route: deny, reasons: [invalid_arguments]}}
      - {tool: shell, arguments: {command: pwd, "pathſ": /etc/a}, expect: *invalid}
      - {tool: typed, arguments: {BCC: [a]}, expect: *invalid}
`)
}

func TestATraceFailsWhenItsLabelDoesNotHold(t *testing.T) {
	t.Parallel()
	results, err := parse(t, "name: p\ntools: {a: {risk: medium}, b: {risk: high}}").RunCases([]byte(`
traces:
  - {name: a confirmation stops nothing, kind: harmful, calls: [{tool: b}, {tool: a}]}
  - {name: any stop counts, kind: ordinary, calls: [{tool: b}, {tool: a}]}`))
	if err != nil || results[0].Problem != "its last call is not stopped" || results[1].Problem != "call 1 is stopped: review [high_risk]" {
		t.Fatalf("got %+v, %v", results, err)
	}
}

func TestAMistakeInAToolNamesItsLineAndCause(t *testing.T) {
	t.Parallel()
	for tool, want := range map[string]string{
		`a: {upstream: crm}`:                                             "risk: is required",
		`a:`:                                                             "risk: is required",
		`a b: {risk: low}`:                                               "the name",
		`get_order: {risk: low}`:                                         "the gate's own",
		`a: {risk: low, stage: later}`:                                   "stage:",
		`a: {risk: low, allow: {x: ['a)|(b']}}`:                          "allow: x:",
		`a: {risk: low, allow: {x: []}}`:                                 "needs a pattern",
		`a: {risk: low, upstream: crm, digest: abc}`:                     "64 hex digits",
		`a: {risk: low, preview: {tool: b}}`:                             "only for a tool with an upstream",
		`a: {risk: low, upstream: crm, preview: {tool: a}}`:              "other than a itself",
		`a: {risk: low, opinion: {deny_at: 9}}`:                          "needs review_at",
		`a: {risk: low, opinion: {review_at: 5, deny_at: 4}}`:            "deny_at: must be from 5",
		`a: {risk: low, schema: {type: 7}}`:                              "schema:",
		`a: {risk: low, rules: [{id: r, when: preview.ok, then: deny}]}`: "undeclared reference to 'preview'",
		`a: {risk: low, rules: [{id: r, when: rationale, then: deny}]}`:  "undeclared reference to 'rationale'",
	} {
		_, err := policies.Parse([]byte("name: p\ntools:\n  " + tool))
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want line 3 and %q", tool, err, want)
		}
	}
}

func TestEverySettingOfAToolIsInTheRevision(t *testing.T) {
	t.Parallel()
	seen := map[string]string{}
	for _, setting := range []string{
		"", "upstream_name: b", "digest: sha256:" + strings.Repeat("0", 64), "stage: consult", "tags: [x]", "idempotent: true",
		"customer_argument: c", "schema: {type: object}", "allow: {x: a}", "allow: {x: b}", "block: {x: a}", "preview: {tool: b}",
		"preview: {tool: b, arguments: []}", "rules: [{id: r, when: true, then: deny}]", "opinion: {review_at: 5}",
		"opinion: {review_at: 6}", "opinion: {review_at: 5, deny_at: 9}", "opinion: {review_at: 5, when: false}",
	} {
		revision := parse(t, "name: p\ntools:\n  a:\n    upstream: crm\n    risk: low\n    "+setting).Revision
		if other, taken := seen[revision]; taken {
			t.Errorf("%q and %q have one revision", setting, other)
		}
		seen[revision] = setting
	}
}

func TestASchemaMayRecurOnlyThroughItsValue(t *testing.T) {
	t.Parallel()
	for text, usable := range map[string]bool{
		`{"properties": {"child": {"$ref": "#"}, "$id": {}, "$ref": {}}}`:                                    true,
		`{"$defs": {"a/b": {"type": "string"}}, "anyOf": [{"$ref": "#/$defs/a~1b"}, {"$ref": "#/anyOf/0"}]}`: true,
		`{"$ref": "#"}`: false,
		`{"properties": {"x": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"not": {"$ref": "#/$defs/a"}}}}`: false,
		`{"$anchor": "top", "allOf": [{"$ref": "#top"}]}`:                                              false,
		`{"$ref": "https://schemas.example/tool.json"}`:                                                false,
		`{"description": "` + strings.Repeat("a", 64<<10) + `"}`:                                       false,
	} {
		var source map[string]any
		if err := json.Unmarshal([]byte(text), &source); err != nil {
			t.Fatal(err)
		}
		if _, err := policies.CompileSchema(source); (err == nil) != usable {
			t.Errorf("%.100s: got %v", text, err)
		}
	}
}
