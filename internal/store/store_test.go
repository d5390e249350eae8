package store_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/internal/store/storetest"
	"github.com/refundgate/refundgate/refund"
)

func write(t *testing.T, s *store.Store, fn func(*store.Tx) error) {
	t.Helper()
	if err := s.Write(t.Context(), fn); err != nil {
		t.Fatal(err)
	}
}

func TestARequestComesBackAsItWasSaved(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		now := time.UnixMicro(1_800_000_000_123_456).UTC()
		r := store.Request{ID: "r1", Tenant: "t", Status: refund.Checking, CreatedAt: now, UpdatedAt: now}
		r.Asked.Message = "NUL \x00, quote ', $1 and 💶"
		write(t, s, func(tx *store.Tx) error { return tx.AddRequest(&r) })
		stale := r
		r.Status, r.SentAt, r.Unanswered = refund.Unknown, now, []int{1}
		r.Terms = refund.Terms{OrderID: "#W1", Items: []refund.Item{}, Amount: refund.Minor(refund.MaxMinorUnits, "KWD")}
		write(t, s, func(tx *store.Tx) error { return tx.SaveRequest(&r) })

		if got, err := s.Read(t.Context()).Request("r1"); err != nil || !reflect.DeepEqual(got, r) {
			t.Fatalf("got  %+v and %v\nwant %+v", got, err, r)
		}
		if err := s.Write(t.Context(), func(tx *store.Tx) error { return tx.SaveRequest(&stale) }); !errors.Is(err, store.ErrConflict) {
			t.Fatalf("saving a stale copy gave %v", err)
		}
	})
}

// On SQLite these share commits, and each must still stand or fall alone.
func TestAFailedTransactionKeepsNothingAndHarmsNoOther(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		var writers sync.WaitGroup
		refused := errors.New("refused")
		for i := range 100 {
			writers.Go(func() {
				want := []error{nil, refused}[i%2]
				err := s.Write(t.Context(), func(tx *store.Tx) error {
					_, err := tx.AddApp(store.App{Tenant: fmt.Sprint(i % 2), Name: fmt.Sprint(i), CreatedAt: time.Now()}, fmt.Sprint(i))
					return errors.Join(err, want)
				})
				if !errors.Is(err, want) {
					t.Errorf("transaction %d gave %v, want %v", i, err, want)
				}
			})
		}
		writers.Wait()

		kept, _ := s.Read(t.Context()).Apps("0")
		undone, err := s.Read(t.Context()).Apps("1")
		if len(kept) != 50 || len(undone) != 0 || err != nil {
			t.Fatalf("kept %d of 50 that committed and %d of 50 that failed (%v)", len(kept), len(undone), err)
		}
	})
}

func TestALockMakesReadThenWriteSafe(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		var writers sync.WaitGroup
		for i := range 10 {
			writers.Go(func() {
				write(t, s, func(tx *store.Tx) error {
					if err := tx.Lock("tenant", "t", ""); err != nil {
						return err
					}
					apps, err := tx.Apps("t")
					time.Sleep(5 * time.Millisecond) // room for the others to read too
					if err == nil && len(apps) < 3 {
						_, err = tx.AddApp(store.App{Tenant: "t", Name: fmt.Sprint(i), CreatedAt: time.Now()}, fmt.Sprint(i))
					}
					return err
				})
			})
		}
		writers.Wait()

		if apps, err := s.Read(t.Context()).Apps("t"); len(apps) != 3 {
			t.Fatalf("%d fitted into room for 3 (%v)", len(apps), err)
		}
	})
}

func TestManyProcessesCanOpenANewStoreAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a #?% b.db")
	for name, opener := range map[string]func(*testing.T) func() (*store.Store, error){
		"sqlite": func(t *testing.T) func() (*store.Store, error) {
			return func() (*store.Store, error) { return store.OpenSQLite(t.Context(), path) }
		},
		"postgres": func(t *testing.T) func() (*store.Store, error) {
			url := storetest.PostgresURL(t)
			return func() (*store.Store, error) { return store.OpenPostgres(t.Context(), url) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			var processes sync.WaitGroup
			open := opener(t)
			for range 4 {
				processes.Go(func() {
					if s, err := open(); err != nil || s.Close() != nil {
						t.Error("could not open and close the store:", err)
					}
				})
			}
			processes.Wait()
		})
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 || info.Size() == 0 {
		t.Errorf("the file is %v (%v), want a private database", info, err)
	}
}

func TestAnOlderBinaryRefusesANewerStore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "refundgate.db")
	s, err := store.OpenSQLite(t.Context(), path)
	if err != nil || s.Close() != nil {
		t.Fatal(err)
	}
	db, _ := sql.Open("sqlite", path)
	defer db.Close()
	if _, err := db.ExecContext(t.Context(), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`); err != nil {
		t.Fatal(err)
	}

	if _, err = store.OpenSQLite(t.Context(), path); err == nil || !strings.Contains(err.Error(), "newer refundgate") {
		t.Fatalf("got %v, want a refusal", err)
	}
}
