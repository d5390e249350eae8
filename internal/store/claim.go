package store

import (
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Claim says that a person has a request open. It is a courtesy to colleagues,
// and neither grants nor prevents anything.
type Claim struct {
	RequestID  refund.ID
	ReviewerID string
	Email      string
}

// Claims lists a tenant's live claims.
func (q Queries) Claims(tenant string, now time.Time) ([]Claim, error) {
	return all(q, func(c *Claim) []any { return []any{&c.RequestID, &c.ReviewerID, &c.Email} }, `
		SELECT c.request_id, c.reviewer_id, r.email FROM claims c JOIN reviewers r ON r.id = c.reviewer_id
		WHERE c.tenant = $1 AND c.expires_at > $2 AND r.removed_at IS NULL ORDER BY r.email`, tenant, micros{&now})
}

// PutClaim moves a person's one claim to a request, or renews it.
func (tx *Tx) PutClaim(by Reviewer, id refund.ID, until time.Time) error {
	return tx.exec(`INSERT INTO claims (reviewer_id, tenant, request_id, expires_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (reviewer_id) DO UPDATE SET request_id = excluded.request_id, expires_at = excluded.expires_at`,
		by.ID, by.Tenant, id, micros{&until})
}

// DropClaim ends a person's claim, unless it has moved to another request.
func (tx *Tx) DropClaim(by Reviewer, id refund.ID) error {
	return tx.exec(`DELETE FROM claims WHERE reviewer_id = $1 AND request_id = $2`, by.ID, id)
}
