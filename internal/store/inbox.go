package store

import (
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Place is a position among the waiting requests. The zero Place is before the
// first. It stays good after its own request has been decided.
type Place struct {
	ExpiresAt time.Time
	ID        refund.ID
}

// Place is where r stands among the waiting requests.
func (r Request) Place() Place { return Place{r.ExpiresAt, r.ID} }

// awaitsReview repeats the condition of the index requests_waiting word for
// word, which is what lets both databases use it.
const awaitsReview = `status = 'pending' AND route = 'review'`

const (
	waitingQuery = `SELECT ` + requestColumns + ` FROM requests
		WHERE tenant = $1 AND ` + awaitsReview + ` AND (expires_at, id) > ($2, $3)
		ORDER BY expires_at, id LIMIT $4`
	countWaitingQuery = `SELECT COUNT(*) FROM (SELECT 1 FROM requests
		WHERE tenant = $1 AND ` + awaitsReview + ` ORDER BY expires_at, id LIMIT $2) AS nearest`
)

// Waiting lists the requests that wait for a reviewer, nearest deadline first.
func (q Queries) Waiting(tenant string, after Place, limit int) ([]Request, error) {
	return all(q, (*Request).targets, waitingQuery, tenant, after.ExpiresAt.UnixMicro(), after.ID, limit)
}

// CountWaiting counts the requests that wait for a reviewer, and stops at atMost.
func (q Queries) CountWaiting(tenant string, atMost int) (int, error) {
	return scalar[int](q, countWaitingQuery, tenant, atMost)
}

// BulkBegun records a bulk approval that passed the policy's caps, with the
// fingerprints that it named as Facts.Evidence. Each approval has its own entry.
const BulkBegun Event = "bulk.begun"
