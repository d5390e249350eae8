package approvalui_test

import (
	"net/url"
	"slices"
	"testing"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const bulkPolicy = `
name: bulk
rules: [{id: watched, when: 'order.id == "B456"', then: review, approvals: 2}]
bulk: {count: 3, total: 50.00 USD}`

func picks(requests ...store.Request) url.Values {
	form := url.Values{}
	for _, r := range requests {
		form.Add("pick", string(r.ID)+" "+string(r.Fingerprint))
	}
	return form
}

func TestBulkApprovalPastACapApprovesNothing(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		v := d.signIn(d.Person("dana"))
		early := d.waiting(1, "1.00 USD")
		v.post("/bulk", picks(early...)).expect(409, "allows no bulk approval")

		d.SetPolicy(bulkPolicy)
		small, large := d.waiting(4, "1.00 USD"), d.waiting(2, "25.01 USD")
		v.post("/bulk", picks(small...)).expect(422, "from 1 to 3")
		v.post("/bulk", picks(large...)).expect(422, "50.02 USD")
		v.post("/bulk", url.Values{"pick": {string(small[0].ID) + " some words"}}).expect(422)
		d.signIn(d.outsider()).post("/bulk", picks(small[0])).expect(409)

		for _, r := range slices.Concat(early, small, large) {
			d.Expect(r, refund.Pending)
		}
		d.expectRefusalOnRecord("", "approve_in_bulk", refund.InvalidField)
		d.ExpectPaid("")
	})
}

func TestBulkApprovalLeavesOutWhatMustBeRead(t *testing.T) {
	t.Parallel()
	d := open(t, gatetest.New(t, withTools))
	d.SetPolicy(bulkPolicy)
	v := d.signIn(d.Person("dana"))

	changed := d.waiting(1, "2.00 USD")[0]
	d.Check(d.Shop.Edit(changed.Terms.OrderID, func(o *refund.OrderDocument) { o.Status = "returned" }))
	own, elsewhere := gatetest.Ask("A123", "3.00 USD"), gatetest.Ask("K234", "4.00 USD")
	own.RequestedBy, elsewhere.CustomerID, elsewhere.Destination = "dana@shop.example", "u16", "gift_1"
	unfit := map[string]store.Request{
		"changed since it was listed": changed,
		"It has changed, or been":     must(d.Refresh(t.Context(), changed))(t),
		"more than one approval":      d.ask("u8", "B456", "6.00 USD"),
		"text is flagged":             d.ask("u18", "M890", "5.00 USD"), // by a note on its order
		"no bulk approval in JPY":     d.ask("u13", "G135", "100 JPY"),
		"It is a tool call":           d.call("send_email", `{}`, ""),
		"You made this request":       d.SubmitRequest(own),
		"was not paid with":           d.SubmitRequest(elsewhere),
	}
	fit := d.waiting(1, "1.00 USD")[0]
	if offered := v.get("/bulk").find(`name="pick" value="([^"]+)"`); !slices.Equal(offered, picks(fit)["pick"]) {
		t.Fatalf("offered %v, want only %s", offered, fit.ID)
	}
	for why, r := range unfit {
		v.post("/bulk", picks(r, fit)).expect(200, "1 refund approved", why)
		if votes := must(d.Store.Read(t.Context()).Decisions(r.ID))(t); len(votes) > 0 {
			t.Errorf("%s: it was approved all the same", why)
		}
	}
	d.AwaitStatus(fit.ID, refund.Succeeded)
	d.ExpectPaid("", "1.00 USD")
}
