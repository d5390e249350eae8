package gate_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/refund"
)

func TestStuckListsOnlyWhatNeedsAPerson(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.Check(g.Shop.Put(order("Z1", "10", "USD"), order("Z2", "10", "USD")))
		g.Submit("Z1", "1.00 USD") // waits for a reviewer
		unknown := unanswered(g, once(sandbox.Send, sandbox.DropBefore))
		approved := g.Approve(g.Submit("Z2", "1.00 USD"), "dana")
		g.Shop.Fail(down(sandbox.ReadOrder))
		unread := g.Submit("Z1", "2.00 USD")
		expect := func(after time.Duration, want map[refund.ID]string) {
			t.Helper()
			g.Advance(after)
			got := map[refund.ID]string{}
			for _, s := range must(g.Stuck(t.Context(), gatetest.Tenant))(t) {
				got[s.ID] = s.Why
			}
			if !maps.EqualFunc(got, want, strings.Contains) {
				t.Fatalf("stuck: %v, want %v", got, want)
			}
		}

		expect(0, nil)
		expect(2*time.Minute, map[refund.ID]string{unknown.ID: "unanswered"})
		expect(5*time.Minute, map[refund.ID]string{unknown.ID: "unanswered", unread.ID: "cannot be read", approved.ID: "No step"})
		g.Check(g.Pause(t.Context(), gatetest.Admin, gatetest.Tenant))
		expect(0, map[refund.ID]string{unknown.ID: "unanswered", unread.ID: "cannot be read"})
	})
}
