package store

import (
	"context"
	"database/sql"
	"sync"
)

// statements is a conn that prepares each query once. Parsing is a large part
// of a small SQLite query's cost; pgx keeps such a cache itself.
type statements struct {
	on interface {
		PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	}
	byQuery sync.Map
}

func (s *statements) prepared(ctx context.Context, query string) (*sql.Stmt, error) {
	if stmt, ok := s.byQuery.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := s.on.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if first, raced := s.byQuery.LoadOrStore(query, stmt); raced {
		return first.(*sql.Stmt), stmt.Close() //nolint:sqlclosecheck // only the loser of a race is closed
	}
	return stmt, nil
}

func (s *statements) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	stmt, err := s.prepared(ctx, query) //nolint:sqlclosecheck // cached until close
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(ctx, args...)
}

func (s *statements) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	stmt, err := s.prepared(ctx, query) //nolint:sqlclosecheck // cached until close
	if err != nil {
		return nil, err
	}
	return stmt.ExecContext(ctx, args...)
}

func (s *statements) close() {
	for _, stmt := range s.byQuery.Range {
		_ = stmt.(*sql.Stmt).Close()
	}
}
