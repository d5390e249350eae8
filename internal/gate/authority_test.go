package gate_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

func TestNoAuthorityNoMoney(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Submit("A123", "50.00 USD")

		must(g.Pay(t.Context(), gatetest.RunOf(r)))(t)
		g.Expect(r, refund.Pending)
		g.ExpectPaid("")

		g.Expect(g.Approve(r, "dana"), refund.Succeeded)
		g.ExpectPaid("", "50.00 USD")
	})
}

func TestAStatusAloneGrantsNothing(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Submit("A123", "50.00 USD")
		r.Status, r.ApprovedAt = refund.Paying, g.Now()
		g.Check(g.Store.Write(t.Context(), func(tx *store.Tx) error { return tx.SaveRequest(&r) }))

		g.Expect(r, refund.Pending)
		g.ExpectPaid("")
	})
}

func TestAnotherWorkflowGetsNoStep(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Approve(g.Submit("A123", "50.00 USD"), "dana")
		stray := gate.Run{WorkflowID: "refund/other", RequestID: r.ID}

		_, err := g.Pay(t.Context(), stray)
		expectCode(t, err, refund.NotFound)
		_, err = g.Abandon(t.Context(), stray)
		expectCode(t, err, refund.NotFound)

		g.ExpectPaid("")
		if !slices.Contains(events(g, r), store.Refused) {
			t.Error("the attempt is not on record")
		}
		g.Expect(r, refund.Succeeded)
	})
}

func TestTwoApprovalsNeedTwoPeople(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.SetPolicy(twoEyes)
		r := g.Submit("A123", "50.00 USD")

		g.Approve(r, "dana")
		g.Approve(r, "dana") // an exact repeat
		expectCode(t, decide(t, g, r, "dana", refund.Decision{Choice: refund.Approve, Reason: "again"}), refund.AlreadyVoted)
		g.Check(g.Auth.RemoveReviewer(t.Context(), gatetest.Admin, gatetest.Tenant, "Dana@shop.example"))
		g.Person("dana", refund.Reviewer)
		g.Approve(r, "dana") // back again, and still one person
		g.Expect(r, refund.Pending)
		g.ExpectPaid("")

		g.Expect(g.Approve(r, "lee"), refund.Succeeded)
		g.ExpectPaid("", "50.00 USD")
	})
}

func TestOnlyTheNeededRoleApproves(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.SetPolicy("name: f\nrules: [{id: f, when: true, then: review, role: finance}]")
		request := gatetest.Ask("A123", "50.00 USD")
		request.RequestedBy = " Sam@Shop.example"
		r := g.SubmitRequest(request)
		g.Person("sam", "finance")
		g.Person("aud", refund.Auditor)
		g.Person("fin", "finance")

		expectCode(t, decide(t, g, r, "dana", yes), refund.RoleRequired)
		expectCode(t, decide(t, g, r, "aud", no), refund.RoleRequired)
		expectCode(t, decide(t, g, r, "sam", yes), refund.OwnRequest)
		outsider := must(g.Auth.AddReviewer(t.Context(), gatetest.Admin, gatetest.OtherTenant, "fin@shop.example", "finance"))(t)
		_, err := g.Decide(t.Context(), outsider, r.ID, refund.Decision{Choice: refund.Approve, Fingerprint: r.Fingerprint})
		expectCode(t, err, refund.NotFound)
		g.Expect(r, refund.Pending)

		g.Expect(g.Approve(r, "fin"), refund.Succeeded)
	})
}

func TestOneOfTwoSimultaneousDecisionsWins(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Submit("A123", "50.00 USD")
		names, decisions, errs := []string{"dana", "lee"}, []refund.Decision{yes, no}, make([]error, 2)
		g.Person("dana")
		g.Person("lee")

		together(2, func(i int) { errs[i] = decide(t, g, r, names[i], decisions[i]) })

		expectCode(t, errors.Join(errs...), refund.AlreadyDecided)
		if errs[0] == nil {
			g.Expect(r, refund.Succeeded)
			g.ExpectPaid("", "50.00 USD")
		} else {
			g.Check(errs[1])
			g.Expect(r, refund.Rejected)
			g.ExpectPaid("")
		}
	})
}

func TestWhatWasApprovedIsWhatIsPaid(t *testing.T) {
	t.Parallel()
	for cause, change := range map[store.Cause]func(*testing.T, *gatetest.Gate){
		store.EvidenceChanged: func(_ *testing.T, g *gatetest.Gate) { editOrder(g, "returned") },
		store.PolicyChanged:   func(_ *testing.T, g *gatetest.Gate) { g.SetPolicy(allAuto) },
		store.ApprovalLapsed:  func(_ *testing.T, g *gatetest.Gate) { g.Advance(61 * time.Minute) },
		store.ApproverChanged: func(t *testing.T, g *gatetest.Gate) {
			g.Check(g.Auth.RemoveReviewer(t.Context(), gatetest.Admin, gatetest.Tenant, "dana@shop.example"))
		},
	} {
		t.Run(string(cause), func(t *testing.T) {
			gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
				g.Shop.Fail(careless)
				first := g.Approve(g.Submit("A123", "50.00 USD"), "dana")

				change(t, g)

				second := g.Expect(first, refund.Pending)
				expectRound(t, second, 2, cause)
				expectCode(t, decide(t, g, first, "lee", yes), refund.Stale)
				g.ExpectPaid("")

				g.Expect(g.Approve(second, "lee"), refund.Succeeded)
				g.ExpectPaid("", "50.00 USD")
			})
		})
	}
}

func TestOnlyARealChangeMovesTheFingerprint(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.Check(g.Shop.Put(order("Z1", "10", "USD")))
		g.SetPolicy(twoEyes)
		r := g.Submit("A123", "50.00 USD")

		editOrder(g, "delivered") // a new version of the same facts
		g.SetPolicy("# the same meaning\r\n" + twoEyes)
		g.Submit("A123", "10.00 USD")
		other := g.Submit("Z1", "5.00 USD")
		g.Approve(other, "dana")
		g.Expect(g.Approve(other, "lee"), refund.Succeeded)
		g.Advance(48 * time.Hour)

		g.Approve(r, "dana")
		expectRound(t, g.Expect(g.Approve(r, "lee"), refund.Succeeded), 1, "")
	})
}

func TestANewPolicyVoidsAWaitingRound(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Submit("A123", "50.00 USD")

		g.SetPolicy("name: closed\nrules: [{id: closed, when: true, then: deny}]")

		expectCode(t, decide(t, g, r, "dana", yes), refund.Stale)
		expectReason(t, g.Expect(r, refund.Denied), "closed")
		g.ExpectPaid("")
	})
}

func TestRefreshShowsTheNewRound(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Submit("A123", "50.00 USD")
		expectRound(t, must(g.Refresh(t.Context(), r))(t), 1, "")

		editOrder(g, "returned")

		r = must(g.Refresh(t.Context(), r))(t)
		expectRound(t, r, 2, store.EvidenceChanged)
		if r.WakeAt.IsZero() {
			t.Error("the workflow is not owed a signal for its new deadline")
		}
	})
}

func TestFiveChangesEndARequestAndPeoplesRoundsDoNot(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Submit("A123", "50.00 USD")
		for _, amount := range []refund.Decimal{"49", "48", "47", "46", "45", "44"} {
			g.Check(decide(t, g, r, "dana", refund.Decision{Choice: refund.Amend, Amount: amount, Reason: "less"}))
			r = g.Expect(r, refund.Pending)
		}
		for _, status := range []string{"a", "b", "c", "d"} {
			editOrder(g, status)
			r = g.Expect(g.Approve(r, "dana"), refund.Pending)
		}

		editOrder(g, "e")

		expectReason(t, g.Expect(g.Approve(r, "dana"), refund.Expired), "too_many_rounds")
		g.ExpectPaid("")
	})
}

func TestAmendKeepsTheApprovalsNeeded(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.SetPolicy(`
name: tiers
rules:
  - {id: small, when: 'refund.amount <= money("20.00 USD")', then: auto}
  - {id: large, when: 'refund.amount > money("100.00 USD")', then: review, approvals: 2}`)
		r := g.Submit("A123", "129.00 USD")
		g.Approve(r, "dana")

		for _, notLower := range []refund.Decimal{"129", "130", "0", "1.001"} {
			expectCode(t, decide(t, g, r, "lee", refund.Decision{Choice: refund.Amend, Amount: notLower, Reason: "x"}), refund.InvalidField)
		}
		g.Check(decide(t, g, r, "lee", refund.Decision{Choice: refund.Amend, Amount: "15", Reason: "Only the cable."}))

		r = g.Expect(r, refund.Pending)
		if repeat := g.Submit("A123", "129.00 USD"); repeat.ID != r.ID || repeat.Terms.Amount.String() != "15.00 USD" {
			t.Fatalf("the repeat is %s for %s, want the amended request", repeat.ID, repeat.Terms.Amount)
		}
		g.Expect(g.Approve(r, "dana"), refund.Pending)
		g.Expect(g.Approve(r, "lee"), refund.Succeeded)
		g.ExpectPaid("", "15.00 USD")
	})
}

func TestEscalateAlsoNeedsASupervisor(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.Person("sue", refund.Supervisor)
		r := g.Submit("A123", "50.00 USD")

		g.Check(decide(t, g, r, "dana", refund.Decision{Choice: refund.Escalate, Reason: "Unsure."}))

		r = g.Expect(r, refund.Pending)
		g.Expect(g.Approve(r, "dana"), refund.Pending)
		g.Expect(g.Approve(r, "sue"), refund.Succeeded)
	})
}

func TestSilenceIsNo(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Submit("A123", "50.00 USD")

		g.Advance(72 * time.Hour)

		expectCode(t, decide(t, g, r, "dana", yes), refund.TooLate) // before any timer has fired
		g.Expect(r, refund.Expired)
		g.ExpectPaid("")
	})
}

func TestUnreadableEvidenceIsNo(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.SetPolicy("name: brief\nevidence_timeout: 10m")
		approved := g.Approve(g.Submit("A123", "50.00 USD"), "dana")
		g.Shop.Fail(down(sandbox.ReadOrder))
		unread := g.Submit("A123", "10.00 USD")
		g.Expect(approved, refund.Paying)
		g.Expect(unread, refund.Checking)

		g.Advance(10 * time.Minute)

		g.Expect(approved, refund.Unverified)
		g.Expect(unread, refund.Unverified)
		g.ExpectPaid("")
	})
}

func TestAHoldIsBounded(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		const day = 24 * time.Hour
		hold := func(d time.Duration) refund.Decision {
			return refund.Decision{Choice: refund.Hold, Reason: "The parcel is on its way.", HoldUntil: g.Now().Add(d)}
		}
		r := g.Submit("A123", "50.00 USD")
		expectCode(t, decide(t, g, r, "dana", hold(15*day)), refund.InvalidField)
		g.Check(decide(t, g, r, "dana", hold(10*day)))
		g.Expect(r, refund.Pending)

		g.Advance(9 * day)
		r = g.Expect(r, refund.Pending)
		expectCode(t, decide(t, g, r, "dana", hold(6*day)), refund.InvalidField)

		g.Advance(day)
		g.Expect(r, refund.Expired)
	})
}

func TestAReopenedRequestIsAlwaysReviewed(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Submit("A123", "50.00 USD")
		sue := g.Person("sue", refund.Supervisor, refund.Reviewer)
		_, err := g.Reopen(t.Context(), sue, r.ID)
		expectCode(t, err, refund.WrongStatus)
		g.Advance(72 * time.Hour)
		g.Expect(r, refund.Expired)
		g.SetPolicy(allAuto)
		_, err = g.Reopen(t.Context(), g.Person("dana"), r.ID)
		expectCode(t, err, refund.RoleRequired)

		again := g.Expect(must(g.Reopen(t.Context(), sue, r.ID))(t), refund.Pending)

		if twice := must(g.Reopen(t.Context(), sue, r.ID))(t); twice.ID != again.ID || again.ID == r.ID {
			t.Fatalf("reopening %s gave %s and then %s", r.ID, again.ID, twice.ID)
		}
		expectCode(t, decide(t, g, again, "sue", yes), refund.OwnRequest)
		g.Expect(g.Approve(again, "dana"), refund.Succeeded)
		g.ExpectPaid("", "50.00 USD")
	})
}

func TestConfirmIsTheCustomersAlone(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		reviewed := g.Submit("A123", "50.00 USD")
		_, err := g.Confirm(t.Context(), g.App, reviewed.ID, refund.Confirmation{Fingerprint: reviewed.Fingerprint, Confirmed: true})
		expectCode(t, err, refund.WrongRoute)
		must(g.Cancel(t.Context(), g.App, reviewed.ID))(t)

		g.SetPolicy("name: c\nrules: [{id: c, when: true, then: confirm}]")
		r := g.Submit("A123", "40.00 USD")
		expectCode(t, decide(t, g, r, "dana", yes), refund.WrongRoute)
		must(g.Confirm(t.Context(), g.App, r.ID, refund.Confirmation{Fingerprint: r.Fingerprint, Confirmed: true}))(t)

		g.Expect(r, refund.Succeeded)
		g.ExpectPaid("", "40.00 USD")
	})
}

func TestEveryStepIsOnRecord(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		r := g.Submit("A123", "50.00 USD")
		expectCode(t, decide(t, g, store.Request{ID: r.ID, Progress: store.Progress{Fingerprint: "sha256:0"}}, "dana", yes), refund.Stale)
		g.Shop.Fail(once(sandbox.Send, sandbox.DropAfter))
		g.Expect(g.Approve(r, "dana"), refund.Unknown)
		g.Expect(r, refund.Succeeded)

		want := []store.Event{
			store.RequestAdmitted, store.RoundOpened, store.Refused, store.DecisionRecorded,
			store.SendRecorded, store.PayoutUnknown, store.RequestEnded,
		}
		if got := events(g, r); !slices.Equal(got, want) {
			t.Fatalf("the log holds %v, want %v", got, want)
		}
	})
}
