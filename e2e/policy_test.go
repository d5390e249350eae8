package e2e

import (
	"bytes"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/refund"
)

// told runs a command, and returns its standard output and standard error.
func (g *gate) told(args ...string) (result, said string) {
	g.t.Helper()
	var stderr bytes.Buffer
	command := g.Command(g.t.Context(), args...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		g.t.Fatalf("%v: %v: %s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out)), stderr.String()
}

func expectInOrder(t *testing.T, text string, phrases ...string) {
	t.Helper()
	rest := text
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", phrase, text)
		}
	}
}

const laxPolicy = "name: lax\nrules: [{id: all, when: 'true', then: auto}]\n"

func TestReplayListsRejectedRequestsFirstAndPaysNothing(t *testing.T) {
	g := start(t)
	waiting := g.submit(gatetest.Ask("A123", "50.00 USD"))
	rejected := g.submit(gatetest.Ask("A123", "40.00 USD"))
	no := refund.Decision{Choice: refund.Reject, Fingerprint: rejected.Fingerprint, Reason: "Not returned."}
	g.check(g.reviewer("dana").Decide(t.Context(), rejected.ID, no))
	g.check(g.Write("lax.yaml", laxPolicy))

	expectInOrder(t, g.run("policy", "replay", "lax.yaml"),
		"A person rejected these", string(rejected.ID), "40.00 USD", "another route", string(waiting.ID), "50.00 USD", "2 of 2 requests", "90.00 USD")
	expectInOrder(t, g.run("policy", "replay", "lax.yaml", "--since", "2999-01-01"), "0 of 0 requests")
	expectInOrder(t, g.run("policy", "suggest"), "Too little data")
	g.expectPaid()
}

func TestPublishingShowsWhatItChangesAndCanBeUndone(t *testing.T) {
	g := start(t)
	g.check(g.Write("two.yaml", "name: two\nrules: [{id: all, when: 'true', then: review, approvals: 2}]\n"))
	g.check(g.Write("lax.yaml", laxPolicy))
	two := g.run("policy", "publish", "two.yaml")
	g.approve(g.submit(gatetest.Ask("A123", "50.00 USD")), "dana")

	lax, said := g.told("policy", "publish", "lax.yaml", "--effective", "2999-01-01")
	if lax != g.run("policy", "check", "lax.yaml") {
		t.Fatalf("standard output is %q, and not the revision alone", lax)
	}
	expectInOrder(t, said, "- rules[all].then: review", "+ rules[all].then: auto", "2999-01-01T00:00:00Z", "1 waiting request and voids 1 approval")
	g.run("policy", "publish", "lax.yaml", "--dry-run")
	expectInOrder(t, g.run("policy", "history"), lax, "admin:", "scheduled", two, "in force")

	_, said = g.told("policy", "publish", "--revision", two)
	expectInOrder(t, said, "No difference", "voids 0 approvals", lax+" is scheduled")
	g.run("policy", "publish", "--revision", two, "--effective", "2999-01-01")
	expectInOrder(t, g.run("policy", "history"), two, "scheduled", two, "in force", lax, "replaced", two, "replaced")
	expectInOrder(t, g.run("policy", "show", lax), strings.TrimSpace(laxPolicy))
	g.expectPaid()

	g.expectFailure("either a policy file or --revision", "policy", "publish", "lax.yaml", "--revision", two)
	g.expectFailure("has never published", "policy", "publish", "--revision", "two@00")
	g.expectFailure("is not a time", "policy", "publish", "lax.yaml", "--effective", "soon")
}
