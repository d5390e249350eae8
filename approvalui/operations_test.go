package approvalui_test

import (
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/refund"
)

func TestOperatorsSeeWhatIsStuck(t *testing.T) {
	d := start(t)
	olga := d.signIn(d.Person("olga", refund.Operator))
	r := d.Approve(d.Submit("A123", "50.00 USD"), "dana")
	d.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.DropBefore})
	d.Expect(r, refund.Unknown)
	olga.get("/operations").expect(200, "Nothing needs you")

	d.Advance(2 * time.Minute)

	page := olga.get("/operations").expect(200, "A send went unanswered", "refundgate resolve", "50.00 USD")
	if links := page.find(`href="(/reviews/[^"]+)"`); len(links) != 1 || links[0] != pathOf(r) {
		t.Errorf("the page links to %v", links)
	}
	d.signIn(d.Person("dana")).get("/operations").expect(403).omits("50.00")
}
