package policies_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

func readRetail(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", "shared", "retail", name))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the retail data is not in ../shared/retail")
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func retailOrders(t *testing.T) map[string]*refund.Order {
	t.Helper()
	var documents []refund.OrderDocument
	if err := json.Unmarshal(readRetail(t, "orders.json"), &documents); err != nil {
		t.Fatal(err)
	}
	orders := map[string]*refund.Order{}
	for _, document := range documents {
		order, err := document.Order()
		if err != nil {
			t.Fatalf("order %s: %v", document.ID, err)
		}
		orders[order.ID] = &order
	}
	return orders
}

func TestRetailCasesGetTheirVerdictAndExactAmount(t *testing.T) {
	t.Parallel()
	policy, orders := parse(t, string(readRetail(t, "policy.yaml"))), retailOrders(t)
	judged := 0
	for line := range bytes.Lines(readRetail(t, "cases.jsonl")) {
		var c struct {
			ID       string         `json:"id"`
			Request  refund.Request `json:"request"`
			Eligible bool           `json:"eligible"`
			Amount   refund.Decimal `json:"amount"`
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		request, err := c.Request.Normalize()
		if err != nil {
			t.Fatalf("%s: %v", c.ID, err)
		}
		v := policy.Judge(policies.Facts{Request: request, Order: orders[request.OrderID], RequestedAt: now})
		if (v.Route != refund.Deny) != c.Eligible || c.Eligible && v.Terms.Amount.Decimal() != c.Amount {
			t.Errorf("%s: got %s for %s, want eligible=%t for %s", c.ID, summary(v), v.Terms.Amount, c.Eligible, c.Amount)
		}
		judged++
	}
	if judged != 1707 {
		t.Errorf("judged %d cases, want 1707", judged)
	}
}
