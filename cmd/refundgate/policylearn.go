package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/refundgate/refundgate/internal/learn"
	"github.com/refundgate/refundgate/internal/server"
)

type policySuggest struct {
	tenantFlags
	sinceFlag
}

// Run prints YAML, with all else in comments, so that rules can be pasted.
func (c policySuggest) Run(ctx context.Context) error {
	return c.reading(ctx, func(core *server.Core) error {
		current, err := core.Gate.Policy(ctx, c.Tenant)
		if err != nil {
			return err
		}
		advice, err := learn.Suggest(ctx, core.Gate, c.replay(c.Tenant, current.Policy))
		if err == nil {
			printAdvice(advice, current.Revision)
		}
		return err
	})
}

func printAdvice(a learn.Advice, revision string) {
	switch {
	case a.Examples < learn.LeastExamples:
		fmt.Printf("# Too little data: %s to learn from, and it takes at least %d.\n", counted(a.Examples, "request"), learn.LeastExamples)
	case len(a.Suggestions) == 0:
		fmt.Println("# No suggestions: no pattern stands out from chance.")
	default:
		fmt.Printf("# Suggested for %s. Nothing has been applied: add what you\n# agree with to your policy, and run `refundgate policy replay` on it.\n", printable(revision))
	}
	if a.Decided > 0 {
		fmt.Printf("# Of %s that a rule could have spared, %d ended in approval as asked.\n", counted(a.Decided, "review"), a.Approved)
	}
	if a.Dropped > 0 {
		fmt.Printf("# Dropped: %s that fitted earlier requests and did not hold on later ones.\n", counted(a.Dropped, "rule"))
	}
	if len(a.Skipped) > 0 {
		fmt.Printf("# Skipped: %s.\n", tallies(a.Skipped))
	}
	for i, s := range a.Suggestions {
		if i == 0 {
			fmt.Print("rules:")
		}
		printSuggestion(s)
	}
}

func printSuggestion(s learn.Suggestion) {
	direction := "Stricter"
	if s.Looser {
		direction = "Looser"
	}
	fmt.Printf("\n  # %s. Support: %d of %d such requests %s.\n", direction, s.Earlier.Agreeing, s.Earlier.Matched, s.Agree)
	fmt.Printf("  # On later requests, which it was not fitted on: %d of %d.\n", s.Later.Agreeing, s.Later.Matched)
	fmt.Printf("  # Counter-examples: %d.\n", s.Earlier.Matched+s.Later.Matched-s.Earlier.Agreeing-s.Later.Agreeing)
	for _, id := range s.CounterExamples {
		fmt.Printf("  #   %s\n", id)
	}
	for _, rule := range slices.Sorted(maps.Keys(s.Overruled)) {
		fmt.Printf("  # The stricter rule %s still wins on %d of them, unless you narrow it.\n", printable(rule), s.Overruled[rule])
	}
	fmt.Print(s.Rule())
}

type policyCases struct {
	tenantFlags
	sinceFlag
}

func (c policyCases) Run(ctx context.Context) error {
	return c.reading(ctx, func(core *server.Core) error {
		current, err := core.Gate.Policy(ctx, c.Tenant)
		if err != nil {
			return err
		}
		export, err := learn.Cases(ctx, core.Gate, c.replay(c.Tenant, current.Policy))
		if err != nil {
			return err
		}
		fmt.Print(export.File)
		say("%s from marked requests.", counted(export.Cases, "case"))
		if len(export.Omitted) > 0 {
			say("Left out: %s.", tallies(export.Omitted))
		}
		return nil
	})
}
