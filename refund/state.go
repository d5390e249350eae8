package refund

import "time"

// State is a request as its agent sees it.
type State struct {
	ID          ID          `json:"id"`
	Status      Status      `json:"status" enum:"checking,pending,paying,unknown,succeeded,failed,denied,rejected,canceled,expired,unverified"`
	Final       bool        `json:"final"`
	Route       Route       `json:"route,omitempty" enum:"auto,confirm,review,deny" doc:"Absent until the evidence has been read."`
	Round       int         `json:"round"`
	CustomerID  string      `json:"customer_id"`
	OrderID     string      `json:"order_id"`
	Amount      Decimal     `json:"amount,omitempty"`
	Currency    Currency    `json:"currency,omitempty"`
	Items       []Item      `json:"items"`
	Destination string      `json:"destination,omitempty"`
	Reasons     []Reason    `json:"reasons"`
	NextStep    string      `json:"next_step" doc:"What the agent should tell the customer, and do."`
	Fingerprint Fingerprint `json:"fingerprint,omitempty"`
	ExpiresAt   time.Time   `json:"expires_at,omitzero"`
	WorkflowID  string      `json:"workflow_id"`
	Receipt     *Receipt    `json:"receipt"`
	Metadata    Metadata    `json:"metadata"`
	CreatedAt   time.Time   `json:"created_at"`
	UpdatedAt   time.Time   `json:"updated_at"`
}

// Eligibility is the route that a request would take now. It promises nothing:
// a request is assessed afresh.
type Eligibility struct {
	Route          Route    `json:"route" enum:"auto,confirm,review,deny"`
	Amount         Decimal  `json:"amount,omitempty"`
	Currency       Currency `json:"currency,omitempty"`
	Destination    string   `json:"destination,omitempty"`
	Reasons        []Reason `json:"reasons"`
	Unverified     []Reason `json:"unverified"`
	PolicyRevision string   `json:"policy_revision"`
	Sources        []Source `json:"sources"`
	NextStep       string   `json:"next_step" doc:"What the agent should tell the customer, and do."`
}

// Source is something that an answer rests on.
type Source struct {
	Kind        string    `json:"kind" example:"order"`
	Source      string    `json:"source"`
	Digest      Digest    `json:"digest,omitempty"`
	Text        string    `json:"text,omitempty" doc:"The policy's own words, fit to quote."`
	Revision    string    `json:"revision,omitempty"`
	EffectiveAt time.Time `json:"effective_at,omitzero"`
}

// OrderView is an order as an agent sees it.
type OrderView struct {
	OrderDocument
	Refundable Decimal         `json:"refundable" doc:"What is left to refund."`
	Notes      []UntrustedNote `json:"notes,omitempty"`
	Caution    string          `json:"caution,omitempty"`
	Sources    []Source        `json:"sources"`
}

// UntrustedNote is a note, marked so that a model takes it for data.
type UntrustedNote struct {
	Note
	Untrusted bool `json:"untrusted" doc:"Always true."`
}

// Confirmation is the customer's own answer on the confirm route.
type Confirmation struct {
	Fingerprint Fingerprint `json:"fingerprint" doc:"Of the request as it was shown to the customer."`
	Confirmed   bool        `json:"confirmed"`
}

// Page is one page of a list.
type Page[T any] struct {
	Items []T     `json:"items"`
	Next  *string `json:"next" doc:"Pass as cursor for the next page; null on the last."`
}
