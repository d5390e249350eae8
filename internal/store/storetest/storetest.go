// Package storetest opens real, empty stores for tests.
package storetest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/refundgate/refundgate/internal/store"
)

// URLVariable names a PostgreSQL server on which tests may create schemas.
const URLVariable = "REFUNDGATE_TEST_DATABASE_URL"

// SQLite opens a store in a temporary file.
func SQLite(t testing.TB) *store.Store {
	t.Helper()
	s, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "refundgate.db"))
	return closing(t, s, err)
}

// Postgres opens a store in a schema of its own.
func Postgres(t testing.TB) *store.Store {
	t.Helper()
	s, err := store.OpenPostgres(t.Context(), PostgresURL(t))
	return closing(t, s, err)
}

// Each runs a test on both databases, in parallel.
func Each(t *testing.T, test func(*testing.T, *store.Store)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, Postgres(t)) })
}

// PostgresURL creates an empty schema and returns a URL that uses it. Without
// a server the test is skipped, except in CI, where it fails.
func PostgresURL(t testing.TB) string {
	t.Helper()
	server := os.Getenv(URLVariable)
	if server == "" {
		Missing(t, "PostgreSQL: set "+URLVariable)
	}
	own, drop, err := NewSchema(t.Context(), server)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := drop(); err != nil {
			t.Error(err)
		}
	})
	return own
}

// NewSchema creates an empty schema on a server, and returns a URL that uses it.
func NewSchema(ctx context.Context, server string) (own string, drop func() error, err error) {
	u, err := url.Parse(server)
	if err != nil {
		return "", nil, err
	}
	schema := "test_" + strings.ToLower(rand.Text())
	query := u.Query()
	query.Set("search_path", schema)
	u.RawQuery = query.Encode()
	drop = func() error { return execute(context.WithoutCancel(ctx), server, "DROP SCHEMA "+schema+" CASCADE") }
	return u.String(), drop, execute(ctx, server, "CREATE SCHEMA "+schema)
}

// Missing skips a test for want of an outside program, or fails it in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal("CI needs " + what)
	}
	t.Skip("skipped for want of " + what)
}

func execute(ctx context.Context, server, statement string) error {
	db, err := sql.Open("pgx", server)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(ctx, statement)
	return err
}

func closing(t testing.TB, s *store.Store, err error) *store.Store {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}
