package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.uber.org/zap"
)

// stores are Temporal's two databases. Each has one connection, so apart, a
// list in the UI holds up no workflow.
type stores struct {
	executions, visibility *config.SQL
}

// prepareStores leaves dir with a pair of databases that fit this binary.
// Temporal neither migrates SQLite files nor notices when they need it.
func prepareStores(ctx context.Context, dir string, logger *zap.Logger) (stores, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return stores{}, err
	}
	executions := database{filepath.Join(dir, "temporal.db"), "sqlite/v3/temporal/schema.sql"}
	visibility := database{filepath.Join(dir, "temporal-visibility.db"), "sqlite/v3/visibility/schema.sql"}

	for _, db := range []database{executions, visibility} {
		fits, err := db.fits(ctx)
		if err == nil && !fits {
			err = startAfresh(ctx, logger, executions, visibility)
		}
		if err != nil {
			return stores{}, fmt.Errorf("prepare %s: %w", db.path, err)
		}
	}
	return stores{storeConfig(executions), storeConfig(visibility)}, nil
}

func startAfresh(ctx context.Context, logger *zap.Logger, databases ...database) error {
	now := time.Now()
	for _, db := range databases {
		moved, err := setAside(db.path, now)
		if err != nil {
			return err
		}
		if len(moved) > 0 {
			logger.Warn("Temporal's files are incomplete or from another version: set aside, starting empty",
				zap.Strings("kept_as", moved))
		}
	}
	for _, db := range databases {
		if err := db.create(ctx); err != nil {
			return err
		}
	}
	return nil
}

// setAside renames a database and its log. A log moves even when its database is
// gone, because SQLite would replay it into the new one.
func setAside(path string, now time.Time) (moved []string, err error) {
	aside := strings.TrimSuffix(path, ".db") + now.UTC().Format("-old-20060102T150405.000Z") + ".db"
	for _, suffix := range []string{"", "-wal", "-shm"} {
		switch err := os.Rename(path+suffix, aside+suffix); {
		case err == nil:
			moved = append(moved, aside+suffix)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	return moved, nil
}

func storeConfig(db database) *config.SQL {
	return &config.SQL{
		PluginName:   sqlite.PluginName,
		DatabaseName: db.uriPath(),
		// All but mode become pragmas, and SQLite ignores those it does not know.
		ConnectAttributes: map[string]string{
			"mode":         "rw",
			"journal_mode": "wal",
			"synchronous":  "full",
			"busy_timeout": "10000",
			"cache_size":   "-8192", // KiB
			// In pages. A checkpoint holds up the one connection, and copies a page once
			// however often it was written. Commits are as durable either way.
			"wal_autocheckpoint": "8000",
			// Temporal keeps a connection for each set of attributes until the
			// process ends. A later Start must not inherit one to a replaced file.
			"opened_as": "start_" + rand.Text(),
		},
	}
}
