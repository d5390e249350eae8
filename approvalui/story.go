package approvalui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// storyShown bounds a story, which an outage or a looping agent can make long.
const storyShown = 60

// moment is one audit entry, told.
type moment struct {
	At     time.Time
	Who    string
	Did    string
	Tone   string
	Quotes []quote
}

var causes = map[store.Cause]string{
	store.EvidenceChanged: "the facts changed",
	store.PolicyChanged:   "a new policy was published",
	store.ApproverChanged: "an approver was removed or lost a role",
	store.ApprovalLapsed:  "it was not sent in time after the approval",
	store.Amended:         "a reviewer lowered the amount",
	store.Escalated:       "a reviewer called in a supervisor",
	store.Restored:        "the gate was restored from a backup",
	store.Held:            "a reviewer put it on hold",
}

var choices = map[refund.Choice]string{
	refund.Approve: "approved", refund.Reject: "rejected it", refund.Amend: "lowered the amount",
	refund.Escalate: "called in a supervisor", refund.Hold: "put it on hold",
}

var routes = map[refund.Route]string{
	refund.Auto: "the policy allows it", refund.Confirm: "it needs the customer's yes",
	refund.Review: "it needs a review", refund.Deny: "it is not allowed",
}

var deeds = map[store.Event]string{
	store.RequestRepeated:    "asked again, and was given this request",
	store.EvidenceUnreadable: "could not read the facts",
	store.SendRecorded:       "verified everything again, and sent it",
	store.SendDidNothing:     "learned that the send did nothing",
	store.PayoutUnknown:      "got no answer to the send",
	store.PayoutAccepted:     "heard that it is accepted, and not yet settled",
	store.WorkflowRestarted:  "started the workflow again",
	store.Reconciled:         "asked the provider after a restore, and found no refund",
	store.EvidenceReadable:   "could read the facts again",
	store.ReceiptCorrected:   "replaced the receipt with the one that the provider shows",
	store.SecondLookDrawn:    "drew it for a second look",
}

func (d *Desk) fillStory(v *visit, p *requestPage) error {
	q := d.Store.Read(v.Context())
	entries, err := q.Entries(p.Tenant, p.ID)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, toldByItsDecision)
	left := len(entries) - storyShown
	if left > 0 {
		entries = slices.Delete(entries, storyShown/2, storyShown/2+left)
	}
	for _, e := range entries {
		m := moment{At: e.At, Did: p.deed(e), Tone: toneOf(e)}
		if m.Who, err = nameOf(q, e); err != nil {
			return err
		}
		if p.Private {
			m.Quotes = quotesOf(e)
		}
		p.Story = append(p.Story, m)
	}
	if left > 0 {
		p.Story = slices.Insert(p.Story, storyShown/2, moment{Did: fmt.Sprintf("%d more in the audit log", left)})
	}
	return nil
}

func toldByItsDecision(e store.Entry) bool {
	return e.Event == store.RoundVoided && slices.Contains([]store.Cause{store.Amended, store.Escalated, store.Held}, e.Facts.Cause)
}

func nameOf(q store.Queries, e store.Entry) (string, error) {
	switch kind, name, _ := strings.Cut(string(e.Actor), ":"); kind {
	case "reviewer":
		person, err := q.Reviewer(name)
		return person.Email, err
	case "app":
		return "The app “" + name + "”", nil
	case "session":
		return "An agent of “" + e.Facts.App + "”", nil
	case "admin":
		return "The administrator " + name, nil
	case string(store.TheGate):
		return "The gate", nil
	default:
		return string(e.Actor), nil
	}
}

func (p *requestPage) deed(e store.Entry) string {
	switch f := e.Facts; e.Event {
	case store.RequestAdmitted:
		if f.Subject != "" {
			return "reopened an earlier request as this one"
		}
		return "asked"
	case store.RoundOpened:
		return fmt.Sprintf("read the facts for round %d: %s", f.Round, routes[f.Route])
	case store.RoundVoided:
		return fmt.Sprintf("closed round %d: %s", f.Round, causes[f.Cause])
	case store.DecisionRecorded:
		if f.Route == refund.Confirm {
			return "passed on the customer's answer: " + string(f.Choice)
		}
		return choices[f.Choice]
	case store.RequestEnded, store.OutcomeChanged:
		return p.outcome(e)
	case store.FeedbackGiven:
		return feedbackDeed(f)
	case store.SecondLookMarked:
		return "looked again, and marked it " + f.Code
	case store.Refused:
		return strings.ReplaceAll(fmt.Sprintf("tried to %s, and was refused: %s", f.Attempt, f.Code), "_", " ")
	default:
		return cmp.Or(deeds[e.Event], "recorded "+string(e.Event))
	}
}

func (p *requestPage) outcome(e store.Entry) string {
	then := row{Request: store.Request{Status: e.Facts.Status, Asked: p.Asked}}
	did := "ended it as "
	if e.Event == store.OutcomeChanged {
		did = "heard from the provider again; it is now "
	}
	if did += strings.ToLower(then.Standing().Label); e.Facts.ReceiptID != "" {
		did += ", with receipt " + e.Facts.ReceiptID
	}
	return did
}

func toneOf(e store.Entry) string {
	switch e.Event {
	case store.RequestEnded, store.OutcomeChanged:
		return standings[e.Facts.Status].Tone
	case store.Refused, store.EvidenceUnreadable, store.PayoutUnknown, store.SendDidNothing:
		return "warn"
	case store.DecisionRecorded, store.SecondLookMarked:
		return "busy"
	default:
		return ""
	}
}

func quotesOf(e store.Entry) []quote {
	all := []quote{{"Reason", e.Private.Reason}, {"Internal note", e.Private.Note}, {"Their system said", e.Private.Provider}}
	return slices.DeleteFunc(all, func(q quote) bool { return q.Words == "" })
}
