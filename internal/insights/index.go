// Package insights counts what a tenant's gate has done, for the insights page.
//
// It writes nothing. A process keeps a small row for each request that has been
// asked about, holding no personal data, and brings those up to date from the
// audit log. So only the first visit reads the period's requests.
package insights

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
	"unique"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const (
	// MaxRequests is how many of a tenant's latest requests are counted, at most.
	MaxRequests = 500_000

	requestsAtOnce = 500
	entriesAtOnce  = 4_000
	// settleTime lets transactions commit before the index passes their entries:
	// on PostgreSQL, ids do not become visible in order.
	settleTime = 10 * time.Second
)

// Index holds the rows of every tenant. It is safe for concurrent use.
type Index struct {
	Store *store.Store
	Now   func() time.Time
	// Patience is how long one call may go on reading. The next takes it from there.
	Patience time.Duration

	tenants sync.Map // of *rows
}

// rows are one tenant's latest requests, without a gap.
type rows struct {
	sync.Mutex
	tenant   string
	newer    []row // than the first call, oldest first
	older    []row // newest first
	border   int64 // the first Seq that belongs in newer
	whole    bool  // there are no older ones
	followed int64 // the last audit entry that the rows are known to reflect
	shared   map[string][]Figure
}

// row is what is counted of one request.
type row struct {
	seq, createdAt        int64 // microseconds
	app                   unique.Handle[string]
	amount                refund.Money
	toDecision, toPayment time.Duration // negative if there was none
	figures               []Figure      // shared among rows, so read-only
	votes                 []vote
}

type vote struct {
	reviewer     unique.Handle[string]
	openedAt, at int64
	approves     bool
}

// with runs use on a tenant's rows, unless patience runs out before they cover
// the period.
func (x *Index) with(ctx context.Context, s Scope, use func(*rows)) (Coverage, error) {
	loaded, _ := x.tenants.LoadOrStore(s.Tenant, &rows{tenant: s.Tenant})
	rs := loaded.(*rows)
	rs.Lock()
	defer rs.Unlock()
	q, deadline := x.Store.Read(ctx), time.Now().Add(x.Patience)
	ready, err := rs.follow(q, x.Now(), deadline)
	for err == nil && ready && !rs.reaches(s.From) && rs.size() < MaxRequests {
		err = rs.readOlder(q)
		ready = rs.reaches(s.From) || time.Now().Before(deadline)
	}
	if err == nil && ready {
		use(rs)
	}
	return Coverage{Ready: ready, Read: rs.size(), Partial: !rs.reaches(s.From)}, err
}

// Coverage says how much of a period an answer is based on.
type Coverage struct {
	Ready   bool // if it is false, there is no answer yet: ask again
	Read    int  // requests so far
	Partial bool // the period has more than is counted
}

func (rs *rows) size() int { return len(rs.newer) + len(rs.older) }

func (rs *rows) reaches(t time.Time) bool {
	return rs.whole || len(rs.older) > 0 && rs.older[len(rs.older)-1].createdAt < t.UnixMicro()
}

// follow reads again each request that has new audit entries.
func (rs *rows) follow(q store.Queries, now, deadline time.Time) (caughtUp bool, err error) {
	settled, err := q.LastEntryBefore(now.Add(-settleTime))
	if err != nil {
		return false, err
	}
	if rs.shared == nil || rs.size() > MaxRequests+MaxRequests/4 {
		if err := rs.begin(q, settled); err != nil {
			return false, err
		}
	}
	last, err := q.LastEntryBefore(time.UnixMicro(math.MaxInt64))
	for at := rs.followed; err == nil && at < last; {
		upTo := min(at+entriesAtOnce, last)
		if err = rs.reread(q, at, upTo); err == nil {
			at, rs.followed = upTo, max(rs.followed, min(upTo, settled))
		}
		if at < settled && time.Now().After(deadline) {
			return false, err
		}
	}
	return true, err
}

// begin starts with no rows, just after the latest request.
func (rs *rows) begin(q store.Queries, settled int64) error {
	latest, err := q.Requests(store.Filter{Tenant: rs.tenant, Limit: 1})
	if err != nil {
		return err
	}
	rs.newer, rs.older, rs.border, rs.whole, rs.followed, rs.shared = nil, nil, 0, len(latest) == 0, settled, map[string][]Figure{}
	if len(latest) > 0 {
		rs.border = latest[0].Seq + 1
	}
	return nil
}

func (rs *rows) reread(q store.Queries, after, upTo int64) error {
	cases, err := q.CasesTouched(rs.tenant, after, upTo)
	if err != nil || len(cases) == 0 {
		return err
	}
	votes, err := q.VotesTouched(rs.tenant, after, upTo)
	if err != nil {
		return err
	}
	for _, r := range slices.Backward(rs.rowsOf(cases, votes)) {
		if r.seq >= rs.border {
			rs.newer = put(rs.newer, r, +1)
		} else if rs.whole || r.seq >= rs.oldestSeq() {
			rs.older = put(rs.older, r, -1)
		}
	}
	return nil
}

// put adds or replaces a row in a list that is sorted up or down by Seq.
func put(list []row, r row, direction int) []row {
	i, found := slices.BinarySearchFunc(list, r.seq, func(r row, seq int64) int { return direction * cmp.Compare(r.seq, seq) })
	if !found {
		return slices.Insert(list, i, r)
	}
	list[i] = r
	return list
}

func (rs *rows) oldestSeq() int64 {
	if len(rs.older) == 0 {
		return rs.border
	}
	return rs.older[len(rs.older)-1].seq
}

func (rs *rows) readOlder(q store.Queries) error {
	cases, err := q.CasesBefore(rs.tenant, rs.oldestSeq(), requestsAtOnce)
	if err != nil || len(cases) == 0 {
		rs.whole = err == nil
		return err
	}
	votes, err := q.VotesBetween(rs.tenant, cases[len(cases)-1].Seq, cases[0].Seq)
	if err == nil {
		rs.older, rs.whole = append(rs.older, rs.rowsOf(cases, votes)...), len(cases) < requestsAtOnce
	}
	return err
}

func (rs *rows) rowsOf(cases []store.Case, votes []store.Vote) []row {
	bySeq := map[int64][]vote{}
	for _, v := range votes {
		bySeq[v.Seq] = append(bySeq[v.Seq], vote{unique.Make(v.ReviewerID), v.OpenedAt.UnixMicro(), v.At.UnixMicro(), v.Choice == refund.Approve})
	}
	made := make([]row, len(cases))
	for i, c := range cases {
		r := row{seq: c.Seq, createdAt: c.CreatedAt.UnixMicro(), app: unique.Make(c.App), amount: c.Terms.Amount, toDecision: -1, toPayment: -1, votes: bySeq[c.Seq]}
		if c.Route == refund.Review && c.Status == refund.Rejected {
			r.toDecision = max(0, c.EndedAt.Sub(c.CreatedAt))
		} else if c.Route == refund.Review && !c.ApprovedAt.IsZero() {
			r.toDecision = max(0, c.ApprovedAt.Sub(c.CreatedAt))
		}
		if c.Action == refund.IssueRefund && c.Status == refund.Succeeded {
			r.toPayment = max(0, c.PaidAt.Sub(c.CreatedAt))
		}
		r.figures = rs.share(figuresOf(c, r))
		made[i] = r
	}
	return made
}

// share keeps one copy of each list of figures. Most requests go one of a few ways.
func (rs *rows) share(figures []Figure) []Figure {
	var key strings.Builder
	for _, f := range figures {
		key.WriteString(string(f) + " ")
	}
	if _, known := rs.shared[key.String()]; !known {
		rs.shared[key.String()] = figures
	}
	return rs.shared[key.String()]
}

// newestFirst visits the rows of a period.
func (rs *rows) newestFirst(from, until time.Time, visit func(*row)) {
	first, end := from.UnixMicro(), until.UnixMicro()
	for i := range rs.size() {
		var r *row
		if i < len(rs.newer) {
			r = &rs.newer[len(rs.newer)-1-i]
		} else {
			r = &rs.older[i-len(rs.newer)]
		}
		if r.createdAt >= first && r.createdAt < end {
			visit(r)
		}
	}
}
