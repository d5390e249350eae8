package store

import (
	"slices"
	"strconv"
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Case is a request with all that its figures are made of.
type Case struct {
	Request
	Hindsight
	// Foreign says that it was for another customer's order.
	Foreign bool
	// Noted is its round's package if that holds an order's notes, and otherwise
	// the zero Package: reading every one would take most of the time.
	Noted refund.Package
}

func (q Queries) cases(choice string, args ...any) ([]Case, error) {
	targets := func(c *Case) []any {
		return slices.Concat(c.Request.targets(), c.Hindsight.targets(), []any{&c.Foreign, asJSON{&c.Noted}})
	}
	return all(q, targets, `
		SELECT r.*, `+hindsightColumns+`,
			CASE WHEN r.status = 'denied' THEN EXISTS (
				SELECT 1 FROM audit_entries e WHERE e.request_id = r.id AND e.facts LIKE '%"code":"foreign_order"%') ELSE FALSE END,
			COALESCE((SELECT package FROM rounds o WHERE o.request_id = r.id AND o.round = r.round AND o.package LIKE '%"notes":[%'), '{}')
		FROM (SELECT `+requestColumns+` FROM requests WHERE `+choice+`) r`+hindsightJoins+` ORDER BY r.seq DESC`, args...)
}

// CasesBefore lists a tenant's requests from before a Seq, newest first.
func (q Queries) CasesBefore(tenant string, seq int64, limit int) ([]Case, error) {
	return q.cases(`tenant = $1 AND seq < $2 ORDER BY seq DESC LIMIT `+strconv.Itoa(limit), tenant, seq)
}

// CasesTouched lists a tenant's requests that have audit entries after one id and
// up to another, newest first.
func (q Queries) CasesTouched(tenant string, after, upTo int64) ([]Case, error) {
	return q.cases(`tenant || '' = $1 AND id IN (SELECT request_id FROM audit_entries WHERE id > $2 AND id <= $3)`, tenant, after, upTo)
}

// LastEntryBefore is the id of the last audit entry from before a time, or 0.
func (q Queries) LastEntryBefore(t time.Time) (int64, error) {
	return scalar[int64](q, `SELECT COALESCE((SELECT id FROM audit_entries WHERE at + 0 < $1 ORDER BY id DESC LIMIT 1), 0)`, t.UnixMicro())
}

// Vote is a reviewer's decision, and since when its round had been open.
type Vote struct {
	Seq        int64 // the request's
	ReviewerID string
	Choice     refund.Choice
	OpenedAt   time.Time
	At         time.Time
}

const votesQuery = `
	SELECT r.seq, d.reviewer_id, d.choice, o.read_at, d.at FROM requests r
	JOIN decisions d ON d.request_id = r.id AND d.reviewer_id <> ''
	LEFT JOIN rounds o ON o.request_id = r.id AND o.round = d.round WHERE `

func (v *Vote) targets() []any {
	return []any{&v.Seq, &v.ReviewerID, &v.Choice, micros{&v.OpenedAt}, micros{&v.At}}
}

// VotesBetween lists the votes on a tenant's requests from one Seq to another.
func (q Queries) VotesBetween(tenant string, first, last int64) ([]Vote, error) {
	return all(q, (*Vote).targets, votesQuery+`r.tenant = $1 AND r.seq >= $2 AND r.seq <= $3`, tenant, first, last)
}

// VotesTouched lists the votes on the requests of [Queries.CasesTouched].
func (q Queries) VotesTouched(tenant string, after, upTo int64) ([]Vote, error) {
	return all(q, (*Vote).targets, votesQuery+`r.tenant || '' = $1 AND r.id IN (SELECT request_id FROM audit_entries WHERE id > $2 AND id <= $3)`,
		tenant, after, upTo)
}

// RequestAt finds a tenant's request by its Seq.
func (q Queries) RequestAt(tenant string, seq int64) (Request, error) {
	return one(q, (*Request).targets, `SELECT `+requestColumns+` FROM requests WHERE seq = $2 AND tenant = $1`, tenant, seq)
}

// isIncident repeats the condition of the index audit_entries_incidents word for
// word, which is what lets both databases use it.
const isIncident = `event IN ('refused', 'request.repeated', 'payout.unknown', 'session.stopped')`

// Incidents lists a tenant's refusals, repeats, unanswered sends and stopped
// sessions from one time until another, newest first and without their private parts.
func (q Queries) Incidents(tenant string, from, until time.Time, limit int) ([]Entry, error) {
	return all(q, func(e *Entry) []any { return []any{micros{&e.At}, &e.RequestID, &e.Event, &e.Actor, asJSON{&e.Facts}} }, `
		SELECT at, request_id, event, actor, facts FROM audit_entries
		WHERE tenant = $1 AND `+isIncident+` AND at >= $2 AND at < $3 ORDER BY at DESC LIMIT $4`,
		tenant, from.UnixMicro(), until.UnixMicro(), limit)
}
