package store

import (
	"time"

	"github.com/refundgate/refundgate/refund"
)

// OwedAWake lists requests whose workflows have been owed a signal or a start
// since before a time, longest first, without their Asked.
func (q Queries) OwedAWake(before time.Time, limit int) ([]Request, error) {
	return all(q, (*Request).summaryTargets, `SELECT `+summaryColumns+` FROM requests
		WHERE wake_at <= $1 ORDER BY wake_at LIMIT $2`, micros{&before}, limit)
}

// Woken notes that r's workflow got its signal. If r has changed since it was
// read, the debt may be a new one, and stays.
func (tx *Tx) Woken(r Request) error {
	return tx.exec(`UPDATE requests SET wake_at = NULL WHERE seq = $1 AND version = $2`, r.Seq, r.Version)
}

// WakeAll owes a signal to the workflow of each of a tenant's requests in one
// status, from a time on.
func (tx *Tx) WakeAll(tenant string, status refund.Status, at time.Time) error {
	return tx.exec(`UPDATE requests SET wake_at = CASE WHEN wake_at < $3 THEN wake_at ELSE $3 END, version = version + 1
		WHERE tenant = $1 AND status = $2`, tenant, status, micros{&at})
}

// OpenAfter lists open requests of every tenant in the order of admission,
// without their Asked.
func (q Queries) OpenAfter(seq int64, limit int) ([]Request, error) {
	return all(q, (*Request).summaryTargets, `SELECT `+summaryColumns+` FROM requests
		WHERE ended_at IS NULL AND seq > $1 ORDER BY seq LIMIT $2`, seq, limit)
}

// DueAWatch lists requests that the provider should be asked about by now.
func (q Queries) DueAWatch(now time.Time, limit int) ([]Request, error) {
	return all(q, (*Request).targets, `SELECT `+requestColumns+` FROM requests
		WHERE watch_at <= $1 ORDER BY watch_at LIMIT $2`, micros{&now}, limit)
}

// MoveWatch moves r's next watch to a time, or to never for the zero time. It
// reports false if another process has moved it since r was read.
func (tx *Tx) MoveWatch(r Request, to time.Time) (bool, error) {
	n, err := tx.changed(`UPDATE requests SET watch_at = $3 WHERE seq = $1 AND watch_at = $2`, r.Seq, micros{&r.WatchAt}, micros{&to})
	return n == 1, err
}

// WatchNow makes a request due a watch, if it is paid, perhaps paid or already
// being watched.
func (tx *Tx) WatchNow(tenant string, id refund.ID, now time.Time) error {
	return tx.exec(`UPDATE requests SET watch_at = $3
		WHERE id = $2 AND tenant || '' = $1 AND (sent_at IS NOT NULL OR watch_at IS NOT NULL)`, tenant, id, micros{&now})
}
