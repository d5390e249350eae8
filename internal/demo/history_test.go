package demo

import (
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

func TestTheHistoryIsMadeOnceAndLeavesNothingToDo(t *testing.T) {
	t.Parallel()
	g, now := gatetest.New(t), time.Now()
	for range 2 {
		g.Check(seedHistory(t.Context(), g.Store, g.Shop, now))
	}
	q, never := g.Store.Read(t.Context()), now.AddDate(10, 0, 0)
	if span := gatetest.Must(q.SpanSince(tenant, time.Time{}))(t); span.Count != historyRequests {
		t.Errorf("there are %d requests", span.Count)
	}
	for name, left := range map[string][]store.Request{
		"open":          gatetest.Must(q.OpenAfter(0, 1))(t),
		"owed a signal": gatetest.Must(q.OwedAWake(never, 1))(t),
		"watched":       gatetest.Must(q.DueAWatch(never, 1))(t),
	} {
		if len(left) > 0 {
			t.Errorf("request %s is still %s", left[0].ID, name)
		}
	}
	if n, _, err := q.Spent(store.Spending{Tenant: tenant, Since: now.Add(-24 * time.Hour), Currency: "USD"}); n > 0 || err != nil {
		t.Errorf("%d refunds count towards today's limits (%v)", n, err)
	}
	g.Expect(g.Approve(g.Submit("A123", "129.00 USD"), "dana"), refund.Succeeded)
}
