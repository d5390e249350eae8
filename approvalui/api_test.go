package approvalui_test

import (
	"errors"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/refundgate/refundgate/approvalui"
	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const twoApprovals = `
name: two
rules: [{id: all, when: "true", then: review, approvals: 2}]`

func approval(r store.Request) refund.Decision {
	return refund.Decision{Choice: refund.Approve, Fingerprint: r.Fingerprint}
}

func review(t *testing.T, c rig.Caller, id refund.ID) (approvalui.Review, error) {
	return rig.As[approvalui.Review](c.Do(t.Context(), http.MethodGet, "/v1/reviews/"+string(id), nil))
}

func list(t *testing.T, c rig.Caller, query string) (refund.Page[approvalui.ReviewSummary], error) {
	return rig.As[refund.Page[approvalui.ReviewSummary]](c.Do(t.Context(), http.MethodGet, "/v1/reviews?"+query, nil))
}

func expectProblem(t *testing.T, err error, status int, code refund.Code) {
	t.Helper()
	if p, ok := errors.AsType[*refund.Problem](err); !ok || p.Status != status || p.Code != code {
		t.Fatalf("got %#v, want %d %s", err, status, string(code))
	}
}

func (d *desk) expectRefusalOnRecord(id refund.ID, attempt string, code refund.Code) {
	d.t.Helper()
	if !slices.ContainsFunc(d.Entries(id), func(e store.Entry) bool {
		return e.Event == store.Refused && e.Facts.Attempt == attempt && e.Facts.Code == string(code)
	}) {
		d.t.Fatalf("no refusal of %s as %s is on record", attempt, string(code))
	}
}

func TestApprovalByAPIPaysOnceHoweverOftenItIsSent(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		r, dana := d.Submit("A123", "50.00 USD"), d.api(d.Person("dana"))
		shown := must(review(t, dana, r.ID))(t)
		if sealed := must(shown.Package.Sealed())(t); sealed.Fingerprint != r.Fingerprint {
			t.Fatalf("the package as served hashes to %s, want %s", sealed.Fingerprint, r.Fingerprint)
		}
		d.Check(dana.Decide(t.Context(), r.ID, approval(r)))
		d.AwaitStatus(r.ID, refund.Succeeded)
		d.Check(dana.Decide(t.Context(), r.ID, approval(r)))

		d.ExpectPaid("", "50.00 USD")
		if votes := must(review(t, dana, r.ID))(t).Decisions; len(votes) != 1 || votes[0].Reviewer != "dana@shop.example" {
			t.Fatalf("decisions are %+v, want dana's alone", votes)
		}
	})
}

func TestOfReviewersInOneInstantOneWinsAndTheRestAreTold(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		r := d.Submit("A123", "50.00 USD")
		callers := []rig.Caller{d.api(d.Person("ann")), d.api(d.Person("bo")), d.api(d.Person("cy")), d.api(d.Person("di"))}
		answers := make([]error, len(callers))
		var racing sync.WaitGroup
		for i, caller := range callers {
			racing.Go(func() { answers[i] = caller.Decide(t.Context(), r.ID, approval(r)) })
		}
		racing.Wait()
		losers := slices.DeleteFunc(answers, func(err error) bool { return err == nil })
		if len(losers) != len(callers)-1 {
			t.Fatalf("%d of %d were refused, want all but one", len(losers), len(callers))
		}
		for _, err := range losers {
			expectProblem(t, err, 409, refund.AlreadyDecided)
		}
		d.AwaitStatus(r.ID, refund.Succeeded)
		d.ExpectPaid("", "50.00 USD")
	})
}

func TestOnePersonCannotGiveTwoApprovals(t *testing.T) {
	d := start(t)
	d.SetPolicy(twoApprovals)
	r, dana := d.Submit("A123", "50.00 USD"), d.api(d.Person("dana"))
	d.Check(dana.Decide(t.Context(), r.ID, approval(r)))
	again := approval(r)
	again.Note = "and again"
	expectProblem(t, dana.Decide(t.Context(), r.ID, again), 409, refund.AlreadyVoted)
	d.Expect(r, refund.Pending)
	d.ExpectPaid("")

	d.Check(d.api(d.Person("lee")).Decide(t.Context(), r.ID, approval(r)))
	d.AwaitStatus(r.ID, refund.Succeeded)
	d.ExpectPaid("", "50.00 USD")
}

func TestRefusedDecisionsPayNothingAndAreOnRecord(t *testing.T) {
	d := start(t)
	own := gatetest.Ask("A123", "50.00 USD")
	own.RequestedBy = "Sam@shop.example"
	r, other, dana := d.SubmitRequest(own), d.ask("u8", "B456", "9.00 USD"), d.api(d.Person("dana"))

	expectProblem(t, dana.Decide(t.Context(), other.ID, approval(r)), 409, refund.Stale)
	expectProblem(t, d.api(d.Person("sam")).Decide(t.Context(), r.ID, approval(r)), 403, refund.OwnRequest)
	expectProblem(t, d.api(d.Person("al", refund.Auditor)).Decide(t.Context(), r.ID, approval(r)), 403, refund.RoleRequired)
	_, err := rig.As[struct{}](dana.Do(t.Context(), http.MethodPost, "/v1/reviews/"+string(r.ID)+"/decisions", `{"decision": "yes"}`))
	expectProblem(t, err, 422, refund.InvalidField)
	d.Advance(73 * time.Hour)
	expectProblem(t, dana.Decide(t.Context(), r.ID, approval(r)), 409, refund.TooLate)

	d.expectRefusalOnRecord(other.ID, "decide", refund.Stale)
	d.expectRefusalOnRecord(r.ID, "decide", refund.OwnRequest)
	d.expectRefusalOnRecord("", "decide", refund.InvalidField)
	d.Expect(r, refund.Expired)
	d.ExpectPaid("")
}

func TestOnlyAReviewersTokenOpensTheAPI(t *testing.T) {
	d := start(t)
	r, dana := d.Submit("A123", "50.00 USD"), d.Person("dana")
	for _, bearer := range []string{"", d.AppKey, d.secret(auth.Link, dana), d.secret(auth.SignIn, dana)} {
		expectProblem(t, rig.Caller{URL: d.URL, Bearer: bearer}.Decide(t.Context(), r.ID, approval(r)), 401, refund.Unauthorized)
	}
	_, err := review(t, d.api(d.Person("olga", refund.Operator)), r.ID)
	expectProblem(t, err, 403, refund.RoleRequired)

	eve := d.api(d.outsider())
	_, err = review(t, eve, r.ID)
	expectProblem(t, err, 404, refund.NotFound)
	expectProblem(t, eve.Decide(t.Context(), r.ID, approval(r)), 404, refund.NotFound)
	if page := must(list(t, eve, ""))(t); len(page.Items) != 0 {
		t.Fatalf("another tenant's list holds %v", page.Items)
	}
	d.Expect(r, refund.Pending)
	d.ExpectPaid("")
}

func TestPagesOfReviewsSkipNothingWhileOthersAreDecided(t *testing.T) {
	each(t, func(t *testing.T, d *desk) {
		var want, got []refund.ID
		for _, amount := range []string{"1", "2", "3", "4", "5"} {
			want = append(want, d.Submit("A123", amount+" USD").ID)
			d.Advance(time.Second)
		}
		dana := d.api(d.Person("dana"))
		for query := "limit=2"; query != ""; {
			page := must(list(t, dana, query))(t)
			for _, item := range page.Items {
				got = append(got, item.ID)
				d.Check(dana.Decide(t.Context(), item.ID, refund.Decision{Choice: refund.Reject, Fingerprint: item.Fingerprint, Reason: "no"}))
			}
			if query = ""; page.Next != nil {
				query = "limit=2&next=" + *page.Next
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("listed %v, want %v", got, want)
		}
		_, err := list(t, dana, "cursor=nonsense")
		expectProblem(t, err, 422, refund.InvalidField)
	})
}

func TestChangesSayWhyAnApprovalNoLongerCounts(t *testing.T) {
	for cause, overtake := range map[store.Cause]func(*desk){
		store.ApprovalLapsed: func(d *desk) { d.Advance(2 * time.Hour) },
		store.ApproverChanged: func(d *desk) {
			d.Check(d.Auth.RemoveReviewer(d.t.Context(), gatetest.Admin, gatetest.Tenant, "dana@shop.example"))
		},
	} {
		t.Run(string(cause), func(t *testing.T) {
			d := start(t)
			r := d.Approve(d.Submit("A123", "50.00 USD"), "dana")
			overtake(d)
			d.Expect(r, refund.Pending)
			changes := must(review(t, d.api(d.Person("lee")), r.ID))(t).Changes
			if !slices.Contains(changes, refund.Change{Path: "approval", Before: "given", After: string(cause)}) {
				t.Fatalf("changes are %v, want the cause among them", changes)
			}
			d.ExpectPaid("")
		})
	}
}
