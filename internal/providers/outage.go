package providers

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// failuresInARow make an outage, rather than bad luck or one bad order.
	failuresInARow = 5
	probeEvery     = 500 * time.Millisecond
)

type retryKey struct{}

// AsRetry marks calls made with the context as another try at something that
// has already failed.
func AsRetry(ctx context.Context) context.Context { return context.WithValue(ctx, retryKey{}, true) }

// Outage makes a process back off from one route of a provider as a whole.
// While the route is down, all retries together make one call an interval, and
// the first answer lets them all through. A first try is never held back, so
// nobody is turned away by a provider that is well again.
type Outage struct {
	mu        sync.Mutex
	failures  int
	nextProbe time.Time
}

// Call runs call, unless it is a retry that must wait for a probe.
func (o *Outage) Call(ctx context.Context, now time.Time, call func() error) error {
	if ctx.Value(retryKey{}) != nil && !o.admit(now) {
		return &Failure{Phrase: "is down, and is being probed", Kind: ErrNotSent}
	}
	err := call()
	if ctx.Err() == nil { // a caller who left says nothing of the provider
		o.note(IsAnswer(err))
	}
	return err
}

// IsAnswer reports whether a call's result is the provider's considered word.
func IsAnswer(err error) bool {
	_, refused := errors.AsType[*Refusal](err)
	return err == nil || refused || errors.Is(err, ErrNotFound) || errors.Is(err, ErrOrderChanged)
}

// Down reports whether retries are being held back.
func (o *Outage) Down() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.failures >= failuresInARow
}

func (o *Outage) admit(now time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failures < failuresInARow {
		return true
	}
	if now.Before(o.nextProbe) {
		return false
	}
	o.nextProbe = now.Add(probeEvery)
	return true
}

func (o *Outage) note(answered bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failures++; answered {
		o.failures = 0
	}
}
