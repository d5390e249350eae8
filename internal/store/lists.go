package store

import (
	"strconv"
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Filter picks one page of a tenant's requests. Empty fields match everything.
type Filter struct {
	Tenant       string
	Action       refund.Action
	CustomerID   string
	OrderID      string
	Status       refund.Status
	UpdatedSince time.Time
	After        refund.ID // the last request of the page before
	Limit        int
}

// Requests lists newest first.
func (q Queries) Requests(f Filter) ([]Request, error) {
	var w where
	w.and("tenant = ?", f.Tenant)
	w.andGiven("action = ?", string(f.Action))
	w.andGiven("order_id = ?", f.OrderID)
	// With no statistics SQLite may pick the index of the broader filter. An
	// expression keeps it to the narrowest one that was given.
	w.andGiven(unindexed("customer_id", f.OrderID != "")+" = ?", f.CustomerID)
	w.andGiven(unindexed("status", f.OrderID != "" || f.CustomerID != "")+" = ?", string(f.Status))
	w.andGiven("seq < (SELECT seq FROM requests WHERE id = ?)", string(f.After))
	if !f.UpdatedSince.IsZero() {
		w.and("updated_at >= ?", micros{&f.UpdatedSince})
	}
	return page(q, w, "seq DESC", f.Limit)
}

func unindexed(column string, hide bool) string {
	if hide {
		return column + " || ''"
	}
	return column
}

func page(q Queries, w where, order string, limit int) ([]Request, error) {
	return all(q, (*Request).targets,
		`SELECT `+requestColumns+` FROM requests`+w.String()+` ORDER BY `+order+` LIMIT $`+strconv.Itoa(len(w.args)+1),
		append(w.args, limit)...)
}

// OpenRequests lists a customer's open requests.
func (q Queries) OpenRequests(tenant, customer string) ([]Request, error) {
	return all(q, (*Request).targets, `SELECT `+requestColumns+` FROM requests
		WHERE tenant = $1 AND customer_id = $2 AND ended_at IS NULL`, tenant, customer)
}

// RejectedSince lists a customer's requests that were rejected since a time,
// newest first.
func (q Queries) RejectedSince(tenant, customer string, since time.Time) ([]Request, error) {
	return all(q, (*Request).targets, `SELECT `+requestColumns+` FROM requests
		WHERE tenant = $1 AND customer_id = $2 AND status = 'rejected' AND ended_at > $3
		ORDER BY ended_at DESC`, tenant, customer, micros{&since})
}

// OnOrder lists the requests that bear on an order, without their Asked: those
// that are open, paid, perhaps paid or rejected.
func (q Queries) OnOrder(tenant, order string) ([]Request, error) {
	return all(q, (*Request).summaryTargets, `SELECT `+summaryColumns+` FROM requests
		WHERE tenant = $1 AND order_id = $2 AND (ended_at IS NULL OR sent_at IS NOT NULL OR status = 'rejected')
		ORDER BY seq`, tenant, order)
}

// OffOrder lists a customer's refund requests on all orders but one since a
// time, without their Asked. Denied ones are left out: anyone can make those.
func (q Queries) OffOrder(tenant, customer, order string, since time.Time) ([]Request, error) {
	return all(q, (*Request).summaryTargets, `SELECT `+summaryColumns+` FROM requests
		WHERE tenant = $1 AND customer_id = $2 AND order_id <> $3 AND created_at >= $4
			AND action = 'issue_refund' AND status <> 'denied'
		ORDER BY seq`, tenant, customer, order, micros{&since})
}

// Spending picks the refunds that a limit counts.
type Spending struct {
	Tenant     string
	App        string // empty for every app
	CustomerID string // empty for every customer
	Since      time.Time
	Currency   refund.Currency
}

// Spent counts the refunds that are paid or perhaps paid, and adds up those in
// the currency.
func (q Queries) Spent(s Spending) (count int, amount refund.Money, err error) {
	w := where{args: []any{s.Currency}}
	w.and("tenant = ? AND action = 'issue_refund'", s.Tenant)
	w.andGiven("app = ?", s.App)
	if s.CustomerID == "" {
		w.and("sent_at > ?", micros{&s.Since})
	} else {
		w.and("customer_id = ? AND sent_at + 0 > ?", s.CustomerID, micros{&s.Since}) // by the customer's index
	}
	sums, err := one(q, func(v *[2]int64) []any { return []any{&v[0], &v[1]} },
		`SELECT COUNT(*), CAST(COALESCE(SUM(CASE WHEN currency = $1 THEN amount END), 0) AS BIGINT) FROM requests`+w.String(), w.args...)
	return int(sums[0]), refund.Minor(sums[1], s.Currency), err
}

// HasRequests reports whether any tenant has ever had a request.
func (q Queries) HasRequests() (bool, error) {
	return scalar[bool](q, `SELECT EXISTS (SELECT 1 FROM requests)`)
}
