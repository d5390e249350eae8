package audit_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/internal/audit"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/internal/store/storetest"
	"github.com/refundgate/refundgate/refund"
)

// site is a gate, its data directory, and the access that a DBA has.
type site struct {
	*gatetest.Gate
	t      *testing.T
	log    *audit.Log
	db     *sql.DB
	dbFile string // empty on PostgreSQL
}

func eachSite(t *testing.T, test func(*site)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(sqliteSite(t)) })
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		url := storetest.PostgresURL(t)
		test(newSite(t, must(store.OpenPostgres(t.Context(), url))(t), must(sql.Open("pgx", url))(t), ""))
	})
}

func sqliteSite(t *testing.T) *site {
	file := filepath.Join(t.TempDir(), "refundgate.db")
	return newSite(t, must(store.OpenSQLite(t.Context(), file))(t), must(sql.Open("sqlite", file))(t), file)
}

func newSite(t *testing.T, s *store.Store, db *sql.DB, dbFile string) *site {
	t.Cleanup(func() {
		if err := errors.Join(db.Close(), s.Close()); err != nil {
			t.Error(err)
		}
	})
	return &site{gatetest.On(t, s), t, audit.New(s, audit.Options{Dir: t.TempDir(), SharedStore: dbFile == ""}), db, dbFile}
}

// pay makes a reviewed refund and seals it. As a site's first, it leaves:
//
//	0 app.added, 1 request.admitted, 2 round.opened, 3 reviewer.added, checkpoint,
//	4 decision.recorded, 5 send.recorded, 6 request.ended, checkpoint.
func (s *site) pay(request refund.Request) store.Request {
	s.t.Helper()
	r := s.SubmitRequest(request)
	s.Person("dana")
	s.seal()
	r = s.Expect(s.Approve(r, "dana"), refund.Succeeded)
	s.seal()
	return r
}

var fifty = gatetest.Ask("A123", "50.00 USD")

func (s *site) seal() {
	s.t.Helper()
	s.Check(s.log.SealAll(s.t.Context()))
}

// record leaves one more entry, unsealed.
func (s *site) record() { s.Check(s.Resume(s.t.Context(), gatetest.Admin, gatetest.Tenant)) }

func (s *site) exec(statements string) {
	s.t.Helper()
	must(s.db.ExecContext(s.t.Context(), statements))(s.t)
}

func (s *site) verify() error {
	_, err := s.log.Verify(s.t.Context(), audit.Against{})
	return err
}

func (s *site) whole() audit.Report {
	s.t.Helper()
	return must(s.log.Verify(s.t.Context(), audit.Against{}))(s.t)
}

func (s *site) latest() store.Checkpoint {
	return must(s.Store.Read(s.t.Context()).LatestCheckpoint())(s.t)
}

// elsewhere is the log as a process with another data directory has it.
func (s *site) elsewhere(o audit.Options) *audit.Log {
	o.Dir = s.t.TempDir()
	return audit.New(s.Store, o)
}

func expectError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want an error with %q", err, words)
	}
}

func must[T any](value T, err error) func(testing.TB) T { return gatetest.Must(value, err) }

// rows reads any query, each row by column name.
func (s *site) rows(query string) (found []map[string]any) {
	s.t.Helper()
	rows, err := s.db.QueryContext(s.t.Context(), query)
	s.Check(err)
	defer rows.Close()
	columns := must(rows.Columns())(s.t)
	for rows.Next() {
		targets, row := make([]any, len(columns)), map[string]any{}
		for i := range targets {
			targets[i] = new(any)
		}
		s.Check(rows.Scan(targets...))
		for i, column := range columns {
			row[column] = *targets[i].(*any)
		}
		found = append(found, row)
	}
	s.Check(rows.Err())
	return found
}
