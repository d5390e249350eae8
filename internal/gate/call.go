package gate

import (
	"context"
	"errors"
	"time"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// A call that is sent with no workflow is owed one from leaseFor on. Its sender
// keeps moving that time, so the debt falls due only if the sender has died.
const (
	leaseFor   = 5 * time.Second
	renewEvery = time.Second
)

// Call admits a normalized tool call, or finds the one that it repeats. One that
// needs nobody's word is admitted, routed and recorded as sent in a single
// transaction, and then sent from here. A new call that comes back open needs
// its workflow.
func (g *Gate) Call(ctx context.Context, by auth.Agent, key string, asked store.Asked) (r store.Request, isNew bool, err error) {
	a, err := g.admission(by, key, asked)
	if err != nil {
		return r, false, err
	}
	if r, err = a.replayed(g.store.Read(ctx)); !errors.Is(err, store.ErrNotFound) {
		return r, false, err // whether or not its upstream can be read now
	}
	read, err := g.readDraft(ctx, a)
	if err != nil {
		return r, false, err
	}
	send := 0
	a.settle = func(c *change) (err error) {
		send, err = c.routeAtOnce(read)
		return err
	}
	if r, isNew, err = g.admit(ctx, a); err != nil || !isNew || send == 0 {
		return r, isNew, err
	}
	return g.sendLeased(context.WithoutCancel(ctx), r, read, send), true, nil
}

func (g *Gate) readDraft(ctx context.Context, a admission) (reading, error) {
	ctx, cancel := context.WithTimeout(ctx, freshFor)
	defer cancel()
	draft := Draft(a.by, a.asked)
	draft.ID = a.key.ID
	return g.read(ctx, draft)
}

// routeAtOnce takes a new call as far as it can go now, and returns the number
// of its send if it recorded one. What must wait is left to the workflow.
func (c *change) routeAtOnce(read reading) (send int, err error) {
	c.by = store.TheGate
	policy, err := c.policyFor(read)
	if err == nil && read.err == nil {
		err = c.openRound(read, policy)
	}
	if err == nil && c.Status == refund.Paying {
		send, err = c.intend(read, providers.ErrNotFound)
	}
	if _, err = c.sort("", err); err != nil {
		return 0, err
	}
	if c.Status.Final() {
		c.WakeAt = time.Time{}
	} else if send > 0 {
		c.WakeAt = c.now.Add(leaseFor)
	}
	return send, c.commit()
}

// sendLeased returns the call as it stands afterwards. If its outcome could not
// be stored, that is a send with no answer, which a workflow makes unknown.
func (g *Gate) sendLeased(ctx context.Context, r store.Request, read reading, n int) store.Request {
	leased, release := context.WithCancel(ctx)
	defer release()
	go g.renewLease(leased, r.ID)
	if after, _ := g.send(ctx, Run{r.WorkflowID, r.ID}.caller(), r, read, n); after.ID != "" {
		return after
	}
	return r
}

func (g *Gate) renewLease(ctx context.Context, id refund.ID) {
	for ticks := time.Tick(renewEvery); ; {
		select {
		case <-ticks:
			// A lease that lapses costs a workflow, and never a second effect.
			_ = g.store.Write(ctx, func(tx *store.Tx) error { return tx.PutOffWake(id, g.Now().Add(leaseFor)) })
		case <-ctx.Done():
			return
		}
	}
}

// Leased reports whether a living process is sending r without a workflow.
func Leased(r store.Request, now time.Time) bool {
	return r.Action == refund.CallTool && r.Status == refund.Paying && len(r.Unanswered) > 0 && r.WakeAt.After(now)
}

// joinSession makes a new call part of its session's past in the transaction
// that admits it, so no later call is judged without its tags.
func (c *change) joinSession() error {
	policy, err := c.policy()
	if err != nil {
		return err
	}
	return c.tx.AddSessionCall(c.SessionID, *c.Request, policy.TagsOf(c.Asked.Call.Tool))
}

// repeatsCall lets equal calls that need nobody's word run side by side, as two
// reads may. One whose outcome is unknown is not sent again under a new key.
func repeatsCall(call refund.ToolCall, earlier store.Request) bool {
	first := earlier.Asked.Call
	return first != nil && call.Tool == first.Tool && string(call.Arguments) == string(first.Arguments) &&
		(earlier.Route != refund.Auto || earlier.Status == refund.Unknown)
}
