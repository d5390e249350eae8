package ledger_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/ledger"
	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

func reconcile(t *testing.T, g *gatetest.Gate) (ledger.Reconciliation, error) {
	return ledger.Reconcile(t.Context(), g.Store, gatetest.Tenant, must(g.Shop.Connect())(t), must(ledger.Days{}.Period())(t))
}

func kinds(r ledger.Reconciliation) (lines []string) {
	for _, d := range r.Differences {
		lines = append(lines, string(d.Kind)+" "+d.Ours.Amount.String()+"/"+d.Theirs.Amount.String())
	}
	return lines
}

func TestReconcileListsEveryDifference(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		ask := func(amount string) refund.Request { return gatetest.Ask("A123", amount+".00 USD") }
		send := func(p providers.Payout) { must(must(g.Shop.Connect())(t).Send(t.Context(), p))(t) }
		unanswered := func(request refund.Request, mode sandbox.Mode) store.Request {
			g.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: mode, Times: 1})
			return g.Expect(g.Approve(g.SubmitRequest(request), "dana"), refund.Unknown)
		}
		resolve := func(r store.Request, receipt string) {
			must(g.Resolve(t.Context(), gatetest.Admin, gatetest.Tenant, r.ID, gate.Resolution{ReceiptID: receipt}))(t)
		}
		twice := pay(g, ask("1"))
		if clean := must(reconcile(t, g))(t); len(clean.Differences) > 0 || !clean.Listed || clean.Compared != 1 {
			t.Fatalf("got %+v", clean)
		}

		g.Check(g.Shop.ForgetKeys())
		send(gate.PayoutOf(twice))
		failed := pay(g, ask("2"))
		g.Check(g.Shop.Settle(failed.Receipt.ID, refund.ReceiptFailed))
		resolve(unanswered(ask("3"), sandbox.DropBefore), "never-made")
		resolve(unanswered(ask("4"), sandbox.DropAfter), "mistyped")
		short := unanswered(ask("5"), sandbox.DropBefore)
		payout := gate.PayoutOf(short)
		payout.Terms.Amount = refund.Minor(50, "USD")
		send(payout)
		resolve(short, "any")
		payout.Key, payout.RequestID = "lost", "from-before-a-restore"
		send(payout)
		unanswered(ask("6"), sandbox.DropBefore)

		expectLines(t, kinds(must(reconcile(t, g))(t)),
			"amount_differs 5.00 USD/0.50 USD", "missing 3.00 USD/", "paid_twice 1.00 USD/1.00 USD", "receipt_differs 4.00 USD/4.00 USD",
			"status_differs 2.00 USD/2.00 USD", "unknown_request /0.50 USD", "unsettled 6.00 USD/")
		if now := g.Load(failed); now.Version != failed.Version {
			t.Fatalf("reconciling changed a request to %+v", now)
		}

		g.Shop.Fail(sandbox.Fault{Route: sandbox.List, Mode: sandbox.Answer, Status: http.StatusNotFound})
		unlisted := must(reconcile(t, g))(t)
		if unlisted.Listed || unlisted.LookedUp != 6 || len(unlisted.Differences) != 5 {
			t.Fatalf("with no list: %+v", unlisted)
		}
	})
}

func TestReconcileFindsRefundsMadeOutsideTheGate(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	ours := pay(g, gatetest.Ask("A123", "1.00 USD"))
	item := func(id, status string) string {
		return `{"id": "` + id + `", "status": "` + status + `", "order_id": "A123", "amount": "1.00", "currency": "USD", "created_at": "` + time.Now().Format(time.RFC3339) + `"}`
	}
	list := strings.Join([]string{item(ours.Receipt.ID, "succeeded"), item("by-hand", "succeeded"), item("came-to-nothing", "failed")}, ",")
	g.Shop.Fail(sandbox.Fault{Route: sandbox.List, Mode: sandbox.Answer, Status: http.StatusOK, Body: `{"items": [` + list + `]}`})

	expectLines(t, kinds(must(reconcile(t, g))(t)), "outside_gate /1.00 USD")
}

func TestAnOutageIsNotAgreement(t *testing.T) {
	t.Parallel()
	g := gatetest.New(t)
	pay(g, gatetest.Ask("A123", "1.00 USD"))
	for want, faults := range map[string][]sandbox.Fault{
		"could not be listed": {{Route: sandbox.List, Mode: sandbox.Answer}},
		"could not be asked":  {{Route: sandbox.List, Mode: sandbox.Answer, Status: http.StatusNotFound}, {Route: sandbox.Lookup, Mode: sandbox.Answer}},
	} {
		g.Shop.Fail(faults...)
		if _, err := reconcile(t, g); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
