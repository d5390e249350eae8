// Package stripetest is a stand-in for the part of Stripe's API that refunds
// use, with a ledger, a clock and faults. It follows Stripe's documentation, and
// shares no code with the connector: amounts are Stripe's own integers. It also
// starts two Stripe servers that others wrote.
package stripetest

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"time"
)

// The keys that a [Server] accepts. ReadKey may not create a refund.
const (
	ReadKey  = "rk_test_sampleReadKey"
	WriteKey = "rk_test_sampleWriteKey"
)

const (
	keyLifetime     = 24 * time.Hour
	pendingLifetime = 45 * 24 * time.Hour
)

// Status is a refund's status at Stripe.
type Status string

// The statuses. Failed and Canceled are final.
const (
	Succeeded      Status = "succeeded"
	Pending        Status = "pending"
	RequiresAction Status = "requires_action"
	Failed         Status = "failed"
	Canceled       Status = "canceled"
)

// Stands reports whether the money has moved, or still may.
func (s Status) Stands() bool { return s != Failed && s != Canceled }

// Payment is a charge and its PaymentIntent.
type Payment struct {
	Charge, Intent string // made up if empty
	Customer       string // empty for a guest
	Currency       string // in lower case
	Amount         int64
	Uncaptured     int64  // the part of Amount that was only authorised
	Status         string // empty means succeeded
	Description    string

	created  time.Time
	disputes []bool // is_charge_refundable of each
	refunds  []*Refund
}

// Refund is one entry of the ledger.
type Refund struct {
	ID, Charge string
	Key        string // the idempotency key; empty if made outside the API
	Amount     int64
	Currency   string
	Reason     string
	Metadata   map[string]string
	Status     Status
	Created    time.Time
}

// Behaviour picks an answer wherever Stripe's documentation gives none.
type Behaviour struct {
	IgnorePending bool          // amount_refunded leaves out refunds that have not yet succeeded
	KeepFailed    bool          // amount_refunded does not fall after a failure
	ListLag       time.Duration // how long a new refund stays out of lists
	PageSize      int           // a cap on pages below the limit asked for; 0 is none
	WholeTens     bool          // amounts in three-decimal currencies must end in 0
}

// Server is one Stripe account in test mode. It is an [net/http.Handler], and
// safe for concurrent use.
type Server struct {
	mu        sync.Mutex
	ahead     time.Duration // of the real clock
	behaviour Behaviour
	payments  map[string]*Payment // by both ids
	ledger    []*Refund
	keys      map[string]*execution
	late      []lateRefund
	faults    []Fault
	calls     map[Route]int
}

// New returns an account with no payments.
func New() *Server {
	return &Server{payments: map[string]*Payment{}, keys: map[string]*execution{}, calls: map[Route]int{}}
}

// lock also does what has come due, so the server needs no timers.
func (s *Server) lock() {
	s.mu.Lock()
	now := s.now()
	s.late = slices.DeleteFunc(s.late, func(l lateRefund) bool {
		if l.due.After(now) {
			return false
		}
		s.execute(l.creation, Succeeded)
		return true
	})
}

func (s *Server) now() time.Time { return time.Now().Add(s.ahead) }

// Advance moves the clock on. Keys expire after 24 hours, and pending refunds
// fail after 45 days.
func (s *Server) Advance(d time.Duration) {
	s.lock()
	defer s.mu.Unlock()
	s.ahead += d
	for _, r := range s.ledger {
		if r.Status == Pending && s.now().Sub(r.Created) > pendingLifetime {
			r.Status = Failed
		}
	}
}

// ForgetKeys expires every idempotency key, and leaves the clock alone.
func (s *Server) ForgetKeys() {
	s.lock()
	defer s.mu.Unlock()
	clear(s.keys)
}

// Behave replaces the server's behaviour.
func (s *Server) Behave(b Behaviour) {
	s.lock()
	defer s.mu.Unlock()
	s.behaviour = b
}

// AddPayment adds a payment and returns it with its ids. Of several with one
// Intent, the last is that PaymentIntent's latest charge.
func (s *Server) AddPayment(p Payment) Payment {
	s.lock()
	defer s.mu.Unlock()
	p.Charge, p.Intent = cmp.Or(p.Charge, "ch_"+rand.Text()), cmp.Or(p.Intent, "pi_"+rand.Text())
	p.Status, p.created = cmp.Or(p.Status, "succeeded"), s.now()
	stored := p
	s.payments[p.Charge], s.payments[p.Intent] = &stored, &stored
	return p
}

// Dispute opens a dispute on a payment: an inquiry if it stays refundable, and
// otherwise a chargeback.
func (s *Server) Dispute(paymentID string, refundable bool) error {
	s.lock()
	defer s.mu.Unlock()
	p := s.payments[paymentID]
	if p == nil {
		return fmt.Errorf("no payment %q", paymentID)
	}
	p.disputes = append(p.disputes, refundable)
	return nil
}

// RefundOutside makes a refund as a person would in Stripe's dashboard.
func (s *Server) RefundOutside(paymentID string, amount int64) error {
	s.lock()
	defer s.mu.Unlock()
	if a := s.execute(creation{payment: paymentID, amount: amount}, Succeeded); !a.ok() {
		return fmt.Errorf("refund of %s: %s", paymentID, a.body)
	}
	return nil
}

// SetStatus moves a refund on, as its bank would.
func (s *Server) SetStatus(refundID string, status Status) error {
	s.lock()
	defer s.mu.Unlock()
	r := s.refund(refundID)
	if r == nil || !r.Status.Stands() {
		return fmt.Errorf("refund %q does not exist, or has ended", refundID)
	}
	r.Status = status
	return nil
}

// Refunds returns a payment's refunds, oldest first, or with "" the whole ledger.
func (s *Server) Refunds(paymentID string) (refunds []Refund) {
	s.lock()
	defer s.mu.Unlock()
	for _, r := range s.refundsOf(paymentID) {
		refunds = append(refunds, *r)
	}
	return refunds
}

func (s *Server) refundsOf(paymentID string) []*Refund {
	if paymentID == "" {
		return s.ledger
	}
	if p := s.payments[paymentID]; p != nil {
		return p.refunds
	}
	return nil
}

func (s *Server) refund(id string) *Refund {
	if i := slices.IndexFunc(s.ledger, func(r *Refund) bool { return r.ID == id }); i >= 0 {
		return s.ledger[i]
	}
	return nil
}

func (p *Payment) captured() int64 { return p.Amount - p.Uncaptured }

func (p *Payment) sum(counts func(Status) bool) (total int64) {
	for _, r := range p.refunds {
		if counts(r.Status) {
			total += r.Amount
		}
	}
	return total
}
