package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/refundgate/refundgate/refund"
)

// retail holds orders and cases from the retail domain of Sierra's τ-bench. They
// are read in place, and are not part of this project.
const retail = "../../shared/retail"

type retailCase struct {
	ID       string
	Request  json.RawMessage
	Eligible bool
	Amount   refund.Decimal
}

func retailCases(t *testing.T) []retailCase {
	file, err := os.Open(retail + "/cases.jsonl")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("skipped for want of " + retail)
	}
	defer file.Close()
	var cases []retailCase
	for lines := json.NewDecoder(must(file, err)(t)); lines.More(); {
		var c retailCase
		if err := lines.Decode(&c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func TestRetailCases(t *testing.T) {
	cases := retailCases(t)
	g := start(t)
	orders := must(os.Open(retail + "/orders.json"))(t)
	defer orders.Close()
	must(g.Shop.Load(orders))(t)
	g.run("policy", "publish", must(filepath.Abs(retail+"/policy.yaml"))(t))

	want := map[string]string{} // by order: each case assumes an untouched one
	var requests []refund.Request
	for _, c := range cases {
		got := must(g.eligibility(g.App, string(c.Request)))(t)
		if (got.Route != refund.Deny) != c.Eligible || c.Eligible && got.Amount != c.Amount {
			t.Errorf("%s: got %s for %s (%v), want eligible %t for %s", c.ID, got.Route, got.Amount, got.Reasons, c.Eligible, c.Amount)
		}
		var request refund.Request
		if g.check(json.Unmarshal(c.Request, &request)); c.Eligible && want[request.OrderID] == "" {
			want[request.OrderID], requests = string(c.Amount)+" USD", append(requests, request)
		}
	}

	g.payAll(requests)

	ledger := must(g.Shop.Refunds(""))(t)
	for _, paid := range ledger {
		if paid.Terms.Amount.String() != want[paid.Terms.OrderID] {
			t.Errorf("%s was paid %s, want %q", paid.Terms.OrderID, paid.Terms.Amount, want[paid.Terms.OrderID])
		}
		delete(want, paid.Terms.OrderID)
	}
	if len(want) > 0 || len(cases) != 1707 {
		t.Errorf("of %d cases, these were not paid: %v", len(cases), want)
	}
	t.Logf("%d verdicts, and %d orders refunded", len(cases), len(ledger))
}

// payAll takes requests to their receipts, eight at a time, approving those that wait.
func (g *gate) payAll(requests []refund.Request) {
	g.t.Helper()
	reviewer, ctx := g.reviewer("dana"), g.t.Context()
	var clients errgroup.Group
	clients.SetLimit(8)
	for i, request := range requests {
		clients.Go(func() error {
			r, err := g.App.Submit(ctx, fmt.Sprint("key-", i), request)
			for deadline := time.Now().Add(patience); err == nil && !r.Final && time.Now().Before(deadline); {
				if r.Status == refund.Pending {
					if err := reviewer.Decide(ctx, r.ID, approval(r)); err != nil {
						return err
					}
				}
				r, err = g.App.Get(ctx, r.ID, time.Second)
			}
			if err == nil && r.Status != refund.Succeeded {
				return fmt.Errorf("the request on %s is %s: %v", request.OrderID, r.Status, r.Reasons)
			}
			return err
		})
	}
	g.check(clients.Wait())
}

func TestAnOrderOfAThousandLines(t *testing.T) {
	g := start(t)
	order := refund.OrderDocument{
		ID: "#W/1", CustomerID: "u7", Status: "delivered", Currency: "USD", Paid: "1010.00", Refunded: "0",
		PaymentMethods: []refund.PaymentMethodDocument{{ID: "pm_1", Original: true}},
	}
	request := refund.Request{CustomerID: "u7", OrderID: order.ID, Reason: "return"}
	for i := range 1000 {
		order.Items = append(order.Items, refund.LineDocument{ID: fmt.Sprint("i", i), Name: "Sample part", Quantity: 1, UnitPrice: "1.01"})
		request.Items = append(request.Items, refund.Item{ID: fmt.Sprint("i", i), Quantity: 1})
	}
	g.check(g.Shop.Put(order))

	g.payAll([]refund.Request{request})

	g.expectPaid("1010.00 USD")
}
