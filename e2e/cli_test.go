package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/refund"
)

// expectExit runs a command that must exit with a code, having printed some text.
func (g *gate) expectExit(code int, text string, args ...string) string {
	g.t.Helper()
	cmd := g.Command(g.t.Context(), args...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(string(output), text) {
		g.t.Fatalf("%v: got %v and\n%s\nwant exit code %d and %q", args, err, output, code, text)
	}
	return string(output)
}

func TestTheRefundCommandsTellAScriptWhatHappened(t *testing.T) {
	g := start(t)
	g.Env = append(g.Env, "REFUNDGATE_KEY="+g.App.Bearer)
	terms := func(verb, order string, more ...string) []string {
		return append([]string{"refund", verb, order, "--customer", "u9", "--reason", "damaged"}, more...)
	}
	request := func(more ...string) (r refund.State) {
		g.check(json.Unmarshal([]byte(g.run(terms("request", "C789", append(more, "--json")...)...)), &r))
		return g.await(r, refund.Pending)
	}
	g.expectExit(0, "20.45 USD", terms("check", "C789", "--item", "i2=2", "--item", "i4")...)
	g.expectExit(3, "order_not_found", terms("check", "A123", "--item", "i1")...)
	g.expectExit(3, "exceeds_refundable", terms("request", "C789", "--amount", "500", "--currency", "USD", "--wait", "90s")...)
	g.expectExit(5, `"field": "amount"`, terms("request", "C789", "--amount", "1,50", "--currency", "USD", "--json")...)
	g.expectExit(2, "--reason", "refund", "request", "C789")

	withdrawn := string(request("--item", "i1").ID)
	g.expectExit(4, "still pending", "refund", "wait", withdrawn, "--timeout", "100ms")
	g.expectExit(0, "canceled", "refund", "cancel", withdrawn)
	g.expectExit(3, "canceled", "refund", "wait", withdrawn)

	paid := request("--amount", "8.2", "--currency", "usd", "--idempotency-key", "ticket-1")
	g.approve(paid, "dana")
	g.expectExit(0, "8.20 USD has been refunded", "refund", "wait", string(paid.ID))
	g.expectExit(0, string(paid.ID), terms("request", "C789", "--amount", "8.20", "--currency", "USD", "--idempotency-key", "ticket-1")...)
	g.expectExit(0, "Receipt", "refund", "show", string(paid.ID))
	g.expectExit(5, "already_sent", "refund", "cancel", string(paid.ID))
	g.expectExit(0, "There are more than these 2", "refund", "list", "--limit", "2")
	g.expectExit(0, "[]", "refund", "list", "--status", "pending", "--since", "1h", "--json")
	g.expectPaid("8.20 USD")

	g.Process.Kill()
	g.expectExit(1, "--idempotency-key=", terms("request", "C789", "--item", "i3")...)
}

func TestAReviewersTextCannotSteerTheTerminal(t *testing.T) {
	g := start(t)
	r := g.submit(ask("A123", "50.00 USD"))
	rejection := refund.Decision{Choice: refund.Reject, Fingerprint: r.Fingerprint, Reason: "no\x1b[2J\nStatus succeeded"}
	g.check(g.reviewer("dana").Decide(t.Context(), r.ID, rejection))
	output := g.expectExit(0, "rejected", "refund", "show", string(r.ID), "--key", g.App.Bearer, "--url", g.URL)
	if strings.Contains(output, "\x1b") || strings.Contains(output, "\nStatus succeeded") {
		t.Errorf("got %q", output)
	}
}

func TestShopCheckWritesOnlyToATestShop(t *testing.T) {
	g := prepare(t)
	g.expectExit(0, "SKIP  POST /refunds", "shop", "check", "A123")
	g.expectExit(1, "Fix: ", "shop", "check", "Z999")
	g.expectPaid()
	g.expectExit(0, "PASS  More than is left is 422", "shop", "check", "A123", "--test-shop")
	g.expectPaid("0.01 USD", "0.01 USD")
	g.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Careless})
	g.expectExit(1, "FAIL  A repeated key", "shop", "check", "B456", "--test-shop")
}

func TestTheShellCompletesCommands(t *testing.T) {
	g := prepare(t)
	g.expectExit(0, "complete ", "completion", "--code", "bash")
	g.Env = append(g.Env, "COMP_LINE=refundgate refund re")
	g.expectExit(0, "request\n")
}
