package auth

import (
	"context"
	"errors"
	"slices"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// maxRefusals is how often a session may reach past its bounds before it is
// stopped. A mistake in a field is not such an attempt.
const maxRefusals = 20

var pastBounds = []refund.Code{
	refund.StageForbids, refund.CustomerMismatch, refund.AppKeyRequired, refund.OrderNotFound, refund.NotFound,
}

// Stopped returns why the caller's session has been stopped, or nil.
func (a Agent) Stopped() error {
	if a.Session == nil {
		return nil
	}
	return stopped(*a.Session)
}

// Charge counts one call against a session's budget. The count is in the store,
// so it holds under races and across processes.
func (a *Auth) Charge(ctx context.Context, by Agent) error {
	if by.Session == nil {
		return nil
	}
	s, err := a.changeSession(ctx, by.Session.ID, func(s *store.Session) {
		if s.Calls < s.MaxCalls {
			s.Calls++
		} else {
			s.Stopped = refund.BudgetExhausted
		}
	})
	if err != nil {
		return err
	}
	return stopped(s)
}

// Strike counts a refusal against a session, if it was for reaching past its
// bounds, and stops a session that keeps doing so.
func (a *Auth) Strike(ctx context.Context, by Agent, refusal error) error {
	code, _ := errors.AsType[refund.Code](refusal)
	if by.Session == nil || !slices.Contains(pastBounds, code) {
		return nil
	}
	_, err := a.changeSession(ctx, by.Session.ID, func(s *store.Session) {
		if s.Refusals++; s.Refusals >= maxRefusals {
			s.Stopped = refund.SessionStopped
		}
	})
	return err
}

// ChargeRequest counts a new request against its session, in the transaction
// that admits it.
func ChargeRequest(tx *store.Tx, by Agent) error {
	if by.Session == nil {
		return nil
	}
	s, err := tx.LockSession(by.Session.ID)
	if err != nil {
		return err
	}
	if s.Requests >= s.MaxRequests {
		return refund.Refuse(refund.BudgetExhausted, "This session has made its %d requests.", s.MaxRequests)
	}
	s.Requests++
	return tx.SaveSession(s)
}

// expire puts the first use of an expired session on record, and refuses it.
func (a *Auth) expire(ctx context.Context, s store.Session) error {
	if s.Stopped == "" {
		if _, err := a.changeSession(ctx, s.ID, func(s *store.Session) { s.Stopped = refund.SessionExpired }); err != nil {
			return err
		}
	}
	s.Stopped = refund.SessionExpired
	return stopped(s)
}

// changeSession applies change to a session that is still running, and audits
// the stop if it stops it.
func (a *Auth) changeSession(ctx context.Context, id string, change func(*store.Session)) (s store.Session, err error) {
	err = a.store.Write(ctx, func(tx *store.Tx) (err error) {
		if s, err = tx.LockSession(id); err != nil || s.Stopped != "" {
			return err
		}
		change(&s)
		if err := tx.SaveSession(s); err != nil || s.Stopped == "" {
			return err
		}
		return a.recordSession(tx, store.TheGate, store.SessionStopped, s)
	})
	return s, err
}

func stopped(s store.Session) error {
	switch s.Stopped {
	case "":
		return nil
	case refund.BudgetExhausted:
		return refund.Refuse(s.Stopped, "This session has made its %d calls.", s.MaxCalls)
	case refund.SessionExpired:
		return refund.Refuse(s.Stopped, "This session has expired.")
	default:
		return refund.Refuse(s.Stopped, "This session was stopped after %d attempts at what it may not do.", s.Refusals)
	}
}
