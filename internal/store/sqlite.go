package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver
)

// SQLiteFile is the store's name in a data directory.
const SQLiteFile = "refundgate.db"

const (
	sqliteReaders = 8
	// maxBatch bounds how many transactions share one commit, and so how long
	// the first of them waits.
	maxBatch = 64
)

// sqlite has one writer, as SQLite does. Transactions that arrive while it
// waits for the disk run in turn, each under a savepoint, and share the next
// commit. None is acknowledged before that commit.
type sqlite struct {
	db      *sql.DB
	readers *statements
	writer  *statements
	jobs    chan job
	stop    func()
	stopped chan struct{}
}

type job struct {
	ctx  context.Context
	fn   func(*Tx) error
	done chan error
}

// OpenSQLite opens or creates the store in a file, with WAL and full sync.
func OpenSQLite(ctx context.Context, path string) (*Store, error) {
	// The lock keeps two processes from migrating at once.
	lock := flock.New(path+".lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("opening the store: %w", err)
	}
	defer lock.Close()
	if err := CreatePrivate(path); err != nil {
		return nil, fmt.Errorf("opening the store: %w", err)
	}
	pragmas := url.Values{"_pragma": {
		"busy_timeout(10000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)",
		"secure_delete(ON)", "temp_store(MEMORY)", "cache_size(-8192)", "wal_autocheckpoint(8000)",
	}}
	db, err := sql.Open("sqlite", "file:"+url.PathEscape(path)+"?"+pragmas.Encode())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(sqliteReaders + 1)
	db.SetMaxIdleConns(sqliteReaders + 1)
	if err := migrate(ctx, db, goose.DialectSQLite3, "INTEGER PRIMARY KEY AUTOINCREMENT"); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	writer, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	quit := make(chan struct{})
	s := &sqlite{
		db: db, readers: &statements{on: db}, writer: &statements{on: writer},
		jobs: make(chan job), stop: sync.OnceFunc(func() { close(quit) }), stopped: make(chan struct{}),
	}
	go func() {
		defer close(s.stopped)
		defer writer.Close()
		defer s.writer.close()
		s.serve(quit)
	}()
	return &Store{s}, nil
}

// CreatePrivate makes a database file for its user alone; SQLite gives its journals
// the same mode. It never opens a file that exists, since closing it would drop
// every lock that this process holds on it.
func CreatePrivate(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func (s *sqlite) reader() conn { return s.readers }

func (*sqlite) now() string { return "unixepoch('subsec') * 1000000" }

// Snapshot copies a SQLite store, as of one moment, to a new file. Writers go on
// meanwhile.
func (s *Store) Snapshot(ctx context.Context, path string) error {
	_, err := s.engine.reader().ExecContext(ctx, `VACUUM INTO $1`, path)
	return err
}

func (s *sqlite) close() error {
	s.stop()
	<-s.stopped
	return s.db.Close()
}

func (s *sqlite) write(ctx context.Context, fn func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Canceling a statement would roll back the whole batch.
	j := job{context.WithoutCancel(ctx), fn, make(chan error, 1)}
	select {
	case s.jobs <- j:
		return <-j.done
	case <-s.stopped:
		return sql.ErrConnDone
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *sqlite) serve(quit <-chan struct{}) {
	for {
		select {
		case first := <-s.jobs:
			s.commit(s.gather(first))
		case <-quit:
			return
		}
	}
}

func (s *sqlite) gather(first job) []job {
	batch := []job{first}
	for len(batch) < maxBatch {
		select {
		case j := <-s.jobs:
			batch = append(batch, j)
		default:
			return batch
		}
	}
	return batch
}

func (s *sqlite) commit(batch []job) {
	control := &Tx{Queries: Queries{context.Background(), s.writer}}
	results := make([]error, len(batch))
	err := control.exec("BEGIN IMMEDIATE")
	for i := 0; i < len(batch) && err == nil; i++ {
		if len(batch) == 1 {
			err = s.run(batch[i]) // alone, it needs no savepoint
		} else {
			results[i], err = s.runUnderSavepoint(control, batch[i])
		}
	}
	if err == nil {
		err = control.exec("COMMIT")
	}
	if err != nil {
		_ = control.exec("ROLLBACK") // fails only if SQLite has already rolled back
	}
	for i, j := range batch {
		j.done <- cmp.Or(err, results[i])
	}
}

// runUnderSavepoint returns the job's own result, and an error that spoils the batch.
func (s *sqlite) runUnderSavepoint(control *Tx, j job) (result, err error) {
	if err := control.exec("SAVEPOINT job"); err != nil {
		return nil, err
	}
	if result = s.run(j); result != nil {
		err = control.exec("ROLLBACK TO job")
	}
	return result, cmp.Or(err, control.exec("RELEASE job"))
}

// run turns a panic into an error, so that a bug in one transaction does not
// take down the writer.
func (s *sqlite) run(j job) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("store: panic in a transaction: %v\n%s", p, debug.Stack())
		}
	}()
	return j.fn(&Tx{Queries: Queries{j.ctx, s.writer}})
}
