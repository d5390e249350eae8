package gate

import (
	"context"
	"slices"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// Review is what a person is given to decide on.
type Review struct {
	// Round is the request's latest, or nil until the evidence has been read.
	Round *store.Round
	// Changes lists what differs from the round before.
	Changes []refund.Change
	// Decisions are those of every round, oldest first.
	Decisions []store.Decision
}

// ApprovalPath is the path of the change that stands for an approval which was
// given and no longer counts. Its After is the round's [store.Cause].
const ApprovalPath = "approval"

// Review reads r's round from the store. It asks the shop nothing.
func (g *Gate) Review(ctx context.Context, r store.Request) (review Review, err error) {
	if r.Round == 0 {
		return review, nil
	}
	q := g.store.Read(ctx)
	round, err := q.Round(r.ID, r.Round)
	if err != nil {
		return review, err
	}
	review.Round = &round
	if review.Decisions, err = q.Decisions(r.ID); err != nil || r.Round == 1 {
		return review, err
	}
	before, err := q.Round(r.ID, r.Round-1)
	if err != nil {
		return review, err
	}
	review.Changes, err = refund.Changes(before.Package, round.Package)
	if round.Cause == store.ApproverChanged || round.Cause == store.ApprovalLapsed {
		review.Changes = append(review.Changes, refund.Change{Path: ApprovalPath, Before: "given", After: round.Cause})
	}
	return review, err
}

// SeesPackage reports whether a person of r's tenant may read its evidence and
// people's words. Those who only operate the gate need its progress, not those.
func SeesPackage(person store.Reviewer, r store.Request) bool {
	return r.Needs.Admits(person.Roles) || slices.ContainsFunc(person.Roles, func(role refund.Role) bool { return role != refund.Operator })
}
