package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.temporal.io/sdk/client"

	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/refund"
)

type alertRule struct {
	Alert, Expr string
	Annotations struct{ Runbook string }
}

func alertRules(t *testing.T) (rules []alertRule) {
	type file struct{ Groups []struct{ Rules []alertRule } }
	for _, group := range documents[file](t, deployed(t, "monitoring/alerts.yaml"))[0].Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	text := deployed(t, "monitoring/dashboard.json")
	if err := json.Unmarshal([]byte(text), &dashboard); err != nil {
		t.Fatal(err)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.ReplaceAll(target.Expr, "$tenant", "default"))
		}
	}
	return append(queries, captures(`label_values\((\w+)`, text)...)
}

func documentation(t *testing.T, name string) string {
	return string(must(os.ReadFile("../docs/" + name))(t))
}

func TestEveryAlertHasARunbookEntryAndAUnitTest(t *testing.T) {
	entries := captures(`^### (Refundgate\w+)$`, documentation(t, "runbook.md"))
	tested := captures(`alertname: (\w+)$`, deployed(t, "monitoring/alerts_test.yaml"))
	var alerts []string
	for _, rule := range alertRules(t) {
		alerts = append(alerts, rule.Alert)
		if want := "docs/runbook.md#" + strings.ToLower(rule.Alert); rule.Annotations.Runbook != want {
			t.Errorf("%s links to %q, want %q", rule.Alert, rule.Annotations.Runbook, want)
		}
	}
	if len(alerts) == 0 || !slices.Equal(alerts, entries) || !slices.Equal(alerts, tested) {
		t.Errorf("these should be the same:\nalerts  %v\nrunbook %v\ntests   %v", alerts, entries, tested)
	}
}

func TestEveryMetricThatIsNamedIsExposed(t *testing.T) {
	queries := slices.Concat(dashboardQueries(t), captures("^\\| `((?:refundgate|temporal)_\\w+)`", documentation(t, "observability.md")))
	for _, rule := range alertRules(t) {
		queries = append(queries, rule.Expr)
	}
	g, metrics := prepare(t), rig.FreeAddress()
	g.configure("metrics: {listen: "+metrics+"}", "notify: {slack: {desk: {url_env: SLACK_URL}}}")
	g.Env = append(g.Env, "SLACK_URL="+g.ShopURL+"/not-slack")
	g.serve()

	// Some series begin only with the trouble that they count.
	g.payAll([]refund.Request{ask("A123", "50.00 USD")})
	g.Shop.Fail(sandbox.Fault{Route: sandbox.ReadOrder, Mode: sandbox.Answer})
	must(g.App.Do(t.Context(), http.MethodPost, "/v1/eligibility", ask("A123", "5.00 USD")))(t)
	must(g.bareClient().ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{TaskQueue: "refundgate"}, "Unheard"))(t)

	g.eventually(func() (err error) {
		exposed := scrape(t, metrics)
		for _, query := range queries {
			err = errors.Join(err, exposed.answer(query))
		}
		return err
	})

	exposed := scrape(t, metrics)
	for _, wrong := range []string{"sum(refundgate_pausd)", `refundgate_role{role="pay"}`, "max by (shop) (refundgate_paused)"} {
		if exposed.answer(wrong) == nil {
			t.Errorf("the check lets %s pass", wrong)
		}
	}
}

// exposition holds the labels of each metric's series.
type exposition map[string][]map[string]string

var (
	selector     = regexp.MustCompile(`\b([a-zA-Z_]\w*)(\(|\{.*?"\})?`)
	labelMatcher = regexp.MustCompile(`(\w+)(=~?)"(.*?)"`)
	notMetrics   = regexp.MustCompile(`\[.*?\]|\b(\w+ by|on) \(.*?\)|\b(and|or|unless)\b`)
)

// scrape lists a histogram under its own name too, as the manual does.
func scrape(t *testing.T, address string) exposition {
	e := exposition{}
	text := must(rig.Caller{URL: "http://" + address}.Do(t.Context(), http.MethodGet, "/metrics", nil))(t).Body
	for _, line := range captures(`^(\w.*) `, string(text)) {
		name, rest, _ := strings.Cut(line, "{")
		labels := map[string]string{}
		for _, label := range labelMatcher.FindAllStringSubmatch(rest, -1) {
			labels[label[1]] = label[3]
		}
		e[name] = append(e[name], labels)
		if histogram, ok := strings.CutSuffix(name, "_count"); ok {
			e[histogram] = e[name]
		}
	}
	return e
}

// answer reports each selector of a query that finds no series with the labels
// that the query matches and groups by.
func (e exposition) answer(query string) (err error) {
	groups := strings.Fields(strings.ReplaceAll(strings.Join(captures(`by \((.*?)\)`, query), " "), ",", " "))
	for _, found := range selector.FindAllStringSubmatch(notMetrics.ReplaceAllString(query, " "), -1) {
		name, matchers := found[1], found[2]
		fits := func(labels map[string]string) bool {
			return matches(labels, matchers) && !slices.ContainsFunc(groups, func(group string) bool { return labels[group] == "" })
		}
		if matchers != "(" && !slices.ContainsFunc(e[name], fits) {
			err = errors.Join(err, fmt.Errorf("no series is %s%s with the labels %v", name, matchers, groups))
		}
	}
	return err
}

func matches(labels map[string]string, matchers string) bool {
	return !slices.ContainsFunc(labelMatcher.FindAllStringSubmatch(matchers, -1), func(m []string) bool {
		if m[2] == "=" {
			return labels[m[1]] != m[3]
		}
		return !regexp.MustCompile("^(?:" + m[3] + ")$").MatchString(labels[m[1]])
	})
}
