package notify_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/guard"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/internal/store/storetest"
	"github.com/refundgate/refundgate/refund"
)

// hearEverything starts one webhook for all events.
func (f *fixture) hearEverything(more string) *receiver {
	hook := newReceiver(f.t)
	f.start(`webhooks: {all: %s}, %s`, hook.webhook(`events: ["*"]`), more)
	return hook
}

func (f *fixture) decide(r store.Request, name string, choice refund.Choice) store.Request {
	f.t.Helper()
	return must(f.Decide(f.t.Context(), f.Person(name), r.ID, refund.Decision{Choice: choice, Fingerprint: r.Fingerprint, Reason: "because"}))(f.t)
}

// unknown makes a refund that the shop pays without answering.
func (f *fixture) unknown() store.Request {
	f.t.Helper()
	f.SetPolicy(autoPolicy)
	f.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.DropAfter})
	return f.Expect(f.Submit("A123", "50.00 USD"), refund.Unknown)
}

// watch has the gate ask the provider about what has ended.
func (f *fixture) watch() {
	f.Advance(time.Hour)
	must(f.Watch(f.t.Context()))(f.t)
}

func TestApplicationIsToldOfEveryOutcomeWithItsMetadata(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		hook := newReceiver(t)
		f.start(`webhooks: {support: %s}`, hook.webhook(""))
		submit := func(order, amount string) store.Request {
			ask := gatetest.Ask(order, amount)
			ask.Metadata = refund.Metadata{"ticket": json.RawMessage(`90071992547409931`)}
			return f.SubmitRequest(ask)
		}
		f.Expect(f.Approve(submit("A123", "1.00 USD"), "dana"), refund.Succeeded)
		f.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Refuse, Body: "card closed"})
		f.Expect(f.Approve(submit("A123", "2.00 USD"), "dana"), refund.Failed)
		f.decide(submit("A123", "3.00 USD"), "dana", refund.Reject)
		must(f.Abandon(t.Context(), gatetest.RunOf(submit("A123", "4.00 USD"))))(t)
		submit("B456", "5.00 USD")
		ignored := submit("A123", "6.00 USD")
		f.Shop.Fail(sandbox.Fault{Route: sandbox.ReadOrder, Mode: sandbox.Answer})
		unread := submit("A123", "7.00 USD")
		f.Advance(73 * time.Hour)
		f.Expect(ignored, refund.Expired)
		f.Expect(unread, refund.Unverified)

		f.flush()

		for _, e := range hook.expect(refund.EventRefundSucceeded, refund.EventRefundFailed, refund.EventRefundRejected,
			refund.EventRefundCanceled, refund.EventRefundDenied, refund.EventRefundExpired, refund.EventRefundUnverified) {
			if string(e.Data.Metadata["ticket"]) != "90071992547409931" || !e.Timestamp.Equal(e.Data.UpdatedAt) {
				t.Errorf("got %+v, want the ticket and the time of the outcome", e)
			}
		}
		f.expectTrouble()
	})
}

func TestApplicationIsToldOfARoundToConfirm(t *testing.T) {
	f := newFixture(t)
	hook := f.hearEverything("")
	f.SetPolicy("name: ask\nrules: [{id: all, when: true, then: confirm}]")
	r := f.Submit("A123", "50.00 USD")

	f.flush()
	f.tick(71 * time.Hour)

	if e := hook.expect(refund.EventRefundConfirmationNeeded)[0]; e.Data.Fingerprint != r.Fingerprint {
		t.Errorf("got fingerprint %s, want %s", e.Data.Fingerprint, r.Fingerprint)
	}
}

func TestToolCallsHaveTheirOwnEvents(t *testing.T) {
	t.Parallel()
	s := storetest.SQLite(t)
	tools := guard.New(guard.Options{Tenant: gatetest.Tenant, Store: s, Now: time.Now})
	f := on(t, gatetest.On(t, s, func(tenant *gate.Tenant) { tenant.Tools = tools }))
	hook := f.hearEverything("")
	asked := store.Asked{Request: refund.Request{CustomerID: "u7"}, Call: &refund.ToolCall{Tool: "not_registered", Arguments: []byte(`{}`)}}
	_, _, err := f.Call(t.Context(), f.App, "key", asked)
	f.Check(err)

	f.flush()

	hook.expect(refund.EventToolCallDenied)
}

func TestAppsAndTenantsHearOnlyOfTheirOwn(t *testing.T) {
	f := newFixture(t)
	own, all := newReceiver(t), newReceiver(t)
	f.start(`webhooks: {own: %s, all: {url: "%s", secret_env: HOOK_SECRET, apps: ["*"]}}`, own.webhook(""), all.URL)
	mine := f.denied("none")
	for tenant, app := range map[string]string{gatetest.Tenant: "returns", gatetest.OtherTenant: "support"} {
		f.App = must(f.Auth.Agent(t.Context(), must(f.Auth.AddApp(t.Context(), gatetest.Admin, tenant, app))(t)))(t)
		f.denied("none")
	}

	f.flush()

	all.expect(refund.EventRefundDenied, refund.EventRefundDenied)
	if e := own.expect(refund.EventRefundDenied)[0]; e.Data.ID != mine.ID {
		t.Errorf("the app heard of %s, want %s", e.Data.ID, mine.ID)
	}
}

func TestNobodyLearnsOfARequestByItsExpiry(t *testing.T) {
	t.Parallel()
	for _, round := range []time.Duration{time.Hour, 30 * 24 * time.Hour} {
		t.Run(round.String(), func(t *testing.T) {
			f := newFixture(t)
			hook := f.hearEverything("")
			f.SetPolicy("name: timed\nexpires_after: " + round.String())
			f.Submit("A123", "50.00 USD")

			f.flush()
			f.tick(round * 45 / 100)
			hook.expect(refund.EventReviewRequested)
			f.tick(round * 5 / 100)
			f.tick(round * 25 / 100)
			hook.expect(refund.EventReviewReminder)
			f.tick(round * 5 / 100)
			hook.expect(refund.EventReviewDeadlineNear)
		})
	}
}

func TestRemindersAtFixedTimes(t *testing.T) {
	f := newFixture(t)
	hook := f.hearEverything(`remind_at: [4h, "-2h", 100h], supervisors_at: []`)
	f.Submit("A123", "50.00 USD")
	f.flush()
	hook.expect(refund.EventReviewRequested)

	f.tick(4 * time.Hour)
	f.tick(65 * time.Hour)
	hook.expect(refund.EventReviewReminder)
	f.tick(time.Hour)
	hook.expect(refund.EventReviewReminder)
	f.tick(100 * time.Hour)
	hook.expect()
}

func TestNothingIsSaidOfARoundThatIsOver(t *testing.T) {
	f := newFixture(t)
	hook := f.hearEverything("")
	approved, escalated := f.Submit("A123", "1.00 USD"), f.Submit("A123", "2.00 USD")
	f.collect()
	f.Approve(approved, "dana")
	f.Expect(f.decide(escalated, "dana", refund.Escalate), refund.Pending)

	f.flush()
	if e := hook.expect(refund.EventReviewRequested)[0]; e.Data.ID != escalated.ID || e.Data.Round != 2 {
		t.Errorf("got %+v, want the escalated request's second round", e.Data)
	}

	f.tick(73 * time.Hour) // no worker has been up to expire it
	hook.expect()
	f.expectTrouble()
}

func TestOperatorsHearOfAnUnknownThatLasts(t *testing.T) {
	f := newFixture(t)
	hook := f.hearEverything("")
	r := f.unknown()
	f.collect()
	f.clock.Store(r.UpdatedAt.UnixMicro())

	f.tick(29 * time.Second)
	hook.expect()
	f.tick(time.Second)
	hook.expect(refund.EventPayoutUnknown)
}

func TestAnUnknownThatSettlesPagesNobody(t *testing.T) {
	f := newFixture(t)
	hook := f.hearEverything("")
	r := f.unknown()
	f.collect()
	f.Expect(r, refund.Succeeded)

	f.flush()
	f.tick(time.Hour)

	hook.expect(refund.EventRefundSucceeded)
}

func TestLateFailureIsToldAndNeverShownAsPaid(t *testing.T) {
	f := newFixture(t)
	hook := f.hearEverything("")
	hook.answerWith(503, "")
	f.SetPolicy(autoPolicy)
	r := f.Expect(f.Submit("A123", "50.00 USD"), refund.Succeeded)
	f.flush()
	hook.expect(refund.EventRefundSucceeded)

	hook.answerWith(200, "")
	f.Check(f.Shop.Settle(r.Receipt.ID, refund.ReceiptFailed))
	f.watch()
	f.flush()

	hook.expect(refund.EventRefundFailed, refund.EventPayoutFailedLate)
	f.expectTrouble()
}

func TestOverturnedResolutionIsTold(t *testing.T) {
	f := newFixture(t)
	hook := f.hearEverything("")
	r := f.unknown()
	must(f.Resolve(t.Context(), gatetest.Admin, gatetest.Tenant, r.ID, gate.Resolution{Reason: "not in the dashboard"}))(t)
	f.flush()
	hook.expect(refund.EventRefundFailed)

	f.watch()
	f.flush()

	hook.expect(refund.EventRefundSucceeded, refund.EventPayoutOverturned)
}

func TestHistoryIsNotReplayedAndTheFirstRequestIsNotLost(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.denied("sealed")
		f.Check(f.log.SealAll(t.Context()))
		f.denied("unsealed")
		f.Advance(time.Second)
		hook := f.hearEverything("")
		f.denied("first")
		f.flush()
		if e := hook.expect(refund.EventRefundDenied)[0]; e.Data.OrderID != "first" {
			t.Errorf("heard of order %s, want first", e.Data.OrderID)
		}

		f.denied("before a restart")
		hook = f.hearEverything("")
		f.flush()
		hook.expect(refund.EventRefundDenied)

		f.start("")
		f.denied("while off")
		f.Advance(time.Second)
		hook = f.hearEverything("")
		f.flush()
		hook.expect()
	})
}
