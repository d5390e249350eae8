package sandbox_test

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/providertest"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/refund"
)

var money = providertest.Money

func (s shop) payout(orderID, name, amount string) providers.Payout {
	return providertest.Payout(s.read(orderID), name, amount)
}

func (s shop) send(p providers.Payout) error {
	_, err := s.client.Send(s.t.Context(), p)
	return err
}

func (s shop) wantPaid(times int) {
	s.t.Helper()
	if got := s.paid(""); len(got) != times {
		s.t.Fatalf("the shop paid %v, want %d refunds", got, times)
	}
}

func TestSamplesAddUp(t *testing.T) {
	t.Parallel()
	for _, d := range sandbox.Samples(time.Now()) {
		o, err := d.Order()
		check(t, err)
		total := refund.Minor(0, o.Currency())
		for _, line := range o.Lines {
			total = total.Add(line.UnitPrice.Times(line.Quantity))
		}
		if total != o.Paid {
			t.Errorf("%s: the items cost %s, and %s was paid", o.ID, total, o.Paid)
		}
	}
}

func TestARefundUsesUnitsAndShareUntilItFails(t *testing.T) {
	t.Parallel()
	s := withSamples(t)
	state := func() string {
		o := s.read("J901")
		return fmt.Sprintln(o.Version, o.Refunded, o.Lines[0].RefundedQuantity, o.PaymentMethods[0].Refundable)
	}
	p := s.payout("J901", "a", "120 USD")
	p.Terms.Items = []refund.Item{{ID: "i1", Quantity: 1}}
	receipt, err := s.client.Send(t.Context(), p)
	check(t, err)
	paid := state()
	check(t, s.Settle(receipt.ID, refund.ReceiptFailed))
	check(t, s.Settle(receipt.ID, refund.ReceiptFailed))
	if got, want := paid+state(), "2 120.00 USD 1 10.00 USD\n3 0.00 USD 0 130.00 USD\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if s.Settle(receipt.ID, refund.ReceiptSucceeded) == nil {
		t.Error("a failed refund was revived")
	}
}

func TestWhatDoesNotFitIsRefused(t *testing.T) {
	t.Parallel()
	s := withSamples(t)
	for name, change := range map[string]func(*refund.Terms){
		"order":       func(t *refund.Terms) { t.OrderID = "Z999" },
		"dispute":     func(t *refund.Terms) { t.OrderID = "L567" },
		"currency":    func(t *refund.Terms) { t.Amount = money("1 EUR") },
		"destination": func(t *refund.Terms) { t.Destination = "pm_9" },
		"share":       func(t *refund.Terms) { t.Amount = money("130.01 USD") },
		"item":        func(t *refund.Terms) { t.Items = []refund.Item{{ID: "i9", Quantity: 1}} },
		"units":       func(t *refund.Terms) { t.Items = []refund.Item{{ID: "i1", Quantity: 1}, {ID: "i1", Quantity: 1}} },
	} {
		p := s.payout("J901", name, "1 USD")
		change(&p.Terms)
		if err := s.send(p); !providertest.Refused(err) {
			t.Errorf("%s: %v", name, err)
		}
	}
	s.wantPaid(0)
}

func TestKeysAndVersions(t *testing.T) {
	t.Parallel()
	s := withSamples(t)
	p := s.payout("A123", "a", "10 USD")
	check(t, s.Edit("A123", func(d *refund.OrderDocument) { d.Aliases = []string{"old/123"} }))
	if err := s.send(p); !errors.Is(err, providers.ErrOrderChanged) {
		t.Errorf("a send on an old version: %v", err)
	}
	check(t, s.send(s.payout("old/123", "a", "10 USD")))
	if err := s.send(s.payout("A123", "a", "11 USD")); providers.Summary(err) != "answered 409" {
		t.Errorf("the key with another amount: %v", err)
	}
	s.wantPaid(1)
	check(t, s.ForgetKeys())
	check(t, s.send(s.payout("A123", "a", "10 USD")))
	s.wantPaid(2)
}

func TestFaultsPlayInTurnAndCarelessnessAdds(t *testing.T) {
	t.Parallel()
	s := withSamples(t)
	s.Fail(
		sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Answer, Times: 2},
		sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Refuse, Times: 1},
		sandbox.Fault{Route: sandbox.Send, Mode: sandbox.DropBefore, Times: 1},
		sandbox.Fault{Route: sandbox.Send, Mode: sandbox.AnswerAfter, Status: 500, Times: 1},
		sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Careless},
	)
	p := s.payout("A123", "a", "129 USD")
	p.Terms.Items = []refund.Item{{ID: "i1", Quantity: 1}}
	var got []string
	for range 6 {
		got = append(got, providers.Summary(s.send(p)))
	}
	if want := []string{"answered 503", "answered 503", "refused", "connection dropped", "answered 500", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	s.wantPaid(2)
	if o := s.read("A123"); o.Refunded != money("258 USD") || s.Calls(sandbox.Send) != 6 {
		t.Errorf("refunded %s in %d calls", o.Refunded, s.Calls(sandbox.Send))
	}
}

func TestARefundLandsAfterItsReplyWasDropped(t *testing.T) {
	t.Parallel()
	s := withSamples(t)
	p := s.payout("A123", "a", "10 USD")
	release, landed := make(chan struct{}), make(chan struct{})
	s.OnCall(func(route sandbox.Route) {
		s.Fail(sandbox.Fault{Route: route, Mode: sandbox.LandLater, Until: release})
	})
	s.AfterCall(func(sandbox.Route) { close(landed) })
	if err := s.send(p); !providertest.Unknown(err) {
		t.Fatalf("send: %v", err)
	}
	s.wantPaid(0)
	close(release)
	<-landed
	s.wantPaid(1)
}

func TestDelaysHoldTheAnswer(t *testing.T) {
	t.Parallel()
	s := withSamples(t)
	const delay = 30 * time.Millisecond
	s.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.DelayBefore, Delay: delay}, sandbox.Fault{Route: sandbox.Send, Mode: sandbox.DelayAfter, Delay: delay})
	began := time.Now()
	check(t, s.send(s.payout("A123", "a", "10 USD")))
	if took := time.Since(began); took < 2*delay {
		t.Errorf("answered after %v", took)
	}
	s.wantPaid(1)
}

func TestALaggingShopShowsThePast(t *testing.T) {
	t.Parallel()
	s := withSamples(t)
	p := s.payout("A123", "a", "10 USD")
	check(t, s.send(p))
	s.Fail(sandbox.Fault{Route: sandbox.ReadOrder, Mode: sandbox.Lag, Delay: time.Hour, Times: 1}, sandbox.Fault{Route: sandbox.Lookup, Mode: sandbox.Lag})
	past, present := s.read("A123"), s.read("A123")
	if past.Version != "1" || past.Left() != money("129 USD") || present.Left() != money("119 USD") {
		t.Errorf("read version %s with %s left, then %s left", past.Version, past.Left(), present.Left())
	}
	if _, err := s.client.Lookup(t.Context(), p); !errors.Is(err, providers.ErrNotFound) {
		t.Errorf("lookup: %v", err)
	}
}

func TestShopsOnOneFileShareOneLedger(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "shop #1? 100%.db")
	var shops sync.WaitGroup
	for i := range 6 {
		shops.Go(func() {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				s := open(t, path)
				_, err := s.Load(strings.NewReader(ordersFile))
				check(t, err)
				p := s.payout("#W1", fmt.Sprint(i), "30 USD")
				p.OrderVersion = ""
				if err := s.send(p); err != nil && !providertest.Refused(err) {
					t.Error(err)
				}
			})
		})
	}
	shops.Wait()
	open(t, path).wantPaid(3)
	if matches, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*100%.db")); len(matches) != 1 {
		t.Errorf("the database is not at its path: %v", matches)
	}
}

func TestALongLedgerIsListedWhole(t *testing.T) {
	t.Parallel()
	s := withSamples(t)
	const refunds = 401
	s.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Careless})
	p := s.payout("A123", "a", "0.01 USD")
	for range refunds {
		check(t, s.send(p))
	}
	found, err := providertest.Collect(s.client.Refunds(t.Context(), time.Time{}, time.Now().Add(time.Hour)))
	if err != nil || len(found) != refunds || s.Calls(sandbox.List) != 3 {
		t.Errorf("listed %d in %d pages: %v", len(found), s.Calls(sandbox.List), err)
	}
}

func TestSteeringByHTTP(t *testing.T) {
	t.Parallel()
	s := withSamples(t)
	receipt, err := s.client.Send(t.Context(), s.payout("A123", "a", "10 USD"))
	check(t, err)
	handler := s.Handler("read", "write")
	for _, c := range []struct{ token, method, path, body, want string }{
		{"read", "GET", "/sandbox/ledger", ``, "401 "},
		{"read", "POST", "/refunds", `{}`, "401 "},
		{"write", "GET", "/orders/A123", ``, "401 "},
		{"write", "POST", "/refunds", `{"amount":"0","currency":"USD"}`, "more than zero"},
		{"write", "POST", "/sandbox/settle", `{"id":"` + receipt.ID + `","status":"failed"}`, "200 "},
		{"write", "POST", "/sandbox/settle", `{"id":"rf_none","status":"failed"}`, "404 "},
		{"write", "GET", "/sandbox/ledger?order_id=A123", ``, `"status":"failed"`},
		{"write", "POST", "/sandbox/forget-keys", ``, "200 "},
		{"write", "PUT", "/sandbox/orders", `{"id":"/","currency":"USD","paid":"5","refunded":"0"}`, "200 "},
		{"read", "GET", "/orders/%2F", ``, `"paid":"5.00"`},
		{"write", "PUT", "/sandbox/orders", `{"id":"N1"}`, "currency"},
		{"write", "PUT", "/sandbox/faults", `[{"route":"send","mode":"explode"}]`, "mode: must be one of"},
		{"write", "PUT", "/sandbox/faults", `[{"rout":"send"}]`, "unknown field"},
		{"write", "PUT", "/sandbox/faults", `[{"route":"read_order","mode":"answer","status":418,"times":1,"delay":"1s"}]`, "200 "},
		{"read", "GET", "/orders/A123", ``, "418 "},
	} {
		r, w := httptest.NewRequestWithContext(t.Context(), c.method, c.path, strings.NewReader(c.body)), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+c.token)
		handler.ServeHTTP(w, r)
		if got := fmt.Sprint(w.Code, " ", w.Body); !strings.Contains(got, c.want) {
			t.Errorf("%+v: %s", c, got)
		}
	}
	s.wantPaid(0)
}

func BenchmarkReadLookupAndSend(b *testing.B) {
	s := open(b, filepath.Join(b.TempDir(), "shop.db"))
	check(b, s.Put(sandbox.Samples(time.Now())...))
	for i := 0; b.Loop(); i++ {
		p := s.payout("E345", fmt.Sprint(i), "0.01 USD")
		if _, err := s.client.Lookup(b.Context(), p); !errors.Is(err, providers.ErrNotFound) {
			b.Fatal(err)
		}
		check(b, s.send(p))
	}
}
