// Package policies reads policy files and judges requests by them. It is pure:
// facts go in and a route comes out.
package policies

import (
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Facts are all that a refund is judged on.
type Facts struct {
	// Request is normalized, and carries the amended amount if there is one.
	Request refund.Request
	// Order is nil if the shop has no such order. What it shows as refunded and
	// refundable already takes in what the gate has paid or perhaps paid.
	Order *refund.Order
	// Conflicts are where two sources disagreed about the order.
	Conflicts []refund.Reason

	App         string
	RequestedAt time.Time

	// Others are the customer's other requests: every one for this order, and
	// those for other orders since [CustomerHistory] before RequestedAt.
	Others []Other
	// Usage is what each of the policy's limits has counted so far, by the
	// limit's id, without this request.
	Usage map[string]Usage
	// Floor is what earlier rounds needed. If it is not empty, the request goes
	// to review and needs at least that.
	Floor refund.Needs
}

// CustomerHistory is how far back rules see a customer's requests.
const CustomerHistory = 365 * 24 * time.Hour

// Other is another request of the same customer.
type Other struct {
	Terms       refund.Terms // Amount is the zero Money if it is not yet known
	Unamended   refund.Money // what it was for, if a reviewer lowered it
	Status      refund.Status
	Earlier     bool // it was made before the request being judged
	Sent        bool // paid or perhaps paid, and so already part of Order.Refunded
	RequestedAt time.Time
	EndedAt     time.Time // zero while it is open
}

// Usage is what was paid or perhaps paid inside a limit's window.
type Usage struct {
	Count  int
	Amount refund.Money // in the order's currency; the zero Money means none
	// UnderReview says that the limit put the present round to a person. It then
	// stays passed, so that other refunds leaving its window void no approval.
	UnderReview bool
}

// Verdict is the policy's answer.
type Verdict struct {
	Route refund.Route
	// Terms are filled in as far as the checks got. On any route but deny they
	// are whole, and the amount is above zero.
	Terms      refund.Terms
	Reasons    []refund.Reason // the checks, rules and limits behind the route
	Unverified []refund.Reason // rules that could not be evaluated, and conflicts
	Needs      refund.Needs    // not empty exactly when the route is review
}

// Scope is whose refunds a limit counts.
type Scope string

// The scopes of a limit.
const (
	PerCustomer Scope = "customer"
	PerApp      Scope = "app"
	PerTenant   Scope = "tenant"
)
