package refund

// Status is where a request stands.
type Status string

// The statuses of a request. Only a later word from the provider changes a
// final one, between [Succeeded] and [Failed].
const (
	Checking Status = "checking" // reading evidence, at first or again
	Pending  Status = "pending"  // waiting for a reviewer or the customer
	Paying   Status = "paying"   // about to be sent, being sent, or accepted and not yet settled
	Unknown  Status = "unknown"  // perhaps paid; the gate is finding out

	Succeeded  Status = "succeeded"  // paid
	Failed     Status = "failed"     // the provider said no; no money moved
	Denied     Status = "denied"     // a built-in check or the policy said no
	Rejected   Status = "rejected"   // a person said no
	Canceled   Status = "canceled"   // withdrawn
	Expired    Status = "expired"    // time or rounds ran out
	Unverified Status = "unverified" // the facts could not be read in time
)

// Statuses lists every status, the open ones first.
func Statuses() []Status {
	return []Status{Checking, Pending, Paying, Unknown, Succeeded, Failed, Denied, Rejected, Canceled, Expired, Unverified}
}

// Final reports whether the request has ended.
func (s Status) Final() bool {
	switch s {
	case Succeeded, Failed, Denied, Rejected, Canceled, Expired, Unverified:
		return true
	default:
		return false
	}
}

// Route says whose word a request needs.
type Route string

// The routes, loosest first. The zero Route grants nothing.
const (
	Auto    Route = "auto"    // the policy's alone
	Confirm Route = "confirm" // the customer's own
	Review  Route = "review"  // one or more reviewers'
	Deny    Route = "deny"    // nobody's will do
)

// Stricter returns the stricter of two routes. The zero Route gives way to any
// other, so that it can start a fold.
func (r Route) Stricter(other Route) Route {
	for _, route := range [...]Route{Deny, Review, Confirm, Auto} {
		if r == route || other == route {
			return route
		}
	}
	return ""
}

// Risk is a package's one-word summary of how much care it calls for.
type Risk string

// The risks, lowest first.
const (
	Low      Risk = "low"
	Medium   Risk = "medium"
	High     Risk = "high"
	Critical Risk = "critical"
)

// RiskOf derives the risk from the route and the approvals needed.
func RiskOf(route Route, needs Needs) Risk {
	switch {
	case route == Auto:
		return Low
	case route == Confirm:
		return Medium
	case route == Review && needs.People() < 2:
		return High
	default:
		return Critical
	}
}

// Stage is how far a session lets its agent go.
type Stage string

// The stages. The zero Stage may not request.
const (
	StageConsult Stage = "consult" // read and check only
	StageRequest Stage = "request" // also make and withdraw requests
)

// Reason explains a route or an ending. Code is stable, and is the id of the
// rule or limit where there is one. Message is for people and models.
type Reason struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Receipt is the provider's word on a refund.
type Receipt struct {
	ID            string        `json:"id"`
	Status        ReceiptStatus `json:"status"`
	FailureReason string        `json:"failure_reason,omitempty"`
}

// ReceiptStatus is the provider's status for a refund that it has accepted.
type ReceiptStatus string

// The statuses of a receipt.
const (
	ReceiptSucceeded ReceiptStatus = "succeeded"
	ReceiptPending   ReceiptStatus = "pending"
	ReceiptFailed    ReceiptStatus = "failed"
)
