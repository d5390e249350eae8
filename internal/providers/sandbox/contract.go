package sandbox

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/providers/httpshop"
	"github.com/refundgate/refundgate/refund"
)

const pageSize = 200

func (s *Shop) readOrder(c call) (any, error) {
	if c.faults.has(Lag) {
		return s.laggingOrder(c.PathValue("id"), c.faults.visibleUntil())
	}
	o, err := s.read().order(c.PathValue("id"))
	return o.Document(), err
}

// laggingOrder reads in a transaction, so that the order and ledger agree.
func (s *Shop) laggingOrder(id string, visibleUntil int64) (d refund.OrderDocument, err error) {
	err = s.write(func(q session) error {
		o, err := q.order(id)
		if err != nil {
			return err
		}
		hidden, err := q.refunds(`WHERE order_id = ? AND at_micros > ? AND status != 'failed' ORDER BY seq DESC`, o.ID, visibleUntil)
		for _, r := range hidden {
			book(&o, r.Terms, -1)
			o.Version = r.priorVersion
		}
		d = o.Document()
		return err
	})
	return d, err
}

func (s *Shop) send(c call) (any, error) {
	r, err := parseRefund(c)
	if err != nil {
		return nil, err
	}
	if c.faults.has(Pending) {
		r.Status = refund.ReceiptPending
	}
	r, err = s.pay(r, c.Header.Get("If-Match"), c.faults.has(Careless))
	return r.receipt(), err
}

func parseRefund(c call) (Refund, error) {
	var body httpshop.RefundRequest
	if err := json.Unmarshal(c.body, &body); err != nil {
		return Refund{}, refund.Invalid("body", "%v", err)
	}
	currency, err := refund.ParseCurrency(string(body.Currency))
	if err != nil {
		return Refund{}, refund.Invalid("currency", "%v", err)
	}
	if slices.ContainsFunc(body.Items, func(i refund.Item) bool { return i.Quantity < 1 || i.Quantity > refund.MaxQuantity }) {
		return Refund{}, refund.Invalid("items", "each quantity must be from 1 to %d", refund.MaxQuantity)
	}
	key := c.Header.Get("Idempotency-Key")
	amount, err := refund.ParseAmount(body.Amount, currency)
	terms := refund.Terms{OrderID: body.OrderID, Items: body.Items, Amount: amount, Destination: body.Destination, Reason: body.Reason}
	return Refund{Key: key, RequestID: body.RequestID, Terms: terms, Status: refund.ReceiptSucceeded},
		cmp.Or(err, refund.CheckName("Idempotency-Key", key))
}

func (s *Shop) lookup(c call) (any, error) {
	r, err := s.read().firstRefund(`key = ? AND at_micros <= ?`, c.PathValue("key"), c.faults.visibleUntil())
	return r.receipt(), err
}

type page struct {
	Items []listed `json:"items"`
	Next  string   `json:"next,omitempty"`
}

type listed struct {
	refund.Receipt
	RequestID refund.ID       `json:"request_id,omitempty"`
	OrderID   string          `json:"order_id"`
	Amount    refund.Decimal  `json:"amount"`
	Currency  refund.Currency `json:"currency"`
	CreatedAt time.Time       `json:"created_at"`
}

func (s *Shop) list(c call) (any, error) {
	query := c.URL.Query()
	from, fromErr := time.Parse(time.RFC3339, query.Get("from"))
	to, toErr := time.Parse(time.RFC3339, query.Get("to"))
	if fromErr != nil || toErr != nil {
		return nil, refund.Invalid("from and to", "must be times such as 2026-12-01T10:00:00Z")
	}
	found, err := s.read().refunds(`
		WHERE seq > coalesce((SELECT seq FROM refunds WHERE id = ?), 0) AND at_micros >= ? AND at_micros < ? AND at_micros <= ?
		ORDER BY seq LIMIT ?`, query.Get("after"), from.UnixMicro(), to.UnixMicro(), c.faults.visibleUntil(), pageSize)
	p := page{Items: []listed{}}
	for _, r := range found {
		p.Items = append(p.Items, listed{r.receipt(), r.RequestID, r.Terms.OrderID, r.Terms.Amount.Decimal(), r.Terms.Amount.Currency(), r.At})
	}
	if len(found) == pageSize {
		p.Next = found[pageSize-1].ID
	}
	return p, err
}
