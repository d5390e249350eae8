package insights

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/refundgate/refundgate/internal/learn"
	"github.com/refundgate/refundgate/refund"
)

// HastyWithin is how soon an approval must follow its round's opening, or its
// reviewer's last decision, to have left no time for reading.
const HastyWithin = 10 * time.Second

// Scope picks requests by when they were made.
type Scope struct {
	Tenant      string
	App         string // empty for every app
	From, Until time.Time
}

// Report is the figures of one scope.
type Report struct {
	Coverage
	Counts map[Figure]int
	// Money adds up each part of [ByCurrency].
	Money map[Figure]refund.Money
	// Steps count the parts of [ByOutcome] in each step of the period.
	Steps                 []map[Figure]int
	ToDecision, ToPayment Spread
	// Apps are those with requests in the period, whatever the scope's app.
	Apps []string
}

// Spread sums up how long something took.
type Spread struct{ Median, Slowest10th time.Duration }

// Report counts a scope's requests, and its period in steps of the given length.
func (x *Index) Report(ctx context.Context, s Scope, step time.Duration) (Report, error) {
	r := Report{Counts: map[Figure]int{}, Money: map[Figure]refund.Money{}}
	for at := s.From; at.Before(s.Until); at = at.Add(step) {
		r.Steps = append(r.Steps, map[Figure]int{})
	}
	var err error
	r.Coverage, err = x.with(ctx, s, func(rs *rows) {
		rs.walk(s, func(f Figure, one *row) {
			r.count(f, one, (one.createdAt-s.From.UnixMicro())/step.Microseconds())
		})
		r.measure(rs, s)
	})
	return r, err
}

func (r *Report) count(f Figure, one *row, step int64) {
	r.Counts[f]++
	switch {
	case f.isPartOf(ByOutcome):
		r.Steps[step][f]++
	case f.isPartOf(ByCurrency):
		r.Money[f] = learn.Sum(cmp.Or(r.Money[f], refund.Minor(0, one.amount.Currency())), one.amount)
	}
}

func (f Figure) isPartOf(whole Figure) bool {
	rest, found := strings.CutPrefix(string(f), string(whole))
	return found && strings.HasPrefix(rest, "/")
}

func (r *Report) measure(rs *rows, s Scope) {
	var toDecision, toPayment []time.Duration
	apps := map[string]bool{}
	rs.newestFirst(s.From, s.Until, func(one *row) {
		if apps[one.app.Value()] = true; s.has(one) {
			toDecision, toPayment = append(toDecision, one.toDecision), append(toPayment, one.toPayment)
		}
	})
	r.ToDecision, r.ToPayment, r.Apps = spreadOf(toDecision), spreadOf(toPayment), slices.Sorted(maps.Keys(apps))
}

func spreadOf(waits []time.Duration) Spread {
	if waits = slices.DeleteFunc(waits, func(d time.Duration) bool { return d < 0 }); len(waits) == 0 {
		return Spread{}
	}
	slices.Sort(waits)
	return Spread{waits[len(waits)/2], waits[len(waits)*9/10]}
}

// Parts lists the figures that are depth parts below a whole, the largest first.
func (r Report) Parts(whole Figure, depth int) (found []Figure) {
	for f := range r.Counts {
		if top, parts := f.Split(); top == whole && len(parts) == depth {
			found = append(found, f)
		}
	}
	slices.SortFunc(found, func(a, b Figure) int { return cmp.Or(r.Counts[b]-r.Counts[a], cmp.Compare(a, b)) })
	return found
}

// Requests lists the Seq of each request behind a figure, newest first.
func (x *Index) Requests(ctx context.Context, s Scope, figure Figure) (seqs []int64, c Coverage, err error) {
	c, err = x.with(ctx, s, func(rs *rows) {
		rs.walk(s, func(f Figure, one *row) {
			if f == figure {
				seqs = append(seqs, one.seq)
			}
		})
	})
	slices.SortFunc(seqs, func(a, b int64) int { return cmp.Compare(b, a) })
	return seqs, c, err
}

func (s Scope) has(r *row) bool { return s.App == "" || s.App == r.app.Value() }

// cast is a vote on a request.
type cast struct {
	vote
	on *row
}

// walk visits each figure of each request once. Counts and lists both come from
// it, so they cannot disagree.
func (rs *rows) walk(s Scope, visit func(Figure, *row)) {
	byReviewer := map[unique.Handle[string]][]cast{}
	rs.newestFirst(s.From, s.Until, func(r *row) {
		for _, v := range r.votes {
			byReviewer[v.reviewer] = append(byReviewer[v.reviewer], cast{v, r})
		}
		for i := 0; i < len(r.figures) && s.has(r); i++ {
			visit(r.figures[i], r)
		}
	})
	for reviewer, votes := range byReviewer {
		walkVotes(ByReviewer.Of(reviewer.Value()), votes, s, visit)
	}
}

// walkVotes goes by a reviewer's last word on each request. Nobody knows when a
// page was opened, but it was after the round began, and reading hardly started
// before the previous decision.
func walkVotes(reviewer Figure, votes []cast, s Scope, visit func(Figure, *row)) {
	slices.SortFunc(votes, func(a, b cast) int { return cmp.Compare(a.at, b.at) })
	approvals, hasty := reviewer.Of(Approvals), reviewer.Of(Hasty)
	for i, v := range votes {
		if !s.has(v.on) || slices.ContainsFunc(v.on.votes, func(later vote) bool { return later.reviewer == v.reviewer && later.at > v.at }) {
			continue
		}
		if visit(reviewer, v.on); !v.approves {
			continue
		}
		began := v.openedAt
		if i > 0 {
			began = max(began, votes[i-1].at)
		}
		if visit(approvals, v.on); v.at-began < HastyWithin.Microseconds() {
			visit(hasty, v.on)
		}
	}
}

// RubberStamps reports whether a reviewer approves nearly everything, and most
// of it too fast to have read it.
func (r Report) RubberStamps(reviewer Figure) bool {
	const enough = 10
	decided, approved := r.Counts[reviewer], r.Counts[reviewer.Of(Approvals)]
	return decided >= enough && 20*approved >= 19*decided && 2*r.Counts[reviewer.Of(Hasty)] > approved
}
