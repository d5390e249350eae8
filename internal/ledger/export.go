// Package ledger is the gate's record of money, for finance: what was paid in a
// period, and whether the provider agrees. It changes nothing.
package ledger

import (
	"encoding/csv"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const pageSize = 500

// Total is one currency's sums for a period.
type Total struct {
	Refunds   int
	Refunded  refund.Money
	Reversals int
	Reversed  refund.Money
}

// Net is what left and stayed gone. It is negative where more came back.
func (t Total) Net() refund.Money { return t.Refunded.Sub(t.Reversed) }

var header = []string{
	"date", "time", "type", "amount", "currency", "request_id", "provider_refund_id", "provider_payment_id", "idempotency_key",
	"order_id", "customer_id", "destination", "reason", "app", "route", "approvers", "policy_revision",
}

// Export writes a period's refunds and reversals as CSV, oldest first, and
// returns their totals by currency. A reversal is a negative row on its own date,
// so a period that has been closed never changes.
func Export(q store.Queries, w io.Writer, tenant string, p Period, text TextForm) ([]Total, error) {
	out := csv.NewWriter(w)
	if err := out.Write(header); err != nil {
		return nil, err
	}
	sums, err := walk(q, tenant, p, func(m store.Movement) error { return out.Write(row(m, p.Zone, text)) })
	if err != nil {
		return nil, err
	}
	out.Flush()
	return sums, out.Error()
}

// walk visits a period's movements and adds them up.
func walk(q store.Queries, tenant string, p Period, visit func(store.Movement) error) ([]Total, error) {
	sums := totals{}
	for after := (store.Movement{At: p.Since}); ; {
		page, err := q.Movements(tenant, after, p.Before, pageSize)
		if err != nil {
			return nil, err
		}
		for _, after = range page {
			if err := errors.Join(sums.add(after), visit(after)); err != nil {
				return nil, err
			}
		}
		if len(page) < pageSize {
			return sums.sorted(), nil
		}
	}
}

func row(m store.Movement, zone *time.Location, text TextForm) []string {
	at, kind, amount := m.At.In(zone), "refund", m.Terms.Amount
	if m.Reversal {
		kind, amount = "reversal", amount.Times(-1)
	}
	return []string{
		at.Format(time.DateOnly), at.Format(time.RFC3339), kind, string(amount.Decimal()), string(amount.Currency()),
		string(m.ID), text(receiptOf(m.Request).ID), text(m.ProviderRef), refund.IdempotencyKey(m.WorkflowID),
		text(m.Terms.OrderID), text(m.CustomerID), text(m.Terms.Destination), text(m.Terms.Reason),
		text(m.App), string(m.Route), text(m.Approvers), text(m.PolicyRevision),
	}
}

func receiptOf(r store.Request) refund.Receipt {
	if r.Receipt == nil {
		return refund.Receipt{}
	}
	return *r.Receipt
}

type totals map[refund.Currency]*Total

func (ts totals) add(m store.Movement) error {
	c := m.Terms.Amount.Currency()
	if ts[c] == nil {
		ts[c] = &Total{Refunded: refund.Minor(0, c), Reversed: refund.Minor(0, c)}
	}
	count, sum := &ts[c].Refunds, &ts[c].Refunded
	if m.Reversal {
		count, sum = &ts[c].Reversals, &ts[c].Reversed
	}
	if *count, *sum = *count+1, sum.Add(m.Terms.Amount); sum.Minor() < 0 {
		return errors.New("the total in " + string(c) + " is too large to add up; export a shorter period")
	}
	return nil
}

func (ts totals) sorted() []Total {
	var list []Total
	for _, c := range slices.Sorted(maps.Keys(ts)) {
		list = append(list, *ts[c])
	}
	return list
}

// ExportTotals writes a period's totals by currency as CSV.
func ExportTotals(q store.Queries, w io.Writer, tenant string, p Period) error {
	sums, err := walk(q, tenant, p, func(store.Movement) error { return nil })
	if err != nil {
		return err
	}
	rows := [][]string{{"currency", "refunds", "refunded", "reversals", "reversed", "net"}}
	for _, t := range sums {
		rows = append(rows, []string{
			string(t.Refunded.Currency()), strconv.Itoa(t.Refunds), string(t.Refunded.Decimal()),
			strconv.Itoa(t.Reversals), string(t.Reversed.Decimal()), string(t.Net().Decimal()),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}
