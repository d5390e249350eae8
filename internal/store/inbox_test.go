package store_test

import (
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/internal/store/storetest"
	"github.com/refundgate/refundgate/refund"
)

func listing(f store.Filter) func(store.Queries) error {
	f.Tenant, f.Limit = "shop", 26
	return func(q store.Queries) error { _, err := q.Requests(f); return err }
}

func waitingAfter(place store.Place) func(store.Queries) error {
	return func(q store.Queries) error { _, err := q.Waiting("shop", place, 26); return err }
}

func TestTheDesksListsReadOnlyWhatTheyShow(t *testing.T) {
	t.Parallel()
	lists := []struct {
		name, index string
		ask         func(store.Queries) error
	}{
		{"inbox", "requests_waiting", waitingAfter(store.Place{})},
		{"later page", "requests_waiting", waitingAfter(store.Place{ExpiresAt: time.UnixMicro(5000), ID: "r5000"})},
		{"count", "requests_waiting", func(q store.Queries) error { _, err := q.CountWaiting("shop", 501); return err }},
		{"by order", "requests_by_order", listing(store.Filter{OrderID: "o7", Status: refund.Succeeded})},
		{"by customer", "requests_by_customer", listing(store.Filter{CustomerID: "c7", After: "r5000"})},
		{"by status", "requests_by_status", listing(store.Filter{Status: refund.Failed})},
	}
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		err := s.Write(t.Context(), func(tx *store.Tx) error {
			if err := tx.Crowd("shop", 20_000); err != nil {
				return err
			}
			for _, list := range lists {
				plan, err := tx.PlanOf(list.ask)
				sortsAll := list.index == "requests_waiting" && (strings.Contains(plan, "Sort") || strings.Contains(plan, "TEMP B-TREE"))
				if err != nil || sortsAll || !strings.Contains(plan, list.index) {
					t.Errorf("%s should walk %s (%v):\n%s", list.name, list.index, err, plan)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
