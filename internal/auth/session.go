package auth

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const (
	sessionTokenPrefix = "rg_ses_"

	defaultMaxCalls    = 100
	defaultMaxRequests = 5
	largestBudget      = 1_000_000
	defaultSessionTTL  = "1h"
	longestSessionTTL  = 30 * 24 * time.Hour
)

// OpenSession gives a model a token for one customer and one stage.
func (a *Auth) OpenSession(ctx context.Context, by Agent, ask refund.NewSession) (refund.Session, error) {
	if err := by.RequireApp(); err != nil {
		return refund.Session{}, err
	}
	s, err := a.newSession(by, ask)
	if err != nil {
		return refund.Session{}, err
	}
	token, hashed := newSecret(sessionTokenPrefix)
	err = a.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.AddSession(s, hashed); err != nil {
			return err
		}
		return a.recordSession(tx, by.Actor(), store.SessionOpened, s)
	})
	view := a.view(s)
	view.Token = token
	return view, err
}

func (a *Auth) newSession(by Agent, ask refund.NewSession) (store.Session, error) {
	ttl, err := time.ParseDuration(cmp.Or(ask.TTL, defaultSessionTTL))
	if err != nil || ttl <= 0 || ttl > longestSessionTTL {
		return store.Session{}, refund.Invalid("ttl", "must be a duration such as 30m, above zero and at most %.0fh", longestSessionTTL.Hours())
	}
	calls, callsErr := budget("max_calls", ask.MaxCalls, defaultMaxCalls)
	requests, requestsErr := budget("max_requests", ask.MaxRequests, defaultMaxRequests)
	s := store.Session{
		ID: uuid.NewString(), Tenant: by.Tenant, App: by.App, CustomerID: ask.CustomerID, RequestedBy: refund.NormalizeEmail(ask.RequestedBy),
		Stage: ask.Stage, ExpiresAt: a.now().Add(ttl), MaxCalls: calls, MaxRequests: requests,
	}
	return s, cmp.Or(refund.CheckName("customer_id", s.CustomerID), refund.CheckOptionalName("requested_by", s.RequestedBy),
		checkStage(s.Stage), callsErr, requestsErr)
}

func budget(field string, given *int, standard int) (int, error) {
	if given == nil {
		return standard, nil
	}
	if *given < 0 || *given > largestBudget {
		return 0, refund.Invalid(field, "must be from 0 to %d", largestBudget)
	}
	return *given, nil
}

func checkStage(stage refund.Stage) error {
	if stage != refund.StageConsult && stage != refund.StageRequest {
		return refund.Invalid("stage", "must be consult or request")
	}
	return nil
}

// Session shows an app one of its sessions.
func (a *Auth) Session(ctx context.Context, by Agent, id string) (refund.Session, error) {
	s, err := ownSession(by, id, a.store.Read(ctx).Session)
	return a.view(s), err
}

// SetStage moves one of an app's sessions to another stage.
func (a *Auth) SetStage(ctx context.Context, by Agent, id string, stage refund.Stage) (refund.Session, error) {
	var s store.Session
	err := a.store.Write(ctx, func(tx *store.Tx) (err error) {
		s, err = ownSession(by, id, tx.LockSession)
		if err = cmp.Or(err, checkStage(stage)); err != nil {
			return err
		}
		s.Stage = stage
		if err := tx.SaveSession(s); err != nil {
			return err
		}
		return a.recordSession(tx, by.Actor(), store.SessionStaged, s)
	})
	return a.view(s), err
}

func ownSession(by Agent, id string, find func(string) (store.Session, error)) (store.Session, error) {
	if err := by.RequireApp(); err != nil {
		return store.Session{}, err
	}
	s, err := find(id)
	if errors.Is(err, store.ErrNotFound) || err == nil && (s.Tenant != by.Tenant || s.App != by.App) {
		return store.Session{}, refund.Refuse(refund.NotFound, "There is no such session.")
	}
	return s, err
}

func (a *Auth) recordSession(tx *store.Tx, by store.Actor, event store.Event, s store.Session) error {
	return tx.Record(store.Entry{
		At: a.now(), Tenant: s.Tenant, Event: event, Actor: by, CustomerID: s.CustomerID,
		Facts:   store.Facts{App: s.App, Subject: s.ID, Stage: s.Stage, Code: string(s.Stopped)},
		Private: store.Private{Email: s.RequestedBy},
	})
}

func (a *Auth) view(s store.Session) refund.Session {
	state := cmp.Or(string(s.Stopped), "active")
	if !a.now().Before(s.ExpiresAt) {
		state = string(refund.SessionExpired)
	}
	return refund.Session{
		ID: s.ID, CustomerID: s.CustomerID, Stage: s.Stage, State: state, ExpiresAt: s.ExpiresAt.UTC(),
		MaxCalls: s.MaxCalls, MaxRequests: s.MaxRequests, Calls: s.Calls, Requests: s.Requests,
	}
}
