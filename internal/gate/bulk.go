package gate

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// Pick is one request of a bulk approval, as the reviewer was shown it.
type Pick struct {
	ID          refund.ID
	Fingerprint refund.Fingerprint
}

// Picked is what came of a [Pick].
type Picked struct {
	Request store.Request
	Refusal error // nil if the approval counted
}

// ApproveInBulk approves each pick through [Gate.Decide]. Past the policy's caps
// it approves none; a pick that is refused does not stop the others. Beside an
// error it returns the picks that it had come to.
func (g *Gate) ApproveInBulk(ctx context.Context, by store.Reviewer, picks []Pick) ([]Picked, error) {
	policy, err := g.Policy(ctx, by.Tenant)
	if err != nil {
		return nil, err
	}
	picked, err := g.gather(ctx, by, picks, policy.Bulk)
	if err != nil {
		return nil, g.refuseBulk(ctx, by, "", err)
	}
	begun := store.Entry{At: g.Now(), Tenant: by.Tenant, Event: store.BulkBegun, Actor: by.Actor(), Facts: store.Facts{PolicyRevision: policy.Revision}}
	for _, pick := range picks {
		begun.Facts.Evidence = append(begun.Facts.Evidence, pick.Fingerprint)
	}
	if err := g.store.Write(ctx, func(tx *store.Tx) error { return tx.Record(begun) }); err != nil {
		return nil, err
	}
	for i, pick := range picks {
		picked[i] = g.approvePick(ctx, by, picked[i].Request, pick, policy.Bulk)
		if _, refused := errors.AsType[refund.Code](picked[i].Refusal); picked[i].Refusal != nil && !refused {
			return picked[:i], picked[i].Refusal
		}
	}
	return picked, nil
}

// gather loads the picks, and checks them together against the caps.
func (g *Gate) gather(ctx context.Context, by store.Reviewer, picks []Pick, caps policies.Bulk) ([]Picked, error) {
	switch {
	case caps.Count == 0:
		return nil, refund.Refuse(refund.WrongRoute, "The policy allows no bulk approval.")
	case len(picks) == 0 || len(picks) > caps.Count:
		return nil, refund.Refuse(refund.InvalidField, "Choose from 1 to %d requests; the policy allows no more in one step.", caps.Count)
	}
	picked := make([]Picked, len(picks))
	for i, pick := range picks {
		if refund.CheckName("id", string(pick.ID)) != nil || !digestForm.MatchString(string(pick.Fingerprint)) {
			return nil, refund.Invalid("pick", "must be a request's id and its fingerprint")
		}
		var err error
		if picked[i].Request, err = g.Request(ctx, pick.ID, InTenant(by.Tenant)); err != nil {
			return nil, err
		}
	}
	for _, most := range caps.Totals {
		if total := totalIn(most.Currency(), picked); total.Compare(most) > 0 {
			return nil, refund.Refuse(refund.InvalidField, "These come to %s, and the policy allows %s in one step.", total, most)
		}
	}
	return picked, nil
}

// digestForm keeps free text out of the audit log's facts.
var digestForm = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

func totalIn(currency refund.Currency, picked []Picked) refund.Money {
	total := refund.Minor(0, currency)
	for _, p := range picked {
		if amount := p.Request.Terms.Amount; amount.Currency() == currency {
			total = total.Add(amount)
		}
	}
	return total
}

// approvePick judges r outside the decision's transaction. That is sound because
// all that it judges is under the fingerprint, which Decide checks again.
func (g *Gate) approvePick(ctx context.Context, by store.Reviewer, r store.Request, pick Pick, caps policies.Bulk) Picked {
	err := refund.Refuse(refund.Stale, "It has changed since it was listed.")
	if pick.Fingerprint == r.Fingerprint {
		err = g.MayBulk(ctx, by, r, caps)
	}
	if err != nil {
		return Picked{r, g.refuseBulk(ctx, by, r.ID, err)}
	}
	r, err = g.Decide(ctx, by, r.ID, refund.Decision{Choice: refund.Approve, Fingerprint: pick.Fingerprint, Note: "Approved in bulk."})
	return Picked{r, err}
}

func (g *Gate) refuseBulk(ctx context.Context, by store.Reviewer, id refund.ID, refusal error) error {
	attempt := store.Entry{Tenant: by.Tenant, RequestID: id, Actor: by.Actor(), Facts: store.Facts{Attempt: "approve_in_bulk"}}
	if err := g.RecordRefusal(ctx, attempt, refusal); err != nil {
		return err
	}
	return recorded{refusal}
}

// MayBulk refuses a request that a person must open and read, or returns nil.
func (g *Gate) MayBulk(ctx context.Context, by store.Reviewer, r store.Request, caps policies.Bulk) error {
	if err := MayDecide(by, r, refund.Approve); err != nil {
		return err
	}
	why := unfitForBulk(r, caps)
	if why == "" {
		round, err := g.store.Read(ctx).Round(r.ID, r.Round)
		if err != nil {
			return err
		}
		why = packageUnfitForBulk(round.Package)
	}
	if why != "" {
		return refund.Refuse(refund.WrongRoute, "%s", why)
	}
	return nil
}

func unfitForBulk(r store.Request, caps policies.Bulk) string {
	amount := r.Terms.Amount
	total := slices.IndexFunc(caps.Totals, func(most refund.Money) bool { return most.Currency() == amount.Currency() })
	switch {
	case r.Action != refund.IssueRefund:
		return "It is a tool call."
	case r.Round != 1 || r.Asked.Reopens != "":
		return "It has changed, or been before a reviewer already."
	case len(r.Needs) != 1 || r.Needs.People() != 1:
		return "It needs more than one approval."
	case total < 0:
		return fmt.Sprintf("The policy allows no bulk approval in %s.", amount.Currency())
	case amount.Compare(caps.Totals[total]) > 0:
		return fmt.Sprintf("It is more than the %s allowed in one step.", caps.Totals[total])
	}
	return ""
}

// warnings are the gate's own reasons that point at a mistake or at fraud.
var warnings = []string{
	policies.DestinationNotOriginal, policies.EarlierRequestOpen, policies.RecentlyRejected,
	policies.PossibleDuplicate, policies.OrderIDDiffers,
}

// IsWarning reports whether a reason is one of the gate's own causes for doubt.
func IsWarning(reason refund.Reason) bool { return slices.Contains(warnings, reason.Code) }

func packageUnfitForBulk(p refund.Package) string {
	switch warning := slices.IndexFunc(p.Rules, IsWarning); {
	case len(p.Unverified) > 0:
		return "Some of its facts could not be verified."
	case warning >= 0:
		return p.Rules[warning].Message
	case PackageFlagged(p):
		return "Some of its text is flagged."
	}
	return ""
}
