package auth

import (
	"context"
	"sync"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// draws is how many pieces a minute's calls are drawn from the store in. No
// number of processes can pass the rate, each strands under 1% of it, and few
// calls pay for a write.
const draws = 100

type appKey struct{ tenant, name string }

// allowance is the calls that this process has drawn for one app and minute.
type allowance struct {
	sync.Mutex
	minute    int64
	left      int
	exhausted bool
}

// Throttle counts a call against the rate that an app shares with its sessions.
func (a *Auth) Throttle(ctx context.Context, by Agent, perMinute int) error {
	held, _ := a.allowances.LoadOrStore(appKey{by.Tenant, by.App}, &allowance{})
	have := held.(*allowance)
	have.Lock()
	defer have.Unlock()
	if minute := a.now().Unix() / 60; minute != have.minute {
		have.minute, have.left, have.exhausted = minute, 0, false
	}
	if have.left == 0 && !have.exhausted {
		drawn, err := a.draw(ctx, by, have.minute, perMinute)
		if err != nil {
			return err
		}
		have.left, have.exhausted = drawn, drawn == 0
	}
	if have.exhausted {
		return refund.Refuse(refund.RateLimited, "This app has made its %d calls for this minute.", perMinute)
	}
	have.left--
	return nil
}

// draw audits running out, once a process and minute.
func (a *Auth) draw(ctx context.Context, by Agent, minute int64, perMinute int) (drawn int, err error) {
	piece := max(1, perMinute/draws)
	err = a.store.Write(ctx, func(tx *store.Tx) error {
		before, err := tx.DrawCalls(by.Tenant, by.App, minute, piece)
		if drawn = min(piece, max(0, perMinute-before)); err != nil || drawn > 0 {
			return err
		}
		return tx.Record(store.Entry{
			At: a.now(), Tenant: by.Tenant, Event: store.Refused, Actor: by.Actor(),
			Facts: store.Facts{App: by.App, Code: string(refund.RateLimited)},
		})
	})
	return drawn, err
}
