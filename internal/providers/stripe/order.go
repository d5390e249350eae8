package stripe

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/refund"
)

// Order implements [providers.Orders] for Stripe alone. It takes either id of a
// payment. The order's own id is the charge's, which every payment has.
func (c *Client) Order(ctx context.Context, id string) (providers.Reading, error) {
	p, err := c.payment(ctx, id)
	if err != nil {
		return providers.Reading{}, err
	}
	order, err := p.document().Order()
	if err != nil {
		return providers.Reading{}, providers.Nonsense("charge", err)
	}
	return providers.Reading{Order: order, Source: Source, Conflicts: p.warnings()}, nil
}

func (p payment) document() refund.OrderDocument {
	charge := p.source
	method := refund.PaymentMethodDocument{ID: cmp.Or(charge.PaymentMethod, p.Charge), Original: true, ProviderRef: p.Charge}
	if charge.PaymentMethodDetails != nil {
		method.Kind = string(charge.PaymentMethodDetails.Type)
	}
	d := refund.OrderDocument{
		ID: p.Charge, Status: string(p.Status), Currency: p.Captured.Currency(),
		Paid: p.Captured.Decimal(), Refunded: p.Refunded.Decimal(), Disputed: p.Dispute == chargedBack,
		PlacedAt: time.Unix(charge.Created, 0), PaymentMethods: []refund.PaymentMethodDocument{method},
	}
	if p.Intent != "" {
		d.Aliases = []string{p.Intent}
	}
	if charge.Customer != nil {
		d.CustomerID = charge.Customer.ID
	}
	if charge.Description != "" {
		d.Notes = []refund.Note{{Source: "stripe_description", Text: charge.Description}}
	}
	return d
}

// warnings sends a payment that was questioned to a person, though Stripe would
// refund it.
func (p payment) warnings() []refund.Reason {
	if p.Dispute != questioned {
		return nil
	}
	return []refund.Reason{{
		Code:    "payment_questioned",
		Message: fmt.Sprintf("Stripe shows an inquiry or a past dispute on %s, and still allows a refund.", p.Charge),
	}}
}
