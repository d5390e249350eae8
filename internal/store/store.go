// Package store keeps the gate's state, on SQLite or PostgreSQL, with one set
// of queries. It is the root of trust: what it does not hold did not happen.
package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// ErrNotFound means that no row matched.
var ErrNotFound = errors.New("not found")

// Store is an open database. It is safe for concurrent use, by several
// processes too.
type Store struct {
	engine engine
}

// engine is all that differs between the two databases at run time.
type engine interface {
	reader() conn
	write(ctx context.Context, fn func(*Tx) error) error
	now() string // SQL for the database's time, in microseconds
	close() error
}

// conn is where a query runs: a pool, or one transaction.
type conn interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// Queries reads the store, within the context that it was made with.
type Queries struct {
	ctx  context.Context
	conn conn
}

// Tx reads and writes in one transaction.
type Tx struct {
	Queries
	// concurrent is false on SQLite, where a transaction runs alone and so
	// needs no locks.
	concurrent bool
}

// Read returns queries that see what has been committed.
func (s *Store) Read(ctx context.Context) Queries { return Queries{ctx, s.engine.reader()} }

// Write runs fn in a transaction and returns once that is on disk. If fn fails,
// nothing it did is kept. fn may run again after a deadlock, so it must do
// nothing but use tx and set its results, and it must not call Write.
func (s *Store) Write(ctx context.Context, fn func(tx *Tx) error) error {
	return s.engine.write(ctx, fn)
}

// Around returns the same store, with each Write made through hook, which may
// time it, or fail before or after it.
func (s *Store) Around(hook func(ctx context.Context, write func() error) error) *Store {
	return &Store{hooked{s.engine, hook}}
}

type hooked struct {
	engine
	hook func(context.Context, func() error) error
}

func (h hooked) write(ctx context.Context, fn func(*Tx) error) error {
	return h.hook(ctx, func() error { return h.engine.write(ctx, fn) })
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	_, err := scalar[int](s.Read(ctx), `SELECT 1`)
	return err
}

// Skew is how far the database's clock is ahead of this process's.
func (s *Store) Skew(ctx context.Context) (time.Duration, error) {
	theirs, err := scalar[int64](s.Read(ctx), `SELECT CAST(`+s.engine.now()+` AS BIGINT)`)
	return time.Until(time.UnixMicro(theirs)), err
}

// Close waits for the writes under way.
func (s *Store) Close() error { return s.engine.close() }

// Lock makes other transactions that lock the same subject wait until this one
// ends. PostgreSQL's default isolation would let two of them each see room for
// one more. Take locks in the order: request, order, customer, app, tenant.
func (tx *Tx) Lock(kind, tenant, subject string) error {
	if !tx.concurrent {
		return nil
	}
	return tx.exec(`SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, kind+"/"+tenant+"/"+subject)
}

// forUpdate ends a SELECT whose rows this transaction will change. It lets
// others add rows that refer to them, which a plain FOR UPDATE would deadlock with.
func (tx *Tx) forUpdate() string {
	if tx.concurrent {
		return " FOR NO KEY UPDATE"
	}
	return ""
}
