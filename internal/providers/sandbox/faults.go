package sandbox

import (
	"math"
	"slices"
	"time"
)

// Route is one route of the shop contract.
type Route string

// The routes.
const (
	ReadOrder Route = "read_order" // GET /orders/{id}
	Send      Route = "send"       // POST /refunds
	Lookup    Route = "lookup"     // GET /refunds/{key}
	List      Route = "list"       // GET /refunds
)

// Mode is a way to fail.
type Mode string

// These modes decide the reply, so a call meets only the first that stands for
// its route. Several of them therefore play one after another.
const (
	Answer      Mode = "answer"       // do nothing, and answer Status and Body
	AnswerAfter Mode = "answer_after" // act, then answer Status and Body
	DropBefore  Mode = "drop_before"  // do nothing, and drop the connection
	DropAfter   Mode = "drop_after"   // act, then drop the connection
	LandLater   Mode = "land_later"   // drop the connection, wait, then act
	Refuse      Mode = "refuse"       // do nothing, and answer 422 with Body as the reason
)

// These modes add to each other, and to any of the above.
const (
	DelayBefore Mode = "delay_before" // wait, then act, even if the caller has gone
	DelayAfter  Mode = "delay_after"  // act, wait, then answer
	Pending     Mode = "pending"      // Send: the refund is pending until [Shop.Settle]
	Careless    Mode = "careless"     // Send: check neither key, version nor what is left
	Lag         Mode = "lag"          // reads: hide refunds younger than Delay, or all if it is zero
)

var (
	routes     = []Route{ReadOrder, Send, Lookup, List}
	replyModes = []Mode{Answer, AnswerAfter, DropBefore, DropAfter, LandLater, Refuse}
	modes      = slices.Concat(replyModes, []Mode{DelayBefore, DelayAfter, Pending, Careless, Lag})
)

// Fault makes calls to one route go wrong. net/http repeats a GET whose reused
// connection was dropped, so one dropped read may go unnoticed.
type Fault struct {
	Route  Route         `json:"route"`
	Mode   Mode          `json:"mode"`
	Times  int           `json:"times"`  // calls that it meets; 0 is until cleared
	Status int           `json:"status"` // 0 is 503
	Body   string        `json:"body"`
	Delay  time.Duration `json:"-"`
	// Until, if set, makes a wait last until it is closed, in place of Delay.
	Until <-chan struct{} `json:"-"`
}

// Fail replaces the standing faults. With none, the shop behaves again.
func (s *Shop) Fail(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = slices.Clone(faults)
}

// OnCall sets the hook that runs as each authorised call arrives, before the
// shop picks its faults or acts. The hook may call the shop; nil removes it.
func (s *Shop) OnCall(hook func(Route)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before = hook
}

// AfterCall sets the hook that runs once the shop has acted on a call, before
// it answers. The hook may call the shop; nil removes it.
func (s *Shop) AfterCall(hook func(Route)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.after = hook
}

// Calls is how often the route was called, with any token and any outcome.
func (s *Shop) Calls(route Route) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[route]
}

// arrive counts a call and returns the hooks for it.
func (s *Shop) arrive(route Route) (before, after func(Route)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[route]++
	return s.before, s.after
}

// plan is the faults that one call meets.
type plan map[Mode]Fault

func (p plan) has(mode Mode) bool {
	_, ok := p[mode]
	return ok
}

// visibleUntil is the time, in microseconds, of the last refund that a read shows.
func (p plan) visibleUntil() int64 {
	switch {
	case !p.has(Lag):
		return math.MaxInt64
	case p[Lag].Delay == 0:
		return 0
	default:
		return time.Now().Add(-p[Lag].Delay).UnixMicro()
	}
}

// takeFaults spends one turn of each fault that this call meets.
func (s *Shop) takeFaults(route Route) plan {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, standing := plan{}, s.faults[:0]
	for _, f := range s.faults {
		shadowed := p.has(f.Mode) || (slices.Contains(replyModes, f.Mode) && slices.ContainsFunc(replyModes, p.has))
		if f.Route == route && !shadowed {
			p[f.Mode] = f
			if f.Times == 1 {
				continue
			}
			f.Times = max(0, f.Times-1)
		}
		standing = append(standing, f)
	}
	s.faults = standing
	return p
}

// wait sits out a fault's delay, and reports false if the shop closed first.
func (s *Shop) wait(f Fault) bool {
	var elapsed <-chan time.Time
	switch {
	case f.Until != nil:
	case f.Delay <= 0:
		return true
	default:
		elapsed = time.After(f.Delay)
	}
	select {
	case <-elapsed:
	case <-f.Until:
	case <-s.life.Done():
		return false
	}
	return true
}
