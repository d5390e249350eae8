// Package learn gives a policy's owner what stored requests have to teach: how
// a candidate policy would have routed them, rules that people's decisions bear
// out, and test cases from feedback. It only reads, and applies nothing.
package learn

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/refund"
)

// Concern ranks a change of route, gravest first.
type Concern int

// The concerns. To pay is to pay with no reviewer.
const (
	PaysRejected  Concern = iota // a person rejected it, and the candidate would pay it
	PaysRegretted                // it was found wrong afterwards, and the candidate would pay it
	RoutesOtherwise
)

// Shift is a request that a candidate policy would route differently.
type Shift struct {
	ID         refund.ID
	Was, Would refund.Route
	Amount     refund.Money // the zero Money for a tool call
	Tool       string
	Status     refund.Status // how it really went
	Reasons    []string      // the candidate's
	Concern    Concern
}

// Flow adds up the shifts between two routes, in one currency. Tool calls have none.
type Flow struct {
	Was, Would refund.Route
	Requests   int
	Amount     refund.Money
}

// Comparison sums a replay up.
type Comparison struct {
	Judged, Changed int
	Skipped         map[gate.Skip]int
	Flows           []Flow
}

// Compare replays requests as if a candidate had been in force, and passes each
// one whose route would change to visit, oldest first.
func Compare(ctx context.Context, g *gate.Gate, how gate.Replay, visit func(Shift) error) (Comparison, error) {
	c := Comparison{Skipped: map[gate.Skip]int{}}
	how.WhatIf = true
	err := g.Replay(ctx, how, func(r gate.Replayed) error {
		if r.Skipped != "" {
			c.Skipped[r.Skipped]++
			return nil
		}
		if c.Judged++; r.Verdict.Route == r.Was {
			return nil
		}
		shift := shiftOf(r)
		c.add(shift)
		return visit(shift)
	})
	return c, err
}

func shiftOf(r gate.Replayed) Shift {
	s := Shift{
		ID: r.ID, Was: r.Was, Would: r.Verdict.Route, Amount: cmp.Or(r.Verdict.Terms.Amount, r.Terms.Amount),
		Status: r.Status, Reasons: codes(r.Verdict.Reasons), Concern: RoutesOtherwise,
	}
	if r.Asked.Call != nil {
		s.Tool = r.Asked.Call.Tool
	}
	switch pays := needsNobody(s.Would); {
	case pays && r.Status == refund.Rejected:
		s.Concern = PaysRejected
	case pays && r.WentWrong():
		s.Concern = PaysRegretted
	}
	return s
}

func (c *Comparison) add(s Shift) {
	i, found := slices.BinarySearchFunc(c.Flows, s, func(f Flow, s Shift) int {
		return cmp.Or(cmp.Compare(f.Was, s.Was), cmp.Compare(f.Would, s.Would), cmp.Compare(f.Amount.Currency(), s.Amount.Currency()))
	})
	if !found {
		c.Flows = slices.Insert(c.Flows, i, Flow{s.Was, s.Would, 0, refund.Minor(0, s.Amount.Currency())})
	}
	c.Changed++
	c.Flows[i].Requests++
	c.Flows[i].Amount = Sum(c.Flows[i].Amount, s.Amount)
}

// Sum adds an amount to a total of any number of them, which stops at the
// largest one that can be held.
func Sum(total, amount refund.Money) refund.Money {
	return total.Add(amount.Min(refund.Minor(math.MaxInt64-total.Minor(), total.Currency())))
}

func needsNobody(route refund.Route) bool { return route == refund.Auto || route == refund.Confirm }

func codes(reasons []refund.Reason) []string {
	all := make([]string, len(reasons))
	for i, reason := range reasons {
		all[i] = reason.Code
	}
	return all
}
