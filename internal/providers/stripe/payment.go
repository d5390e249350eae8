package stripe

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"

	sdk "github.com/stripe/stripe-go/v85"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/refund"
)

// reference names a payment by exactly one of its two ids.
type reference struct{ charge, intent *string }

// py_ is the prefix of a charge that was not made with a card.
var refShape = regexp.MustCompile(`^(ch|py|pi)_[\w-]{1,252}$`)

func parseRef(id string) (ref reference, ok bool) {
	if strings.HasPrefix(id, "pi_") {
		return reference{intent: &id}, refShape.MatchString(id)
	}
	return reference{charge: &id}, refShape.MatchString(id)
}

// standing is how a payment's disputes bear on a refund.
type standing string

const (
	undisputed  standing = "none"
	questioned  standing = "refundable" // an inquiry, or a dispute that was won
	chargedBack standing = "not_refundable"
)

// payment is what Stripe knows of one charge. Its JSON is evidence, so it holds
// totals and not refunds: one that goes from pending to succeeded voids no approval.
type payment struct {
	Charge   string           `json:"charge"`
	Intent   string           `json:"payment_intent,omitempty"`
	Status   sdk.ChargeStatus `json:"status"`
	Captured refund.Money     `json:"captured"`
	Refunded refund.Money     `json:"refunded"`
	Dispute  standing         `json:"dispute"`

	byGate refund.Money // the part of Refunded that the gate sent
	source *sdk.Charge
}

func (p payment) left() refund.Money { return p.Captured.Less(p.Refunded) }

// payment returns [providers.ErrNotFound] if id names no charge, and no
// PaymentIntent that has one.
func (c *Client) payment(ctx context.Context, id string) (payment, error) {
	charge, err := c.charge(ctx, id)
	if r, ok := errors.AsType[*rejection](err); errors.Is(err, providers.ErrNotFound) || (ok && r.missing()) {
		return payment{}, providers.ErrNotFound
	}
	if err != nil {
		return payment{}, callError("charge", err)
	}
	p, err := readCharge(charge)
	if err != nil {
		return payment{}, providers.Nonsense("charge", err)
	}
	if err := c.addRefunds(ctx, &p); err != nil {
		return payment{}, err
	}
	if charge.Disputed {
		p.Dispute, err = c.standing(ctx, charge.ID)
	}
	return p, err
}

func (c *Client) charge(ctx context.Context, id string) (*sdk.Charge, error) {
	ref, ok := parseRef(id)
	if !ok {
		return nil, providers.ErrNotFound
	}
	if ref.charge != nil {
		var charge sdk.Charge
		return &charge, c.backend.Call(http.MethodGet, "/v1/charges/"+id, c.readKey, &sdk.Params{Context: ctx}, &charge)
	}
	var intent sdk.PaymentIntent
	params := &sdk.PaymentIntentRetrieveParams{Params: sdk.Params{Context: ctx}, Expand: []*string{new("latest_charge")}}
	switch err := c.backend.Call(http.MethodGet, "/v1/payment_intents/"+id, c.readKey, params, &intent); {
	case err != nil:
		return nil, err
	case intent.Object != "payment_intent":
		return nil, refund.Invalid("object", "is not a PaymentIntent")
	case intent.LatestCharge == nil:
		return nil, providers.ErrNotFound
	}
	return intent.LatestCharge, nil
}

// readCharge counts only what a charge that succeeded has captured: `amount` is
// what was intended, and `paid` is true of a bare authorisation.
func readCharge(charge *sdk.Charge) (payment, error) {
	// The SDK decodes a bare id as a charge with nothing refunded or disputed.
	if ref, ok := parseRef(charge.ID); !ok || ref.charge == nil || charge.Object != "charge" {
		return payment{}, refund.Invalid("object", "is not a whole charge")
	}
	captured, capturedErr := fromUnits("amount_captured", charge.AmountCaptured, charge.Currency)
	refunded, refundedErr := fromUnits("amount_refunded", charge.AmountRefunded, charge.Currency)
	nothing := refund.Minor(0, captured.Currency())
	p := payment{Charge: charge.ID, Status: charge.Status, Captured: nothing, Refunded: refunded, Dispute: undisputed, byGate: nothing, source: charge}
	if charge.Status == sdk.ChargeStatusSucceeded {
		p.Captured = captured
	}
	// A PaymentIntent's failed attempts are charges too, but not its payment.
	if charge.PaymentIntent != nil && charge.Status != sdk.ChargeStatusFailed {
		p.Intent = charge.PaymentIntent.ID
	}
	return p, cmp.Or(capturedErr, refundedErr)
}

// addRefunds takes the larger of amount_refunded and the listed refunds, since
// Stripe does not say whether the first counts pending ones.
func (c *Client) addRefunds(ctx context.Context, p *payment) error {
	total := refund.Minor(0, p.Captured.Currency())
	for r, err := range c.refunds(ctx, &sdk.RefundListParams{Charge: &p.Charge}) {
		if err != nil {
			return err
		}
		if r.Amount.Currency() != total.Currency() {
			return providers.Nonsense("refund", refund.Invalid("currency", "is not the charge's"))
		}
		if r.Status == refund.ReceiptFailed {
			continue
		}
		total = total.Add(r.Amount)
		if r.RequestID != "" {
			p.byGate = p.byGate.Add(r.Amount)
		}
	}
	p.Refunded = p.Refunded.Max(total)
	return nil
}

// standing judges a disputed charge. It is refundable only if its disputes are
// listed, and every one says so.
func (c *Client) standing(ctx context.Context, chargeID string) (standing, error) {
	found := chargedBack
	for d, err := range c.disputes(ctx, chargeID) {
		if err != nil || !d.IsChargeRefundable {
			return chargedBack, err
		}
		found = questioned
	}
	return found, nil
}
