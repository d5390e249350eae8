package notify

import (
	"errors"
	"slices"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

var errNobody = errors.New("nobody holds a role that this is for; see `refundgate reviewer add`")

// audience is who should hear of an event now: those whose job it is or, where
// there are none, their stand-ins.
func audience(q store.Queries, event refund.EventType, r store.Request) ([]store.Reviewer, error) {
	people, err := q.Reviewers(r.Tenant)
	if err != nil {
		return nil, err
	}
	decisions, err := q.Decisions(r.ID)
	if err != nil {
		return nil, err
	}
	approver := func(p store.Reviewer) bool {
		voted := slices.ContainsFunc(decisions, func(d store.Decision) bool { return d.Round == r.Round && d.By.ID == p.ID })
		return !voted && gate.MayDecide(p, r, refund.Approve) == nil
	}
	switch event {
	case refund.EventReviewRequested, refund.EventReviewReminder:
		return firstGroup(people, approver, holding(refund.Supervisor)), nil
	case refund.EventReviewDeadlineNear:
		return firstGroup(people, holding(refund.Supervisor), approver), nil
	default:
		return firstGroup(people, holding(refund.Operator), holding(refund.Supervisor)), nil
	}
}

func holding(role refund.Role) func(store.Reviewer) bool {
	return func(p store.Reviewer) bool { return p.Holds(role) }
}

// firstGroup returns the members of the first group that has any.
func firstGroup(people []store.Reviewer, groups ...func(store.Reviewer) bool) []store.Reviewer {
	for _, belongs := range groups {
		if slices.ContainsFunc(people, belongs) {
			return slices.DeleteFunc(people, func(p store.Reviewer) bool { return !belongs(p) })
		}
	}
	return nil
}

// address makes one notice into one for each person, so that a mailbox that
// fails neither holds up the others nor has them written to twice.
func address(n store.Notice, people []store.Reviewer) (copies []store.Notice) {
	for _, person := range people {
		own := n
		own.ID, own.ReviewerID = noticeID(n.ID, person.ID), person.ID
		copies = append(copies, own)
	}
	return copies
}
