package stripe

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/http"
	"time"

	sdk "github.com/stripe/stripe-go/v85"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/refund"
)

// The metadata on each of our refunds. The request's id is the only way to find
// a refund again, since Stripe has no lookup by idempotency key.
const (
	RequestIDKey = "refundgate_request_id"
	OrderIDKey   = "refundgate_order_id"
)

// Send implements [providers.Payments]. Stripe has no order versions, so it
// never returns [providers.ErrOrderChanged].
func (c *Client) Send(ctx context.Context, p providers.Payout) (refund.Receipt, error) {
	if c.writeKey == "" {
		return refund.Receipt{}, fmt.Errorf("%w: this process holds no write key", providers.ErrNotSent)
	}
	if err := p.Check(); err != nil {
		return refund.Receipt{}, fmt.Errorf("%w: %w", providers.ErrNotSent, err)
	}
	params, err := createParams(ctx, p)
	if err != nil {
		return refund.Receipt{}, err
	}
	var made sdk.Refund
	if err := c.backend.Call(http.MethodPost, "/v1/refunds", c.writeKey, params, &made); err != nil {
		return refund.Receipt{}, sendError(err)
	}
	receipt, err := receiptFor(p, made)
	if err == nil && made.LastResponse.Header.Get("Idempotent-Replayed") == "true" {
		return c.present(ctx, p, receipt.ID), nil
	}
	return receipt, err
}

// createParams sends no reason. Ours is an agent's claim, and Stripe's
// "fraudulent" would block the customer's card and e-mail address.
func createParams(ctx context.Context, p providers.Payout) (*sdk.RefundCreateParams, error) {
	ref, ok := parseRef(p.ProviderRef)
	if !ok {
		return nil, &providers.Refusal{Reason: "the destination's provider_ref names no Stripe charge or PaymentIntent, so Stripe cannot pay it"}
	}
	units, err := toUnits(p.Terms.Amount)
	if err != nil {
		return nil, &providers.Refusal{Reason: err.Error()}
	}
	return &sdk.RefundCreateParams{
		Params: sdk.Params{Context: ctx, IdempotencyKey: &p.Key},
		Charge: ref.charge, PaymentIntent: ref.intent, Amount: &units,
		Metadata: map[string]string{RequestIDKey: string(p.RequestID), OrderIDKey: p.Terms.OrderID},
	}, nil
}

// present follows up a replayed answer, which shows the refund as it first was.
// If it cannot be read now it is pending: it exists, and a lookup will say more.
func (c *Client) present(ctx context.Context, p providers.Payout, id string) refund.Receipt {
	var now sdk.Refund
	if c.backend.Call(http.MethodGet, sdk.FormatURLPath("/v1/refunds/%s", id), c.readKey, &sdk.Params{Context: ctx}, &now) == nil {
		if receipt, err := receiptFor(p, now); err == nil {
			return receipt
		}
	}
	return refund.Receipt{ID: id, Status: refund.ReceiptPending}
}

// Lookup implements [providers.Payments]. It reads every page of the payment's
// refunds. Should the request have two, one that moved money outranks one that
// failed.
func (c *Client) Lookup(ctx context.Context, p providers.Payout) (found refund.Receipt, err error) {
	ref, ok := parseRef(p.ProviderRef)
	if !ok || p.RequestID == "" {
		return refund.Receipt{}, providers.ErrNotFound
	}
	for r, err := range c.refunds(ctx, &sdk.RefundListParams{Charge: ref.charge, PaymentIntent: ref.intent}) {
		if err != nil {
			return refund.Receipt{}, err
		}
		if r.RequestID != p.RequestID {
			continue
		}
		if err := checkAmount(p, r); err != nil {
			return refund.Receipt{}, err
		}
		if found.ID == "" || r.Status != refund.ReceiptFailed {
			found = r.Receipt
		}
	}
	if found.ID == "" {
		return refund.Receipt{}, providers.ErrNotFound
	}
	return found, nil
}

// Refunds implements [providers.Lister]. The order of a refund made outside the
// gate is its charge.
func (c *Client) Refunds(ctx context.Context, from, to time.Time) iter.Seq2[providers.Listed, error] {
	return func(yield func(providers.Listed, error) bool) {
		// Stripe counts whole seconds, so ask for a little more and trim it here.
		period := &sdk.RangeQueryParams{GreaterThanOrEqual: max(0, from.Unix()), LesserThanOrEqual: max(1, to.Unix())}
		for r, err := range c.refunds(ctx, &sdk.RefundListParams{CreatedRange: period}) {
			wanted := err != nil || (!r.At.Before(from) && r.At.Before(to))
			if wanted && !yield(r, err) {
				return
			}
		}
	}
}

func receiptFor(p providers.Payout, r sdk.Refund) (refund.Receipt, error) {
	l, err := listed(r)
	if err = cmp.Or(err, checkAmount(p, l)); err != nil {
		return refund.Receipt{}, err
	}
	return l.Receipt, nil
}

// checkAmount holds a refund to its payout. One that differs is neither proof
// of the payout nor licence to send it.
func checkAmount(p providers.Payout, l providers.Listed) error {
	if l.Amount == p.Terms.Amount {
		return nil
	}
	return &providers.Failure{
		Phrase: "shows this request's refund with another amount",
		Detail: fmt.Sprintf("%s is for %s, not %s", l.ID, l.Amount, p.Terms.Amount),
	}
}

func listed(r sdk.Refund) (providers.Listed, error) {
	amount, amountErr := fromUnits("amount", r.Amount, r.Currency)
	receipt, receiptErr := receiptOf(r)
	if err := cmp.Or(receiptErr, amountErr); err != nil {
		return providers.Listed{}, providers.Nonsense("refund", err)
	}
	l := providers.Listed{
		Receipt: receipt, RequestID: refund.ID(r.Metadata[RequestIDKey]), OrderID: r.Metadata[OrderIDKey],
		Amount: amount, At: time.Unix(r.Created, 0).UTC(),
	}
	if l.OrderID == "" && r.Charge != nil {
		l.OrderID = r.Charge.ID
	}
	return l, nil
}

func receiptOf(r sdk.Refund) (refund.Receipt, error) {
	receipt, err := refund.Receipt{ID: r.ID}, refund.CheckName("id", r.ID)
	switch r.Status {
	case sdk.RefundStatusSucceeded:
		receipt.Status = refund.ReceiptSucceeded
	case sdk.RefundStatusPending, sdk.RefundStatusRequiresAction:
		receipt.Status = refund.ReceiptPending
	case sdk.RefundStatusFailed, sdk.RefundStatusCanceled:
		receipt.Status, receipt.FailureReason = refund.ReceiptFailed, providers.Excerpt(cmp.Or(string(r.FailureReason), string(r.Status)))
	default:
		err = cmp.Or(err, refund.Invalid("status", "%.32q is not a status that Stripe documents", r.Status))
	}
	return receipt, err
}
