package shop

import (
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/chaos/judge"
	"github.com/refundgate/refundgate/refund"
)

// request is what the front has seen of one request.
type request struct {
	sends    int
	shown    int // lookups that showed its refund
	underWay int // sends that have arrived and may still land
	barred   bool

	sentAt, failedAt time.Time // of its refund
}

func (s *Shop) request(id refund.ID) *request {
	if s.requests[id] == nil {
		s.requests[id] = &request{}
	}
	return s.requests[id]
}

// Ledger is the provider's own, with the times that the front saw.
func (s *Shop) Ledger() ([]judge.Refund, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ledger, err := s.money.ledger("")
	for i, r := range ledger {
		seen := s.request(r.Request)
		if ledger[i].SentAt = seen.sentAt; r.Status == refund.ReceiptFailed {
			ledger[i].FailedAt = seen.failedAt
		}
	}
	return ledger, err
}

// refundOf returns the zero Refund if the request has none.
func (s *Shop) refundOf(order string, id refund.ID) judge.Refund {
	refunds, err := s.money.ledger(order)
	if err != nil {
		s.fail(err)
	}
	if i := slices.IndexFunc(refunds, func(r judge.Refund) bool { return r.Request == id }); i >= 0 {
		return refunds[i]
	}
	return judge.Refund{}
}

// Bar is an operator's call to the provider. It reports false while a send of
// the request may still land. Otherwise it returns the request's refund, or the
// zero Refund, and keeps that true by turning its sends away until [Shop.Unbar].
func (s *Shop) Bar(order string, id refund.ID) (judge.Refund, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.request(id)
	r.barred = r.underWay == 0
	return s.refundOf(order, id), r.barred
}

// Unbar lets a request's sends in again.
func (s *Shop) Unbar(id refund.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.request(id).barred = false
}

// follow arranges what a send's fault has in store for the refund that it made.
func (s *Shop) follow(c call) {
	r := s.request(c.request)
	switch c.fault {
	case Pending:
		s.later(c.delay, func() error { return s.settle(c, refund.ReceiptSucceeded) })
	case PendingFails, FailLate:
		s.subject(c.subject).spared = true
		s.later(c.delay, func() error { r.failedAt = time.Now(); return s.settle(c, refund.ReceiptFailed) })
	case LateRefund, HeldAtStripe:
		r.underWay++
		s.later(c.delay, func() error { r.underWay--; return nil })
	default:
	}
}

func (s *Shop) settle(c call, status refund.ReceiptStatus) error {
	made := s.refundOf(c.order, c.request)
	if made.ID == "" || made.Status == refund.ReceiptFailed {
		return nil
	}
	return s.money.settle(made.ID, status)
}

func (s *Shop) later(d time.Duration, do func() error) {
	time.AfterFunc(d, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if err := do(); err != nil {
			s.fail(err)
		}
	})
}
