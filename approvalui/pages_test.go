package approvalui_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/audit"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

func TestThePageLeadsWithTheEffectAndEndsWithTheReceipt(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		d.Expect(d.Approve(d.Submit("A123", "20.00 USD"), "lee"), refund.Succeeded)
		r, v := d.Submit("A123", "50.00 USD"), d.signIn(d.Person("dana"))
		v.get(pathOf(r)).expect(200, "Refund of 50.00 USD", "card pm_1", "20.00 USD in other refunds", "59.00 USD left afterwards").omits(" checked", " selected")

		v.decide(r, "approve", "note", "Saw the photo.").at(pathOf(r))
		paid := d.AwaitStatus(r.ID, refund.Succeeded)
		v.get(pathOf(r)).expect(200, "Receipt "+paid.Receipt.ID, "dana@shop.example approved", "Saw the photo.", "59.00 USD left").omits("/decisions")
		d.ExpectPaid("", "20.00 USD", "50.00 USD")
	})
}

func TestADecisionOnARoundThatHasChangedShowsTheNewOne(t *testing.T) {
	d := start(t)
	r, v := d.Submit("A123", "50.00 USD"), d.signIn(d.Person("dana"))
	d.SetPolicy(twoApprovals)
	v.decide(r, "approve", "note", "Looks fine.").expect(409, "Nothing was decided", "Round 2, because a new policy was published", "Looks fine.")
	d.Expect(r, refund.Pending)
	d.ExpectPaid("")
}

func TestThePageSaysWhenItCouldNotReadTheShop(t *testing.T) {
	d := start(t)
	r, v := d.Submit("A123", "50.00 USD"), d.signIn(d.Person("dana"))
	d.Shop.Fail(sandbox.Fault{Route: sandbox.ReadOrder, Mode: sandbox.Answer})
	v.get(pathOf(r)).expect(200, "could not be read just now", "Approve 50.00 USD").omits("still so")
	v.get(pathOf(d.ask("u8", "B456", "5.00 USD"))).expect(200, "Checking", "could not read the facts").omits("/decisions")
}

func TestEveryEndingHasAnHonestPage(t *testing.T) {
	d := start(t)
	v := d.signIn(d.Person("dana"))
	v.get(pathOf(d.Submit("B456", "5.00 USD"))).expect(200, "Denied", "no order with that id").omits("Keyboard")
	v.get(pathOf(d.Submit("A123", "5.00 EUR"))).expect(200, "Denied").omits("left afterwards")
	for mode, says := range map[sandbox.Mode]string{sandbox.Refuse: "did not go through", sandbox.DropAfter: "may have gone through", sandbox.Pending: "not settled"} {
		r := d.Approve(d.waiting(1, "5.00 USD")[0], "dana")
		d.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: mode})
		_, _ = d.Pay(t.Context(), gatetest.RunOf(r)) // one try, however it ends
		v.get(pathOf(r)).expect(200, says).omits("has confirmed")
	}
}

func TestAnErasedRequestShowsNobodysData(t *testing.T) {
	d := start(t)
	v, other := d.signIn(d.Person("dana", refund.Reviewer, refund.Supervisor)), d.ask("u8", "B456", "9.00 USD")
	r := d.Submit("A123", "50.00 USD")
	v.decide(r, "amend", "amount", "40", "reason", "Scratched only.")
	v.decide(d.AwaitStatus(r.ID, refund.Pending), "reject", "reason", "Scratched only.")
	must(audit.New(d.Store, audit.Options{}).Erase(t.Context(), gatetest.Admin, gatetest.Tenant, "u7"))(t)

	v.get(pathOf(r)).expect(200, "40.00 USD", "has been erased").omits("A123", "Scratched", "Reopen", pathOf(other))
	v.get("/requests").expect(200, "customer erased")
	must(review(t, d.api(d.Person("dana")), r.ID))(t)
}

func TestARefusedFormKeepsWhatWasTyped(t *testing.T) {
	d := start(t)
	r, v := d.Submit("A123", "50.00 USD"), d.signIn(d.Person("dana"))
	v.decide(r, "amend", "amount", "60", "reason", "Half of it.").expect(422, "must be lower than 50.00 USD", "Half of it.")
	v.decide(r, "reject").expect(422, "reason: is required")
	v.decide(r, "hold", "hold_until", "soon", "reason", "Parcel.").expect(422, "hold_until")
	v.decide(r, "reject", "reason", strings.Repeat("x", 1<<20)).expect(413)
	v.get("/requests?q=%00").expect(400)
	d.expectRefusalOnRecord(r.ID, "decide", refund.InvalidField)
	d.Expect(r, refund.Pending)
}

func TestPeopleSeeAndAreOfferedOnlyWhatIsTheirs(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		request := gatetest.Ask("A123", "50.00 USD")
		request.Message, request.RequestedBy = "It arrived in pieces.", "sam@shop.example"
		r := d.SubmitRequest(request)

		d.signIn(d.Person("sam")).get(pathOf(r)).expect(200, "You made this request", "Reject").omits("Approve 50")
		d.signIn(d.Person("fay", "finance")).get(pathOf(r)).expect(200, "needs the role reviewer", "in pieces").omits("/decisions")
		d.signIn(d.Person("al", refund.Auditor)).get(pathOf(r)).expect(200, "in pieces").omits("/decisions")
		olga := d.signIn(d.Person("olga", refund.Operator))
		olga.get(pathOf(r)).expect(200, "50.00 USD", "Story").omits("in pieces", "Headphones", "/decisions")
		olga.get("/second-looks").expect(403)
		olga.decide(r, "approve").expect(403)

		eve := d.signIn(d.outsider())
		for _, path := range []string{"/", "/?decided=" + string(r.ID), "/requests", "/requests?q=u7", "/requests?q=" + string(r.ID), "/next", "/bulk"} {
			eve.get(path).expect(200).omits("50.00")
		}
		eve.get(pathOf(r)).expect(404)
		for _, action := range []string{"/decisions", "/reopen", "/claim", "/second-look"} {
			eve.post(pathOf(r)+action, url.Values{"decision": {"approve"}, "fingerprint": {string(r.Fingerprint)}}).expect(404)
		}
		d.Expect(r, refund.Pending)
		d.ExpectPaid("")
	})
}

func pathsOf(requests []store.Request) (paths []string) {
	for _, r := range requests {
		paths = append(paths, pathOf(r))
	}
	return paths
}

// listed follows a list through all its pages.
func (v *visitor) listed(path string) (paths []string) {
	for next := []string{path}; len(next) > 0; {
		page := v.get(next[0]).expect(200)
		paths, next = append(paths, page.find(`class="row" href="([^"]+)"`)...), page.find(`href="([^"]+)" rel="next"`)
	}
	return paths
}

func (v *visitor) expectList(path string, want ...store.Request) {
	v.t.Helper()
	if got := v.listed(path); !slices.Equal(got, pathsOf(want)) {
		v.t.Fatalf("%s lists %v, want %v", path, got, pathsOf(want))
	}
}

func TestInboxAndSearchListEachRequestOnce(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		made, v := d.waiting(30, "5.00 USD"), d.signIn(d.Person("dana"))
		flagged := d.hostileRequest()
		v.expectList("/", append(slices.Clone(made), flagged)...)
		v.expectList("/?show=flagged", flagged)

		d.Expect(d.Approve(made[0], "dana"), refund.Succeeded)
		v.expectList("/requests?q="+url.QueryEscape("#"+strings.ToLower(made[0].Terms.OrderID)), made[0])
		v.expectList("/requests?q="+made[1].CustomerID, made[1])
		v.expectList("/requests?status=succeeded", made[0])
		v.expectList("/requests?q=%25")
		v.get("/requests?q=" + made[2].WorkflowID).at(pathOf(made[2]))
		slices.Reverse(made)
		v.expectList("/requests", append([]store.Request{flagged}, made...)...)
	})
}

func TestAFilterGoesOnWhereItsScanStopped(t *testing.T) {
	d := start(t)
	d.waiting(201, "5.00 USD")
	flagged, v := d.hostileRequest(), d.signIn(d.Person("dana"))
	v.get("/?show=flagged").expect(200, "None in this stretch", "202 waiting")
	v.expectList("/?show=flagged", flagged)
}

func TestNextPassesOverWhatIsClaimedOrAlreadyApproved(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		d.SetPolicy(twoApprovals)
		made, dana, lee := d.waiting(3, "5.00 USD"), d.signIn(d.Person("dana")), d.signIn(d.Person("lee"))
		lee.post(pathOf(made[1])+"/claim", nil).expect(204)
		dana.get("/").expect(200, "lee@shop.example has it open")

		dana.decide(made[0], "approve", "then", "next").at(pathOf(made[2])).expect(200, "Last: 5.00 USD")
		dana.get(pathOf(made[0])).expect(200, "It needs someone else too").omits("/decisions")
		dana.expectList("/?show=mine", made[1:]...)
		dana.decide(made[2], "approve", "then", "next").at("/")

		d.Advance(6 * time.Minute)
		dana.get("/next").at(pathOf(made[1]))
		d.ExpectPaid("")
	})
}

func TestAPollAsksTheShopNothingAndRendersOnlyOnAChange(t *testing.T) {
	d := start(t)
	r, v := d.Submit("A123", "50.00 USD"), d.signIn(d.Person("dana"))
	stamp, reads := v.get(pathOf(r)).find(`data-stamp="([^"]+)"`)[0], d.Shop.Calls(sandbox.ReadOrder)
	v.get(pathOf(r), "Desk-Stamp", stamp).expect(204)
	d.Approve(r, "lee")
	v.get(pathOf(r), "Desk-Stamp", stamp).expect(200, "lee@shop.example approved")
	must(review(t, d.api(d.Person("dana")), r.ID))(t)
	if now := d.Shop.Calls(sandbox.ReadOrder); now != reads {
		t.Fatalf("the shop was read %d more times", now-reads)
	}
}

func TestAToolCallIsShownByItsExactArguments(t *testing.T) {
	t.Parallel()
	d := open(t, gatetest.New(t, withTools))
	r, v := d.call("send_email", `{"to": ["a@shop.example"], "n": 12345678901234567890, "a.b": "true"}`, "Asked for."), d.signIn(d.Person("dana"))
	v.get(pathOf(r)).expect(200, "Call of send_email", "On the systemmail", "to[0] a@shop.example", "12345678901234567890", `["a.b"]`, "recipients 1").
		omits("Lower the amount", "Refund of")
	v.expectList("/?show=calls", r)
	v.decide(r, "approve")
	d.AwaitStatus(r.ID, refund.Succeeded)
	v.get(pathOf(r)).expect(200, "The tool ran", "sent 1")
}

func TestALargeOrderShowsTheLinesAskedForFirst(t *testing.T) {
	d := start(t)
	d.Check(d.Shop.Put(order("BIG", 1000)))
	r := d.SubmitRequest(refund.Request{CustomerID: "cBIG", OrderID: "BIG", Items: []refund.Item{{ID: "i777", Quantity: 1}}, Reason: "damaged"})
	page := d.signIn(d.Person("dana")).get(pathOf(r)).expect(200, "1 × Sample part 777", "Rest of the order, 999 lines")
	if names := page.find(`<td><bdi>(Sample part \d+)`); len(names) != 1000 || names[0] != "Sample part 777" {
		t.Fatalf("the page has %d lines, the first being %s", len(names), names[0])
	}
}

func TestALongStoryKeepsItsBeginningAndItsEnd(t *testing.T) {
	d := start(t)
	r, dana := d.Submit("A123", "50.00 USD"), d.Person("dana")
	for i := range 70 {
		_, _ = d.Decide(t.Context(), dana, r.ID, refund.Decision{Choice: refund.Approve, Fingerprint: refund.Fingerprint(fmt.Sprint(i))})
	}
	d.Approve(r, "lee")
	d.signIn(dana).get(pathOf(r)).expect(200, "The app “support” asked", "13 more in the audit log", "lee@shop.example approved")
}
