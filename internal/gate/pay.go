package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

const (
	// freshFor is how old the evidence may be when a send is handed over. A
	// connector may take one more second to pace it, which makes the promised 10.
	freshFor = 9 * time.Second
	// recordWithin bounds the storing of a send's outcome, which goes on even
	// if the caller has left.
	recordWithin = 30 * time.Second
)

var errPaused = &Later{"payouts are paused"}

// ErrNeedsOperator is the one [*Later] that trying again soon is unlikely to mend.
var ErrNeedsOperator = &Later{"a send went unanswered, may not be repeated, and is not at the provider; an operator can resolve it"}

// Pay is the step that verifies again and sends. It may run many times for one
// request, even side by side; the key makes them one refund. It returns a
// [*Later] until the request has moved on.
func (g *Gate) Pay(ctx context.Context, run Run) (Step, error) {
	r, err := g.load(ctx, run)
	if err != nil || StepOf(r).Next != Pay {
		return StepOf(r), err
	}
	r, err = g.pay(ctx, run.caller(), r)
	step := StepOf(r)
	if errors.Is(err, errPaused) {
		step.Next, err = Wait, nil // for the signal that Resume owes it
	}
	return step, err
}

func (g *Gate) pay(ctx context.Context, by caller, r store.Request) (store.Request, error) {
	if len(r.Unanswered) == 0 {
		if err := refuseIfPaused(g.store.Read(ctx), r.Tenant); err != nil {
			return r, err
		}
	}
	read, found, err := g.readAndLookUp(ctx, r)
	if err != nil {
		return r, err
	}
	send := 0
	r, err = g.change(ctx, by, r.ID, func(c *change) (err error) {
		switch send = 0; {
		case found.err == nil:
			c.accept(found.Answer)
		case StepOf(*c.Request).Next == Pay && c.Round == r.Round:
			send, err = c.intend(read, found.err)
		}
		return err
	})
	if err != nil || send == 0 {
		return r, err
	}
	return g.send(context.WithoutCancel(ctx), by, r, read, send)
}

// outcome is what came of a lookup or a send.
type outcome struct {
	Answer
	err error
}

// readAndLookUp asks before every send, the first included, whether the refund
// already exists: providers forget keys, and a restored backup forgets sends.
func (g *Gate) readAndLookUp(ctx context.Context, r store.Request) (reading, outcome, error) {
	action, err := g.action(r)
	if err != nil {
		return reading{}, outcome{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lookup := make(chan outcome, 1)
	go func() {
		answer, err := action.Lookup(ctx, r)
		if err == nil {
			cancel() // the evidence no longer matters
		}
		lookup <- outcome{answer, err}
	}()
	read, err := g.read(ctx, r)
	found := <-lookup
	if found.err == nil {
		err = nil
	}
	return read, found, err
}

// intend records a send, and returns its number, only if everything that
// allowed the refund still does. Otherwise it returns 0, having moved the
// request on or said why it must wait.
func (c *change) intend(read reading, lookupErr error) (int, error) {
	policy, err := c.policyFor(read)
	if err != nil {
		return 0, err
	}
	if len(c.Unanswered) > 0 {
		return c.intendAgain(read, lookupErr, policy)
	}
	if err := refuseIfPaused(c.tx.Queries, c.Tenant); err != nil {
		return 0, err
	}
	if read.err == nil && !c.UnreadSince.IsZero() {
		c.UnreadSince = time.Time{}
		c.record(store.EvidenceReadable)
	}
	a, cause, err := c.verify(read, policy)
	switch {
	case cause != "" && read.err != nil:
		c.void(cause)
		return 0, nil
	case cause != "":
		c.void(cause)
		return 0, c.openRound(read, policy)
	case err != nil:
		return 0, err
	case read.err != nil:
		return 0, c.unreadable(read, policy)
	}
	return c.recordSend(a, read, lookupErr)
}

// intendAgain is intend after a send that went unanswered. That one may still
// land, so nothing here ends the request or opens a round: it is sent again
// unchanged, or it stays unknown.
func (c *change) intendAgain(read reading, lookupErr error, policy *policies.Policy) (int, error) {
	c.doubt(nil)
	paused, err := c.tx.Paused(c.Tenant)
	if err != nil {
		return 0, err
	}
	a, cause, err := c.verify(read, policy)
	if err != nil {
		return 0, err
	}
	switch {
	case cause != "" && errors.Is(lookupErr, providers.ErrNotFound), read.err == nil && cause == "" && !a.Repeatable:
		return 0, ErrNeedsOperator
	case paused || cause != "" || read.err != nil:
		return 0, &Later{"a send went unanswered, and may not be repeated now"}
	default:
		return c.recordSend(a, read, lookupErr)
	}
}

// verify says why the approval no longer holds, or gives no cause. With no
// evidence to read it checks only the approval itself.
func (c *change) verify(read reading, policy *policies.Policy) (Assessment, store.Cause, error) {
	decisions, err := c.tx.Decisions(c.ID)
	switch {
	case err != nil:
		return Assessment{}, "", err
	case !c.satisfiedBy(decisions):
		return Assessment{}, store.ApproverChanged, nil
	case c.now.Sub(c.ApprovedAt) > policy.ApprovalValidFor:
		return Assessment{}, store.ApprovalLapsed, nil
	case read.err != nil:
		return Assessment{}, "", nil
	}
	if err := read.Reserve(c.tx, *c.Request, policy); err != nil {
		return Assessment{}, "", err
	}
	return c.rebuild(read, policy)
}

func (c *change) recordSend(a Assessment, read reading, lookupErr error) (int, error) {
	if !errors.Is(lookupErr, providers.ErrNotFound) {
		return 0, &Later{"the provider could not be asked for the refund: " + providers.Summary(lookupErr)}
	}
	if c.now.Sub(read.at) > freshFor {
		return 0, &Later{"the evidence was too old by the time it arrived"}
	}
	c.Sends++
	c.Unanswered = append(c.Unanswered, c.Sends)
	c.SentAt, c.Outside = c.now, a.Outside
	e := c.record(store.SendRecorded)
	e.Facts.Send, e.Facts.Key = c.Sends, refund.IdempotencyKey(c.WorkflowID)
	return c.Sends, nil
}

func refuseIfPaused(q store.Queries, tenant string) error {
	paused, err := q.Paused(tenant)
	if paused {
		return errPaused
	}
	return err
}

// send makes a recorded send and stores its outcome. If the process dies in
// between, the send stays unanswered, which is the truth.
func (g *Gate) send(ctx context.Context, by caller, r store.Request, read reading, n int) (store.Request, error) {
	// The process may have stood still since the send was recorded.
	result := outcome{err: fmt.Errorf("%w: the evidence went stale", providers.ErrNotSent)}
	if g.Now().Sub(read.at) <= freshFor {
		result.Answer, result.err = read.Send(ctx, r)
	}
	ctx, cancel := context.WithTimeout(ctx, recordWithin)
	defer cancel()
	return g.change(ctx, by, r.ID, func(c *change) error { return c.answered(n, result) })
}

// answered takes the outcome of send n. A refusal speaks only for its own send:
// the request is known to be unpaid only once every send has been answered so.
func (c *change) answered(n int, result outcome) error {
	refusal, refused := errors.AsType[*providers.Refusal](result.err)
	switch {
	case result.err == nil:
		c.accept(result.Answer)
		return nil
	case !slices.Contains(c.Unanswered, n):
		return nil // settled meanwhile
	case !refused && !errors.Is(result.err, providers.ErrNotSent) && !errors.Is(result.err, providers.ErrOrderChanged):
		c.doubt(result.err)
		return &Later{"the send went unanswered: " + providers.Summary(result.err)}
	}
	if c.Unanswered = slices.DeleteFunc(c.Unanswered, func(send int) bool { return send == n }); len(c.Unanswered) == 0 {
		c.Status, c.SentAt = refund.Paying, time.Time{}
	}
	e := c.record(store.SendDidNothing)
	e.Facts.Send = n
	c.troubled(e, result.err)
	if refused && len(c.Unanswered) == 0 {
		c.end(refund.Failed, providerSaid("provider_refused", "It was refused.", refusal.Reason))
		return nil
	}
	return &Later{"the send did nothing: " + providers.Summary(result.err)}
}

// doubt makes the request unknown, if it is not yet.
func (c *change) doubt(why error) {
	if c.Status != refund.Unknown {
		c.Status = refund.Unknown
		c.troubled(c.record(store.PayoutUnknown), cmp.Or(why, errors.New("a send was recorded and its answer was not")))
	}
}
