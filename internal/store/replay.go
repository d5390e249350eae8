package store

import (
	"slices"
	"time"

	"github.com/refundgate/refundgate/refund"
)

// Span is a stretch of a tenant's requests. It is fixed when it is found, so
// requests that arrive meanwhile do not prolong a walk over it.
type Span struct {
	Tenant      string
	First, Last int64 // by Seq
	Count       int
}

// SpanSince finds the requests from a time on.
func (q Queries) SpanSince(tenant string, since time.Time) (Span, error) {
	span, err := one(q, func(s *Span) []any { return []any{&s.First, &s.Last, &s.Count} }, `
		SELECT COALESCE(MIN(seq), 0), COALESCE(MAX(seq), 0), COUNT(*) FROM requests
		WHERE tenant = $1 AND seq >= (SELECT seq FROM requests WHERE tenant = $1 AND created_at >= $2 ORDER BY seq LIMIT 1)`,
		tenant, since.UnixMicro())
	span.Tenant = tenant
	return span, err
}

// PastRequest is a request with the round that it began with.
type PastRequest struct {
	Request
	Hindsight
	First Round // the zero Round if it had none, or its evidence was erased
}

// PastRequests lists the first requests of a span, in the order of admission.
func (q Queries) PastRequests(s Span, limit int) ([]PastRequest, error) {
	targets := func(p *PastRequest) []any {
		return slices.Concat(p.Request.targets(), p.Hindsight.targets(), []any{micros{&p.First.ReadAt}, asJSON{&p.First.Package}})
	}
	return all(q, targets, `
		SELECT r.*, `+hindsightColumns+`, o.read_at, COALESCE(o.package, '{}')
		FROM (SELECT `+requestColumns+` FROM requests WHERE tenant = $1 AND seq >= $2 AND seq <= $3 ORDER BY seq LIMIT $4) r
		LEFT JOIN rounds o ON o.request_id = r.id AND o.round = 1`+hindsightJoins+`
		ORDER BY r.seq`, s.Tenant, s.First, s.Last, limit)
}

// EarlierOnOrder lists all of an order's requests from before r, however they ended.
func (q Queries) EarlierOnOrder(r Request, order string) ([]Request, error) {
	return all(q, (*Request).targets, `SELECT `+requestColumns+` FROM requests
		WHERE tenant = $1 AND order_id = $2 AND seq < $3 ORDER BY seq`, r.Tenant, order, r.Seq)
}

// EarlierOffOrder lists the customer's refund requests on all other orders,
// from a time until r, however they ended.
func (q Queries) EarlierOffOrder(r Request, order string, since time.Time) ([]Request, error) {
	return all(q, (*Request).targets, `SELECT `+requestColumns+` FROM requests
		WHERE tenant = $1 AND customer_id = $2 AND seq < $3 AND order_id <> $4 AND created_at >= $5 AND action = $6
		ORDER BY seq`, r.Tenant, r.CustomerID, r.Seq, order, micros{&since}, refund.IssueRefund)
}

// EarlierInSession lists the tool calls from before r that its session made or was shown.
func (q Queries) EarlierInSession(r Request) ([]Request, error) {
	return all(q, (*Request).targets, `SELECT `+requestColumns+` FROM requests
		WHERE id IN (SELECT request_id FROM session_calls WHERE session_id = $1) AND seq + 0 < $2`, r.SessionID, r.Seq)
}

// Stakes count what a change of policy sends back to be routed again.
type Stakes struct {
	Waiting   int // for a reviewer or the customer
	Approvals int // already given to those, or to requests that are yet to be sent
}

// StakesOf counts the unsent requests that were routed under any other revision.
func (q Queries) StakesOf(tenant, revision string) (stakes Stakes, err error) {
	type unsent struct {
		status    refund.Status
		progress  Progress
		approvals int
	}
	rows, err := all(q, func(u *unsent) []any { return []any{&u.status, asJSON{&u.progress}, &u.approvals} }, `
		SELECT status, progress, (SELECT COUNT(*) FROM decisions d WHERE d.request_id = r.id AND d.round = r.round AND d.choice = 'approve')
		FROM requests r WHERE tenant = $1 AND status IN ('pending', 'paying') AND sent_at IS NULL`, tenant)
	for _, row := range rows {
		if row.progress.PolicyRevision == revision {
			continue
		}
		if stakes.Approvals += row.approvals; row.status == refund.Pending {
			stakes.Waiting++
		}
	}
	return stakes, err
}
