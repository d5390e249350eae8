package gate

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// A change made by this process ends a wait at once. One made by another is
// found by asking the store, ever less often.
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
	for poll := firstPoll; ; poll = min(2*poll, longestPoll) {
		newer, err := g.store.Read(ctx).RequestSince(r.ID, r.Version)
		if err == nil {
			r = newer
		} else if !errors.Is(err, store.ErrNotFound) && ctx.Err() == nil {
			return r, err
		}
		left := time.Until(deadline)
		if reached(r) || left <= 0 {
			return r, nil
		}
		select {
		case <-changed:
		case <-time.After(min(poll, left)):
		case <-ctx.Done():
			return r, nil
		}
	}
}

// waiters are the callers of Await in this process, by request.
type waiters struct {
	mu   sync.Mutex
	byID map[refund.ID]map[chan struct{}]bool
}

func (w *waiters) add(id refund.ID) chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byID == nil {
		w.byID = map[refund.ID]map[chan struct{}]bool{}
	}
	if w.byID[id] == nil {
		w.byID[id] = map[chan struct{}]bool{}
	}
	changed := make(chan struct{}, 1)
	w.byID[id][changed] = true
	return changed
}

func (w *waiters) remove(id refund.ID, changed chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if delete(w.byID[id], changed); len(w.byID[id]) == 0 {
		delete(w.byID, id)
	}
}

func (w *waiters) notify(id refund.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for changed := range w.byID[id] {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}
