package gate

import (
	"context"
	"errors"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// change is one transaction on one request, which it holds locked. A request is
// saved only if something was recorded, so no state changes off the record.
type change struct {
	*store.Request
	gate    *Gate
	tx      *store.Tx
	now     time.Time
	by      store.Actor
	entries []store.Entry
	refused *store.Entry
}

// caller is who is changing a request, and which requests exist for them.
type caller struct {
	actor   store.Actor
	attempt string // what a refusal is recorded as
	sees    func(store.Request) bool
	// isWorkflow says that the request's own workflow gets the result, and so
	// needs no signal.
	isWorkflow bool
}

var theGate = caller{actor: store.TheGate, sees: func(store.Request) bool { return true }}

// change runs fn on a request and returns the request as it then stands. If fn
// refuses, or says [Later], what it did until then is kept and the refusal is
// recorded. Any other error keeps nothing.
func (g *Gate) change(ctx context.Context, by caller, id refund.ID, fn func(*change) error) (r store.Request, err error) {
	var verdict error
	var entries []store.Entry
	err = g.store.Write(ctx, func(tx *store.Tx) (err error) {
		if r, err = tx.LockRequest(id); errors.Is(err, store.ErrNotFound) || err == nil && !by.sees(r) {
			return ErrNoRequest
		} else if err != nil {
			return err
		}
		c := &change{Request: &r, gate: g, tx: tx, now: g.Now(), by: by.actor}
		before := StepOf(r)
		if verdict, err = c.sort(by.attempt, fn(c)); err != nil {
			return err
		}
		if r.Status != before.Status {
			r.StatusSince = c.now
		}
		c.oweWake(by, before)
		entries = c.entries
		return c.commit()
	})
	if err != nil {
		return store.Request{}, err
	}
	for _, e := range entries {
		g.observe(e)
	}
	if len(entries) > 0 {
		g.waiters.notify(r)
	}
	return r, verdict
}

// oweWake keeps track of whether the workflow is owed a signal. A step settles
// that debt only at the start and the end: in between, its try may be one that
// Temporal has given up on, while the workflow waits.
func (c *change) oweWake(by caller, before Step) {
	switch after := StepOf(*c.Request); {
	case by.isWorkflow && (before.Round == 0 || after.Next == Stop):
		c.WakeAt = time.Time{}
	case !by.isWorkflow && (after.Status != before.Status || after.Round != before.Round || after.Next != before.Next):
		c.WakeAt = c.now
	}
}

// sort tells an answer for the caller from a failure of the transaction.
func (c *change) sort(attempt string, err error) (verdict, failure error) {
	if _, later := errors.AsType[*Later](err); later {
		return err, nil
	}
	code, refused := errors.AsType[refund.Code](err)
	if !refused {
		return nil, err
	}
	c.refused = new(c.entry(store.Refused))
	c.refused.Facts.Attempt, c.refused.Facts.Code = attempt, string(code)
	return recorded{err}, nil
}

func (c *change) commit() error {
	if len(c.entries) > 0 {
		c.UpdatedAt = c.now
		if err := c.tx.SaveRequest(c.Request); err != nil {
			return err
		}
	}
	if c.refused != nil {
		c.entries = append(c.entries, *c.refused)
	}
	for _, e := range c.entries {
		if err := c.tx.Record(e); err != nil {
			return err
		}
	}
	return nil
}

// record adds an audit entry with the request as it stands. The caller may fill
// in more before it records another.
func (c *change) record(event store.Event) *store.Entry {
	c.entries = append(c.entries, c.entry(event))
	return &c.entries[len(c.entries)-1]
}

func (c *change) entry(event store.Event) store.Entry {
	return store.Entry{
		At: c.now, Tenant: c.Tenant, RequestID: c.ID, Event: event, Actor: c.by,
		Facts: store.Facts{
			Action: c.Action, App: c.App, Status: c.Status, Round: c.Round, Route: c.Route, Amount: c.Terms.Amount,
			Fingerprint: c.Fingerprint, PolicyRevision: c.PolicyRevision,
		},
	}
}

// tell attaches personal data or free text to an entry, as the customer's.
func (c *change) tell(e *store.Entry, private store.Private) {
	if private != (store.Private{}) {
		e.Private, e.CustomerID = private, c.CustomerID
	}
}

// end closes the request. An empty remark leaves the one it had.
func (c *change) end(status refund.Status, remark refund.Reason) *store.Entry {
	event := store.RequestEnded
	if c.Status.Final() {
		event = store.OutcomeChanged
	} else {
		c.EndedAt = c.now
	}
	c.Status, c.Unanswered = status, nil
	if status != refund.Succeeded {
		c.SentAt = time.Time{}
	}
	if remark != (refund.Reason{}) {
		c.Remark = remark
	}
	e := c.record(event)
	e.Facts.Code = remark.Code
	return e
}

// mayBeSent reports whether ending the request now could hide a payment.
func (c *change) mayBeSent() bool { return !c.SentAt.IsZero() || c.Restored }

// recorded marks a refusal that is already in the audit log.
type recorded struct{ error }

func (r recorded) Unwrap() error { return r.error }

// RecordRefusal puts a refused attempt on record, unless the gate already has.
// Errors that are not refusals are not attempts, and are passed over. e needs
// only to say who tried what.
func (g *Gate) RecordRefusal(ctx context.Context, e store.Entry, refusal error) error {
	code, refused := errors.AsType[refund.Code](refusal)
	if _, done := errors.AsType[recorded](refusal); done || !refused {
		return nil
	}
	e.At, e.Event, e.Facts.Code = g.Now(), store.Refused, string(code)
	return g.store.Write(ctx, func(tx *store.Tx) error { return tx.Record(e) })
}
