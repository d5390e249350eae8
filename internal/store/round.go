package store

import (
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Round is one approval package, as it was put to people.
type Round struct {
	Cause   Cause
	ReadAt  time.Time // when its evidence was read
	Package refund.Package
}

// AddRound persists a package.
func (tx *Tx) AddRound(r Round) error {
	return tx.exec(`INSERT INTO rounds (request_id, round, cause, read_at, package) VALUES ($1, $2, $3, $4, $5)`,
		r.Package.RequestID, r.Package.Round, r.Cause, micros{&r.ReadAt}, asJSON{&r.Package})
}

// Round finds one round of a request.
func (q Queries) Round(id refund.ID, round int) (Round, error) {
	return one(q, func(r *Round) []any { return []any{&r.Cause, micros{&r.ReadAt}, asJSON{&r.Package}} },
		`SELECT cause, read_at, package FROM rounds WHERE request_id = $1 AND round = $2`, id, round)
}

// Decision is a decision that counted when it was made.
type Decision struct {
	refund.Decision
	Round int
	At    time.Time
	// By is the reviewer as they stand now, or the zero Reviewer for the
	// customer's own confirmation.
	By Reviewer
}

// AddDecision records a decision. A person has at most one a round.
func (tx *Tx) AddDecision(id refund.ID, d Decision) error {
	return tx.exec(`INSERT INTO decisions (request_id, round, reviewer_id, at, choice, decision) VALUES ($1, $2, $3, $4, $5, $6)`,
		id, d.Round, d.By.ID, micros{&d.At}, d.Choice, asJSON{&d.Decision})
}

// Decisions lists a request's decisions in every round, oldest first.
func (q Queries) Decisions(id refund.ID) ([]Decision, error) {
	targets := func(d *Decision) []any {
		return append([]any{&d.Round, micros{&d.At}, asJSON{&d.Decision}}, d.By.targets()...)
	}
	return all(q, targets, `
		SELECT d.round, d.at, d.decision,
			d.reviewer_id, COALESCE(r.tenant, ''), COALESCE(r.email, ''), COALESCE(r.roles, '[]'), r.removed_at
		FROM decisions d LEFT JOIN reviewers r ON r.id = d.reviewer_id
		WHERE d.request_id = $1 ORDER BY d.round, d.at`, id)
}
