package store

import (
	"cmp"

	"github.com/refundgate/refundgate/refund"
)

// Trail is a request with everything that is kept about it.
type Trail struct {
	Request
	Rounds    []Round
	Decisions []Decision // of whose By only the ID is set
	Rows      []EntryRow // in the order they were written

	// The columns that limits and orders are summed by, which repeat the Terms.
	OrderColumn    string
	AmountColumn   int64
	CurrencyColumn refund.Currency
}

// RequestIDs lists the ids of every tenant's requests in order, after one.
func (q Queries) RequestIDs(after refund.ID, limit int) ([]refund.ID, error) {
	return all(q, itself[refund.ID], `SELECT id FROM requests WHERE id > $1 ORDER BY id LIMIT $2`, after, limit)
}

// ofRequest is a row of one of a request's other tables.
type ofRequest[T any] struct {
	id  refund.ID
	row T
}

func byRequest[T any](q Queries, targets func(*T) []any, query string, args ...any) (map[refund.ID][]T, error) {
	rows, err := all(q, func(r *ofRequest[T]) []any { return append([]any{&r.id}, targets(&r.row)...) }, query, args...)
	grouped := map[refund.ID][]T{}
	for _, r := range rows {
		grouped[r.id] = append(grouped[r.id], r.row)
	}
	return grouped, err
}

// Trails reads the requests from one id to another. It takes several queries,
// so the trail of a request that changes meanwhile may not add up.
func (q Queries) Trails(first, last refund.ID) ([]Trail, error) {
	trails, err1 := all(q, func(t *Trail) []any { return append(t.targets(), &t.OrderColumn, &t.AmountColumn, &t.CurrencyColumn) },
		`SELECT `+requestColumns+`, order_id, amount, currency FROM requests WHERE id BETWEEN $1 AND $2 ORDER BY id`, first, last)
	rounds, err2 := byRequest(q, func(r *Round) []any { return []any{&r.Cause, micros{&r.ReadAt}, asJSON{&r.Package}} },
		`SELECT request_id, cause, read_at, package FROM rounds WHERE request_id BETWEEN $1 AND $2 ORDER BY request_id, round`, first, last)
	decisions, err3 := byRequest(q, func(d *Decision) []any { return []any{&d.Round, &d.By.ID, micros{&d.At}, asJSON{&d.Decision}} },
		`SELECT request_id, round, reviewer_id, at, decision FROM decisions WHERE request_id BETWEEN $1 AND $2`, first, last)
	rows, err4 := byRequest(q, (*EntryRow).targets,
		`SELECT e.request_id, `+entryColumns+entryTables+` WHERE e.request_id BETWEEN $1 AND $2 ORDER BY e.request_id, e.id`, first, last)
	for i, t := range trails {
		trails[i].Rounds, trails[i].Decisions, trails[i].Rows = rounds[t.ID], decisions[t.ID], rows[t.ID]
	}
	return trails, cmp.Or(err1, err2, err3, err4)
}

// Trail reads one request's trail as it stood at one moment.
func (q Queries) Trail(id refund.ID) (Trail, error) {
	for {
		trails, err := q.Trails(id, id)
		if err != nil || len(trails) == 0 {
			return Trail{}, cmp.Or(err, ErrNotFound)
		}
		version, err := scalar[int64](q, `SELECT version FROM requests WHERE id = $1`, id)
		if err != nil || version == trails[0].Version {
			return trails[0], err
		}
	}
}

// LostAdmissions finds an admission, if there is one, whose request is gone.
func (q Queries) LostAdmissions() ([]EntryRow, error) {
	return all(q, (*EntryRow).targets, selectRows+` WHERE e.event = 'request.admitted'
		AND NOT EXISTS (SELECT 1 FROM requests r WHERE r.id = e.request_id) LIMIT 1`)
}
