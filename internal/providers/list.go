package providers

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Lister is a [Payments] that can show its own ledger, to compare with ours.
type Lister interface {
	// Refunds yields every refund made at or after from and before to, in no
	// promised order. An error is the last thing yielded, and means that the
	// list is incomplete.
	Refunds(ctx context.Context, from, to time.Time) iter.Seq2[Listed, error]
}

// Listed is one refund in the provider's ledger.
type Listed struct {
	refund.Receipt
	RequestID refund.ID // empty if it was made outside the gate
	OrderID   string
	Amount    refund.Money
	At        time.Time
}

// ErrCannotList means that the provider does not offer its ledger.
var ErrCannotList = errors.New("cannot list refunds")

// ErrEndlessList means that the provider's pages go round in a circle, or on
// past any real ledger.
var ErrEndlessList = errors.New("answered with pages that never end")
