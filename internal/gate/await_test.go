package gate

import (
	"testing"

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
