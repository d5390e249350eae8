package store

import (
	"slices"
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Reviewer is a person who may sign in to one tenant.
type Reviewer struct {
	ID        string
	Tenant    string
	Email     string
	Roles     []refund.Role // none once removed
	RemovedAt time.Time
}

// Holds reports whether the person has any of the roles.
func (r Reviewer) Holds(roles ...refund.Role) bool {
	return slices.ContainsFunc(roles, func(role refund.Role) bool { return slices.Contains(r.Roles, role) })
}

// Actor is the person's name in the audit log.
func (r Reviewer) Actor() Actor { return Actor("reviewer:" + r.ID) }

const reviewerColumns = `id, tenant, email, roles, removed_at`

func (r *Reviewer) targets() []any {
	return []any{&r.ID, &r.Tenant, &r.Email, asJSON{&r.Roles}, micros{&r.RemovedAt}}
}

// PutReviewer adds a person, or sets the roles of the one with that address.
// Someone who comes back keeps their id, and so cannot vote twice in a round.
func (tx *Tx) PutReviewer(r Reviewer) (Reviewer, error) {
	return one(tx.Queries, (*Reviewer).targets, `
		INSERT INTO reviewers (id, tenant, email, roles) VALUES ($1, $2, $3, $4)
		ON CONFLICT (tenant, email) DO UPDATE SET roles = excluded.roles, removed_at = NULL
		RETURNING `+reviewerColumns, r.ID, r.Tenant, r.Email, asJSON{r.Roles})
}

// RemoveReviewer takes away a person's roles, links, tokens and sign-ins.
func (tx *Tx) RemoveReviewer(id string, now time.Time) error {
	if err := tx.execOne(`UPDATE reviewers SET roles = '[]', removed_at = $2 WHERE id = $1`, id, micros{&now}); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM credentials WHERE reviewer_id = $1`, id)
}

// Reviewer finds a person by id, removed or not.
func (q Queries) Reviewer(id string) (Reviewer, error) {
	return one(q, (*Reviewer).targets, `SELECT `+reviewerColumns+` FROM reviewers WHERE id = $1`, id)
}

// ReviewerByEmail finds a person by normalized address, removed or not.
func (q Queries) ReviewerByEmail(tenant, email string) (Reviewer, error) {
	return one(q, (*Reviewer).targets, `SELECT `+reviewerColumns+` FROM reviewers WHERE tenant = $1 AND email = $2`, tenant, email)
}

// Reviewers lists a tenant's present people by address.
func (q Queries) Reviewers(tenant string) ([]Reviewer, error) {
	return all(q, (*Reviewer).targets, `SELECT `+reviewerColumns+` FROM reviewers WHERE tenant = $1 AND removed_at IS NULL ORDER BY email`, tenant)
}

// CredentialKind is what a reviewer's secret is good for, and nothing else.
type CredentialKind string

// AddCredential stores the hash of a reviewer's secret.
func (tx *Tx) AddCredential(kind CredentialKind, hash, reviewerID string, expiresAt time.Time) error {
	return tx.exec(`INSERT INTO credentials (hash, kind, reviewer_id, expires_at) VALUES ($1, $2, $3, $4)`,
		hash, kind, reviewerID, micros{&expiresAt})
}

// ReviewerByCredential finds the present person who holds a live secret.
func (q Queries) ReviewerByCredential(kind CredentialKind, hash string, now time.Time) (Reviewer, error) {
	return one(q, (*Reviewer).targets, `SELECT `+reviewerColumns+` FROM reviewers WHERE removed_at IS NULL
		AND id = (SELECT reviewer_id FROM credentials WHERE hash = $1 AND kind = $2 AND expires_at > $3)`, hash, kind, micros{&now})
}

// RemoveCredential uses a secret up. Of two racing transactions, one gets
// [ErrNotFound].
func (tx *Tx) RemoveCredential(hash string) error {
	return tx.execOne(`DELETE FROM credentials WHERE hash = $1`, hash)
}
