package shopcheck

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/providers/httpshop"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
)

// flaw changes a call on its way to a sound shop, or answers it and returns true.
type flaw func(http.ResponseWriter, *http.Request) (answered bool)

func checkShop(t *testing.T, isTest bool, flaw flaw, faults ...sandbox.Fault) (*sandbox.Shop, []Finding) {
	t.Helper()
	shop := gatetest.Must(sandbox.Open(":memory:"))(t)
	if err := shop.Put(sandbox.Samples(time.Now())...); err != nil {
		t.Fatal(err)
	}
	shop.Fail(faults...)
	sound := shop.Handler("read", "write")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if flaw == nil || !flaw(w, r) {
			sound.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() { server.Close(); _ = shop.Close() })
	options := httpshop.Options{URL: server.URL, ReadToken: "read", WriteToken: "write"}
	return shop, gatetest.Must(Run(t.Context(), Shop{Orders: options, Payments: &options, OrderID: "A123", IsTest: isTest}))(t)
}

func TestASoundShopPassesEveryCheck(t *testing.T) {
	t.Parallel()
	shop, findings := checkShop(t, true, nil)
	if len(findings) != len(orderChecks)+len(lookupChecks)+len(payChecks) || slices.ContainsFunc(findings, func(f Finding) bool { return f.Result != Pass }) {
		t.Errorf("got %v", findings)
	}
	gatetest.ExpectPaid(t, shop, "", "0.01 USD", "0.01 USD")
}

func TestARealShopIsOnlyRead(t *testing.T) {
	t.Parallel()
	shop, findings := checkShop(t, false, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodGet || r.Header.Get("Authorization") == "Bearer write" {
			t.Errorf("got %s %s", r.Method, r.URL)
		}
		return false
	})
	if !Passed(findings) || findings[len(findings)-1].Result != Skip {
		t.Errorf("got %v", findings)
	}
	gatetest.ExpectPaid(t, shop, "")
}

func setHeader(method, name string, value func() string) flaw {
	return func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == method {
			r.Header.Set(name, value())
		}
		return false
	}
}

func answer(prefix string, status int, body func() string) flaw {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasPrefix(r.URL.Path, prefix) {
			return false
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body())
		return true
	}
}

func text(s string) func() string { return func() string { return s } }

func TestEachFlawIsNamedWithItsFix(t *testing.T) {
	t.Parallel()
	const order = `{"id": "A123", "currency": "USD", "paid": %q, "refunded": "0", "attributes": {"at": %q}, "payment_methods": []}`
	for _, c := range []struct {
		check, seen string
		flaw        flaw
		fault       []sandbox.Fault
	}{
		{check: "gives a valid order", seen: "paid", flaw: answer("/orders/", 200, text(fmt.Sprintf(order, "1,299.00", "")))},
		{check: "reads the same twice", flaw: answer("/orders/", 200, func() string { return fmt.Sprintf(order, "9", rand.Text()) })},
		{check: "has a payment method", flaw: answer("/orders/", 200, text(fmt.Sprintf(order, "9", "")))},
		{check: "unknown order is 404", seen: "500", flaw: answer("/orders/#", 500, text("oops"))},
		{check: "Orders need the read token", flaw: setHeader("GET", "Authorization", text("Bearer read"))},
		{check: "Refunds need the read token", flaw: answer("/refunds/", 404, text("no such route"))},
		{check: "finds the refund", flaw: answer("/refunds/", 404, text("no such route"))},
		{check: "counts the refund", fault: []sandbox.Fault{{Route: sandbox.ReadOrder, Mode: sandbox.Lag}}},
		{check: "repeated key", flaw: setHeader("POST", "Idempotency-Key", rand.Text)},
		{check: "at once pays once", seen: "0.08 USD", flaw: setHeader("POST", "Idempotency-Key", rand.Text)},
		{check: "old version is 412", flaw: setHeader("POST", "If-Match", text(""))},
		{check: "read token cannot pay", flaw: setHeader("POST", "Authorization", text("Bearer write"))},
		{check: "More than is left", fault: []sandbox.Fault{{Route: sandbox.Send, Mode: sandbox.Careless}}},
	} {
		t.Run(c.check, func(t *testing.T) {
			t.Parallel()
			_, findings := checkShop(t, true, c.flaw, c.fault...)
			if Passed(findings) || !slices.ContainsFunc(findings, func(f Finding) bool {
				return strings.Contains(f.Check, c.check) && f.Result == Fail && strings.Contains(f.Seen, c.seen) && f.Fix != ""
			}) {
				t.Errorf("got %v", findings)
			}
		})
	}
}
