package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const lookupsAtOnce = 4

// Kind is a way in which the two ledgers differ.
type Kind string

// The kinds of difference.
const (
	PaidTwice      Kind = "paid_twice"      // the provider has a second refund for one request
	UnknownRequest Kind = "unknown_request" // it names a request that the store does not have
	OutsideGate    Kind = "outside_gate"    // it was made without the gate
	Missing        Kind = "missing"         // the gate has a receipt, and the provider no such refund
	AmountDiffers  Kind = "amount_differs"
	StatusDiffers  Kind = "status_differs"
	ReceiptDiffers Kind = "receipt_differs"
	Unsettled      Kind = "unsettled" // the gate does not know yet, and the provider shows nothing
)

// Difference is one refund on which the ledgers disagree.
type Difference struct {
	Kind      Kind
	RequestID refund.ID
	OrderID   string
	Ours      Side
	Theirs    Side
}

// Side is one ledger's word. It is zero where that ledger has nothing.
type Side struct {
	Status    string
	Amount    refund.Money // zero where the provider was only asked for a status
	ReceiptID string
}

// Reconciliation is the outcome of comparing a period.
type Reconciliation struct {
	Differences []Difference
	// Listed says that the provider showed its ledger. If it did not, refunds
	// made outside the gate and second refunds cannot have been seen.
	Listed   bool
	Compared int // requests, in status, receipt and amount
	LookedUp int // requests, in status and receipt only
	UnderWay int // requests that are being sent right now, and were left out
}

// Reconcile compares a period of a tenant's refunds with the provider's. An error
// means that the comparison is incomplete.
func Reconcile(ctx context.Context, s *store.Store, tenant string, provider providers.Payments, p Period) (Reconciliation, error) {
	c := comparison{
		q: s.Read(ctx), tenant: tenant, provider: provider,
		matched: map[refund.ID]bool{}, paid: map[refund.ID]string{}, unclaimed: map[string]providers.Listed{},
	}
	if err := c.theirs(ctx, p); err != nil {
		return Reconciliation{}, err
	}
	if err := c.ours(ctx, p); err != nil {
		return Reconciliation{}, err
	}
	for _, l := range c.unclaimed {
		c.stranger(OutsideGate, l)
	}
	slices.SortFunc(c.Differences, func(a, b Difference) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.RequestID, b.RequestID), cmp.Compare(a.Theirs.ReceiptID, b.Theirs.ReceiptID))
	})
	return c.Reconciliation, nil
}

type comparison struct {
	Reconciliation
	q        store.Queries
	tenant   string
	provider providers.Payments

	matched   map[refund.ID]bool
	paid      map[refund.ID]string        // the first listed refund that moved money
	unclaimed map[string]providers.Listed // by its id: those that name no request
}

// theirs goes through the provider's ledger, if it shows one.
func (c *comparison) theirs(ctx context.Context, p Period) error {
	lister, ok := c.provider.(providers.Lister)
	if !ok {
		return nil
	}
	for l, err := range lister.Refunds(ctx, p.Since, p.Before) {
		if errors.Is(err, providers.ErrCannotList) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("the provider's refunds could not be listed: %s", providers.Summary(err))
		}
		if err := c.listed(l); err != nil {
			return err
		}
	}
	c.Listed = true
	return nil
}

func (c *comparison) listed(l providers.Listed) error {
	if l.RequestID == "" {
		c.unclaimed[l.ID] = l
		return nil
	}
	r, err := c.q.Request(l.RequestID)
	failed := l.Status == refund.ReceiptFailed
	switch {
	case errors.Is(err, store.ErrNotFound):
		c.stranger(UnknownRequest, l)
	case err != nil:
		return err
	case r.Tenant != c.tenant: // tenants may share an account
	case failed && l.ID != receiptOf(r).ID: // another try, which moved nothing
	case !failed && c.paid[r.ID] != "":
		if c.paid[r.ID] != l.ID {
			c.differ(PaidTwice, r, l)
		}
	default:
		if c.matched[r.ID] = true; !failed {
			c.paid[r.ID] = l.ID
		}
		c.compare(r, l)
	}
	return nil
}

// ours asks about each of our refunds that the list did not hold. The two clocks
// differ, so one near an end of the period may be on its other side.
func (c *comparison) ours(ctx context.Context, p Period) error {
	for after := int64(0); ; {
		page, err := c.q.RefundsBetween(c.tenant, p.Since, p.Before, after, pageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		after = page[len(page)-1].Seq
		var unseen []store.Request
		for _, r := range page {
			if l, ok := c.unclaimed[receiptOf(r).ID]; ok && !c.matched[r.ID] {
				delete(c.unclaimed, l.ID)
				c.compare(r, l)
			} else if r.WasSent() && !c.matched[r.ID] {
				unseen = append(unseen, r)
			}
		}
		if err := c.lookUp(ctx, unseen); err != nil {
			return err
		}
	}
}

func (c *comparison) lookUp(ctx context.Context, requests []store.Request) error {
	found := make([]refund.Receipt, len(requests))
	lookups, ctx := errgroup.WithContext(ctx)
	lookups.SetLimit(lookupsAtOnce)
	for i, r := range requests {
		lookups.Go(func() (err error) {
			if found[i], err = c.provider.Lookup(ctx, gate.PayoutOf(r)); err != nil && !errors.Is(err, providers.ErrNotFound) {
				return fmt.Errorf("the provider could not be asked for request %s: %s", r.ID, providers.Summary(err))
			}
			return nil
		})
	}
	if err := lookups.Wait(); err != nil {
		return err
	}
	for i, r := range requests {
		c.compare(r, providers.Listed{Receipt: found[i]})
	}
	return nil
}

// compare takes the zero Listed for "the provider has no such refund".
func (c *comparison) compare(r store.Request, l providers.Listed) {
	switch {
	case r.Status == refund.Paying && r.Receipt == nil && r.WasSent():
		c.UnderWay++
		return
	case l.Amount.IsZero():
		c.LookedUp++
	default:
		c.Compared++
	}
	if kind := differenceOf(r, l); kind != "" {
		c.differ(kind, r, l)
	}
}

func differenceOf(r store.Request, l providers.Listed) Kind {
	ours := receiptOf(r)
	movesMoney := func(receipt refund.Receipt) bool { return receipt.ID != "" && receipt.Status != refund.ReceiptFailed }
	switch {
	case r.Status == refund.Unknown && l.ID == "":
		return Unsettled
	case r.Status != refund.Unknown && !movesMoney(ours) && !movesMoney(l.Receipt):
		return ""
	case l.ID == "":
		return Missing
	case !l.Amount.IsZero() && l.Amount != r.Terms.Amount:
		return AmountDiffers
	case l.Status != ours.Status:
		return StatusDiffers
	case l.ID != ours.ID:
		return ReceiptDiffers
	}
	return ""
}

func (c *comparison) differ(kind Kind, r store.Request, l providers.Listed) {
	c.Differences = append(c.Differences, Difference{kind, r.ID, r.Terms.OrderID, Side{string(r.Status), r.Terms.Amount, receiptOf(r).ID}, sideOf(l)})
}

// stranger notes a refund that no request accounts for, unless it moved nothing.
func (c *comparison) stranger(kind Kind, l providers.Listed) {
	if l.Status != refund.ReceiptFailed {
		c.Differences = append(c.Differences, Difference{kind, l.RequestID, l.OrderID, Side{}, sideOf(l)})
	}
}

func sideOf(l providers.Listed) Side { return Side{string(l.Status), l.Amount, l.ID} }
