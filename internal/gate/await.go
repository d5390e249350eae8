package gate

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// A change made by this process is handed to its waiters at once. One made by
// another is found by asking the store, ever less often.
const (
	firstPoll   = 50 * time.Millisecond
	longestPoll = 500 * time.Millisecond
)

// Await returns r once reached holds for it, or as it stands after patience.
func (g *Gate) Await(ctx context.Context, r store.Request, patience time.Duration, reached func(store.Request) bool) (store.Request, error) {
	if patience <= 0 || reached(r) {
		return r, nil
	}
	changed := g.waiters.add(r.ID)
	defer g.waiters.remove(r.ID, changed)
	deadline := time.Now().Add(patience)
	ask := time.NewTimer(0)
	for poll := firstPoll; !reached(r); {
		select {
		case newer := <-changed:
			if newer.Version > r.Version {
				r = newer
			}
		case <-ask.C:
			newer, err := g.store.Read(ctx).RequestSince(r.ID, r.Version)
			if err == nil {
				r = newer
			} else if !errors.Is(err, store.ErrNotFound) && ctx.Err() == nil {
				return r, err
			}
			left := time.Until(deadline)
			if left <= 0 {
				return r, nil
			}
			ask.Reset(min(poll, left))
			poll = min(2*poll, longestPoll)
		case <-ctx.Done():
			return r, nil
		}
	}
	return r, nil
}

// waiters are the callers of Await in this process, by request.
type waiters struct {
	mu   sync.Mutex
	byID map[refund.ID]map[chan store.Request]bool
}

func (w *waiters) add(id refund.ID) chan store.Request {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byID == nil {
		w.byID = map[refund.ID]map[chan store.Request]bool{}
	}
	if w.byID[id] == nil {
		w.byID[id] = map[chan store.Request]bool{}
	}
	changed := make(chan store.Request, 1)
	w.byID[id][changed] = true
	return changed
}

func (w *waiters) remove(id refund.ID, changed chan store.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if delete(w.byID[id], changed); len(w.byID[id]) == 0 {
		delete(w.byID, id)
	}
}

// notify hands each waiter the request as it was committed, in place of one
// that it has not yet taken.
func (w *waiters) notify(r store.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for changed := range w.byID[r.ID] {
		newest := r
		select {
		case untaken := <-changed:
			if untaken.Version > r.Version {
				newest = untaken
			}
		default:
		}
		changed <- newest
	}
}
