// Package shop is the far side of the gate in a fault run: the sandbox's orders,
// and the money in the sandbox or in the Stripe stand-in, behind one front that
// picks a fault for each call.
//
// The providers' own faults stand for a whole route. The front lets one call in
// at a time, so it can aim them at one request, and knows what it has told whom.
package shop

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/refundgate/refundgate/internal/chaos/judge"
	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/providers/stripe/stripetest"
	"github.com/refundgate/refundgate/refund"
)

// The credentials, for either provider.
const (
	ReadToken  = stripetest.ReadKey
	WriteToken = stripetest.WriteKey
)

// provider is where the money is. Its methods run one at a time.
type provider interface {
	// parse says what a call is, and reports false for one that is not its own.
	parse(r *http.Request, body []byte) (call, bool)
	serve(w http.ResponseWriter, c call)
	// shows reports whether the answer to a lookup showed a request's refund.
	shows(answer reply, id refund.ID) bool
	// ledger lists the gate's refunds of an order, or with "" of all.
	ledger(order string) ([]judge.Refund, error)
	settle(refundID string, status refund.ReceiptStatus) error
	take(order refund.Order)
	refundOutside(order string, amount refund.Money) error
}

// Shop is safe for concurrent use.
type Shop struct {
	URL string

	server *http.Server
	orders contract
	money  provider
	fail   func(error)

	mu       sync.Mutex
	random   *rand.Rand
	odds     map[route]odds // nil once calm
	byID     map[string]*order
	subjects map[string]*subject
	requests map[refund.ID]*request
	met      map[string]int
	nextSend chan struct{}
}

type order struct {
	Temper
	throttledUntil time.Time
	sent           chan struct{} // closed by the first send
	sightedAt      time.Time     // when the last blind lookup was turned away
}

// Open serves a shop on loopback, with the money at [config.HTTP] or
// [config.Stripe]. It calls fail if the shop itself breaks.
func Open(ctx context.Context, payments config.Kind, random *rand.Rand, fail func(error)) (*Shop, error) {
	box, err := sandbox.Open(":memory:")
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, box.Close())
	}
	s := &Shop{
		URL: "http://" + listener.Addr().String(), orders: contract{box, box.Handler(ReadToken, WriteToken)}, fail: fail,
		random: random, odds: maps.Clone(usualOdds), byID: map[string]*order{}, subjects: map[string]*subject{},
		requests: map[refund.ID]*request{}, met: map[string]int{}, nextSend: make(chan struct{}),
	}
	if s.money = s.orders; payments == config.Stripe {
		s.money, s.odds[send] = account{stripetest.New()}, append(stripeOdds(), usualOdds[send]...)
	}
	s.server = &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.server.Serve(listener) }()
	return s, nil
}

// Close stops the shop.
func (s *Shop) Close() error { return errors.Join(s.server.Close(), s.orders.box.Close()) }

// Add puts an order on sale.
func (s *Shop) Add(o refund.Order, temper Temper) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byID[o.ID] = &order{Temper: temper, sent: make(chan struct{})}
	s.money.take(o)
	return s.orders.box.Put(o.Document())
}

// Edit changes an order. Whatever it adds to Refunded is refunded outside the gate.
func (s *Shop) Edit(id string, change func(*refund.Order)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var outside refund.Money
	err := s.orders.box.Edit(id, func(d *refund.OrderDocument) {
		o, _ := d.Order() // the sandbox holds only valid orders
		before := o.Refunded
		change(&o)
		*d, outside = o.Document(), o.Refunded.Less(before)
	})
	if err != nil || outside.Minor() == 0 {
		return err
	}
	return s.money.refundOutside(id, outside)
}

// Throttle turns an order's sends away with 429 for a while.
func (s *Shop) Throttle(id string, d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byID[id].throttledUntil = time.Now().Add(d)
}

// Calm ends the drawing of faults. Tempers still hold.
func (s *Shop) Calm() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.odds = nil
}

// NextSend is closed when the next send of any order arrives.
func (s *Shop) NextSend() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.nextSend
}

// Sent is closed once a send of the order has arrived.
func (s *Shop) Sent(id string) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byID[id].sent
}

// SightedAt is when the shop began to answer an order's lookups again: just
// after one had failed, which is the worst moment for the gate.
func (s *Shop) SightedAt(id string) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byID[id].sightedAt
}

// Met counts the faults that calls have met.
func (s *Shop) Met() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.met)
}
