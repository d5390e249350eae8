package store

import (
	"time"

	"github.com/refundgate/refundgate/refund"
)

// FeedbackGiven is the event of a mark. Facts.Code is the mark, and is empty
// where one was withdrawn.
const FeedbackGiven Event = "feedback.given"

// Mark is a supervisor's word that a request was handled wrongly.
type Mark string

// The marks.
const (
	NoMark            Mark = ""
	NeedlessRefusal   Mark = "needless_refusal"
	NeedlessReview    Mark = "needless_review"
	ShouldHaveStopped Mark = "should_have_stopped"
)

// Feedback is a request's mark. A request has at most one.
type Feedback struct {
	RequestID  refund.ID
	Mark       Mark
	ReviewerID string
	MarkedAt   time.Time
}

// Feedback finds a request's mark.
func (q Queries) Feedback(id refund.ID) (Feedback, error) {
	return one(q, func(f *Feedback) []any { return []any{&f.RequestID, &f.Mark, &f.ReviewerID, micros{&f.MarkedAt}} },
		`SELECT request_id, mark, reviewer_id, marked_at FROM feedback WHERE request_id = $1`, id)
}

// SetFeedback replaces a request's mark, or removes it for [NoMark].
func (tx *Tx) SetFeedback(tenant string, f Feedback) error {
	if f.Mark == NoMark {
		return tx.exec(`DELETE FROM feedback WHERE request_id = $1`, f.RequestID)
	}
	return tx.exec(`
		INSERT INTO feedback (request_id, tenant, mark, reviewer_id, marked_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (request_id) DO UPDATE SET mark = excluded.mark, reviewer_id = excluded.reviewer_id, marked_at = excluded.marked_at`,
		f.RequestID, tenant, f.Mark, f.ReviewerID, micros{&f.MarkedAt})
}

// Hindsight is what people said of a request afterwards.
type Hindsight struct {
	Mark    Mark
	Drawn   bool // for a second look
	Finding Finding
}

// hindsightColumns follow a row of `requests` that has hindsightJoins.
const (
	hindsightColumns = `COALESCE(f.mark, ''), l.request_id IS NOT NULL, COALESCE(l.finding, '')`
	hindsightJoins   = ` LEFT JOIN feedback f ON f.request_id = r.id LEFT JOIN second_looks l ON l.request_id = r.id`
)

func (h *Hindsight) targets() []any { return []any{&h.Mark, &h.Drawn, &h.Finding} }

// WentWrong reports whether a supervisor or an auditor would have stopped it.
func (h Hindsight) WentWrong() bool { return h.Mark == ShouldHaveStopped || h.Finding == Wrong }

// Needless reports whether a supervisor found its refusal or review needless.
func (h Hindsight) Needless() bool { return h.Mark == NeedlessRefusal || h.Mark == NeedlessReview }
