package shop

import (
	"math/rand/v2"
	"time"
)

// Timeout is how long the gate should wait for a call. Delays fall on both
// sides of it.
const Timeout = 3 * time.Second

// Fault is a way for one call to go wrong. The zero Fault is none.
type Fault string

// These faults happen on the way to the provider, or back.
const (
	DropCall    Fault = "dropped"
	DropReply   Fault = "reply dropped"
	Slow        Fault = "delayed"
	SlowReply   Fault = "reply delayed"
	LandLater   Fault = "dropped, then landing"
	Unavailable Fault = "503"
	ErrorAfter  Fault = "500 after acting"
	RateLimit   Fault = "429"
	Hang        Fault = "never answered"
)

// These faults are the provider's own.
const (
	Lag          Fault = "lagging"
	Refuse       Fault = "refused"
	Pending      Fault = "pending, then paid"
	PendingFails Fault = "pending, then failed"
	FailLate     Fault = "paid, then failed"
	StoredError  Fault = "500 stored under the key"
	LateRefund   Fault = "500 stored, then paid"
	HeldAtStripe Fault = "approval_required, then paid"
)

// route is a kind of call.
type route string

const (
	read   route = "read"
	lookup route = "lookup"
	send   route = "send"
	// One reading of an order takes several of these, so each fails more rarely.
	readStripe route = "read of Stripe"
)

// odds are the faults that calls meet, each with its chance in a thousand.
type odds []struct {
	fault    Fault
	perMille int
}

var usualOdds = map[route]odds{
	read:       {{DropCall, 5}, {Slow, 5}, {SlowReply, 5}, {Unavailable, 10}},
	readStripe: {{SlowReply, 2}, {Unavailable, 3}, {RateLimit, 3}},
	lookup:     {{DropCall, 10}, {SlowReply, 10}, {Unavailable, 20}, {Lag, 100}},
	send: {
		{DropCall, 25}, {DropReply, 40}, {Slow, 20}, {SlowReply, 15}, {LandLater, 30}, {Unavailable, 15}, {ErrorAfter, 20},
		{RateLimit, 20}, {Refuse, 15}, {Pending, 30}, {PendingFails, 15}, {FailLate, 15},
	},
}

func (o odds) draw(random *rand.Rand) Fault {
	n := random.IntN(1000)
	for _, entry := range o {
		if n -= entry.perMille; n < 0 {
			return entry.fault
		}
	}
	return ""
}

// Temper is how the shop treats one order, beside the faults that it draws.
type Temper struct {
	Careless  bool          // the sandbox checks sends against neither the version nor what is left
	Lag       time.Duration // reads hide the gate's refunds for this long
	FirstSend Fault
	Blind     int    // lookups that fail after the first send
	Crowd     *Crowd // reads wait for each other
}

// Crowd holds reads until enough have come, and answers them at once, so that
// the steps behind them race.
type Crowd struct {
	Size int

	waiting int
	release chan struct{}
}

// crowdPatience keeps a held read inside the gate's short first try.
const crowdPatience = time.Second

// join returns a channel that is closed when the crowd is full.
func (c *Crowd) join() <-chan struct{} {
	if c.waiting == 0 {
		c.release = make(chan struct{})
	}
	if c.waiting = (c.waiting + 1) % c.Size; c.waiting == 0 {
		close(c.release)
	}
	return c.release
}
