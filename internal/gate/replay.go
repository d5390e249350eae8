package gate

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// replayPage is small because one package may hold megabytes.
const replayPage = 64

// Replay says which stored requests to judge again, and how.
type Replay struct {
	Tenant string
	Policy *policies.Policy
	Since  time.Time
	// WhatIf lets each new route bear on the requests after it, as if the policy
	// had been in force. Without it, each is judged amid what really happened.
	WhatIf bool
	// Progress, if it is not nil, is told how many requests have been read.
	Progress func(done, total int)
}

// Replayed is a stored request, judged again.
type Replayed struct {
	store.Request
	store.Hindsight
	Skipped Skip // if it is set, the fields below mean nothing

	Was     refund.Route
	Facts   policies.Facts // empty for a tool call
	Verdict policies.Verdict
}

// Skip is why a request cannot be judged again.
type Skip string

// The reasons to skip a request.
const (
	SkipErased   Skip = "erased"
	SkipUnrouted Skip = "never routed"
	SkipUnkept   Skip = "a tool call that rests on an answer which was not kept"
)

// Replay judges stored requests again, in the order of admission and on the
// evidence as it was. It writes nothing and asks no shop. It holds one page of
// requests, the refunds inside the longest limit's window, and a byte a request.
func (g *Gate) Replay(ctx context.Context, how Replay, visit func(Replayed) error) error {
	q, spent := g.store.Read(ctx), newSpending(how.Policy.Limits)
	// Refunds from before the period still count towards its limits.
	span, err := q.SpanSince(how.Tenant, how.Since.Add(-spent.longest))
	if err != nil {
		return err
	}
	w := &replayer{Replay: how, q: q, spent: spent, firstSeq: span.First}
	for done := 0; ; {
		page, err := q.PastRequests(span, replayPage)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, past := range page {
			if err := w.take(past, visit); err != nil {
				return err
			}
		}
		span.First, done = page[len(page)-1].Seq+1, done+len(page)
		if how.Progress != nil {
			how.Progress(done, max(done, span.Count))
		}
	}
}

// replayer walks through time.
type replayer struct {
	Replay
	q        store.Queries
	spent    *spending
	due      dueSends
	firstSeq int64
	fates    []fate // from firstSeq on
}

func (w *replayer) take(past store.PastRequest, visit func(Replayed) error) error {
	if err := w.advance(past.CreatedAt); err != nil {
		return err
	}
	if past.CreatedAt.Before(w.Since) {
		w.expect(past.Request, false)
		return nil
	}
	again, err := w.judge(past)
	if err != nil {
		return fmt.Errorf("request %s: %w", past.ID, err)
	}
	changeable := w.WhatIf && again.Skipped == ""
	if changeable {
		w.setFate(past.Seq, fateOf(again))
	}
	w.expect(w.course(past.Request), changeable)
	return visit(again)
}

func (w *replayer) judge(past store.PastRequest) (Replayed, error) {
	again := Replayed{Request: past.Request, Hindsight: past.Hindsight, Skipped: skipOf(past)}
	if again.Skipped != "" {
		return again, nil
	}
	round, err := w.decisiveRound(past)
	if err != nil {
		return again, err
	}
	then := &moment{replayer: w, r: asAdmitted(past), now: round.ReadAt}
	if again.Was = round.Package.Route; past.Action == refund.CallTool {
		err = then.judgeCall(&again, round.Package)
	} else {
		err = then.judgeRefund(&again, round.Package)
	}
	return again, err
}

func (m *moment) judgeRefund(again *Replayed, pkg refund.Package) error {
	findings, err := findingsIn(pkg)
	if err == nil && findings.found {
		err = m.rebook(&findings.Order)
	}
	if err != nil {
		return err
	}
	if again.Facts, _, err = findings.facts(m, m.r, m.Policy, m.now); err == nil {
		again.Verdict = m.Policy.Judge(again.Facts)
	}
	return err
}

func skipOf(past store.PastRequest) Skip {
	switch {
	case past.Erased():
		return SkipErased
	case past.First.Package.Route == "":
		return SkipUnrouted
	default:
		return ""
	}
}

// decisiveRound is the first, unless that was an automatic one which no longer
// held when it came to paying.
func (w *replayer) decisiveRound(past store.PastRequest) (round store.Round, err error) {
	round = past.First
	for n := 2; err == nil && round.Package.Route == refund.Auto && n <= past.Round; n++ {
		round, err = w.q.Round(past.ID, n)
	}
	return round, err
}

// asAdmitted takes back what later rounds added. Only a reopened request starts
// with a floor, or with a lowered amount.
func asAdmitted(past store.PastRequest) store.Request {
	r := past.Request
	r.SentAt, r.Floor, r.Amended = time.Time{}, nil, refund.Money{}
	if r.Asked.Reopens != "" {
		terms, _ := past.First.Package.Terms() // a tool call has no amount
		r.Floor, r.Amended = past.First.Package.Needs, terms.Amount
	}
	return r
}

// findingsIn reads a package's evidence back. A package has none if the
// customer had no such order.
func findingsIn(p refund.Package) (orderFindings, error) {
	if len(p.Evidence) == 0 {
		return orderFindings{}, nil
	}
	order, err := p.Order()
	reading := providers.Reading{Order: order}
	for _, reason := range p.Unverified {
		// The others are the old policy's rules. These words are under the
		// fingerprint, so they cannot change.
		if !strings.HasPrefix(reason.Message, fmt.Sprintf("The rule %q could not be evaluated", reason.Code)) {
			reading.Conflicts = append(reading.Conflicts, reason)
		}
	}
	return orderFindings{Reading: reading, found: true}, err
}
