package store

import (
	"bytes"
	"context"
	"database/sql"
	"embed"
	"fmt"
	"testing/fstest"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate brings the schema up to date. serial is the dialect's definition of
// an integer primary key that counts up and never reuses a number.
func migrate(ctx context.Context, db *sql.DB, dialect goose.Dialect, serial string, options ...goose.ProviderOption) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	spelled := fstest.MapFS{}
	for _, file := range files {
		text, err := migrations.ReadFile("migrations/" + file.Name())
		if err != nil {
			return err
		}
		spelled[file.Name()] = &fstest.MapFile{Data: bytes.ReplaceAll(text, []byte("{{serial}}"), []byte(serial))}
	}
	provider, err := goose.NewProvider(dialect, db, spelled, options...)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrating the store: %w", err)
	}
	stored, known, err := provider.GetVersions(ctx)
	if err == nil && stored > known {
		return fmt.Errorf("the store is at schema version %d, and this binary knows only %d: run the newer refundgate that wrote it", stored, known)
	}
	return err
}
