package embedded

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	serversql "go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/resolver"
	"go.uber.org/zap"
)

func TestFilesOfAnotherVersionAreSetAside(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	address, kill := startProcess(t, dir)
	startEcho(t, dial(t, address), "old")
	kill()
	must(t, database{path: filepath.Join(dir, "temporal-visibility.db")}.use(func(db *sql.DB) error {
		_, err := db.ExecContext(t.Context(), "PRAGMA user_version = 1")
		return err
	}))

	s, logs := start(t, Options{Dir: dir})

	wantNoWorkflow(t, s, "old")
	if got := logs.FilterMessageSnippet("set aside").Len(); got != 2 {
		t.Errorf("logged %d files set aside, want 2: %v", got, logs.All())
	}
	kept := glob(t, dir, "temporal-old-*.db")
	if len(kept) != 1 {
		t.Fatalf("kept %v, want one database", kept)
	}
	var found int
	must(t, database{path: kept[0]}.use(func(db *sql.DB) error {
		return db.QueryRowContext(t.Context(), "SELECT count(*) FROM executions WHERE workflow_id = 'old'").Scan(&found)
	}))
	if found != 1 {
		t.Error("the database that was set aside lost its workflow")
	}
}

func TestDeletedDatabasesDoNotReturnFromTheirLogs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first, _ := start(t, Options{Dir: dir})
	startEcho(t, dial(t, first.Address()), "old")
	must(t, first.Close())
	for _, path := range glob(t, dir, "temporal*.db") {
		must(t, os.Remove(path))
	}

	second, _ := start(t, Options{Dir: dir})

	wantNoWorkflow(t, second, "old")
	startEcho(t, dial(t, second.Address()), "new")
}

func TestUnreadableDatabaseIsAnErrorAndStaysPut(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "temporal.db")
	must(t, os.WriteFile(path, []byte("not what SQLite writes"), 0o600))

	_, err := Start(t.Context(), Options{Dir: dir, Listen: anyPort})

	wantError(t, err, path+": file is not a database")
	if got := glob(t, dir, "temporal*.db"); len(got) != 1 || got[0] != path {
		t.Errorf("the directory holds %v, want only %s", got, path)
	}
}

func TestDatabasesAreDurableAndPrivate(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, err := prepareStores(t.Context(), dir, zap.NewNop())
	must(t, err)

	for _, store := range []*config.SQL{s.executions, s.visibility} {
		// Pragmas belong to a connection, so ask the one that Temporal opens. It
		// returns no rows to us, but it does report a failed check.
		db, err := serversql.NewSQLAdminDB(sqlplugin.DbKindUnknown, store, resolver.NewNoopResolver(), log.NewNoopLogger(), metrics.NoopMetricsHandler)
		must(t, err)
		must(t, db.Exec(`CREATE TABLE pragmas (journal CHECK (journal = 'wal'), sync CHECK (sync = 2))`))
		must(t, db.Exec(`INSERT INTO pragmas VALUES ((SELECT * FROM pragma_journal_mode), (SELECT * FROM pragma_synchronous))`))
		must(t, db.Close())
	}

	files := glob(t, dir, "*")
	if len(files) != 6 {
		t.Errorf("found %v, want two databases, each with a log and its index", files)
	}
	for _, path := range files {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v, want 0600", path, info.Mode())
		}
	}
}

func wantNoWorkflow(t *testing.T, s *Server, id string) {
	t.Helper()
	_, err := dial(t, s.Address()).DescribeWorkflowExecution(t.Context(), id, "")
	if _, ok := errors.AsType[*serviceerror.NotFound](err); !ok {
		t.Errorf("describing workflow %s gave %v, want not found", id, err)
	}
}

func glob(t *testing.T, dir, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	must(t, err)
	return paths
}
