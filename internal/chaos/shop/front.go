package shop

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/refundgate/refundgate/refund"
)

// call is one call from the gate, and what the front has in store for it.
type call struct {
	*http.Request
	to      provider
	route   route
	order   string    // empty for a lookup, and for a read of Stripe
	request refund.ID // of a send
	subject string    // of a send or lookup: what the provider is asked about

	at       time.Time
	fault    Fault
	delay    time.Duration
	crowd    <-chan struct{}
	careless bool
	licensed bool // an earlier "no such refund" excuses this send
	forgets  bool // the provider has forgotten the key
}

type reply = *httptest.ResponseRecorder

// subject is what lookups name: a key in the shop contract, a payment at Stripe.
type subject struct {
	order    *order // nil until a send has tied them together
	requests map[refund.ID]*request
	lookups  int
	// spared keeps faults off the lookups of a refund that will fail. The gate
	// asks at ever longer intervals, and a missed one would outlast the run.
	spared bool
}

func (s *Shop) subject(name string) *subject {
	if s.subjects[name] == nil {
		s.subjects[name] = &subject{requests: map[refund.ID]*request{}}
	}
	return s.subjects[name]
}

func (s *Shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	c, ok := s.money.parse(r, body)
	if c.to = s.money; !ok {
		c, _ = s.orders.parse(r, body)
		c.to = s.orders
	}
	c.Request = r.Clone(context.WithoutCancel(r.Context())) // a send lands though its caller has gone
	c.Body = io.NopCloser(bytes.NewReader(body))
	s.arrive(&c)
	answer := s.play(r.Context(), c)
	if answer == nil {
		panic(http.ErrAbortHandler) // net/http's way to drop a connection
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

// arrive decides what happens to a call.
func (s *Shop) arrive(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.at, c.fault = time.Now(), s.odds[c.route].draw(s.random)
	c.delay = Timeout/6 + time.Duration(s.random.Int64N(int64(Timeout+Timeout/6)))
	switch o := s.byID[c.order]; {
	case c.route == lookup:
		s.subject(c.subject).meet(c)
	case o == nil:
	case c.route == send:
		s.meetSend(c, o)
	case o.Crowd != nil:
		c.fault, c.crowd = "", o.Crowd.join()
	case c.fault == "" && o.Lag > 0:
		c.fault, c.delay = Lag, o.Lag
	}
	if c.fault != "" {
		s.met[string(c.route)+" "+string(c.fault)]++
	}
}

func (about *subject) meet(c *call) {
	switch o := about.order; {
	case o != nil && o.Blind > 0:
		o.Blind--
		c.fault, o.sightedAt = Unavailable, c.at
	case about.spared, o == nil && c.fault == Lag:
		c.fault = ""
	}
}

// meetSend forgets a key as early as paying once allows. A sender who was told
// that there is no refund cannot know of one that lands after that answer, or
// that the answer hid, so each such answer excuses one send.
func (s *Shop) meetSend(c *call, o *order) {
	about, r := s.subject(c.subject), s.request(c.request)
	if !isClosed(o.sent) {
		close(o.sent)
		if o.FirstSend != "" {
			c.fault = o.FirstSend
		}
	}
	about.order, about.requests[c.request] = o, r
	r.sends++
	r.underWay++
	c.careless, c.licensed = o.Careless && c.to == s.orders, r.sends <= about.lookups-r.shown
	if r.barred || c.at.Before(o.throttledUntil) {
		c.fault = RateLimit
	}
	close(s.nextSend)
	s.nextSend = make(chan struct{})
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// play carries a call to the provider and back. It returns nil to drop the connection.
func (s *Shop) play(ctx context.Context, c call) reply {
	switch c.fault {
	case Hang:
		<-ctx.Done()
		return s.turnAway(c, nil)
	case DropCall:
		return s.turnAway(c, nil)
	case Unavailable:
		return s.turnAway(c, bare(http.StatusServiceUnavailable))
	case RateLimit:
		return s.turnAway(c, bare(http.StatusTooManyRequests))
	case LandLater:
		time.AfterFunc(c.delay, func() { s.act(c) })
		return nil
	case Slow:
		time.Sleep(c.delay)
	default:
	}
	answer := s.act(c)
	switch c.fault {
	case DropReply:
		return nil
	case ErrorAfter:
		return bare(http.StatusInternalServerError)
	case SlowReply:
		time.Sleep(c.delay)
	default:
	}
	if c.crowd != nil {
		select {
		case <-c.crowd:
		case <-time.After(crowdPatience):
		}
	}
	return answer
}

func bare(status int) reply {
	answer := httptest.NewRecorder()
	answer.WriteHeader(status)
	return answer
}

func (s *Shop) turnAway(c call, answer reply) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.route == send {
		s.request(c.request).underWay--
	}
	return answer
}

// act has the provider do what a call asks.
func (s *Shop) act(c call) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	answer := httptest.NewRecorder()
	if c.route == send {
		s.land(answer, c)
		return answer
	}
	c.to.serve(answer, c)
	if c.route == lookup {
		about := s.subject(c.subject)
		about.lookups++
		for id, r := range about.requests {
			if c.to.shows(answer, id) {
				r.shown++
			}
		}
	}
	return answer
}

func (s *Shop) land(answer reply, c call) {
	r := s.request(c.request)
	r.underWay--
	if s.refundOf(c.order, c.request).ID != "" {
		c.careless, c.forgets = false, !c.licensed
		s.met["send repeating a refund"]++
		c.to.serve(answer, c)
		return
	}
	if r.sentAt = c.at; c.careless {
		s.met["send unchecked"]++
	}
	c.to.serve(answer, c)
	s.follow(c)
}
