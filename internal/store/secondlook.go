package store

import (
	"time"

	"github.com/refundgate/refundgate/refund"
)

// The events of a second look.
const (
	SecondLookDrawn  Event = "second_look.drawn"
	SecondLookMarked Event = "second_look.marked" // Facts.Code is the finding
)

// Finding is an auditor's word on a paid refund.
type Finding string

// The findings.
const (
	Unmarked Finding = ""
	Right    Finding = "right"
	Wrong    Finding = "wrong"
)

// SecondLook is a paid refund that was drawn for an auditor.
type SecondLook struct {
	Seq        int64
	RequestID  refund.ID
	DrawnAt    time.Time
	Finding    Finding
	ReviewerID string // who marked it
	MarkedAt   time.Time
}

const secondLookColumns = `seq, request_id, drawn_at, finding, reviewer_id, marked_at`

func (l *SecondLook) targets() []any {
	return []any{&l.Seq, &l.RequestID, micros{&l.DrawnAt}, &l.Finding, &l.ReviewerID, micros{&l.MarkedAt}}
}

// SecondLook finds a request's second look.
func (q Queries) SecondLook(id refund.ID) (SecondLook, error) {
	return one(q, (*SecondLook).targets, `SELECT `+secondLookColumns+` FROM second_looks WHERE request_id = $1`, id)
}

// SecondLooks lists a tenant's second looks with one finding, oldest first.
func (q Queries) SecondLooks(tenant string, finding Finding, afterSeq int64, limit int) ([]SecondLook, error) {
	return all(q, (*SecondLook).targets, `SELECT `+secondLookColumns+` FROM second_looks
		WHERE tenant = $1 AND finding = $2 AND seq > $3 ORDER BY seq LIMIT $4`, tenant, finding, afterSeq, limit)
}

// AddSecondLook queues a request, and reports false if it has been before.
func (tx *Tx) AddSecondLook(r Request, now time.Time) (bool, error) {
	n, err := tx.changed(`INSERT INTO second_looks (request_id, tenant, drawn_at, finding, reviewer_id)
		VALUES ($1, $2, $3, '', '') ON CONFLICT DO NOTHING`, r.ID, r.Tenant, micros{&now})
	return n == 1, err
}

// MarkSecondLook stores a finding.
func (tx *Tx) MarkSecondLook(id refund.ID, by Reviewer, finding Finding, now time.Time) error {
	return tx.execOne(`UPDATE second_looks SET finding = $2, reviewer_id = $3, marked_at = $4 WHERE request_id = $1`,
		id, finding, by.ID, micros{&now})
}

// EntryHead is the little of an audit entry that a draw reads.
type EntryHead struct {
	ID        int64
	At        time.Time
	Tenant    string
	RequestID refund.ID
	Event     Event
}

// Undrawn lists the audit entries, of every tenant, that one tenant's draws
// have not yet passed.
func (q Queries) Undrawn(tenant string, limit int) ([]EntryHead, error) {
	return all(q, func(e *EntryHead) []any { return []any{&e.ID, micros{&e.At}, &e.Tenant, &e.RequestID, &e.Event} }, `
		SELECT id, at, tenant, request_id, event FROM audit_entries
		WHERE id > COALESCE((SELECT entry_id FROM second_look_draws WHERE tenant = $1), 0) ORDER BY id LIMIT $2`, tenant, limit)
}

// NoteDrawn moves a tenant's draws past an entry, and never back.
func (tx *Tx) NoteDrawn(tenant string, entryID int64) error {
	return tx.exec(`INSERT INTO second_look_draws (tenant, entry_id) VALUES ($1, $2)
		ON CONFLICT (tenant) DO UPDATE SET entry_id = excluded.entry_id WHERE second_look_draws.entry_id < excluded.entry_id`, tenant, entryID)
}
