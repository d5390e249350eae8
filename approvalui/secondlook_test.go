package approvalui_test

import (
	"net/url"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

func TestAnAuditorMarksEachDrawnRefundOnce(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		d.SetPolicy(`
name: looks
rules: [{id: small, when: 'refund.amount <= money("5.00 USD")', then: auto}]
second_look: {auto: 0%, approved: 100%}`)
		approver, al := d.signIn(d.Person("dana", refund.Reviewer, refund.Auditor)), d.signIn(d.Person("al", refund.Auditor))
		automatic := d.Expect(d.ask("u8", "B456", "5.00 USD"), refund.Succeeded)
		approved := d.Expect(d.Approve(d.Submit("A123", "50.00 USD"), "dana"), refund.Succeeded)
		approver.decide(d.waiting(1, "9.00 USD")[0], "reject", "reason", "No.")
		for range 2 {
			d.Advance(time.Minute)
			must(d.DrawSecondLooks(t.Context()))(t)
		}
		al.expectList("/second-looks", approved)
		d.signIn(d.outsider()).expectList("/second-looks")

		mark := func(v *visitor, r store.Request, finding, note string) shown {
			return v.post(pathOf(r)+"/second-look", url.Values{"finding": {finding}, "note": {note}})
		}
		mark(approver, approved, "right", "").expect(403, "had a hand in")
		mark(d.signIn(d.Person("lee")), approved, "right", "").expect(403, "Only an auditor")
		mark(al, automatic, "right", "").expect(409, "not drawn")
		mark(al, approved, "wrong", "").expect(422, "say what was wrong")
		mark(al, approved, "wrong", "No photo.").at("/second-looks").expect(200, "Nothing to look at")
		mark(al, approved, "wrong", "No photo.").expect(200)
		mark(al, approved, "right", "").expect(409, "already been marked wrong")

		al.expectList("/second-looks?finding=wrong", approved)
		al.get(pathOf(approved)).expect(200, "al@shop.example looked again, and marked it wrong", "No photo.")
		if after := d.Load(approved); after.Version != approved.Version {
			t.Fatal("a second look changed the request")
		}
		d.ExpectPaid("", "5.00 USD", "50.00 USD")
	})
}
