package policies

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"

	"github.com/refundgate/refundgate/internal/yamlfile"
	"github.com/refundgate/refundgate/refund"
)

const (
	maxApprovals    = 10
	maxMessageBytes = 1_000
)

// rule gives a route where its condition holds. It knows nothing of refunds:
// what it sees is up to the language that it was compiled in.
type rule struct {
	id      string
	when    condition
	then    refund.Route
	need    refund.Need // whenever the rule sends a request to review
	message string      // empty for the usual one
}

type ruleFile struct {
	ID        yamlfile.At[string] `yaml:"id"`
	When      yamlfile.At[string] `yaml:"when"`
	Then      yamlfile.At[string] `yaml:"then"`
	Approvals yamlfile.At[int]    `yaml:"approvals"`
	Role      yamlfile.At[string] `yaml:"role"`
	Message   yamlfile.At[string] `yaml:"message"`
}

// rules sorts by id, so that a file's order shows in no verdict.
func (r *reader) rules(language *cel.Env, entries []yamlfile.At[ruleFile]) []rule {
	if len(entries) > maxRules {
		r.fail(entries[maxRules].Line, "a policy has at most %d rules", maxRules)
	}
	var rules []rule
	for _, entry := range entries {
		if r.err != nil {
			return nil
		}
		rules = append(rules, r.rule(language, entry.Line, entry.Value))
	}
	slices.SortFunc(rules, func(a, b rule) int { return cmp.Compare(a.id, b.id) })
	return rules
}

func (r *reader) rule(language *cel.Env, line int, file ruleFile) rule {
	made := rule{
		id:      r.id(line, file.ID),
		then:    oneOf(r, line, "then", file.Then, refund.Auto, refund.Confirm, refund.Review, refund.Deny),
		need:    refund.Need{Role: refund.Reviewer, Approvals: max(1, r.number("approvals", file.Approvals, 1, maxApprovals))},
		message: r.text("message", file.Message, maxMessageBytes),
	}
	if file.Role.Given() {
		made.need.Role = refund.Role(strings.ToLower(r.label("role", file.Role)))
	}
	if at := cmp.Or(file.Approvals.Line, file.Role.Line); at > 0 && made.then == refund.Auto {
		r.fail(at, "rule %q: an auto rule asks nobody; remove approvals and role, or write then: review", made.id)
	}
	var err error
	if made.when, err = compile(language, file.When.Value); err != nil {
		r.fail(cmp.Or(file.When.Line, line), "rule %q: when: %v", made.id, err)
	}
	return made
}

// apply evaluates the rules. One that cannot be evaluated never loosens: an
// auto rule does not match, and any other asks for its people.
func apply(rules []rule, vars cel.Activation) findings {
	var found findings
	for _, r := range rules {
		switch holds, obstacle := r.when.holds(vars); {
		case holds:
			found = append(found, r.matched())
		case obstacle != "" && r.then != refund.Auto:
			found = append(found, r.unevaluated(obstacle))
		}
	}
	return found
}

var usualMessages = map[refund.Route]string{
	refund.Auto:    "The rule %q allows this without a review.",
	refund.Confirm: "The rule %q asks the customer to confirm this.",
	refund.Review:  "The rule %q asks a person to review this.",
	refund.Deny:    "The rule %q does not allow this.",
}

func (r rule) matched() finding {
	message := cmp.Or(r.message, fmt.Sprintf(usualMessages[r.then], r.id))
	f := finding{route: r.then, reason: refund.Reason{Code: r.id, Message: message}}
	if r.then == refund.Review {
		f.need = r.need
	}
	return f
}

func (r rule) unevaluated(why obstacle) finding {
	message := fmt.Sprintf("The rule %q could not be evaluated, because %s. A person must check it.", r.id, why)
	if r.message != "" {
		message += " Where it applies, it says: " + r.message
	}
	return finding{route: refund.Review, reason: refund.Reason{Code: r.id, Message: message}, need: r.need, unverified: true}
}
