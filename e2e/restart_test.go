package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/refund"
)

const autoPolicy = `
name: automatic
rules: [{id: all, when: true, then: auto}]
`

func TestKilledJustAfterTheShopPaid(t *testing.T) {
	g := start(t)
	g.publish(autoPolicy)
	g.run("pause")
	r := g.submit(ask("A123", "50.00 USD"))
	first := g.Process
	g.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Careless})
	g.Shop.AfterCall(func(route sandbox.Route) {
		if route == sandbox.Send {
			first.Kill()
		}
	})
	g.run("resume")
	<-first.Ended()

	g.serve()

	g.await(r, refund.Succeeded)
	g.expectPaid("50.00 USD")
}

func TestNothingAcknowledgedIsLost(t *testing.T) {
	g := prepare(t)
	g.serve("--roles", "api,ui,worker")
	r := g.submit(ask("A123", "50.00 USD"))
	g.Process.Kill()

	g.serve("--roles", "api,ui") // every worker is down
	g.approve(r, "dana")
	other := ask("B456", "5.00 USD")
	other.CustomerID = "u8"
	unread := must(g.App.Submit(t.Context(), "k", other))(t)
	g.Process.Kill()
	g.expectPaid()

	g.serve()
	g.await(r, refund.Succeeded)
	g.await(unread, refund.Pending)
	g.expectPaid("50.00 USD")
}

func TestLosingTemporalsFilesLosesNoRequest(t *testing.T) {
	g := start(t)
	approved, silent := g.submit(ask("A123", "50.00 USD")), g.submit(ask("A123", "5.00 USD"))
	g.Process.Kill()
	for _, file := range must(filepath.Glob(g.Dir + "/data/temporal*"))(t) {
		g.check(os.Remove(file))
	}

	g.serve()

	g.approve(approved, "dana")
	g.await(approved, refund.Succeeded)
	g.awaitIdle(g.bareClient(), silent) // its deadline has a timer again
	g.expectPaid("50.00 USD")
}

func TestTheDemoKeepsItsRequestsAndPaysTheSandbox(t *testing.T) {
	g := prepare(t)
	demo := func(logName string) string {
		g.Process = g.launch(g.URL, logName, "demo")
		g.eventually(func() error { return holds(g.Process.Output(), "Press Ctrl-C") })
		g.App = rig.Caller{URL: g.URL, Bearer: regexp.MustCompile(`rg_app_\w+`).FindString(g.Process.Output())}
		return g.Process.Output()
	}
	greeting := demo("first.log")
	g.check(holds(greeting, "No real money moves"))
	pasted := regexp.MustCompile(`-d '(.*)'`).FindStringSubmatch(greeting)[1]
	r := must(rig.As[refund.State](g.App.Do(t.Context(), http.MethodPost, "/v1/refunds", pasted, "Idempotency-Key", "k")))(t)
	r = g.await(r, refund.Pending)
	before := len(g.requests())
	g.check(g.Process.Stop())

	demo("second.log")

	if after := len(g.requests()); after != before || before < 4 {
		t.Errorf("there were %d requests, and now there are %d", before, after)
	}
	g.approve(r, "dana")
	g.await(r, refund.Succeeded)
	if ledger := g.run("sandbox", "ledger"); strings.Count(ledger, "A123") != 1 || !strings.Contains(ledger, "129.00 USD") {
		t.Errorf("the sandbox's ledger is\n%s", ledger)
	}
	g.expectPaid() // the configured shop was left alone
	g.check(g.Process.Stop())
	g.expectFailure("demo's sample keys", "serve")
}
