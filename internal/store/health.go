package store

import (
	"errors"
	"time"

	"github.com/refundgate/refundgate/refund"
)

// CountInStatus counts a tenant's requests in one status.
func (q Queries) CountInStatus(tenant string, status refund.Status) (int, error) {
	return scalar[int](q, `SELECT COUNT(*) FROM requests WHERE tenant = $1 AND status = $2`, tenant, status)
}

// OldestInStatus lists a tenant's requests in one status in the order of
// admission, without their Asked.
func (q Queries) OldestInStatus(tenant string, status refund.Status, limit int) ([]Request, error) {
	return all(q, (*Request).summaryTargets, `SELECT `+summaryColumns+` FROM requests
		WHERE tenant = $1 AND status = $2 ORDER BY seq LIMIT $3`, tenant, status, limit)
}

// Lags say how far behind the background work is.
type Lags struct {
	Wake time.Duration // the longest that a workflow has been owed a signal or a start
	Seal time.Duration // the age of the oldest audit entry that is not sealed
}

// Lags measures the background work as of now.
func (q Queries) Lags(now time.Time) (Lags, error) {
	oldest, err := one(q, func(t *[2]time.Time) []any { return []any{micros{&t[0]}, micros{&t[1]}} }, `SELECT
		COALESCE((SELECT MIN(wake_at) FROM requests WHERE wake_at IS NOT NULL), $1),
		COALESCE((SELECT at FROM audit_entries WHERE seq IS NULL ORDER BY id LIMIT 1), $1)`, micros{&now})
	return Lags{max(0, now.Sub(oldest[0])), max(0, now.Sub(oldest[1]))}, err
}

// Beat notes that a job was alive at a time.
func (tx *Tx) Beat(job string, at time.Time) error {
	return tx.exec(`INSERT INTO heartbeats (job, at) VALUES ($1, $2) ON CONFLICT (job) DO UPDATE SET at = excluded.at`, job, micros{&at})
}

// LastBeat is when a job was last alive, or the zero time if it never was.
func (q Queries) LastBeat(job string) (time.Time, error) {
	at, err := one(q, func(t *time.Time) []any { return []any{micros{t}} }, `SELECT at FROM heartbeats WHERE job = $1`, job)
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return at, err
}

// ReconcilerJob is the reconciler's name among the heartbeats.
const ReconcilerJob = "reconciler"

// Tenants lists every tenant that has an app or an open request.
func (q Queries) Tenants() ([]string, error) {
	return all(q, itself[string], `SELECT tenant FROM apps UNION SELECT tenant FROM requests WHERE ended_at IS NULL ORDER BY tenant`)
}

// ForgetSecrets ends every session, sign-in, link and reviewer's token.
func (tx *Tx) ForgetSecrets() error { return tx.ForgetExpired(time.UnixMicro(1 << 62)) }
