package learn

import (
	"context"
	"fmt"
	"strings"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// These keep an export inside what `policy test` reads.
const (
	maxCases      = 500 // the latest
	maxCasesBytes = 400_000
)

// Omission is why a marked request is not among the cases.
type Omission string

// The reasons to leave a request out, beside each [gate.Skip].
const (
	BeyondPolicy  Omission = "beyond any policy"
	NeedsPersonal Omission = "not reproducible without personal data"
	ToolCall      Omission = "tool call"
	NoRoom        Omission = "too many for one file"
)

// Export is feedback as a file for `policy test`.
type Export struct {
	File    string
	Cases   int
	Omitted map[Omission]int
}

// marked is a request that is to become a case.
type marked struct {
	name     string
	facts    policies.Facts
	got      refund.Route // under the policy in force
	expected refund.Route
}

// Cases turns marked requests into test cases without personal data. It reads
// the requests once to find them, and again to learn which of their words are common.
func Cases(ctx context.Context, g *gate.Gate, how gate.Replay) (Export, error) {
	e := Export{Omitted: map[Omission]int{}}
	all, err := e.findMarked(ctx, g, how)
	if err != nil || len(all) == 0 {
		return e, err
	}
	words := newLexicon(how.Policy)
	for _, m := range all {
		words.ask(m.facts)
	}
	err = g.Replay(ctx, how, func(r gate.Replayed) error { words.hear(r.Facts); return nil })
	if err == nil {
		e.write(all, words, how.Policy)
	}
	return e, err
}

func (e *Export) findMarked(ctx context.Context, g *gate.Gate, how gate.Replay) (all []marked, err error) {
	err = g.Replay(ctx, how, func(r gate.Replayed) error {
		switch expected := expectedRoute(r); {
		case expected == "":
		case r.Action == refund.CallTool:
			e.Omitted[ToolCall]++
		case r.Skipped != "":
			e.Omitted[Omission(r.Skipped)]++
		case loosest(r.Facts).Stricter(expected) != expected:
			e.Omitted[BeyondPolicy]++
		default:
			if len(all) == maxCases {
				all = all[1:]
				e.Omitted[NoRoom]++
			}
			all = append(all, marked{caseName(r), r.Facts, r.Verdict.Route, expected})
		}
		return nil
	})
	return all, err
}

// expectedRoute is the least change that answers the feedback, or empty for a
// request without any.
func expectedRoute(r gate.Replayed) refund.Route {
	switch {
	case r.WentWrong() && r.Route == refund.Review:
		return refund.Deny
	case r.WentWrong(), r.Mark == store.NeedlessRefusal:
		return refund.Review
	case r.Mark == store.NeedlessReview:
		return refund.Auto
	default:
		return ""
	}
}

func caseName(r gate.Replayed) string {
	if r.Finding == store.Wrong {
		return fmt.Sprintf("wrong on a second look, request %s", r.ID)
	}
	return fmt.Sprintf("%s, request %s", strings.ReplaceAll(string(r.Mark), "_", " "), r.ID)
}

func (e *Export) write(all []marked, words *lexicon, p *policies.Policy) {
	var file strings.Builder
	file.WriteString("# From supervisors' feedback and second looks, without personal data.\ncases:\n")
	for _, m := range all {
		body := caseBody(m, words, p)
		switch {
		case file.Len()+len(body) > maxCasesBytes:
			e.Omitted[NoRoom]++
		case !passes(p, "cases:\n"+body+expectation(m.got)):
			e.Omitted[NeedsPersonal]++
		default:
			e.Cases++
			file.WriteString(body + expectation(m.expected))
		}
	}
	if e.Cases > 0 {
		e.File = file.String()
	}
}

func expectation(route refund.Route) string { return fmt.Sprintf("    expect: {route: %s}\n", route) }

// passes shows that a case still takes the route that its request does.
func passes(p *policies.Policy, cases string) bool {
	results, err := p.RunCases([]byte(cases))
	return err == nil && results[0].Problem == ""
}
