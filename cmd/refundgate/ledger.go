package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/ledger"
	"github.com/refundgate/refundgate/internal/server"
)

type periodFlags struct {
	From     string `help:"The first day, as 2026-03-01." placeholder:"DATE"`
	To       string `help:"The last day, which is included." placeholder:"DATE"`
	Month    string `help:"One month, as 2026-03." placeholder:"MONTH"`
	Timezone string `help:"Whose days these are, such as Europe/Berlin." default:"UTC"`
}

func (f periodFlags) period() (ledger.Period, error) {
	return ledger.Days{From: f.From, To: f.To, Month: f.Month, Zone: f.Timezone}.Period()
}

type ledgerCommands struct {
	Export ledgerExport `cmd:"" help:"Print a period's refunds and reversals as CSV."`
	Totals ledgerTotals `cmd:"" help:"Print a period's totals by currency as CSV."`
}

type ledgerExport struct {
	tenantFlags
	periodFlags
	Verbatim bool `help:"For programs: put no apostrophe before text that a spreadsheet would run or change."`
	BOM      bool `help:"Begin with the byte order mark by which Excel knows UTF-8."`
}

func (c ledgerExport) Run(ctx context.Context) error {
	period, err := c.period()
	if err != nil {
		return err
	}
	text := ledger.ForSpreadsheets
	if c.Verbatim {
		text = ledger.Verbatim
	}
	return c.reading(ctx, func(core *server.Core) error {
		if c.BOM {
			fmt.Print("\uFEFF")
		}
		totals, err := ledger.Export(core.Store.Read(ctx), os.Stdout, c.Tenant, period, text)
		for _, t := range totals {
			say("Total %s: %s refunded (%d), %s reversed (%d).", t.Net(), t.Refunded, t.Refunds, t.Reversed, t.Reversals)
		}
		return err
	})
}

type ledgerTotals struct {
	tenantFlags
	periodFlags
}

func (c ledgerTotals) Run(ctx context.Context) error {
	period, err := c.period()
	if err != nil {
		return err
	}
	return c.reading(ctx, func(core *server.Core) error {
		return ledger.ExportTotals(core.Store.Read(ctx), os.Stdout, c.Tenant, period)
	})
}

type reconcileCommand struct {
	tenantFlags
	periodFlags
}

// reconcileDays is the period when none is given. It covers the time in which a
// provider may still fail a refund.
const reconcileDays = 31

// Run connects as a worker does, with the read credentials alone.
func (c reconcileCommand) Run(ctx context.Context) error {
	if c.From+c.To+c.Month == "" {
		c.From = time.Now().AddDate(0, 0, -reconcileDays).Format(time.DateOnly)
	}
	period, err := c.period()
	if err != nil {
		return err
	}
	return c.reading(ctx, func(core *server.Core) error {
		provider := core.Tenants[c.Tenant].Payments
		if provider == nil {
			return fmt.Errorf("the configuration names no payments for tenant %s: give --config FILE", c.Tenant)
		}
		result, err := ledger.Reconcile(ctx, core.Store, c.Tenant, provider, period)
		if err != nil {
			return err
		}
		say("Refunds of %s, in %s.", cmp.Or(c.Month, cmp.Or(c.From, "the beginning")+" to "+cmp.Or(c.To, "now")), period.Zone)
		return printReconciliation(result)
	}, server.Worker)
}

func printReconciliation(r ledger.Reconciliation) error {
	say("Compared in full: %d. By status and receipt, without the amount: %d. Being sent, and left out: %d.", r.Compared, r.LookedUp, r.UnderWay)
	if !r.Listed {
		say("The provider does not list its refunds, so second refunds and those made outside the gate cannot be seen.")
	}
	if len(r.Differences) == 0 {
		say("No differences.")
		return nil
	}
	side := func(s ledger.Side) string {
		return cmp.Or(strings.Join(strings.Fields(s.Status+" "+s.Amount.String()+" "+s.ReceiptID), " "), "-")
	}
	err := printTable([]string{"DIFFERENCE", "REQUEST", "ORDER", "GATE", "PROVIDER"}, r.Differences, func(d ledger.Difference) []string {
		return []string{string(d.Kind), cmp.Or(string(d.RequestID), "-"), d.OrderID, side(d.Ours), side(d.Theirs)}
	})
	return cmp.Or[error](err, differencesError(len(r.Differences)))
}

// differencesError has its own exit code, so that a script can tell ledgers that
// differ from a comparison that failed.
type differencesError int

func (n differencesError) Error() string { return fmt.Sprintf("differences found: %d", int(n)) }
func (differencesError) ExitCode() int   { return 3 }
