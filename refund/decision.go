package refund

import (
	"maps"
	"slices"
	"time"
)

// Role is something a person may be trusted to do. A policy may name its own.
type Role string

// The built-in roles.
const (
	Reviewer   Role = "reviewer"
	Supervisor Role = "supervisor"
	Operator   Role = "operator"
	Auditor    Role = "auditor"
)

// Need is a number of different people who must approve while holding a role.
type Need struct {
	Role      Role `json:"role"`
	Approvals int  `json:"approvals"`
}

// Needs are all that a request needs, one entry a role, sorted by role. One
// person who holds two roles counts towards both.
type Needs []Need

// With returns the needs that satisfy both n and more.
func (n Needs) With(more ...Need) Needs {
	most := map[Role]int{}
	for _, need := range slices.Concat(n, more) {
		most[need.Role] = max(most[need.Role], need.Approvals)
	}
	var merged Needs
	for _, role := range slices.Sorted(maps.Keys(most)) {
		merged = append(merged, Need{role, most[role]})
	}
	return merged
}

// People is the fewest people who could meet the needs.
func (n Needs) People() int {
	people := 0
	for _, need := range n {
		people = max(people, need.Approvals)
	}
	return people
}

// Admits reports whether someone with these roles counts towards any need.
func (n Needs) Admits(roles []Role) bool {
	return slices.ContainsFunc(n, func(need Need) bool { return slices.Contains(roles, need.Role) })
}

// MetBy reports whether the approvers, given as each one's roles, meet every
// need. No approvers meet nothing.
func (n Needs) MetBy(approvers [][]Role) bool {
	for _, need := range n {
		holders := 0
		for _, roles := range approvers {
			if slices.Contains(roles, need.Role) {
				holders++
			}
		}
		if holders < need.Approvals {
			return false
		}
	}
	return len(approvers) > 0
}

// Choice is what a person decided.
type Choice string

// The choices. The last three open a new round with no votes.
const (
	Approve  Choice = "approve"
	Reject   Choice = "reject"
	Amend    Choice = "amend"    // to a lower amount
	Escalate Choice = "escalate" // a supervisor must approve too
	Hold     Choice = "hold"     // move the deadline, to wait for something
)

// Decision is a person's word on one fingerprint.
type Decision struct {
	Choice      Choice      `json:"decision" enum:"approve,reject,amend,escalate,hold"`
	Fingerprint Fingerprint `json:"fingerprint" doc:"The approval_fingerprint of the package that was read."`
	Reason      string      `json:"reason,omitempty" doc:"Required except to approve. The agent sees it on a rejection or an amendment."`
	Note        string      `json:"note,omitempty" doc:"For colleagues. Agents never see it."`
	Amount      Decimal     `json:"amount,omitempty" doc:"To amend: the lower amount."`
	HoldUntil   time.Time   `json:"hold_until,omitzero" doc:"To hold: the new deadline."`
}
