package refund

import "encoding/json"

// Terms are exactly what would be paid: a request with every default filled in
// from its order. They are a refund package's normalized arguments.
type Terms struct {
	OrderID     string // the shop's own id, whatever spelling the request used
	Items       []Item
	Amount      Money
	Destination string
	Reason      string
}

type termsJSON struct {
	OrderID     string   `json:"order_id"`
	Items       []Item   `json:"items"`
	Amount      Decimal  `json:"amount"`
	Currency    Currency `json:"currency"`
	Destination string   `json:"destination"`
	Reason      string   `json:"reason"`
}

// MarshalJSON writes the amount and currency apart, as a request does.
func (t Terms) MarshalJSON() ([]byte, error) {
	return json.Marshal(termsJSON{t.OrderID, List(t.Items), t.Amount.Decimal(), t.Amount.Currency(), t.Destination, t.Reason})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (t *Terms) UnmarshalJSON(data []byte) error {
	var w termsJSON
	err := json.Unmarshal(data, &w)
	*t = Terms{OrderID: w.OrderID, Items: w.Items, Destination: w.Destination, Reason: w.Reason}
	if err == nil && w.Amount != "" {
		t.Amount, err = NewMoney(w.Amount, w.Currency)
	}
	return err
}

// List returns s, or an empty slice for nil, so that JSON shows [] and not null.
func List[S ~[]E, E any](s S) S {
	if s == nil {
		return S{}
	}
	return s
}
