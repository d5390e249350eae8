package store

import (
	"context"
	"database/sql"
	"strings"
)

// Crowd adds n bare requests to a tenant, of which one in ten waits for review.
func (tx *Tx) Crowd(tenant string, n int) error {
	err := tx.exec(`
		INSERT INTO requests (id, tenant, action, app, session_id, customer_id, workflow_id, created_at, version,
			order_id, status, round, route, amount, currency, updated_at, expires_at, progress, asked)
		WITH RECURSIVE numbers (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < $2)
		SELECT 'r' || i, $1, 'issue_refund', 'app', '', 'c' || i / 3, 'w', i, 0,
			'o' || i / 2, CASE WHEN i % 10 = 0 THEN 'pending' ELSE 'succeeded' END, 1, 'review', 100, 'USD', i, i, '{}', '{}'
		FROM numbers`, tenant, n)
	if err != nil || !tx.concurrent {
		return err
	}
	return tx.exec(`ANALYZE requests`) // as PostgreSQL soon would by itself, and SQLite never does
}

// PlanOf returns the database's plan for the queries that ask makes.
func (tx *Tx) PlanOf(ask func(Queries) error) (string, error) {
	e := &explainer{conn: tx.conn, postgres: tx.concurrent}
	err := ask(Queries{tx.ctx, e})
	return strings.Join(e.steps, "\n"), err
}

type explainer struct {
	conn
	postgres bool
	steps    []string
}

func (e *explainer) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	explain, targets := "EXPLAIN ", itself[string]
	if !e.postgres {
		explain, targets = "EXPLAIN QUERY PLAN ", func(step *string) []any { return []any{new(int), new(int), new(int), step} }
	}
	steps, err := all(Queries{ctx, e.conn}, targets, explain+query, args...)
	if err != nil {
		return nil, err
	}
	e.steps = append(e.steps, steps...)
	return e.conn.QueryContext(ctx, query, args...)
}
