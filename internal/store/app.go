package store

import (
	"time"

	"github.com/refundgate/refundgate/refund"
)

// App is a host application: the trusted backend that says who a customer is.
type App struct {
	Tenant    string
	Name      string
	CreatedAt time.Time
}

func (a *App) targets() []any { return []any{&a.Tenant, &a.Name, micros{&a.CreatedAt}} }

// AddApp reports false if the tenant has an app of that name.
func (tx *Tx) AddApp(a App, keyHash string) (bool, error) {
	n, err := tx.changed(`INSERT INTO apps (tenant, name, key_hash, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		a.Tenant, a.Name, keyHash, micros{&a.CreatedAt})
	return n == 1, err
}

// SetAppKey replaces an app's key and ends the sessions opened with the old one.
func (tx *Tx) SetAppKey(tenant, name, keyHash string) error {
	if err := tx.execOne(`UPDATE apps SET key_hash = $3 WHERE tenant = $1 AND name = $2`, tenant, name, keyHash); err != nil {
		return err
	}
	return tx.endSessions(tenant, name)
}

// RemoveApp removes an app and its sessions. Its requests go on.
func (tx *Tx) RemoveApp(tenant, name string) error {
	if err := tx.execOne(`DELETE FROM apps WHERE tenant = $1 AND name = $2`, tenant, name); err != nil {
		return err
	}
	return tx.endSessions(tenant, name)
}

func (tx *Tx) endSessions(tenant, app string) error {
	return tx.exec(`DELETE FROM sessions WHERE tenant = $1 AND app = $2`, tenant, app)
}

// AppByKey finds the app that holds a key.
func (q Queries) AppByKey(keyHash string) (App, error) {
	return one(q, (*App).targets, `SELECT tenant, name, created_at FROM apps WHERE key_hash = $1`, keyHash)
}

// Apps lists a tenant's apps by name.
func (q Queries) Apps(tenant string) ([]App, error) {
	return all(q, (*App).targets, `SELECT tenant, name, created_at FROM apps WHERE tenant = $1 ORDER BY name`, tenant)
}

// DrawCalls takes n calls from an app's allowance for a numbered window of
// time, and returns how many of that window's had been taken before.
func (tx *Tx) DrawCalls(tenant, name string, window int64, n int) (before int, err error) {
	return scalar[int](tx.Queries, `
		UPDATE apps SET
			rate_used = CASE WHEN rate_window < $3 THEN 0 ELSE rate_used END + $4,
			rate_window = CASE WHEN rate_window < $3 THEN $3 ELSE rate_window END
		WHERE tenant = $1 AND name = $2 RETURNING rate_used - $4`, tenant, name, window, n)
}

// Session is one agent's conversation with one customer.
type Session struct {
	ID          string
	Tenant      string
	App         string
	CustomerID  string
	RequestedBy string
	Stage       refund.Stage
	ExpiresAt   time.Time
	MaxCalls    int
	MaxRequests int
	Calls       int
	Requests    int
	Refusals    int         // of attempts past its bounds
	Stopped     refund.Code // why it was stopped; empty while it runs
}

const sessionColumns = `id, tenant, app, customer_id, requested_by, stage, expires_at, max_calls, max_requests, calls, requests, refusals, stopped`

func (s *Session) targets() []any {
	return []any{
		&s.ID, &s.Tenant, &s.App, &s.CustomerID, &s.RequestedBy, &s.Stage, micros{&s.ExpiresAt},
		&s.MaxCalls, &s.MaxRequests, &s.Calls, &s.Requests, &s.Refusals, &s.Stopped,
	}
}

// AddSession stores a new session.
func (tx *Tx) AddSession(s Session, tokenHash string) error {
	return tx.exec(`INSERT INTO sessions (`+sessionColumns+`, token_hash) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 0, 0, 0, '', $10)`,
		s.ID, s.Tenant, s.App, s.CustomerID, s.RequestedBy, s.Stage, micros{&s.ExpiresAt}, s.MaxCalls, s.MaxRequests, tokenHash)
}

// SessionByToken finds the session that holds a token, expired or not.
func (q Queries) SessionByToken(tokenHash string) (Session, error) {
	return one(q, (*Session).targets, `SELECT `+sessionColumns+` FROM sessions WHERE token_hash = $1`, tokenHash)
}

// Session finds a session by id.
func (q Queries) Session(id string) (Session, error) {
	return one(q, (*Session).targets, `SELECT `+sessionColumns+` FROM sessions WHERE id = $1`, id)
}

// LockSession is [Queries.Session] for a transaction that may change it.
func (tx *Tx) LockSession(id string) (Session, error) {
	return one(tx.Queries, (*Session).targets, `SELECT `+sessionColumns+` FROM sessions WHERE id = $1`+tx.forUpdate(), id)
}

// SaveSession stores the stage and counts of a locked session.
func (tx *Tx) SaveSession(s Session) error {
	return tx.execOne(`UPDATE sessions SET stage = $2, calls = $3, requests = $4, refusals = $5, stopped = $6 WHERE id = $1`,
		s.ID, s.Stage, s.Calls, s.Requests, s.Refusals, s.Stopped)
}

// ForgetExpired deletes the sessions and credentials that expired before a time.
func (tx *Tx) ForgetExpired(before time.Time) error {
	if err := tx.exec(`DELETE FROM sessions WHERE expires_at < $1`, micros{&before}); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM credentials WHERE expires_at < $1`, micros{&before})
}
