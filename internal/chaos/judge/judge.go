// Package judge finds broken promises by comparing the provider's ledger with
// the fault harness's own record. It runs none of the gate's logic.
package judge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/refundgate/refundgate/refund"
)

// Kind is a way to break a promise.
type Kind string

// The kinds of violation.
const (
	PaidTwice    Kind = "paid twice"
	NoAuthority  Kind = "no authority"
	PastOrder    Kind = "past the order"
	PastLimit    Kind = "past a limit"
	LostRequest  Kind = "lost request"
	LostDecision Kind = "lost decision"
	Unfinished   Kind = "unfinished"
	WrongEnding  Kind = "wrong ending"
	OffRecord    Kind = "off the record"
)

// Violation is one broken promise.
type Violation struct {
	Kind    Kind
	Request refund.ID
	Detail  string
}

func (v Violation) String() string { return fmt.Sprintf("%s: %s: %s", v.Kind, v.Request, v.Detail) }

type verdict []Violation

func (v *verdict) add(kind Kind, id refund.ID, format string, args ...any) {
	*v = append(*v, Violation{kind, id, fmt.Sprintf(format, args...)})
}

func (v verdict) sorted() []Violation {
	slices.SortStableFunc(v, func(a, b Violation) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Request, b.Request))
	})
	return v
}

// Money judges every refund in the ledger. What it finds is final, so it may be
// asked at any moment, provided that the ledger was read before the record.
func (rec *Record) Money(ledger []Refund) []Violation {
	var v verdict
	for id, refunds := range groupBy(ledger, requestOf) {
		if len(refunds) > 1 {
			v.add(PaidTwice, id, "the ledger holds %s and %s", refunds[0].ID, refunds[1].ID)
		}
	}
	var known []Refund
	for _, r := range ledger {
		if request := rec.Requests[r.Request]; request == nil || request.Asked.OrderID != r.Terms.OrderID {
			v.add(NoAuthority, r.Request, "nobody asked for %s of order %s", r.ID, r.Terms.OrderID)
			continue
		}
		known = append(known, r)
		if err := rec.authorize(r); err != nil {
			v.add(NoAuthority, r.Request, "%s to %s: %v", r.Terms.Amount, r.Terms.Destination, err)
		}
	}
	rec.judgeOrders(&v, known)
	rec.judgeLimits(&v, known)
	return v.sorted()
}

func requestOf(r Refund) refund.ID { return r.Request }

func groupBy[K comparable, V any](list []V, key func(V) K) map[K][]V {
	groups := map[K][]V{}
	for _, item := range list {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}

func where[V any](list []V, keep func(V) bool) (kept []V) {
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
