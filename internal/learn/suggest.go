package learn

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

const (
	// LeastExamples is how many requests must bear on a habit before rules are
	// looked for.
	LeastExamples = 40

	leastLater         = 2   // agreeing requests among the later ones
	laterLuck          = 0.1 // the chance, at most, that they agree by luck
	maxCounterExamples = 10
)

// Advice is what a tenant's history has to say about its policy.
type Advice struct {
	Suggestions []Suggestion
	// Examples is the most requests that bore on any one habit. Below
	// [LeastExamples], nothing was looked for.
	Examples int
	// Decided and Approved count the requests that a rule could pay without a
	// review, and that people decided.
	Decided, Approved int
	// Dropped counts the rules that fitted earlier requests and failed on later ones.
	Dropped int
	Skipped map[gate.Skip]int
}

// Suggestion is a rule, and the policy engine's own count of how it does.
type Suggestion struct {
	Habit
	ID, When string
	// Earlier is the requests that it was fitted on, and Later those after them.
	Earlier, Later Support
	// CounterExamples are the first few requests that it matches and that disagree.
	CounterExamples []refund.ID
	// Overruled counts the requests that each of the policy's own rules would
	// keep from a looser one, since the strictest match wins.
	Overruled map[string]int

	alone *policies.Policy
}

// Support counts the requests that a rule matches, and those that agree with it.
type Support struct{ Matched, Agreeing int }

// Rule is the suggestion as an entry of a policy's `rules`.
func (s Suggestion) Rule() string {
	return fmt.Sprintf("  - id: %s\n    when: '%s'\n    then: %s\n", s.ID, strings.ReplaceAll(s.When, "'", "''"), s.Then)
}

// Suggest proposes rules for how.Policy from decisions and feedback. It reads
// the requests once to fit rules, and again to run them in the policy engine.
func Suggest(ctx context.Context, g *gate.Gate, how gate.Replay) (Advice, error) {
	l := &lesson{Advice: Advice{Skipped: map[gate.Skip]int{}}, policy: how.Policy}
	if err := g.Replay(ctx, how, l.collect); err != nil {
		return Advice{}, err
	}
	proposed, err := l.propose()
	if err != nil || proposed == 0 {
		return l.Advice, err
	}
	if err := g.Replay(ctx, how, l.try); err != nil {
		return Advice{}, err
	}
	l.keepWhatHeld()
	return l.Advice, nil
}

// lesson is one run of [Suggest]. Its arrays follow habits.
type lesson struct {
	Advice
	policy   *policies.Policy
	samples  [len(habits)]sample
	proposed [len(habits)][]Suggestion
}

func (l *lesson) collect(r gate.Replayed) error {
	if r.Skipped != "" && r.Action == refund.IssueRefund {
		l.Skipped[r.Skipped]++
	}
	if !teaches(r, l.policy) {
		return nil
	}
	for i, h := range habits {
		if bears, agrees := h.opinion(r); bears {
			l.samples[i].add(r.Seq, agrees, traitsOf(r.Facts, r.Verdict.Terms, h.Looser))
		}
	}
	return nil
}

func (l *lesson) propose() (proposed int, err error) {
	for i, h := range habits {
		sample := &l.samples[i]
		whole := tallyOf(sample.examples)
		if h.Then == refund.Auto {
			l.Decided, l.Approved = whole.all, whole.agreeing
		}
		if l.Examples = max(l.Examples, whole.all); whole.all < LeastExamples {
			continue
		}
		for _, when := range fit(h, sample) {
			// The id follows from the rule, so it is the same tomorrow and is no other rule's.
			s := Suggestion{Habit: h, ID: fmt.Sprintf("%s-%.3x", h.Name, sha256.Sum256([]byte(when))), When: when, Overruled: map[string]int{}}
			if s.alone, err = policies.Parse([]byte("name: suggestion\nrules:\n" + s.Rule())); err != nil {
				return 0, fmt.Errorf("the rule %s: %w", when, err)
			}
			l.proposed[i] = append(l.proposed[i], s)
			proposed++
		}
	}
	return proposed, nil
}

func (l *lesson) try(r gate.Replayed) error {
	for i := range habits {
		examples := l.samples[i].examples
		earlier, _ := l.samples[i].split()
		place, found := slices.BinarySearchFunc(examples, r.Seq, func(e example, seq int64) int { return int(e.seq - seq) })
		for j := 0; found && r.Skipped == "" && j < len(l.proposed[i]); j++ {
			l.proposed[i][j].count(r, examples[place].agrees, place >= len(earlier))
		}
	}
	return nil
}

func (s *Suggestion) count(r gate.Replayed, agrees, later bool) {
	if !slices.Contains(codes(s.alone.Judge(r.Facts).Reasons), s.ID) {
		return
	}
	support := &s.Earlier
	if later {
		support = &s.Later
	}
	if support.Matched++; agrees {
		support.Agreeing++
	} else if len(s.CounterExamples) < maxCounterExamples {
		s.CounterExamples = append(s.CounterExamples, r.ID)
	}
	for _, code := range codes(r.Verdict.Reasons) {
		if s.Looser && code != policies.NoMatchingRule && code != policies.RunningTotal {
			s.Overruled[code]++
		}
	}
}

func (l *lesson) keepWhatHeld() {
	for i, h := range habits {
		_, later := l.samples[i].split()
		for _, s := range l.proposed[i] {
			got := tally{s.Later.Matched, s.Later.Agreeing}
			if got.agreeing >= leastLater && got.reaches(h.laterRate) && got.logChance(tallyOf(later)) <= math.Log(laterLuck) {
				l.Suggestions = append(l.Suggestions, s)
			} else {
				l.Dropped++
			}
		}
	}
}

func tallyOf(examples []example) tally {
	t := tally{all: len(examples)}
	for _, e := range examples {
		if e.agrees {
			t.agreeing++
		}
	}
	return t
}
