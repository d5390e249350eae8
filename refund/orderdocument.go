package refund

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// The limits on an order, beside [MaxLines] and [MaxQuantity].
const (
	MaxPaymentMethods = 100
	MaxNotes          = 1_000
	MaxNesting        = 16 // of attributes and metadata
)

// OrderDocument is an order as the shop contract writes it, not yet checked.
type OrderDocument struct {
	ID             string                  `json:"id"`
	Aliases        []string                `json:"aliases,omitempty" doc:"Other ids that the shop answers to for this order."`
	CustomerID     string                  `json:"customer_id,omitempty" doc:"Without one, the owner is guest: followed by the order's id."`
	Status         string                  `json:"status"`
	Currency       Currency                `json:"currency"`
	Paid           Decimal                 `json:"paid"`
	Refunded       Decimal                 `json:"refunded" doc:"Includes refunds under way."`
	Disputed       bool                    `json:"disputed" required:"false"`
	PlacedAt       time.Time               `json:"placed_at,omitzero"`
	DeliveredAt    time.Time               `json:"delivered_at,omitzero"`
	Version        string                  `json:"version,omitempty" doc:"Sent back as If-Match with a refund."`
	Items          []LineDocument          `json:"items,omitempty"`
	PaymentMethods []PaymentMethodDocument `json:"payment_methods"`
	Notes          []Note                  `json:"notes,omitempty" doc:"Untrusted text."`
	Attributes     map[string]any          `json:"attributes,omitempty"`
}

// LineDocument is a [Line] on the wire.
type LineDocument struct {
	ID               string         `json:"id"`
	Name             string         `json:"name" required:"false"`
	Quantity         int            `json:"quantity"`
	RefundedQuantity int            `json:"refunded_quantity" required:"false"`
	UnitPrice        Decimal        `json:"unit_price" doc:"What the customer paid for one unit."`
	Attributes       map[string]any `json:"attributes,omitempty"`
}

// PaymentMethodDocument is a [PaymentMethod] on the wire.
type PaymentMethodDocument struct {
	ID          string  `json:"id"`
	Kind        string  `json:"kind" required:"false"`
	Original    bool    `json:"original" required:"false"`
	Refundable  Decimal `json:"refundable,omitempty" doc:"Its share of a split payment."`
	ProviderRef string  `json:"provider_ref,omitempty" doc:"Its payment at the provider."`
}

// Order checks the document. The error is a [*FieldError].
func (d OrderDocument) Order() (Order, error) {
	c, err := ParseCurrency(string(d.Currency))
	if err != nil {
		return Order{}, Invalid("currency", "%v", err)
	}
	r := orderReader{currency: c}
	r.note(CheckName("id", d.ID))
	r.note(CheckOptionalName("customer_id", d.CustomerID))
	r.note(CheckOptionalName("version", d.Version))
	r.atMost("items", len(d.Items), MaxLines)
	r.atMost("payment_methods", len(d.PaymentMethods), MaxPaymentMethods)
	r.atMost("notes", len(d.Notes), MaxNotes)
	o := Order{
		ID: d.ID, Aliases: d.Aliases, CustomerID: cmp.Or(d.CustomerID, "guest:"+d.ID), Status: d.Status,
		Paid: r.money("paid", d.Paid), Refunded: r.money("refunded", d.Refunded), Disputed: d.Disputed,
		PlacedAt: d.PlacedAt.UTC(), DeliveredAt: d.DeliveredAt.UTC(), Version: d.Version,
		Lines: r.lines(d.Items), PaymentMethods: r.paymentMethods(d.PaymentMethods),
		Notes: d.Notes, Attributes: r.attributes("attributes", d.Attributes),
	}
	if r.err != nil {
		return Order{}, r.err
	}
	return o, nil
}

// Document writes the order as the shop contract does.
func (o Order) Document() OrderDocument {
	d := OrderDocument{
		ID: o.ID, Aliases: o.Aliases, CustomerID: o.CustomerID, Status: o.Status, Currency: o.Currency(),
		Paid: o.Paid.Decimal(), Refunded: o.Refunded.Decimal(), Disputed: o.Disputed,
		PlacedAt: o.PlacedAt, DeliveredAt: o.DeliveredAt, Version: o.Version,
		PaymentMethods: []PaymentMethodDocument{}, Notes: o.Notes, Attributes: o.Attributes,
	}
	for _, l := range o.Lines {
		d.Items = append(d.Items, LineDocument{l.ID, l.Name, l.Quantity, l.RefundedQuantity, l.UnitPrice.Decimal(), l.Attributes})
	}
	for _, m := range o.PaymentMethods {
		d.PaymentMethods = append(d.PaymentMethods, PaymentMethodDocument{m.ID, m.Kind, m.Original, m.Refundable.Decimal(), m.ProviderRef})
	}
	return d
}

// orderReader reads the parts of one document and keeps the first mistake.
type orderReader struct {
	currency Currency
	err      error
}

func (r *orderReader) note(err error) { r.err = cmp.Or(r.err, err) }

func (r *orderReader) atMost(field string, n, limit int) {
	if n > limit {
		r.note(Invalid(field, "has %d entries, and the limit is %d", n, limit))
	}
}

// money drops trailing zeros first: shops' databases write "129.0000".
func (r *orderReader) money(field string, amount Decimal) Money {
	if whole, fraction, ok := strings.Cut(string(amount), "."); ok && fraction != "" {
		amount = Decimal(strings.TrimSuffix(whole+"."+strings.TrimRight(fraction, "0"), "."))
	}
	m, err := NewMoney(amount, r.currency)
	if err != nil {
		r.note(Invalid(field, "%v", err))
	}
	return m
}

func (r *orderReader) attributes(field string, attributes map[string]any) map[string]any {
	if nesting(attributes) > MaxNesting {
		r.note(Invalid(field, "is nested deeper than the limit of %d", MaxNesting))
	}
	return attributes
}

func (r *orderReader) unique(field, id string, seen map[string]bool) {
	r.note(CheckName(field, id))
	if seen[id] {
		r.note(Invalid(field, "is used twice; give each entry its own id"))
	}
	seen[id] = true
}

func (r *orderReader) lines(items []LineDocument) []Line {
	var lines []Line
	seen, room := make(map[string]bool, len(items)), int64(MaxMinorUnits)
	for i, item := range items {
		at := fmt.Sprintf("items[%d].", i)
		r.unique(at+"id", item.ID, seen)
		price := r.money(at+"unit_price", item.UnitPrice)
		switch {
		case item.Quantity < 0 || item.Quantity > MaxQuantity:
			r.note(Invalid(at+"quantity", "must be from 0 to %d", MaxQuantity))
		case item.RefundedQuantity < 0 || item.RefundedQuantity > item.Quantity:
			r.note(Invalid(at+"refunded_quantity", "must be from 0 to the quantity"))
		case item.Quantity > 0 && price.Minor() > room/int64(item.Quantity):
			r.note(Invalid(at+"unit_price", "takes the order past the largest amount"))
		}
		if r.err != nil {
			return nil
		}
		room -= price.Times(item.Quantity).Minor()
		lines = append(lines, Line{item.ID, item.Name, item.Quantity, item.RefundedQuantity, price, r.attributes(at+"attributes", item.Attributes)})
	}
	return lines
}

func (r *orderReader) paymentMethods(documents []PaymentMethodDocument) []PaymentMethod {
	var methods []PaymentMethod
	seen := map[string]bool{}
	for i, d := range documents {
		at := fmt.Sprintf("payment_methods[%d].", i)
		r.unique(at+"id", d.ID, seen)
		m := PaymentMethod{ID: d.ID, Kind: d.Kind, Original: d.Original, ProviderRef: d.ProviderRef}
		if d.Refundable != "" {
			m.Refundable = r.money(at+"refundable", d.Refundable)
		}
		methods = append(methods, m)
	}
	return methods
}
