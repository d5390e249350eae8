package store

import (
	"path/filepath"
	"testing"
)

// Killing a process cannot show this: only a power cut loses an unsynced commit.
func TestSQLiteSyncsEveryCommit(t *testing.T) {
	s, err := OpenSQLite(t.Context(), filepath.Join(t.TempDir(), SQLiteFile))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	const full = 2
	var got int
	err = s.Write(t.Context(), func(tx *Tx) (err error) {
		got, err = scalar[int](tx.Queries, `PRAGMA synchronous`)
		return err
	})
	if err != nil || got != full {
		t.Errorf("the writer's synchronous is %d (%v), want %d", got, err, full)
	}
}
