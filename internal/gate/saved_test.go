package gate_test

import (
	"compress/gzip"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/audit"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

var saveStore = flag.String("save-store", "", "write this binary's store to testdata/NAME.db.gz; do so at each release")

var savedAt = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

// asSaved is a gate whose clock and shop are as they were when a store was saved.
func asSaved(t *testing.T, s *store.Store) *gatetest.Gate {
	g := gatetest.On(t, s)
	g.Advance(time.Until(savedAt))
	g.Check(g.Shop.Put(order("waiting", "90", "USD"), order("approved", "90", "USD"), order("unknown", "90", "USD"), order("paid", "90", "USD")))
	return g
}

func savedRequest(name string) store.Request {
	return store.Request{ID: refund.NewID(gatetest.Tenant, "u7", name)}
}

// A saved request must finish in its first round: a change to the schema, the
// package or a policy's revision that voids waiting approvals fails here.
func TestSavedStoresOpenWholeAndGoOn(t *testing.T) {
	t.Parallel()
	if *saveStore != "" {
		save(t, *saveStore)
	}
	files := must(filepath.Glob("testdata/*.db.gz"))(t)
	if len(files) == 0 {
		t.Fatal("there is no saved store")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			packed := must(os.Open(file))(t)
			defer packed.Close()
			path := filepath.Join(t.TempDir(), store.SQLiteFile)
			if err := os.WriteFile(path, must(io.ReadAll(must(gzip.NewReader(packed))(t)))(t), 0o600); err != nil {
				t.Fatal(err)
			}
			g := asSaved(t, opened(t, path))
			g.Advance(time.Minute)

			g.Approve(g.Load(savedRequest("waiting")), "lee")
			for _, name := range []string{"waiting", "approved", "unknown", "paid"} {
				expectRound(t, g.Expect(g.Load(savedRequest(name)), refund.Succeeded), 1, "")
			}

			g.ExpectPaid("", "50.00 USD", "50.00 USD", "50.00 USD") // "paid" is not sent again
			log := audit.New(g.Store, audit.Options{Dir: t.TempDir()})
			g.Check(log.SealAll(t.Context()))
			must(log.Verify(t.Context(), audit.Against{}))(t)
		})
	}
}

func opened(t *testing.T, path string) *store.Store {
	s := must(store.OpenSQLite(t.Context(), path))(t)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func save(t *testing.T, name string) {
	dir := t.TempDir()
	g := asSaved(t, opened(t, filepath.Join(dir, "live.db")))
	g.SetPolicy(small)
	submit := func(name string) store.Request {
		r, _, err := g.Admit(t.Context(), g.App, name, gatetest.Ask(name, "50.00 USD"))
		g.Check(err)
		return g.Expect(r, refund.Pending)
	}
	g.Expect(g.Approve(submit("paid"), "dana"), refund.Succeeded)
	g.Shop.Fail(once(sandbox.Send, sandbox.DropBefore))
	g.Expect(g.Approve(submit("unknown"), "dana"), refund.Unknown)
	g.Approve(submit("approved"), "dana")
	submit("waiting")
	g.Check(g.Auth.RemoveApp(t.Context(), gatetest.Admin, gatetest.Tenant, g.App.App)) // the next gate adds its own

	g.Check(g.Store.Snapshot(t.Context(), filepath.Join(dir, "copy.db")))
	file := must(os.Create("testdata/" + name + ".db.gz"))(t)
	packer := gzip.NewWriter(file)
	_, err := packer.Write(must(os.ReadFile(filepath.Join(dir, "copy.db")))(t))
	g.Check(errors.Join(err, packer.Close(), file.Close()))
}
