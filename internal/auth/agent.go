package auth

import (
	"context"
	"errors"
	"strings"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// Agent is a caller of the agent API.
type Agent struct {
	Tenant string
	App    string
	// Session is nil for the app's own key, which may act for any customer.
	Session *store.Session
}

// Agent finds who holds an app key or a session token.
func (a *Auth) Agent(ctx context.Context, bearer string) (Agent, error) {
	agent, err := a.findAgent(a.store.Read(ctx), bearer)
	if errors.Is(err, store.ErrNotFound) {
		return Agent{}, refund.Refuse(refund.Unauthorized, "This call needs an app key or a session token, as Authorization: Bearer.")
	}
	if err == nil && agent.Session != nil && !a.now().Before(agent.Session.ExpiresAt) {
		return Agent{}, a.expire(ctx, *agent.Session)
	}
	return agent, err
}

func (a *Auth) findAgent(q store.Queries, bearer string) (Agent, error) {
	if strings.HasPrefix(bearer, sessionTokenPrefix) {
		s, err := q.SessionByToken(hash(bearer))
		return Agent{s.Tenant, s.App, &s}, err
	}
	app, err := q.AppByKey(hash(bearer))
	return Agent{Tenant: app.Tenant, App: app.Name}, err
}

// Actor is the caller's name in the audit log.
func (a Agent) Actor() store.Actor {
	if a.Session != nil {
		return store.Actor("session:" + a.Session.ID)
	}
	return store.Actor("app:" + a.App)
}

// Customer says whom a call is for, given whom it named. A session is for its
// own customer, whatever the model writes.
func (a Agent) Customer(named string) (string, error) {
	switch {
	case a.Session == nil:
		return named, nil
	case named != "" && named != a.Session.CustomerID:
		return "", refund.Refuse(refund.CustomerMismatch, "This session is for another customer_id. Leave the field out.")
	default:
		return a.Session.CustomerID, nil
	}
}

// Vouch fills in the parts of a request that only the host application may say.
func (a Agent) Vouch(r refund.Request) (vouched refund.Request, err error) {
	if r.CustomerID, err = a.Customer(r.CustomerID); err != nil || a.Session == nil {
		return r, err
	}
	if r.RequestedBy != "" && refund.NormalizeEmail(r.RequestedBy) != a.Session.RequestedBy {
		return r, refund.Refuse(refund.CustomerMismatch, "This session carries its own requested_by. Leave the field out.")
	}
	r.RequestedBy = a.Session.RequestedBy
	return r, nil
}

// Sees reports whether a request is the caller's to see.
func (a Agent) Sees(r store.Request) bool {
	return r.Tenant == a.Tenant && (a.Session == nil || a.Session.CustomerID == r.CustomerID)
}

// RequireApp refuses a model's token.
func (a Agent) RequireApp() error {
	if a.Session != nil {
		return refund.Refuse(refund.AppKeyRequired, "Only the host application can make this call, not a session.")
	}
	return nil
}

// RequireStage refuses a session that has not reached a stage.
func (a Agent) RequireStage(stage refund.Stage) error {
	if a.Session == nil || a.Session.Stage == refund.StageRequest || a.Session.Stage == stage {
		return nil
	}
	return refund.Refuse(refund.StageForbids, "This session is in the %s stage, which can only read and check.", a.Session.Stage)
}
