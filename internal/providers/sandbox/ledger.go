package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/refund"
)

// Refund is one entry of the shop's ledger. One that failed moved no money.
type Refund struct {
	ID        string               `json:"id"`
	Key       string               `json:"key"`
	RequestID refund.ID            `json:"request_id"`
	Terms     refund.Terms         `json:"terms"`
	Status    refund.ReceiptStatus `json:"status"`
	At        time.Time            `json:"at"`

	priorVersion string // the order's, just before this refund
}

func (r Refund) receipt() refund.Receipt {
	receipt := refund.Receipt{ID: r.ID, Status: r.Status}
	if r.Status == refund.ReceiptFailed {
		receipt.FailureReason = "the sandbox was told to fail this refund"
	}
	return receipt
}

// Refunds returns an order's refunds, oldest first, or with "" the whole ledger.
func (s *Shop) Refunds(orderID string) ([]Refund, error) {
	if orderID == "" {
		return s.read().refunds(`ORDER BY seq`)
	}
	return s.read().refunds(`WHERE order_id = ? ORDER BY seq`, orderID)
}

// Settle changes a refund's status. A failure, early or late, gives the order
// its room back, and is final.
func (s *Shop) Settle(refundID string, status refund.ReceiptStatus) error {
	if status != refund.ReceiptSucceeded && status != refund.ReceiptFailed {
		return refund.Invalid("status", "must be succeeded or failed")
	}
	return s.write(func(q session) error {
		r, err := q.firstRefund(`id = ?`, refundID)
		switch {
		case err != nil || r.Status == status:
			return err
		case r.Status == refund.ReceiptFailed:
			return refund.Invalid("status", "this refund has failed, which is final")
		case status == refund.ReceiptFailed:
			if err := q.giveBack(r.Terms); err != nil {
				return err
			}
		}
		return q.exec(`UPDATE refunds SET status = ? WHERE id = ?`, status, refundID)
	})
}

func (q session) giveBack(t refund.Terms) error {
	o, err := q.order(t.OrderID)
	if err != nil {
		return err
	}
	book(&o, t, -1)
	o.Version = nextVersion(o.Version)
	return q.save(o)
}

// ForgetKeys makes every key so far run as a new refund if it is sent again, as
// providers do after a day. A lookup still finds the refunds.
func (s *Shop) ForgetKeys() error {
	return s.write(func(q session) error { return q.exec(`UPDATE refunds SET key_forgotten = 1 WHERE NOT key_forgotten`) })
}

func (q session) record(r Refund) error {
	terms, err := json.Marshal(r.Terms)
	if err != nil {
		return err
	}
	return q.exec(`INSERT INTO refunds (id, key, request_id, order_id, terms, status, prior_version, at_micros) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		r.ID, r.Key, r.RequestID, r.Terms.OrderID, string(terms), r.Status, r.priorVersion, r.At.UnixMicro())
}

func (q session) firstRefund(where string, args ...any) (Refund, error) {
	found, err := q.refunds(`WHERE `+where+` ORDER BY seq LIMIT 1`, args...)
	if err != nil {
		return Refund{}, err
	}
	if len(found) == 0 {
		return Refund{}, fmt.Errorf("refund: %w", providers.ErrNotFound)
	}
	return found[0], nil
}

func (q session) refunds(clauses string, args ...any) ([]Refund, error) {
	rows, err := q.db.QueryContext(context.Background(), `SELECT id, key, request_id, terms, status, prior_version, at_micros FROM refunds `+clauses, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var found []Refund
	for rows.Next() {
		var r Refund
		var terms []byte
		var micros int64
		if err := rows.Scan(&r.ID, &r.Key, &r.RequestID, &terms, &r.Status, &r.priorVersion, &micros); err != nil {
			return nil, err
		}
		if err := json.Unmarshal(terms, &r.Terms); err != nil {
			return nil, err
		}
		r.At = time.UnixMicro(micros).UTC()
		found = append(found, r)
	}
	return found, rows.Err()
}
