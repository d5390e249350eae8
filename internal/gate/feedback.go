package gate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// MarksFor lists the marks that fit what happened to a request.
func MarksFor(r store.Request) []store.Mark {
	var marks []store.Mark
	switch {
	case r.Status == refund.Denied, r.Status == refund.Rejected && r.Route == refund.Review:
		return []store.Mark{store.NeedlessRefusal}
	case r.Route == refund.Review:
		marks = append(marks, store.NeedlessReview)
	}
	if !r.SentAt.IsZero() {
		marks = append(marks, store.ShouldHaveStopped)
	}
	return marks
}

// Mark records a supervisor's feedback on a request, in place of any before it.
// [store.NoMark] withdraws it. A mark grants nothing, and leaves the request as
// it is.
func (g *Gate) Mark(ctx context.Context, by store.Reviewer, id refund.ID, mark store.Mark, note string) error {
	note = strings.TrimSpace(note)
	_, err := g.change(ctx, caller{actor: by.Actor(), attempt: "give_feedback", sees: InTenant(by.Tenant)}, id, func(c *change) error {
		person, err := c.tx.Reviewer(by.ID) // as they stand now
		if err != nil {
			return err
		}
		if err := checkMark(person, *c.Request, mark, note); err != nil {
			return err
		}
		return c.mark(person, mark, note)
	})
	return err
}

func checkMark(person store.Reviewer, r store.Request, mark store.Mark, note string) error {
	switch {
	case !person.Holds(refund.Supervisor):
		return refund.Refuse(refund.RoleRequired, "Only a supervisor can give feedback.")
	case !slices.Contains([]store.Mark{store.NoMark, store.NeedlessRefusal, store.NeedlessReview, store.ShouldHaveStopped}, mark):
		return refund.Invalid("mark", "must be needless_refusal, needless_review or should_have_stopped")
	case r.Erased():
		return refund.Refuse(refund.WrongStatus, "The customer's data has been erased, so this cannot be marked.")
	case mark != store.NoMark && !slices.Contains(MarksFor(r), mark):
		return refund.Refuse(refund.WrongStatus, "A request that is %s, on the %s route, cannot be marked %s.", r.Status, r.Route, mark)
	}
	return refund.CheckText("note", note, refund.MaxTextBytes)
}

// mark writes its entry at once: the request itself does not change.
func (c *change) mark(by store.Reviewer, mark store.Mark, note string) error {
	before, err := c.tx.Feedback(c.ID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if before.Mark == mark && note == "" {
		return nil
	}
	if err := c.tx.SetFeedback(c.Tenant, store.Feedback{RequestID: c.ID, Mark: mark, ReviewerID: by.ID, MarkedAt: c.now}); err != nil {
		return err
	}
	e := c.entry(store.FeedbackGiven)
	e.Facts.Code = string(mark)
	c.tell(&e, store.Private{Email: by.Email, Note: note})
	return c.tx.Record(e)
}

// Answered is what reviewers made of a request.
type Answered string

// The answers. The zero one is that of a request which no reviewer has settled.
const (
	ApprovedAsAsked Answered = "approved"
	Tightened       Answered = "tightened" // lowered or escalated, and not rejected
	Rejected        Answered = "rejected"
)

// AnswerTo says what reviewers made of a request. The customer's own no is not theirs.
func AnswerTo(r store.Request) Answered {
	switch {
	case r.Route != refund.Review:
		return ""
	case r.Status == refund.Rejected:
		return Rejected
	case !r.Amended.IsZero(), r.Cause == store.Escalated:
		return Tightened
	case !r.ApprovedAt.IsZero():
		return ApprovedAsAsked
	default:
		return ""
	}
}
