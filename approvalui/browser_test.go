package approvalui_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/refund"
)

const approveButton = "#approve .primary"

// object opens one of the choices other than approval, gives a reason and sends it.
func (b *tab) object(choice, reason string, more ...func()) {
	b.t.Helper()
	b.click("#" + choice + " summary")
	b.fill("#"+choice+" [name=reason]", reason)
	for _, fill := range more {
		fill()
	}
	b.follow("#" + choice + " button")
}

func TestBrowserSignsInApprovesAndShowsTheReceipt(t *testing.T) {
	d := start(t)
	r, b := d.Submit("A123", "50.00 USD"), d.tab()
	d.Check(d.Pause(t.Context(), gatetest.Admin, gatetest.Tenant))
	b.open(pathOf(r))
	b.expectPath("/signin")
	b.useLink(d.secret(auth.Link, d.Person("dana")))
	b.expectPath(pathOf(r))

	b.follow(approveButton)
	b.sees("not paid yet", "Payouts are paused")
	d.ExpectPaid("")
	d.Check(d.Resume(t.Context(), gatetest.Admin, gatetest.Tenant))
	d.Start(t.Context(), r)
	b.sees("Receipt " + d.AwaitStatus(r.ID, refund.Succeeded).Receipt.ID)
	d.ExpectPaid("", "50.00 USD")
}

func TestBrowserDecidesWithoutJavaScript(t *testing.T) {
	d := start(t)
	r, b := d.Submit("A123", "50.00 USD"), d.tab()
	b.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
		return err
	}))
	b.useLink(d.secret(auth.Link, d.Person("dana")))
	b.follow("a.row")
	b.sees(" UTC") // which the script would have replaced
	b.object("amend", "Half.", func() { b.fill("[name=amount]", "25") })
	b.follow(approveButton)
	d.AwaitStatus(r.ID, refund.Succeeded)
	d.ExpectPaid("", "25.00 USD")
}

func TestBrowserHoldsEscalatesRejectsAndReopens(t *testing.T) {
	d := start(t)
	r, b := d.Submit("A123", "50.00 USD"), d.tabOf(d.Person("dana", refund.Reviewer, refund.Supervisor))
	b.open(pathOf(r))
	b.object("hold", "Parcel.", func() { b.fill("[name=hold_until]", "7") })
	b.sees("On hold until", "6 days left")
	b.object("escalate", "Odd.")
	b.sees("Round 3", "reviewer + supervisor")
	b.object("reject", "Worn.", func() { b.fill("#reject [name=note]", "Fraud?") })
	b.sees("Rejected", "Worn.", "Fraud?")
	told := string(must(json.Marshal(gate.StateOf(d.Expect(r, refund.Rejected))))(t))
	if !strings.Contains(told, "Worn.") || strings.Contains(told, "Fraud?") {
		t.Fatalf("the agent should get the reason and not the note, and gets %s", told)
	}

	b.follow("#reopen + form button")
	b.expectPath("/reviews/" + string(gate.ReopenedID(r)))
	b.sees("someone else must approve it")
	d.ExpectPaid("")
}

func TestBrowserNeverSwapsARoundUnderTheReviewer(t *testing.T) {
	d := start(t)
	r, b := d.Submit("A123", "50.00 USD"), d.tabOf(d.Person("dana"))
	b.open(pathOf(r))
	d.Check(d.Shop.Edit("A123", func(o *refund.OrderDocument) { o.Status = "returned" }))
	must(d.Refresh(t.Context(), r))(t)
	b.sees("has changed since you opened it")
	b.until(`document.querySelector("` + approveButton + `").matches(":disabled") && !document.querySelector("#changes")`)

	d.Check(d.Shop.Edit("A123", func(o *refund.OrderDocument) { o.Refunded = "10.00" }))
	b.follow("#overtaken a")
	b.sees("Round 3, because the facts changed", "order.refunded", "69.00 USD left afterwards")
	d.ExpectPaid("")
	b.follow(approveButton)
	d.AwaitStatus(r.ID, refund.Succeeded)
	d.ExpectPaid("", "50.00 USD")
}

func TestBrowserTwoReviewersAtOnce(t *testing.T) {
	d := start(t)
	r, dana, lee := d.Submit("A123", "50.00 USD"), d.tabOf(d.Person("dana")), d.tabOf(d.Person("lee"))
	dana.open(pathOf(r))
	lee.sees("dana@shop.example has it open")
	lee.follow("a.row")
	lee.sees("dana@shop.example has this open too")

	// Lee clicks before the page has heard of Dana's approval.
	must(eval[bool](lee, `window.fetch = () => new Promise(() => {}); true`))(t)
	dana.follow(approveButton)
	lee.leave(func() { must(eval[bool](lee, `document.querySelector("#approve").submit(); true`))(t) })
	lee.sees("Nothing was decided", "no longer waiting", "dana@shop.example approved")
	d.AwaitStatus(r.ID, refund.Succeeded)
	d.ExpectPaid("", "50.00 USD")
}

func TestBrowserClearsALiveInboxByKeyboard(t *testing.T) {
	d := start(t)
	b := d.tabOf(d.Person("dana"))
	b.sees("Nothing is waiting")
	first, second := d.waiting(1, "11.00 USD")[0], d.waiting(1, "12.00 USD")[0]
	b.sees("2 waiting", "12.00 USD")

	b.leave(func() { b.press("jjk\r") })
	b.expectPath(pathOf(first))
	b.press("a")
	d.Expect(first, refund.Pending) // one key decides nothing
	b.leave(func() { b.press("\r") })
	b.expectPath(pathOf(second))
	b.until(`document.querySelector("#previous").innerText.includes("Paid") && !document.querySelector("#reject button").disabled`)
	b.leave(func() { b.press("rno\t\t\t\r") })
	b.sees("Nothing is waiting", "Rejected")
	d.ExpectPaid("", "11.00 USD")
}

func TestBrowserApprovesInBulk(t *testing.T) {
	d := start(t)
	d.SetPolicy(bulkPolicy)
	made, b := d.waiting(3, "0.10 USD"), d.tabOf(d.Person("dana"))
	b.follow(`[href="/bulk"]`)
	b.sees("None checked")
	b.press("j j j ")
	b.sees("3 checked: 0.30 USD")

	d.Check(d.Shop.Edit(made[1].Terms.OrderID, func(o *refund.OrderDocument) { o.Status = "returned" }))
	must(d.Refresh(t.Context(), made[1]))(t)
	b.follow("#bulk button")
	b.sees("2 refunds approved", "changed since it was listed")
	d.AwaitStatus(made[0].ID, refund.Succeeded)
	d.AwaitStatus(made[2].ID, refund.Succeeded)
	d.Expect(made[1], refund.Pending)
	d.ExpectPaid("", "0.10 USD", "0.10 USD")
}

// expectInert stops the test if hostile text became markup, or kept its hidden
// characters. A field's own text is the reviewer's to edit, and is left alone.
func (b *tab) expectInert() {
	b.t.Helper()
	b.sees(`<script>window.ran=1</script>`, "U+202E", "U+200B")
	b.until(`!window.ran && !document.querySelector("main img, main script") && !/[\u202e\u200b]/.test(document.title + document.body.innerText)`)
}

func TestBrowserShowsHostileTextAsText(t *testing.T) {
	t.Parallel()
	d := open(t, gatetest.New(t, withTools))
	d.SetPolicy(bulkPolicy)
	r, dana := d.hostileRequest(), d.Person("dana")
	call := d.call("t"+hostile, string(must(json.Marshal(map[string]any{hostile: []string{hostile}}))(t)), hostile)
	must(d.Decide(t.Context(), dana, r.ID, refund.Decision{Choice: refund.Amend, Fingerprint: r.Fingerprint, Amount: "4", Reason: hostile, Note: hostile}))(t)
	d.Check(d.Shop.Edit(r.Terms.OrderID, func(o *refund.OrderDocument) { o.Status += "!" }))

	b := d.tabOf(dana)
	for _, path := range []string{pathOf(call), pathOf(r), "/", "/bulk", "/requests"} {
		b.open(path)
		b.expectInert()
	}
	b.open(pathOf(r))
	b.click(".record summary")
	b.sees("Reads like an instruction", "Hidden characters")
	b.expectInert()
	b.inspect("request-hostile")
	d.Expect(r, refund.Pending)
	d.ExpectPaid("")
}
