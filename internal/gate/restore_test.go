package gate_test

import (
	"testing"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/internal/store/storetest"
	"github.com/refundgate/refundgate/refund"
)

func TestARestoredRequestIsLookedUpBeforeItIsJudged(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, live *gatetest.Gate) {
		backup := gatetest.On(t, storetest.SQLite(t), gatetest.AtShopOf(live))
		whole := refund.Request{CustomerID: "u7", OrderID: "A123", Items: []refund.Item{{ID: "i1", Quantity: 1}}, Reason: "damaged"}
		var r store.Request
		for _, g := range []*gatetest.Gate{live, backup} {
			g.SetPolicy(allAuto)
			var err error
			r, _, err = g.Admit(t.Context(), g.App, "k", whole) // the backup has it before its first round
			g.Check(err)
		}
		live.Expect(r, refund.Succeeded)
		must(backup.AfterRestore(t.Context(), gatetest.Admin, nil))(t)

		live.Shop.Fail(down(sandbox.Lookup))
		backup.Expect(r, refund.Checking)
		_, err := backup.Cancel(t.Context(), backup.App, r.ID)
		expectCode(t, err, refund.AlreadySent)

		live.Shop.Fail()
		if r = backup.Expect(r, refund.Succeeded); r.Terms.Amount.String() != "129.00 USD" {
			t.Errorf("it is on record for %q", r.Terms.Amount)
		}
		live.ExpectPaid("", "129.00 USD")
	})
}

func TestARestoredGateSendsNothingOnOldAuthority(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.Check(g.Shop.Put(order("Z1", "10", "USD")))
		g.SetPolicy(small)
		automatic := g.Submit("Z1", "1.00 USD")
		unknown := unanswered(g, once(sandbox.Send, sandbox.DropBefore))

		must(g.AfterRestore(t.Context(), gatetest.Admin, nil))(t)
		g.Check(g.Resume(t.Context(), gatetest.Admin, gatetest.Tenant))

		expectRound(t, g.Expect(automatic, refund.Pending), 2, store.Restored)
		g.Expect(unknown, refund.Unknown)
		g.ExpectPaid("")
		must(g.Resolve(t.Context(), gatetest.Admin, gatetest.Tenant, unknown.ID, gate.Resolution{Reason: "Never arrived."}))(t)
	})
}

func TestTheRetryOfARequestThatTheBackupNeverHeldFindsItsRefund(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, live *gatetest.Gate) {
		backup := gatetest.On(t, storetest.SQLite(t), gatetest.AtShopOf(live))
		must(backup.AfterRestore(t.Context(), gatetest.Admin, nil))(t)
		live.SetPolicy(allAuto)

		for _, g := range []*gatetest.Gate{live, backup} {
			r, _, err := g.Admit(t.Context(), g.App, "k", gatetest.Ask("A123", "129.00 USD"))
			g.Check(err)
			g.Expect(r, refund.Succeeded)
		}

		live.ExpectPaid("", "129.00 USD")
	})
}
