// Package sandbox is a shop in which no real money moves. It serves the shop
// contract from its own SQLite database, keeps its own ledger, and can be told
// to fail. Orders and the ledger are shared by every process that opens the
// file; faults, hooks and call counts belong to one [Shop].
package sandbox

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/refundgate/refundgate/internal/providers/httpshop"
)

const schema = `
CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, document TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS aliases (alias TEXT PRIMARY KEY, order_id TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS aliases_by_order ON aliases (order_id);
CREATE TABLE IF NOT EXISTS refunds (
	seq INTEGER PRIMARY KEY,
	id TEXT NOT NULL UNIQUE,
	key TEXT NOT NULL,
	key_forgotten INTEGER NOT NULL DEFAULT 0,
	request_id TEXT NOT NULL,
	order_id TEXT NOT NULL,
	terms TEXT NOT NULL,
	status TEXT NOT NULL,
	prior_version TEXT NOT NULL,
	at_micros INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS refunds_by_key ON refunds (key);
CREATE INDEX IF NOT EXISTS refunds_by_order ON refunds (order_id);`

const (
	busyTimeout = 10 * time.Second
	maxReaders  = 4
)

// Shop is one sandbox shop. It is safe for concurrent use.
type Shop struct {
	// One connection writes, so writers queue here and not in SQLite's sleeps.
	writer, reader *sql.DB
	life           context.Context // ends with Close
	end            context.CancelFunc

	mu            sync.Mutex
	faults        []Fault
	calls         map[Route]int
	before, after func(Route)
	servers       []*http.Server
}

// Open opens or creates the shop in a file, or in ":memory:".
func Open(path string) (*Shop, error) {
	s := &Shop{calls: map[Route]int{}}
	s.life, s.end = context.WithCancel(context.Background())
	if err := s.open(path); err != nil {
		s.end()
		return nil, fmt.Errorf("sandbox database %s: %w", path, err)
	}
	return s, nil
}

func (s *Shop) open(path string) (err error) {
	dsn := fmt.Sprintf("file:%s?_txlock=immediate&_pragma=busy_timeout(%d)&_pragma=synchronous(full)", url.PathEscape(path), busyTimeout.Milliseconds())
	if s.writer, err = sql.Open("sqlite", dsn); err != nil {
		return err
	}
	s.writer.SetMaxOpenConns(1)
	if err := s.createTables(); err != nil {
		return errors.Join(err, s.writer.Close())
	}
	if path == ":memory:" {
		s.reader = s.writer // a second connection would be a second database
		return nil
	}
	if s.reader, err = sql.Open("sqlite", dsn); err != nil {
		return errors.Join(err, s.writer.Close())
	}
	s.reader.SetMaxOpenConns(maxReaders)
	s.reader.SetMaxIdleConns(maxReaders)
	return nil
}

// createTables waits for itself: SQLite skips the busy timeout when two
// processes switch a new file to WAL at once.
func (s *Shop) createTables() error {
	for deadline := time.Now().Add(busyTimeout); ; time.Sleep(10 * time.Millisecond) {
		_, err := s.writer.ExecContext(s.life, "PRAGMA journal_mode = WAL;"+schema)
		e, ok := errors.AsType[*sqlite.Error](err)
		if !ok || e.Code()&0xff != sqlite3.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
	}
}

// Close stops the servers that Connect started and closes the database. A
// refund that a fault still holds back is never made.
func (s *Shop) Close() (err error) {
	s.end()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, server := range s.servers {
		err = errors.Join(err, server.Close())
	}
	return errors.Join(err, s.reader.Close(), s.writer.Close())
}

// Connect serves the shop on a free loopback port until Close, and returns the
// real connector for it.
func (s *Shop) Connect() (*httpshop.Client, error) {
	listener, err := new(net.ListenConfig).Listen(s.life, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	o := httpshop.Options{URL: "http://" + listener.Addr().String(), ReadToken: rand.Text(), WriteToken: rand.Text()}
	server := &http.Server{Handler: s.Handler(o.ReadToken, o.WriteToken), ReadHeaderTimeout: time.Minute}
	s.mu.Lock()
	s.servers = append(s.servers, server)
	s.mu.Unlock()
	go func() { _ = server.Serve(listener) }()
	return httpshop.New(o)
}

// session runs queries on a pool or in a transaction.
type session struct {
	db interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
		QueryRowContext(context.Context, string, ...any) *sql.Row
	}
}

// Queries take no caller's context: a real shop finishes a refund though the
// caller has hung up.
func (q session) exec(query string, args ...any) error {
	_, err := q.db.ExecContext(context.Background(), query, args...)
	return err
}

func (s *Shop) read() session { return session{s.reader} }

func (s *Shop) write(change func(session) error) error {
	tx, err := s.writer.BeginTx(context.Background(), nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := change(session{tx}); err != nil {
		return err
	}
	return tx.Commit()
}
