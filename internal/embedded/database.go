package embedded

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"

	"go.temporal.io/server/schema"
	_ "modernc.org/sqlite" // the driver that Temporal uses too
)

// database is one SQLite file, stamped with a hash of the schema that made it.
// Temporal's own version number will not do: schemas change while it stays.
type database struct {
	path        string
	schemaAsset string
}

// fits reports whether the file exists and has this binary's schema.
func (d database) fits(ctx context.Context) (bool, error) {
	if _, err := os.Stat(d.path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	_, want, err := d.schema()
	if err != nil {
		return false, err
	}
	var got int64
	err = d.use(func(db *sql.DB) error {
		return db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&got)
	})
	return got == int64(want), err
}

// create makes the schema and its stamp in one transaction, so a crash leaves
// either both or an empty file that does not fit.
func (d database) create(ctx context.Context) error {
	statements, stamp, err := d.schema()
	if err != nil {
		return err
	}
	// SQLite would make the file readable by all. Its log takes the file's mode.
	file, err := os.OpenFile(d.path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return d.use(func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, fmt.Sprintf(
			"PRAGMA journal_mode = wal; BEGIN;\n%s\n; PRAGMA user_version = %d; COMMIT", statements, stamp))
		return err
	})
}

// unusedIndex matches the visibility indexes on what no workflow of ours has or
// is looked up by. Each costs a page in all three of a workflow's visibility
// writes; a query that wanted one still works, by a scan.
var unusedIndex = regexp.MustCompile(`(?m)^CREATE INDEX by_(temporal_\w+|(bool|datetime|double|int)_\d+|keyword_(0[3-9]|10)|` +
	`batcher_user|(parent|root)_\w+|history_\w+|state_transition_count|execution_(time|duration)|task_queue|workflow_type)\s[^;]*;`)

// schema returns the statements, and as much of their hash as user_version holds.
func (d database) schema() (statements []byte, stamp uint32, err error) {
	statements, err = fs.ReadFile(schema.Assets(), d.schemaAsset)
	statements = unusedIndex.ReplaceAll(statements, nil)
	sum := sha256.Sum256(statements)
	return statements, binary.BigEndian.Uint32(sum[:]) >> 1, err
}

func (d database) use(f func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", "file:"+d.uriPath()+"?mode=rw&_pragma=busy_timeout=10000")
	if err != nil {
		return err
	}
	return errors.Join(f(db), db.Close())
}

// uriPath is the path as a file: URI spells it, where ?, # and % mean something.
func (d database) uriPath() string {
	return (&url.URL{Path: filepath.ToSlash(d.path)}).EscapedPath()
}
