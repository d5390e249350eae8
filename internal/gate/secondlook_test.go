package gate_test

import (
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

func TestNoChoiceOfKeyEscapesASecondLook(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"a", "b", "c"} {
		r := store.Request{ID: refund.NewID("default", "u7", key), Action: refund.IssueRefund, Status: refund.Succeeded, Route: refund.Auto}
		drawn := 0
		for micro := range int64(10_000) {
			if r.PaidAt = time.UnixMicro(micro); gate.IsDrawn(r, policies.SecondLook{Auto: 0.05, Approved: 1}) {
				drawn++
			}
		}
		if drawn < 400 || drawn > 600 {
			t.Errorf("under key %q, %d of 10,000 moments of payment are drawn, want about 500", key, drawn)
		}
	}
}
