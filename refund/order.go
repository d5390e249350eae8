package refund

import (
	"slices"
	"time"
)

// Order is a shop's order, checked: one currency throughout, one line an item
// id, and totals that fit. [OrderDocument] is its form on the wire.
type Order struct {
	ID             string
	Aliases        []string // other ids that the shop knows it by
	CustomerID     string
	Status         string
	Paid           Money
	Refunded       Money // includes refunds under way
	Disputed       bool
	PlacedAt       time.Time // zero where the shop gave none
	DeliveredAt    time.Time // zero where the shop gave none
	Version        string    // empty where the shop gave none
	Lines          []Line
	PaymentMethods []PaymentMethod
	Notes          []Note
	Attributes     map[string]any
}

// Line is one item of an order. Shipping is a line too.
type Line struct {
	ID               string
	Name             string
	Quantity         int
	RefundedQuantity int
	UnitPrice        Money // what the customer paid for one unit
	Attributes       map[string]any
}

// PaymentMethod is somewhere that a refund of the order may go.
type PaymentMethod struct {
	ID          string
	Kind        string
	Original    bool   // the order was paid with it
	Refundable  Money  // its share of a split payment; zero Money where it has none
	ProviderRef string // its payment at the provider
}

// Note is text on an order. Anyone may have written it, so it grants nothing.
type Note struct {
	Source string `json:"source" required:"false"`
	Text   string `json:"text"`
}

// Currency is the currency of every amount in the order.
func (o Order) Currency() Currency { return o.Paid.Currency() }

// Left is what remains to refund.
func (o Order) Left() Money { return o.Paid.Less(o.Refunded) }

// PaymentMethod finds one of the order's payment methods by id.
func (o Order) PaymentMethod(id string) (PaymentMethod, bool) {
	i := slices.IndexFunc(o.PaymentMethods, func(m PaymentMethod) bool { return m.ID == id })
	if i < 0 {
		return PaymentMethod{}, false
	}
	return o.PaymentMethods[i], true
}

// DefaultDestination is the original payment method, or empty unless there is
// exactly one.
func (o Order) DefaultDestination() string {
	found := ""
	for _, m := range o.PaymentMethods {
		if m.Original && found != "" {
			return ""
		}
		if m.Original {
			found = m.ID
		}
	}
	return found
}

// Price is what was paid for the items. It reports false if the order never
// held that many units of each.
func (o Order) Price(items []Item) (Money, bool) {
	lines := make(map[string]*Line, len(o.Lines))
	for i := range o.Lines {
		lines[o.Lines[i].ID] = &o.Lines[i]
	}
	total := Minor(0, o.Currency())
	for _, item := range items {
		line := lines[item.ID]
		if line == nil || item.Quantity > line.Quantity {
			return Money{}, false
		}
		total = total.Add(line.UnitPrice.Times(item.Quantity))
	}
	return total, true
}
