package approvalui

import (
	"errors"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

var markLabels = map[store.Mark]string{
	store.NeedlessRefusal:   "The refusal was needless",
	store.NeedlessReview:    "The review was needless",
	store.ShouldHaveStopped: "It should have been stopped",
}

// feedbackView is a supervisor's form on a request that has ended.
type feedbackView struct {
	Given   string // the mark that it has, in words
	Choices []feedbackChoice
}

type feedbackChoice struct {
	Mark  store.Mark
	Label string
}

// feedbackOn is nil where the viewer has nothing to say.
func (d *Desk) feedbackOn(v *visit, r store.Request) (*feedbackView, error) {
	if !v.person.Holds(refund.Supervisor) || !r.Status.Final() || r.Erased() {
		return nil, nil
	}
	given, err := d.Store.Read(v.Context()).Feedback(r.ID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	view := &feedbackView{Given: markLabels[given.Mark]}
	for _, mark := range gate.MarksFor(r) {
		if mark != given.Mark {
			view.Choices = append(view.Choices, feedbackChoice{mark, markLabels[mark]})
		}
	}
	if given.Mark != store.NoMark {
		view.Choices = append(view.Choices, feedbackChoice{store.NoMark, "Withdraw the mark"})
	}
	if len(view.Choices) == 0 {
		return nil, nil
	}
	return view, nil
}

func (d *Desk) takeFeedback(v *visit) error {
	if err := d.Gate.Mark(v.Context(), v.person, v.requestID(), store.Mark(v.PostForm.Get("mark")), v.typed("feedback_note")); err != nil {
		return d.refuseForm(v, "give_feedback", err)
	}
	return v.redirect(requestPath(v.requestID()))
}

// feedbackDeed is a mark, as a request's story tells it.
func feedbackDeed(f store.Facts) string {
	if label, marked := markLabels[store.Mark(f.Code)]; marked {
		return "gave feedback: " + label
	}
	return "withdrew the feedback"
}
