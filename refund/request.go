package refund

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// The limits on a request. Those on lines and quantities hold for orders too.
const (
	MaxLines         = 10_000
	MaxQuantity      = 1_000_000
	MaxTextBytes     = 20_000
	MaxMetadataBytes = 16_384
)

// Request is what an agent asks for. All of it is a claim: the gate reads the
// facts itself.
type Request struct {
	CustomerID  string   `json:"customer_id,omitempty" doc:"Required with an app key. A session carries its own."`
	OrderID     string   `json:"order_id"`
	Items       []Item   `json:"items,omitempty" doc:"The units to refund. Without an amount, what was paid for them."`
	Amount      Decimal  `json:"amount,omitempty" doc:"An exact decimal, such as \"50.00\". Needs currency."`
	Currency    Currency `json:"currency,omitempty" doc:"An ISO 4217 code, such as USD."`
	Destination string   `json:"destination,omitempty" doc:"A payment method of the order. Defaults to the original one, where there is exactly one."`
	Reason      string   `json:"reason" doc:"A short label, such as damaged."`
	Message     string   `json:"message,omitempty" doc:"The customer's words."`
	Rationale   string   `json:"rationale,omitempty" doc:"The agent's case for the refund."`
	RequestedBy string   `json:"requested_by,omitempty" doc:"The staff member who asked, and so cannot approve. App key only."`
	Metadata    Metadata `json:"metadata,omitempty" doc:"The host application's own references, given back unchanged."`
}

// Metadata is the host application's own data on a request. Values are kept as
// the JSON they came in, so a long ticket number is not rounded.
type Metadata map[string]json.RawMessage

// Item is a number of units of one order line.
type Item struct {
	ID       string `json:"id"`
	Quantity int    `json:"quantity"`
}

// UnmarshalJSON takes a quantity of 1.0 for 1, as JSON Schema does and as some
// models write it. One that is no quantity at all is left at zero, for
// [Request.Normalize] to name.
func (i *Item) UnmarshalJSON(data []byte) error {
	var w struct {
		ID       string  `json:"id"`
		Quantity float64 `json:"quantity"`
	}
	err := json.Unmarshal(data, &w)
	if *i = (Item{ID: w.ID}); w.Quantity == math.Trunc(w.Quantity) && math.Abs(w.Quantity) <= math.MaxInt32 {
		i.Quantity = int(w.Quantity)
	}
	return err
}

// Normalize checks the request and returns its one spelling: items merged and
// sorted, the currency in upper case, the amount with its currency's decimals.
// The error is a [*FieldError].
func (r Request) Normalize() (Request, error) {
	err := cmp.Or(
		CheckName("customer_id", r.CustomerID),
		CheckName("order_id", r.OrderID),
		CheckName("reason", r.Reason),
		CheckOptionalName("destination", r.Destination),
		CheckOptionalName("requested_by", r.RequestedBy),
		CheckText("message", r.Message, MaxTextBytes),
		CheckText("rationale", r.Rationale, MaxTextBytes),
		r.Metadata.Check(),
	)
	if err != nil {
		return Request{}, err
	}
	if r.Items, err = mergeItems(r.Items); err != nil {
		return Request{}, err
	}
	if err := r.normalizeAmount(); err != nil {
		return Request{}, err
	}
	r.Reason = strings.TrimSpace(r.Reason)
	r.RequestedBy = NormalizeEmail(r.RequestedBy)
	return r, nil
}

// Money is the amount that a normalized request names, or the zero Money where
// it names only items.
func (r Request) Money() Money {
	m, _ := NewMoney(r.Amount, r.Currency)
	return m
}

// NormalizeEmail gives the form in which addresses are stored and compared.
func NormalizeEmail(address string) string { return strings.ToLower(strings.TrimSpace(address)) }

func (r *Request) normalizeAmount() (err error) {
	if r.Currency != "" {
		if r.Currency, err = ParseCurrency(string(r.Currency)); err != nil {
			return Invalid("currency", "%v", err)
		}
	}
	switch {
	case r.Amount == "" && len(r.Items) == 0:
		return Invalid("amount", "give items, an amount with its currency, or both; leaving them out never means the whole order")
	case r.Amount == "":
		return nil
	case r.Currency == "":
		return Invalid("currency", "is required beside an amount")
	}
	m, err := ParseAmount(r.Amount, r.Currency)
	r.Amount = m.Decimal()
	return err
}

// ParseAmount reads the `amount` field of an input, which must be above zero.
func ParseAmount(amount Decimal, c Currency) (Money, error) {
	m, err := NewMoney(amount, c)
	if err != nil {
		return Money{}, Invalid("amount", "%v", err)
	}
	if m.Minor() == 0 {
		return Money{}, Invalid("amount", "must be more than zero")
	}
	return m, nil
}

func mergeItems(items []Item) ([]Item, error) {
	if len(items) > MaxLines {
		return nil, Invalid("items", "has %d lines, and the limit is %d", len(items), MaxLines)
	}
	units := make(map[string]int, len(items))
	for i, item := range items {
		if err := CheckName(fmt.Sprintf("items[%d].id", i), item.ID); err != nil {
			return nil, err
		}
		if item.Quantity < 1 || item.Quantity > MaxQuantity-units[item.ID] {
			return nil, Invalid(fmt.Sprintf("items[%d].quantity", i), "must be from 1 to %d", MaxQuantity)
		}
		units[item.ID] += item.Quantity
	}
	var merged []Item
	for _, id := range slices.Sorted(maps.Keys(units)) {
		merged = append(merged, Item{id, units[id]})
	}
	return merged, nil
}

// Check refuses metadata past [MaxMetadataBytes] or [MaxNesting].
func (m Metadata) Check() error {
	size := 0
	for key, value := range m {
		if size += len(key) + len(value); size > MaxMetadataBytes {
			return Invalid("metadata", "is larger than the limit of %d bytes", MaxMetadataBytes)
		}
		var decoded any
		if err := json.Unmarshal(value, &decoded); err != nil || nesting(decoded) >= MaxNesting {
			return Invalid("metadata", "must be JSON, nested at most %d deep", MaxNesting)
		}
	}
	return nil
}
