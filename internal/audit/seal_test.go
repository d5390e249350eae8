package audit_test

import (
	"sync"
	"testing"

	"github.com/refundgate/refundgate/internal/audit"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/store"
)

func TestRacingSealersLeaveNoGap(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		const writers, each = 4, 40
		shared := audit.Options{Dir: t.TempDir(), SharedStore: true}
		var all sync.WaitGroup
		for i := range writers {
			options := shared
			if i%2 == 1 {
				options.Dir = t.TempDir()
			}
			log := audit.New(g.Store, options)
			all.Go(func() {
				for range each {
					if err := g.Pause(t.Context(), gatetest.Admin, gatetest.Tenant); err != nil {
						t.Error(err)
					}
					if err := log.SealAll(t.Context()); err != nil {
						t.Error(err)
					}
				}
			})
		}
		all.Wait()

		entries := gatetest.Must(g.Store.Read(t.Context()).SealedFrom(1, 1000))(t)
		for i, e := range entries {
			if e.Seq != int64(i+1) || e.Event != store.PayoutsPaused {
				t.Fatalf("place %d holds %+v", i+1, e)
			}
		}
		report := gatetest.Must(audit.New(g.Store, shared).Verify(t.Context(), audit.Against{}))(t)
		if len(entries) != writers*each || report.Sealed != writers*each+1 || report.Unsealed != 0 {
			t.Fatalf("%d entries after the first, and %+v", len(entries), report)
		}
	})
}
