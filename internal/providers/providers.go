// Package providers says what the gate needs from the systems that hold orders
// and money. Each kind of system has a folder below this one.
//
// An error from a provider may quote the provider's own words, and so a
// customer's data. It goes to the store, never to a log or to Temporal.
package providers

import (
	"cmp"
	"context"
	"errors"

	"github.com/refundgate/refundgate/refund"
)

// Orders reads the facts, with read credentials only.
type Orders interface {
	// Order returns [ErrNotFound] only when the system says that there is no
	// such order. Any other error means that the facts could not be read.
	Order(ctx context.Context, id string) (Reading, error)
}

// Reading is an order and where it came from.
type Reading struct {
	// Order has the system's own id, whichever id it was asked for by. Where
	// two systems were read, it holds the stricter of each fact.
	Order refund.Order
	// Source names the system. It is fingerprinted, so it holds no address
	// that could differ between processes.
	Source string
	// Support is evidence from a second system, and Conflicts say where that
	// disagreed with the first. A conflict sends a request to a person.
	Support   []refund.Evidence
	Conflicts []refund.Reason
}

// Payments moves the money.
type Payments interface {
	// Lookup asks, with read credentials, what became of a payout. It returns
	// [ErrNotFound] when the provider shows no refund for it, which is no proof
	// that an earlier send will not still land.
	Lookup(ctx context.Context, p Payout) (refund.Receipt, error)

	// Send transmits the payout at most once. An error that is not
	// [ErrOrderChanged], [ErrNotSent] or a [*Refusal] means that money may have
	// moved.
	Send(ctx context.Context, p Payout) (refund.Receipt, error)
}

// Payout is one refund as the provider is asked for it.
type Payout struct {
	Key          string       `json:"key"` // the idempotency key
	RequestID    refund.ID    `json:"request_id"`
	Terms        refund.Terms `json:"terms"`
	ProviderRef  string       `json:"provider_ref,omitempty"`  // the destination's payment at the provider
	OrderVersion string       `json:"order_version,omitempty"` // of the evidence that the send rests on
}

// Check refuses a payout that must reach no provider: without a key it could be
// paid twice, and some providers read a missing amount as "everything".
func (p Payout) Check() error {
	if p.Terms.Amount.Minor() <= 0 {
		return refund.Invalid("amount", "must be more than zero")
	}
	return cmp.Or(refund.CheckName("key", p.Key), refund.CheckName("request_id", string(p.RequestID)))
}

var (
	// ErrNotFound is the system's definite word that it has no such thing.
	ErrNotFound = errors.New("not found")
	// ErrOrderChanged means that this send did nothing, because the order is
	// no longer at the payout's version.
	ErrOrderChanged = errors.New("the order changed")
	// ErrNotSent means that this send did nothing, and a later one may work:
	// no connection was made, or the provider turned it away at the door.
	ErrNotSent = errors.New("not sent")
)

// Refusal is the provider's final no to one send. It says nothing of any other.
type Refusal struct {
	Reason string // the provider's words
}

func (r *Refusal) Error() string { return "refused: " + r.Reason }
