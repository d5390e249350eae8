package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// maxDecisions is how many decisions a request takes before people can open no
// more rounds of it.
const maxDecisions = 100

// InTenant is what a person may see: their tenant's requests.
func InTenant(tenant string) func(store.Request) bool {
	return func(r store.Request) bool { return r.Tenant == tenant }
}

// Decide judges a reviewer's decision and records it, in one transaction. The
// answer is definite even with every worker down, and an exact repeat gets the
// same one.
func (g *Gate) Decide(ctx context.Context, by store.Reviewer, id refund.ID, d refund.Decision) (store.Request, error) {
	d.Reason, d.Note = strings.TrimSpace(d.Reason), strings.TrimSpace(d.Note)
	return g.change(ctx, caller{actor: by.Actor(), attempt: "decide", sees: InTenant(by.Tenant)}, id, func(c *change) error {
		if err := checkDecision(d); err != nil {
			return err
		}
		person, err := c.tx.Reviewer(by.ID) // as they stand now
		if err != nil {
			return err
		}
		return c.decide(person, d)
	})
}

func checkDecision(d refund.Decision) error {
	switch {
	case !slices.Contains([]refund.Choice{refund.Approve, refund.Reject, refund.Amend, refund.Escalate, refund.Hold}, d.Choice):
		return refund.Invalid("decision", "must be approve, reject, amend, escalate or hold")
	case d.Choice != refund.Approve && d.Reason == "":
		return refund.Invalid("reason", "is required to %s", d.Choice)
	case (d.Choice == refund.Amend) != (d.Amount != ""):
		return refund.Invalid("amount", "is required to amend, and is no part of any other decision")
	case (d.Choice == refund.Hold) == d.HoldUntil.IsZero():
		return refund.Invalid("hold_until", "is required to hold, and is no part of any other decision")
	}
	return cmp.Or(refund.CheckName("fingerprint", string(d.Fingerprint)),
		refund.CheckText("reason", d.Reason, refund.MaxTextBytes), refund.CheckText("note", d.Note, refund.MaxTextBytes))
}

// decide takes the zero Reviewer for the customer.
func (c *change) decide(person store.Reviewer, d refund.Decision) error {
	earlier, err := c.tx.Decisions(c.ID)
	if err != nil {
		return err
	}
	own := slices.IndexFunc(earlier, func(e store.Decision) bool { return e.By.ID == person.ID && e.Fingerprint == d.Fingerprint })
	if own >= 0 && sameDecision(earlier[own].Decision, d) {
		return nil
	}
	if err := c.checkRound(d); err != nil {
		return err
	}
	if err := MayDecide(person, *c.Request, d.Choice); err != nil {
		return err
	}
	if own >= 0 {
		return refund.Refuse(refund.AlreadyVoted, "You have already decided in this round; it needs someone else.")
	}
	if len(earlier) >= maxDecisions && d.Choice != refund.Approve && d.Choice != refund.Reject {
		return refund.Invalid("decision", "this request has had %d decisions; approve or reject it", len(earlier))
	}
	if err := c.checkNewTerms(d); err != nil {
		return err
	}
	decision := store.Decision{Decision: d, Round: c.Round, At: c.now, By: person}
	if err := c.tx.AddDecision(c.ID, decision); err != nil {
		return err
	}
	e := c.record(store.DecisionRecorded)
	e.Facts.Choice, e.Facts.Roles = d.Choice, person.Roles
	c.tell(e, store.Private{Email: person.Email, Reason: d.Reason, Note: d.Note})
	c.carryOut(d, append(earlier, decision))
	return nil
}

func sameDecision(a, b refund.Decision) bool {
	a.HoldUntil, b.HoldUntil = a.HoldUntil.UTC(), b.HoldUntil.UTC()
	return a == b
}

// checkRound refuses a decision that is not on the round that is open now. A no
// still counts under a policy that has just been replaced.
func (c *change) checkRound(d refund.Decision) error {
	if c.expireIfDue(); d.Choice == refund.Approve {
		if err := c.closeIfOver(); err != nil {
			return err
		}
	}
	switch {
	case c.Status == refund.Checking || d.Fingerprint != c.Fingerprint:
		return refund.Refuse(refund.Stale, "That fingerprint is not this request's current one.")
	case c.Status == refund.Expired:
		return refund.Refuse(refund.TooLate, "The request expired before this decision.")
	case c.Status != refund.Pending:
		return refund.Refuse(refund.AlreadyDecided, "The request is no longer waiting: it is %s.", c.Status)
	}
	return nil
}

// MayDecide says why a person may not make a choice on a waiting request, or
// returns nil. Only a needed role approves; any reviewer may be stricter.
func MayDecide(person store.Reviewer, r store.Request, choice refund.Choice) error {
	isCustomer := person.ID == ""
	switch {
	case isCustomer != (r.Route == refund.Confirm):
		return refund.Refuse(refund.WrongRoute, "This request is on the %s route.", r.Route)
	case isCustomer:
		return nil
	case choice == refund.Approve && (person.Email == r.Asked.RequestedBy || person.ID == r.Asked.ReopenedBy):
		return refund.Refuse(refund.OwnRequest, "You made this request, so someone else must approve it.")
	case r.Needs.Admits(person.Roles), choice != refund.Approve && person.Holds(refund.Reviewer, refund.Supervisor):
		return nil
	}
	var roles []string
	for _, need := range r.Needs {
		roles = append(roles, string(need.Role))
	}
	return refund.Refuse(refund.RoleRequired, "This request needs the role %s.", strings.Join(roles, " or "))
}

func (c *change) checkNewTerms(d refund.Decision) error {
	switch d.Choice {
	case refund.Amend:
		if c.Action != refund.IssueRefund {
			return refund.Invalid("decision", "only a refund can be amended")
		}
		amount, err := refund.ParseAmount(d.Amount, c.Terms.Amount.Currency())
		if err == nil && amount.Compare(c.Terms.Amount) >= 0 {
			return refund.Invalid("amount", "must be lower than %s", c.Terms.Amount)
		}
		return err
	case refund.Hold:
		policy, err := c.policy()
		if err != nil {
			return err
		}
		if last := LastHold(*c.Request, policy.MaxHold, c.now); !d.HoldUntil.After(c.now) || d.HoldUntil.After(last) {
			return refund.Invalid("hold_until", "must be in the future, and no later than %s", last.Format(time.RFC3339))
		}
	default:
	}
	return nil
}

// LastHold is the latest time that a request can be held until. It is counted
// from the first hold, so holding again gains nothing.
func LastHold(r store.Request, maxHold time.Duration, now time.Time) time.Time {
	return cmp.Or(r.HeldSince, now).Add(maxHold)
}

// carryOut makes the change that a counted decision calls for.
func (c *change) carryOut(d refund.Decision, decisions []store.Decision) {
	switch d.Choice {
	case refund.Approve:
		if c.satisfiedBy(decisions) {
			c.Status, c.ApprovedAt = refund.Paying, c.now
			c.entries[len(c.entries)-1].Facts.Status = c.Status
		}
	case refund.Reject:
		c.end(refund.Rejected, refund.Reason{Code: "rejected", Message: d.Reason})
	case refund.Amend:
		c.Amended, _ = refund.NewMoney(d.Amount, c.Terms.Amount.Currency())
		c.Remark = refund.Reason{Code: "amended", Message: fmt.Sprintf("A reviewer lowered the amount to %s: %s", c.Amended, d.Reason)}
		c.Unamended, c.Terms.Amount = cmp.Or(c.Unamended, c.Terms.Amount), c.Amended
		c.void(store.Amended)
	case refund.Escalate:
		c.Floor = c.Floor.With(refund.Need{Role: refund.Supervisor, Approvals: 1})
		c.void(store.Escalated)
	case refund.Hold:
		c.HeldSince, c.HeldUntil = cmp.Or(c.HeldSince, c.now), d.HoldUntil.UTC().Truncate(time.Microsecond)
		c.void(store.Held)
	}
}

// satisfiedBy derives authority from the decisions themselves: approvals of this
// very fingerprint, by people as they stand now. A status grants nothing.
func (c *change) satisfiedBy(decisions []store.Decision) bool {
	var approvers [][]refund.Role
	confirmed := false
	for _, d := range decisions {
		if d.Choice != refund.Approve || d.Fingerprint != c.Fingerprint {
			continue
		}
		if d.By.ID == "" {
			confirmed = true
		} else {
			approvers = append(approvers, d.By.Roles)
		}
	}
	return c.Route == refund.Auto || c.Route == refund.Confirm && confirmed || c.Route == refund.Review && c.Needs.MetBy(approvers)
}
