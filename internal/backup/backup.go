// Package backup saves a running gate's store and keys in one archive, and puts
// them back. Temporal's files are not in it: open requests start again from the
// store.
package backup

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/audit"
	"github.com/refundgate/refundgate/internal/store"
)

// members are the files that an archive may hold.
var members = []string{store.SQLiteFile, audit.KeyFile}

// maxMemberBytes is far above a store of a hundred million requests.
const maxMemberBytes = 1 << 40

// Save writes an archive that only this user can read, and never replaces a
// file. With a nil store it holds the keys alone.
func Save(ctx context.Context, s *store.Store, dataDir, archive string) error {
	if _, err := os.Lstat(archive); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, fmt.Errorf("%s already exists", archive))
	}
	stage, err := os.MkdirTemp(filepath.Dir(archive), ".backup-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	files := map[string]string{audit.KeyFile: filepath.Join(dataDir, audit.KeyFile)}
	if s != nil {
		files[store.SQLiteFile] = filepath.Join(stage, store.SQLiteFile)
		if err := s.Snapshot(ctx, files[store.SQLiteFile]); err != nil {
			return err
		}
	}
	whole := filepath.Join(stage, "archive")
	if err := create(whole, func(w io.Writer) error { return pack(w, files) }); err != nil {
		return err
	}
	return os.Rename(whole, archive)
}

func pack(w io.Writer, files map[string]string) error {
	archive := zip.NewWriter(w)
	for _, name := range members {
		file, err := os.Open(files[name])
		if errors.Is(err, fs.ErrNotExist) {
			continue // the store is in PostgreSQL, or the key in the environment
		}
		if err != nil {
			return err
		}
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()}
		header.SetMode(0o600)
		member, err := archive.CreateHeader(header)
		if err == nil {
			_, err = io.Copy(member, file)
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return archive.Close()
}

// Restore unpacks an archive into a data directory that holds no store or key.
// prepare runs on the unpacked files before they take its place, so no gate can
// ever start on a store that has not been through it.
func Restore(archive, dataDir string, prepare func(dir string) error) error {
	// SQLite would replay a log that was left behind over the restored store.
	inTheWay := append([]string{store.SQLiteFile + "-wal"}, members...)
	if present, _ := os.ReadDir(dataDir); slices.ContainsFunc(present, func(e fs.DirEntry) bool { return slices.Contains(inTheWay, e.Name()) }) {
		return fmt.Errorf("%s already holds a gate's files: stop the gate, and move the directory aside", dataDir)
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return err
	}
	stage, err := os.MkdirTemp(dataDir, ".restore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	if err := unpack(archive, stage); err != nil {
		return fmt.Errorf("%s: %w", archive, err)
	}
	if err := prepare(stage); err != nil {
		return err
	}
	// The store comes last, so a restore that was cut short leaves none.
	for _, name := range []string{audit.CheckpointFile, audit.KeyFile, store.SQLiteFile} {
		if err := os.Rename(filepath.Join(stage, name), filepath.Join(dataDir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// unpack takes only the members that it knows, so no name in the archive is
// ever used as a path. Each is checked against its checksum as it is read.
func unpack(path, dir string) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, name := range members {
		member, err := archive.Open(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		err = create(filepath.Join(dir, name), func(w io.Writer) error {
			_, err := io.Copy(w, io.LimitReader(member, maxMemberBytes))
			return err
		})
		if err := errors.Join(err, member.Close()); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// create writes a new private file through to the disk.
func create(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Sync(), file.Close())
}
