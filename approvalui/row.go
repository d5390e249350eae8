package approvalui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// row is a request as one person sees it at one time.
type row struct {
	store.Request
	viewer store.Reviewer
	now    time.Time
	// Votes are the approvals that the open round has.
	Votes []store.Decision
	// ClaimedBy is a colleague who has it open.
	ClaimedBy string
}

func requestPath(id refund.ID) string { return "/reviews/" + string(id) }

// rowMaker makes the rows of one page.
type rowMaker struct {
	q      store.Queries
	viewer store.Reviewer
	now    time.Time
	claims []store.Claim
}

func (d *Desk) rowsFor(v *visit) (m rowMaker, err error) {
	m = rowMaker{q: d.Store.Read(v.Context()), viewer: v.person, now: d.Gate.Now()}
	m.claims, err = m.q.Claims(v.person.Tenant, m.now)
	return m, err
}

func (m rowMaker) row(r store.Request) (row, error) {
	made := row{Request: r, viewer: m.viewer, now: m.now}
	if !made.Waits() {
		return made, nil
	}
	if i := slices.IndexFunc(m.claims, func(c store.Claim) bool { return c.RequestID == r.ID && c.ReviewerID != m.viewer.ID }); i >= 0 {
		made.ClaimedBy = m.claims[i].Email
	}
	if made.approvals() == 1 {
		return made, nil // it would not be waiting if it had one
	}
	decisions, err := m.q.Decisions(r.ID)
	made.Votes = slices.DeleteFunc(decisions, func(d store.Decision) bool { return d.Fingerprint != r.Fingerprint })
	return made, err
}

func (m rowMaker) rows(requests []store.Request) (made []row, err error) {
	made = make([]row, len(requests))
	for i := 0; i < len(requests) && err == nil; i++ {
		made[i], err = m.row(requests[i])
	}
	return made, err
}

func (r row) approvals() (n int) {
	for _, need := range r.Needs {
		n += need.Approvals
	}
	return n
}

// Path is the request's page.
func (r row) Path() string { return requestPath(r.ID) }

// IsCall tells a tool call from a refund.
func (r row) IsCall() bool { return r.Asked.Call != nil }

// What is the amount, or the tool.
func (r row) What() string {
	switch {
	case r.IsCall():
		return r.Asked.Call.Tool
	case r.Terms.Amount.IsZero():
		return count(len(r.Terms.Items), "item")
	default:
		return r.Terms.Amount.String()
	}
}

// Waits reports whether it is reviewers that the request waits for.
func (r row) Waits() bool { return r.Status == refund.Pending && r.Route == refund.Review }

// Voted reports whether the viewer has approved the open round.
func (r row) Voted() bool {
	return slices.ContainsFunc(r.Votes, func(d store.Decision) bool { return d.By.ID == r.viewer.ID })
}

// whyNot is empty if the viewer can make a choice now.
func (r row) whyNot(choice refund.Choice) string {
	switch err := gate.MayDecide(r.viewer, r.Request, choice); {
	case !r.Waits():
		return "It is not waiting for a reviewer."
	case r.Voted():
		return "You have approved. It needs someone else too."
	case err != nil:
		return err.Error()
	default:
		return ""
	}
}

// WhyNotApprove is empty if the viewer can approve.
func (r row) WhyNotApprove() string { return r.whyNot(refund.Approve) }

// MayObject reports whether the viewer can make the choices other than approval.
func (r row) MayObject() bool { return r.whyNot(refund.Reject) == "" }

// TimeLeft is the time to the deadline, in words.
func (r row) TimeLeft() string { return timeLeft(r.ExpiresAt.Sub(r.now)) }

// Urgent reports whether the deadline may pass before the next working day.
func (r row) Urgent() bool { return r.ExpiresAt.Sub(r.now) < day }

// OnHold reports whether a reviewer is waiting for something.
func (r row) OnHold() bool { return r.Waits() && r.HeldUntil.After(r.now) }

// Flagged looks at what was asked and not at the evidence, which a list does
// not load.
func (r row) Flagged() bool {
	return gate.Flagged(r.Asked.Reason, r.Asked.Message, r.Asked.Rationale) || r.IsCall() && gate.JSONFlagged(r.Asked.Call.Arguments)
}

// Quorum says who must approve, or is empty where any one reviewer will do.
func (r row) Quorum() string {
	if slices.Equal(r.Needs, refund.Needs{{Role: refund.Reviewer, Approvals: 1}}) {
		return ""
	}
	var parts []string
	for _, need := range r.Needs {
		parts = append(parts, strings.TrimPrefix(fmt.Sprintf("%d × %s", need.Approvals, need.Role), "1 × "))
	}
	return strings.Join(parts, " + ")
}

// standing is a status in words. Tone is a class of the style sheet.
type standing struct{ Label, Tone, Meaning string }

var standings = map[refund.Status]standing{
	refund.Checking:   {"Checking", "busy", "The gate is reading the facts. Nothing has been sent."},
	refund.Pending:    {"Waiting", "busy", "Nothing happens without an approval."},
	refund.Paying:     {"Paying", "busy", "Cleared to pay, and not paid yet. The gate verifies the facts again before it sends."},
	refund.Unknown:    {"Outcome unknown", "warn", "It was sent and no answer came, so it may have gone through. Do not repeat it by hand."},
	refund.Succeeded:  {"Paid", "good", "The provider has confirmed the refund."},
	refund.Failed:     {"Failed", "bad", "It did not go through."},
	refund.Denied:     {"Denied", "plain", "A built-in check or the policy said no. Nothing was done."},
	refund.Rejected:   {"Rejected", "plain", "A person said no. Nothing was done."},
	refund.Canceled:   {"Canceled", "plain", "It was withdrawn. Nothing was done."},
	refund.Expired:    {"Expired", "plain", "It ran out of time or rounds."},
	refund.Unverified: {"Unverified", "plain", "The gate could not read the facts."},
}

// Standing is the status in words.
func (r row) Standing() standing {
	switch {
	case r.Status == refund.Pending && r.Route == refund.Confirm:
		return standing{"With the customer", "busy", "It waits for the customer's own yes or no, and not for a reviewer."}
	case r.Status == refund.Paying && r.IsCall():
		return standing{"Running", "busy", "Cleared to run, and not finished yet."}
	case r.Status == refund.Succeeded && r.IsCall():
		return standing{"Done", "good", "The tool ran and answered."}
	case r.Status == refund.Failed && r.IsCall() && r.Receipt != nil:
		return standing{"Failed", "bad", "The tool ran and reported an error, which does not prove that it did nothing."}
	case r.Status == refund.Paying && r.Receipt != nil:
		return standing{"Paying", "busy", "The provider has accepted the refund, and has not settled it yet."}
	default:
		return standings[r.Status]
	}
}
