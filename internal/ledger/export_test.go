package ledger_test

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/ledger"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

func must[T any](value T, err error) func(testing.TB) T { return gatetest.Must(value, err) }

func pay(g *gatetest.Gate, request refund.Request) store.Request {
	return g.Expect(g.Approve(g.SubmitRequest(request), "dana"), refund.Succeeded)
}

// export gives the named columns of each row, with | between them.
func export(t *testing.T, g *gatetest.Gate, days ledger.Days, columns ...string) (lines []string) {
	t.Helper()
	var out bytes.Buffer
	must(ledger.Export(g.Store.Read(t.Context()), &out, gatetest.Tenant, must(days.Period())(t), ledger.ForSpreadsheets))(t)
	rows := must(csv.NewReader(&out).ReadAll())(t)
	for _, row := range rows[1:] {
		var cells []string
		for _, column := range columns {
			cells = append(cells, row[slices.Index(rows[0], column)])
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines
}

func expectLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestAReversalIsARowOfItsOwnPeriod(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		g.Advance(time.Until(time.Date(2150, time.March, 31, 20, 0, 0, 0, time.UTC)))
		yen := gatetest.Ask("G135", "1200 JPY")
		yen.CustomerID, yen.Reason = "u13", "=1+1"
		first, second := pay(g, gatetest.Ask("A123", "50.00 USD")), pay(g, yen)
		g.Submit("A123", "1.00 USD")
		g.Check(g.Shop.Settle(first.Receipt.ID, refund.ReceiptFailed))
		g.Advance(24 * time.Hour)
		must(g.Watch(t.Context()))(t)

		expectLines(t, export(t, g, ledger.Days{Month: "2150-03"}, "date", "type", "amount", "currency", "provider_refund_id", "approvers", "reason"),
			"2150-03-31|refund|50.00|USD|"+first.Receipt.ID+"|dana@shop.example|damaged",
			"2150-03-31|refund|1200|JPY|"+second.Receipt.ID+"|dana@shop.example|'=1+1")
		expectLines(t, export(t, g, ledger.Days{Month: "2150-04"}, "type", "amount", "policy_revision"), "reversal|-50.00|"+first.PolicyRevision)
		expectLines(t, export(t, g, ledger.Days{From: "2150-04-01", To: "2150-04-01", Zone: "Asia/Tokyo"}, "date", "amount"), "2150-04-01|50.00", "2150-04-01|1200")

		var out bytes.Buffer
		g.Check(ledger.ExportTotals(g.Store.Read(t.Context()), &out, gatetest.Tenant, must(ledger.Days{}.Period())(t)))
		expectLines(t, strings.Fields(out.String()), "currency,refunds,refunded,reversals,reversed,net", "JPY,1,1200,0,0,1200", "USD,1,50.00,1,50.00,0.00")
	})
}

func TestPagingSkipsNothingAtOneInstant(t *testing.T) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) {
		at := g.Now()
		for _, amount := range []string{"1.00 USD", "2.00 USD"} {
			r := pay(g, gatetest.Ask("A123", amount))
			r.PaidAt, r.ReversedAt = at, at
			g.Check(g.Store.Write(t.Context(), func(tx *store.Tx) error { return tx.SaveRequest(&r) }))
		}
		var got []string
		for page := []store.Movement{{At: at}}; len(page) > 0 && len(got) < 9; {
			page = must(g.Store.Read(t.Context()).Movements(gatetest.Tenant, page[0], at.Add(time.Second), 1))(t)
			for _, m := range page {
				got = append(got, map[bool]string{true: "-"}[m.Reversal]+m.Terms.Amount.String())
			}
		}
		expectLines(t, got, "1.00 USD", "-1.00 USD", "2.00 USD", "-2.00 USD")
	})
}

func TestDaysWhenTheClocksChange(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		zone, day, begins string
		hours             time.Duration
	}{
		{"Europe/Berlin", "2026-03-29", "2026-03-29T00:00:00+01:00", 23},
		{"America/New_York", "2026-11-01", "2026-11-01T00:00:00-04:00", 25},
		{"America/Sao_Paulo", "2018-11-04", "2018-11-04T01:00:00-02:00", 23}, // no midnight
		{"America/Sao_Paulo", "2018-02-17", "2018-02-17T00:00:00-02:00", 25},
		{"America/Havana", "2023-11-05", "2023-11-05T00:00:00-04:00", 25}, // two midnights
		{"Pacific/Kiritimati", "2026-01-01", "2026-01-01T00:00:00+14:00", 24},
	} {
		p := must(ledger.Days{From: c.day, To: c.day, Zone: c.zone}.Period())(t)
		if got := p.Since.Format(time.RFC3339); got != c.begins || p.Before.Sub(p.Since) != c.hours*time.Hour {
			t.Errorf("%s in %s runs from %s to %s", c.day, c.zone, got, p.Before)
		}
	}
}

func TestAnUnclearPeriodIsRefused(t *testing.T) {
	t.Parallel()
	for days, want := range map[ledger.Days]string{
		{From: "01/02/2026"}:                   "--from",
		{To: "2026-02-30"}:                     "--to",
		{Month: "March"}:                       "--month",
		{From: "2026-02-02", To: "2026-02-01"}: "before",
		{From: "2026-02-02", Month: "2026-02"}: "not both",
		{Zone: "EST"}:                          "--timezone",
		{Zone: "Europe/Nowhere"}:               "--timezone",
	} {
		if _, err := days.Period(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", days, err, want)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", "A123", "#W123", "4711", "re_3N-x", "dana@shop.example", "größe 大", "marked down"} {
		if got := ledger.ForSpreadsheets(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	for _, text := range []string{"=1+1", "+1", "-2", "@SUM(A1)", " =1", "＝1", "00123", "1234567890123456", "12E5", "3-4", "1.50", "MAR1", "true"} {
		if got := ledger.ForSpreadsheets(text); got != "'"+text {
			t.Errorf("%q became %q", text, got)
		}
	}
	if got := ledger.ForSpreadsheets("a;=1\x1b[2J\n"); got != "a;'=1\uFFFD[2J\uFFFD" {
		t.Errorf("got %q", got)
	}
}
