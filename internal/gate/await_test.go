package gate

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/store"
)

// Changes commit in order, but their callers may notify in any.
func TestASlowWaiterIsHandedTheNewestRequest(t *testing.T) {
	var w waiters
	first, second, other := w.add("a"), w.add("a"), w.add("b")

	for _, version := range []int64{1, 3, 2} {
		w.notify(store.Request{ID: "a", Version: version})
	}

	for _, changed := range []chan store.Request{first, second} {
		if got := (<-changed).Version; got != 3 {
			t.Errorf("handed version %d, want 3", got)
		}
	}
	if len(other) > 0 {
		t.Error("a waiter was handed another request")
	}
}

func TestAWaitNeverGoesBackToAnOlderRequest(t *testing.T) {
	s, err := store.OpenSQLite(t.Context(), filepath.Join(t.TempDir(), store.SQLiteFile))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	g := New(s, nil, time.Now)

	r, err := g.Await(t.Context(), store.Request{ID: "a", Version: 2}, firstPoll, func(store.Request) bool {
		g.waiters.notify(store.Request{ID: "a", Version: 1})
		return false
	})

	if err != nil || r.Version != 2 {
		t.Errorf("the wait ended at version %d (%v), want 2", r.Version, err)
	}
}
