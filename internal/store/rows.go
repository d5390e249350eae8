package store

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// all runs a query and scans each row into the fields that targets points out.
func all[T any](q Queries, targets func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := q.conn.QueryContext(q.ctx, query, args...)
	if err != nil {
		return nil, fmt.Errorf("store: %w", err)
	}
	defer rows.Close()
	var found []T
	for rows.Next() {
		var row T
		if err := rows.Scan(targets(&row)...); err != nil {
			return nil, fmt.Errorf("store: %w", err)
		}
		found = append(found, row)
	}
	if err := rows.Err(); err != nil {
		return nil, fmt.Errorf("store: %w", err)
	}
	return found, nil
}

// one is all for a query that finds one row, or [ErrNotFound].
func one[T any](q Queries, targets func(*T) []any, query string, args ...any) (row T, err error) {
	found, err := all(q, targets, query, args...)
	if err != nil {
		return row, err
	}
	if len(found) == 0 {
		return row, ErrNotFound
	}
	return found[0], nil
}

func itself[T any](v *T) []any { return []any{v} }

func scalar[T any](q Queries, query string, args ...any) (T, error) {
	return one(q, itself[T], query, args...)
}

func (tx *Tx) exec(query string, args ...any) error {
	_, err := tx.changed(query, args...)
	return err
}

// changed runs a statement and returns how many rows it touched.
func (tx *Tx) changed(query string, args ...any) (int64, error) {
	result, err := tx.conn.ExecContext(tx.ctx, query, args...)
	if err != nil {
		return 0, fmt.Errorf("store: %w", err)
	}
	return result.RowsAffected()
}

// execOne runs a statement that must touch a row, or returns [ErrNotFound].
func (tx *Tx) execOne(query string, args ...any) error {
	n, err := tx.changed(query, args...)
	if err == nil && n == 0 {
		return ErrNotFound
	}
	return err
}

// where builds a WHERE clause from the filters that were given.
type where struct {
	terms []string
	args  []any
}

// and adds a condition, in which each ? stands for the next argument.
func (w *where) and(condition string, args ...any) {
	for _, arg := range args {
		w.args = append(w.args, arg)
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(w.args)), 1)
	}
	w.terms = append(w.terms, condition)
}

// andGiven adds a condition unless its argument is empty.
func (w *where) andGiven(condition, arg string) {
	if arg != "" {
		w.and(condition, arg)
	}
}

func (w *where) String() string { return " WHERE " + strings.Join(w.terms, " AND ") }

// micros stores a time as microseconds since 1970, and the zero time as NULL.
type micros struct{ t *time.Time }

func (m micros) Value() (driver.Value, error) {
	if m.t.IsZero() {
		return nil, nil
	}
	return m.t.UnixMicro(), nil
}

func (m micros) Scan(src any) error {
	var n sql.NullInt64
	err := n.Scan(src)
	if n.Valid {
		*m.t = time.UnixMicro(n.Int64).UTC()
	}
	return err
}

// asJSON stores a value as JSON text. JSON escapes the NUL character, which
// PostgreSQL's text cannot hold.
type asJSON struct{ v any }

func (j asJSON) Value() (driver.Value, error) {
	data, err := json.Marshal(j.v)
	return string(data), err
}

func (j asJSON) Scan(src any) error {
	var text sql.NullString
	if err := text.Scan(src); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text.String), j.v)
}
