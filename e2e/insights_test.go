package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/internal/rig"
)

func TestDemoHasAHistoryToLearnFrom(t *testing.T) {
	g := prepare(t)
	g.check(g.Write("refundgate.yaml", fmt.Sprintf("listen: %s\ntemporal: {listen: %q}\n", strings.TrimPrefix(g.URL, "http://"), rig.FreeAddress())))
	var totals []string
	for start := range 2 {
		p := g.launch(g.URL, fmt.Sprint("demo-", start, ".log"), "demo")
		g.eventually(func() error { return holds(p.Output(), "App key:") })
		page := g.page(g.signIn("sue", "supervisor"), "/insights")
		expectInOrder(t, page, "sample-chat", "EUR", "opened-item", "sample-hasty@shop.example", "Approves all, in seconds")
		totals = append(totals, regexp.MustCompile(`Requests</span> <strong>\d+`).FindString(page))
		g.check(p.Stop())
	}
	if totals[0] == "" || totals[0] != totals[1] {
		t.Errorf("the two starts had %q", totals)
	}

	expectInOrder(t, g.run("policy", "suggest"), `"Software key"`, "then: deny", "!i.attributes.opened", "then: auto")
	g.check(g.Write("current.yaml", g.run("policy", "show")))
	expectInOrder(t, g.run("policy", "replay", "current.yaml"), ", 0 of 145 requests")
	g.check(g.Write("current.test.yaml", g.run("policy", "cases")))
	g.expectFailure("does not do what", "policy", "test", "current.yaml")
	if ledger := g.run("sandbox", "ledger"); strings.Contains(ledger, "\n") {
		t.Errorf("the ledger is not empty:\n%s", ledger)
	}
	expectInOrder(t, g.run("sandbox", "ledger", "--all"), "SAMPLE-")
	g.run("audit", "verify")
}
