package gate

import (
	"context"
	"encoding/json"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// maxChanges is how many rounds caused by changed evidence end a request. Rounds
// caused by people, a new policy or an outage are not counted.
const maxChanges = 5

// reading is one try at the evidence.
type reading struct {
	Findings           // nil if err is not
	err      error     // in the provider's own words
	at       time.Time // when the try began, so that its age is never understated
	revision string    // of the policy that said what to read
}

func (read reading) later() error {
	return &Later{"the evidence could not be read: " + providers.Summary(read.err)}
}

// read fails only if the gate itself does; the outside's failure is in the reading.
func (g *Gate) read(ctx context.Context, r store.Request) (reading, error) {
	action, err := g.action(r)
	if err != nil {
		return reading{}, err
	}
	policy, err := g.Policy(ctx, r.Tenant)
	if err != nil {
		return reading{}, err
	}
	read := reading{at: g.Now(), revision: policy.Revision}
	read.Findings, read.err = action.Read(ctx, r, policy.Policy)
	return read, nil
}

// policyFor returns the policy in force, if it is the one that read was made under.
func (c *change) policyFor(read reading) (*policies.Policy, error) {
	policy, err := c.policy()
	if err == nil && policy.Revision != read.revision {
		return nil, &Later{"the policy changed while the evidence was read"}
	}
	return policy, err
}

// Assess is the step that reads the evidence, routes the request and persists
// its package.
func (g *Gate) Assess(ctx context.Context, run Run) (Step, error) {
	r, err := g.load(ctx, run)
	if err == nil && r.Restored {
		r, err = g.reconcile(ctx, run.caller(), r)
	}
	if err == nil && r.Status == refund.Checking {
		r, err = g.assess(ctx, run.caller(), r)
	}
	return StepOf(r), err
}

func (g *Gate) assess(ctx context.Context, by caller, r store.Request) (store.Request, error) {
	read, err := g.read(ctx, r)
	if err != nil {
		return r, err
	}
	return g.change(ctx, by, r.ID, func(c *change) error {
		if c.Status != refund.Checking || c.Round != r.Round {
			return nil
		}
		policy, err := c.policyFor(read)
		switch {
		case err != nil:
			return err
		case read.err != nil:
			return c.unreadable(read, policy)
		default:
			return c.openRound(read, policy)
		}
	})
}

// unreadable waits for the evidence until the policy's patience runs out.
func (c *change) unreadable(read reading, policy *policies.Policy) error {
	if c.UnreadSince.IsZero() {
		c.UnreadSince = read.at
		c.troubled(c.record(store.EvidenceUnreadable), read.err)
	}
	if c.now.Sub(c.UnreadSince) < policy.EvidenceTimeout {
		return read.later()
	}
	c.end(refund.Unverified, refund.Reason{Code: "evidence_unavailable", Message: "The facts could not be read in time, so nothing was done."})
	return nil
}

// troubled keeps the far side's own words with the request and on an entry.
func (c *change) troubled(e *store.Entry, err error) {
	c.Trouble = clip(err.Error())
	c.tell(e, store.Private{Provider: c.Trouble})
}

// openRound routes the request afresh, and persists the package.
func (c *change) openRound(read reading, policy *policies.Policy) error {
	a, err := read.Assess(c.tx.Queries, *c.Request, policy, c.now)
	if err != nil {
		return err
	}
	if a.Route != refund.Deny && c.Changes >= maxChanges {
		c.end(refund.Expired, refund.Reason{Code: "too_many_rounds", Message: "The facts kept changing, so nothing was done."})
		return nil
	}
	c.Round++
	c.ExpiresAt = latest(c.now.Add(policy.ExpiresAfter), c.HeldUntil)
	pkg, err := packageOf(*c.Request, a, policy)
	if err != nil {
		return err
	}
	if err := c.tx.AddRound(store.Round{Cause: c.Cause, ReadAt: read.at, Package: pkg}); err != nil {
		return err
	}
	c.Route, c.Reasons, c.Needs, c.Fingerprint, c.PolicyRevision = a.Route, a.Reasons, a.Needs, pkg.Fingerprint, policy.Revision
	c.Terms, c.ProviderRef, c.Defaults = a.Terms, a.ProviderRef, a.Defaults
	c.UnreadSince, c.Trouble = time.Time{}, ""
	c.takeRoute(a)
	return nil
}

func (c *change) takeRoute(a Assessment) {
	switch a.Route {
	case refund.Auto:
		c.Status, c.ApprovedAt = refund.Paying, c.now
	case refund.Confirm, refund.Review:
		c.Status = refund.Pending
	default:
		defer c.end(refund.Denied, refund.Reason{})
	}
	e := c.record(store.RoundOpened)
	e.Facts.Cause, e.Facts.Rules = c.Cause, codes(a.Reasons)
	for _, evidence := range a.Evidence {
		e.Facts.Evidence = append(e.Facts.Evidence, evidence.Digest)
	}
	if a.Foreign {
		e.Facts.Code = ForeignOrder
	}
}

// packageOf builds the package of r's round. A rebuild uses the stored round
// and deadline, so only a real change moves the fingerprint.
func packageOf(r store.Request, a Assessment, policy *policies.Policy) (refund.Package, error) {
	arguments, err := json.Marshal(a.Arguments)
	if err != nil {
		return refund.Package{}, err
	}
	return refund.Package{
		RequestID: r.ID, Round: r.Round, Action: r.Action, Arguments: arguments, Target: a.Target, Evidence: a.Evidence,
		Claims:     refund.Claims{Reason: r.Asked.Reason, Message: r.Asked.Message, Rationale: r.Asked.Rationale},
		Unverified: a.Unverified, Risk: refund.RiskOf(a.Route, a.Needs), Route: a.Route,
		PolicyRevision: policy.Revision, Rules: a.Reasons, Needs: a.Needs,
		AskedBy:   refund.Asker{App: r.App, Session: r.SessionID, RequestedBy: r.Asked.RequestedBy},
		ExpiresAt: r.ExpiresAt, OnReject: "The request ends, nothing is done, and the agent is given the reason.",
	}.Sealed()
}

// rebuild assesses the request again, and says why its package no longer holds.
// The cause is empty if it does.
func (c *change) rebuild(read reading, policy *policies.Policy) (Assessment, store.Cause, error) {
	a, err := read.Assess(c.tx.Queries, *c.Request, policy, c.now)
	if err != nil {
		return a, "", err
	}
	pkg, err := packageOf(*c.Request, a, policy)
	switch {
	case err != nil || pkg.Fingerprint == c.Fingerprint:
		return a, "", err
	case policy.Revision != c.PolicyRevision:
		return a, store.PolicyChanged, nil
	default:
		return a, store.EvidenceChanged, nil
	}
}

// void ends the round and its votes. What it needed becomes the floor, so the
// approvals that a request needs never go down.
func (c *change) void(cause store.Cause) {
	if cause == store.EvidenceChanged {
		c.Changes++
	}
	c.Status, c.Cause, c.Floor, c.ApprovedAt = refund.Checking, cause, c.Floor.With(c.Needs...), time.Time{}
	c.UnreadSince = time.Time{}
	c.record(store.RoundVoided).Facts.Cause = cause
}

// reviewedFloor is a floor that needs a person, whatever the policy says.
func (c *change) reviewedFloor() refund.Needs {
	if floor := c.Floor.With(c.Needs...); len(floor) > 0 {
		return floor
	}
	return refund.Needs{{Role: refund.Reviewer, Approvals: 1}}
}

// closeIfOver ends a waiting round whose deadline has passed or whose policy
// has been replaced.
func (c *change) closeIfOver() error {
	if c.expireIfDue(); c.Status != refund.Pending {
		return nil
	}
	policy, err := c.policy()
	if err == nil && policy.Revision != c.PolicyRevision {
		c.void(store.PolicyChanged)
	}
	return err
}

func (c *change) expireIfDue() {
	if c.Status == refund.Pending && !c.now.Before(c.ExpiresAt) {
		c.end(refund.Expired, refund.Reason{Code: "no_decision", Message: "Nobody decided in time, so nothing was done."}).Actor = store.TheGate
	}
}

// Refresh brings a request up to date before a person looks at it, so that they
// are not shown a round that is already doomed. It returns a [*Later], beside
// the request as it stands, if the evidence cannot be read now.
func (g *Gate) Refresh(ctx context.Context, r store.Request) (store.Request, error) {
	if r.Status != refund.Pending && r.Status != refund.Checking || r.Restored {
		return r, nil
	}
	read, err := g.read(ctx, r)
	if err != nil {
		return r, err
	}
	if read.err != nil {
		return r, read.later()
	}
	return g.change(ctx, theGate, r.ID, func(c *change) error {
		policy, err := c.policyFor(read)
		if c.expireIfDue(); err != nil || c.Round != r.Round {
			return err
		}
		if c.Status == refund.Pending {
			_, cause, err := c.rebuild(read, policy)
			if err != nil || cause == "" {
				return err
			}
			c.void(cause)
		}
		if c.Status != refund.Checking {
			return nil
		}
		return c.openRound(read, policy)
	})
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
