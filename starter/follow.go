package starter

import (
	"cmp"
	"context"
	"time"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const (
	// routeWithin is how long a new request's answer waits for its route.
	routeWithin = 5 * time.Second
	// MaxWait is how long a read may hold for a final status.
	MaxWait = time.Minute

	// A process takes this many new requests, and held reads, at once. Past
	// that it sheds load rather than build a queue that nobody would wait out.
	maxSubmitting = 256
	maxWaiting    = 4096
)

// slots bound how many calls of one kind are under way.
type slots chan struct{}

func (s slots) take() (release func(), err error) {
	select {
	case s <- struct{}{}:
		return func() { <-s }, nil
	default:
		return nil, refund.Refuse(refund.Overloaded, "The gate is at capacity, and this call started nothing.")
	}
}

// Begin admits a request, starts its workflow if it is new, and returns it once
// it is routed or routeWithin has passed.
func (s *Service) Begin(ctx context.Context, admit func() (store.Request, bool, error)) (r store.Request, isNew bool, err error) {
	release, err := s.submitting.take()
	if err != nil {
		return r, false, err
	}
	defer release()
	answerBy := time.Now().Add(routeWithin)
	if r, isNew, err = admit(); err != nil {
		return r, false, err
	}
	if isNew {
		s.Workflows.Start(ctx, r)
	}
	// The request is safe in the store, so a failed read must not deny it.
	if routed, err := s.Gate.Await(ctx, r, time.Until(answerBy), func(r store.Request) bool { return r.Status != refund.Checking }); err == nil {
		r = routed
	}
	return r, isNew, nil
}

// Follow returns one of the caller's requests, holding up to wait for it to end.
func (s *Service) Follow(ctx context.Context, by auth.Agent, action refund.Action, id refund.ID, wait time.Duration) (store.Request, error) {
	if wait < 0 || wait > MaxWait {
		return store.Request{}, errWait
	}
	r, err := s.Gate.Request(ctx, id, func(r store.Request) bool { return by.Sees(r) && r.Action == action })
	if err != nil || wait == 0 {
		return r, err
	}
	release, err := s.waiting.take()
	if err != nil {
		return r, err
	}
	defer release()
	return s.Gate.Await(ctx, r, wait, func(r store.Request) bool { return r.Status.Final() })
}

var errWait = refund.Invalid("wait", "must be a duration with its unit, such as 20s, and at most 60s")

// ParseWait reads a `wait` argument, which may be empty.
func ParseWait(text string) (time.Duration, error) {
	wait, err := time.ParseDuration(cmp.Or(text, "0s"))
	if err != nil {
		return 0, errWait
	}
	return wait, nil
}
