package stripetest

import (
	"slices"
	"time"
)

// Route is a group of requests that a fault can meet.
type Route string

// The routes.
const (
	Create       Route = "create"        // POST /v1/refunds
	ReadPayment  Route = "read_payment"  // a charge or a PaymentIntent
	ReadRefund   Route = "read_refund"   // one refund
	ListRefunds  Route = "list_refunds"  // one page
	ListDisputes Route = "list_disputes" // one page
)

// Mode is a way to fail.
type Mode string

// These modes suit any route. All but DropAfter turn the request away before it
// runs, so its key stays unused.
const (
	Answer      Mode = "answer"       // Status and Body
	BadGateway  Mode = "bad_gateway"  // a proxy's 502, in HTML
	RateLimit   Mode = "rate_limit"   // 429
	LockTimeout Mode = "lock_timeout" // 429
	DropBefore  Mode = "drop_before"  // drop the connection
	DropAfter   Mode = "drop_after"   // run the request, then drop the connection
)

// These modes are for Create. The answer is stored, and replayed for the key.
const (
	ServerError      Mode = "server_error"      // 500, and no refund
	LateRefund       Mode = "late_refund"       // 500, and the refund appears after Delay
	ApprovalRequired Mode = "approval_required" // held by Stripe's rules, and paid after Delay
	Slow             Mode = "slow"              // the key is in use until Delay has passed or Until is closed
	StartPending     Mode = "start_pending"     // the refund is pending
	StartAction      Mode = "start_action"      // the refund requires action
)

// Fault makes requests to one route go wrong. A request meets the first fault
// that stands for its route, so several play one after another.
type Fault struct {
	Route  Route
	Mode   Mode
	Times  int // requests that it meets; 0 is until cleared
	Status int
	Body   string
	Delay  time.Duration // by the server's clock, except for Slow
	Until  <-chan struct{}
}

// Fail replaces the standing faults. With none, the server behaves again.
func (s *Server) Fail(faults ...Fault) {
	s.lock()
	defer s.mu.Unlock()
	s.faults = slices.Clone(faults)
}

// Calls is how many requests have reached the route.
func (s *Server) Calls(route Route) int {
	s.lock()
	defer s.mu.Unlock()
	return s.calls[route]
}

// arrive counts a request and spends one turn of the fault that it meets.
func (s *Server) arrive(route Route) Fault {
	s.calls[route]++
	i := slices.IndexFunc(s.faults, func(f Fault) bool { return f.Route == route })
	if i < 0 {
		return Fault{}
	}
	f := s.faults[i]
	if f.Times == 1 {
		s.faults = slices.Delete(s.faults, i, i+1)
	} else if f.Times > 1 {
		s.faults[i].Times--
	}
	return f
}

// turnAway gives the answer of a fault that keeps the request from running.
func (f Fault) turnAway() (answer, bool) {
	a, ok := map[Mode]answer{
		Answer:      {status: f.Status, body: f.Body},
		BadGateway:  {status: 502, body: "<html><body><h1>502 Bad Gateway</h1></body></html>"},
		RateLimit:   invalid(429, "rate_limit", "", "Too many requests hit the API too quickly."),
		LockTimeout: invalid(429, "lock_timeout", "", "Another request is using this object."),
		DropBefore:  {},
	}[f.Mode]
	return a, ok
}
