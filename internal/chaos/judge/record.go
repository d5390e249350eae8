package judge

import (
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Record is what the harness did and was told, on its own clock. Each act is
// entered before it is done, so a record can be judged while it grows.
type Record struct {
	Requests map[refund.ID]*Request
	Orders   map[string][]Version // oldest first
	Tenants  map[string]*Tenant
	Removed  map[string]time.Time // when each reviewer's removal was complete
	Freezes  []Span
	// Itemized is false where the ledger keeps amounts and no items.
	Itemized bool
}

// Span is a stretch of time. A zero To means that it has not ended.
type Span struct{ From, To time.Time }

func (s Span) meets(t Span) bool { return !s.From.After(t.To) && !s.endedBy(t.From) }

func (s Span) covers(t Span) bool { return s.From.Before(t.From) && !s.endedBy(t.To) }

func (s Span) endedBy(t time.Time) bool { return !s.To.IsZero() && s.To.Before(t) }

// Tenant is what a tenant's administrator did.
type Tenant struct {
	Policies []Policy // oldest first
	Limits   []Limit  // the same in every policy, with windows longer than a run
	Pauses   []Span   // from the end of `pause` to the start of `resume`
}

// Policy is a publication, in the harness's own terms.
type Policy struct {
	Revision string
	// InForce runs from the start of its publishing to the end of the next one's.
	InForce                         Span
	AutoUpTo, ConfirmUpTo, TwoAbove refund.Money
}

// Limit caps a customer's refunds, or else those of the tenant and its one app.
type Limit struct {
	ID          string
	PerCustomer bool
	Count       int          // 0 is any
	Amount      refund.Money // the zero Money is any
	Unreviewed  bool         // it binds only refunds that no reviewer approved
}

// Version is an order as the harness wrote it, so Refunded is only what was
// refunded outside the gate.
type Version struct {
	refund.Order
	Facts refund.Digest
	// Current runs from the start of its writing to the end of the next one's.
	Current Span
}

// FactsOf digests all of an order but what the gate's own refunds move.
func FactsOf(o refund.Order) (refund.Digest, error) {
	d := o.Document()
	d.Version, d.Refunded = "", ""
	for i := range d.Items {
		d.Items[i].RefundedQuantity = 0
	}
	for i := range d.PaymentMethods {
		d.PaymentMethods[i].Refundable = ""
	}
	return refund.DigestOf(d)
}

// Request is one request that the harness made.
type Request struct {
	Tenant       string
	Asked        refund.Request
	SentAt       time.Time
	Acknowledged bool
	Decisions    []*Decision
	Cancel       Answer // the zero Answer if none was sent
	Stopped      bool   // its workflow was terminated or canceled in Temporal
}

// Answer is what came of a call.
type Answer int

// The answers.
const (
	Unanswered Answer = iota + 1 // it may have counted
	Counted
	Refused
)

func (a Answer) mayCount() bool { return a == Unanswered || a == Counted }

// Shown is one round, as it was put to whoever decides. A customer is shown no
// package, so their Facts and Policy are empty.
type Shown struct {
	At          time.Time
	Fingerprint refund.Fingerprint
	Terms       refund.Terms
	Needs       refund.Needs
	Facts       refund.Digest
	Refunded    refund.Money
	Policy      string
}

// Person is a reviewer. The zero Person is the customer.
type Person struct {
	Email      string
	Supervisor bool
}

// Roles are the roles that a reviewer holds.
func (p Person) Roles() []refund.Role {
	if p.Supervisor {
		return []refund.Role{refund.Reviewer, refund.Supervisor}
	}
	return []refund.Role{refund.Reviewer}
}

// Decision is one decision that the harness sent, however often it had to.
type Decision struct {
	By     Person
	Choice refund.Choice
	Amount refund.Money // of an amendment
	On     Shown
	SentAt time.Time // of the first try
	Answer Answer
}

func (r *Request) decisions(choice refund.Choice, keep func(*Decision) bool) []*Decision {
	return where(r.Decisions, func(d *Decision) bool { return d.Choice == choice && keep(d) })
}

func counted(d *Decision) bool  { return d.Answer == Counted }
func mayCount(d *Decision) bool { return d.Answer.mayCount() }

// Refund is one entry of the provider's ledger.
type Refund struct {
	ID       string
	Request  refund.ID
	Terms    refund.Terms
	Status   refund.ReceiptStatus
	SentAt   time.Time // when the send that made it arrived
	At       time.Time // when it was made
	FailedAt time.Time // zero unless it failed
}

func (r Refund) standsAt(t time.Time) bool {
	return !r.At.After(t) && (r.FailedAt.IsZero() || r.FailedAt.After(t))
}
