package policies

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/refundgate/refundgate/internal/yamlfile"
	"github.com/refundgate/refundgate/policies/secrets"
	"github.com/refundgate/refundgate/refund"
)

const (
	maxPatterns     = 200 // of one tool's allow or block
	maxPatternBytes = 2_000
)

// Screen normalizes a call and takes the secrets out of it, so that nothing
// later stores or shows one. The mark that a secret leaves in the arguments is
// what [Policy.JudgeCall] denies. That also stops an agent from writing a
// result back with the mark in place of the real thing.
func Screen(call refund.ToolCall, known ...string) (refund.ToolCall, error) {
	call, err := call.Normalize()
	if err != nil {
		return call, err
	}
	call.Tool, call.Rationale = secrets.Remove(call.Tool, known...), secrets.Remove(call.Rationale, known...)
	call.Arguments, err = json.Marshal(secrets.RemoveFromJSON(membersOf(call), known...))
	return call, err
}

// membersOf decodes the arguments of a call that has been normalized.
func membersOf(call refund.ToolCall) map[string]any {
	members := map[string]any{}
	_ = json.Unmarshal(call.Arguments, &members)
	return members
}

// patterns are regular expressions for the whole value of each named argument.
type patterns map[string][]*regexp.Regexp

// patterns reads a tool's allow or block. Block sets the flag under which a dot
// matches a line break, or a second line would slip past it.
func (r *reader) patterns(line int, key, flags string, given map[string][]yamlfile.At[string]) patterns {
	compiled, count := patterns{}, 0
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if count += len(given[name]); len(given[name]) == 0 || count > maxPatterns {
			r.fail(line, "%s: each argument needs a pattern, and a tool has at most %d", key, maxPatterns)
			return nil
		}
		for _, source := range given[name] {
			r.text(key, source, maxPatternBytes)
			_, unbalanced := regexp.Compile(source.Value) // `a)|(b` would escape the anchors
			whole, err := regexp.Compile(flags + `\A(?:` + source.Value + `)\z`)
			if err = cmp.Or(unbalanced, err); err != nil {
				r.fail(source.Line, "%s: %s: %.200v", key, name, err)
				return nil
			}
			compiled[name] = append(compiled[name], whole)
		}
		slices.SortFunc(compiled[name], func(a, b *regexp.Regexp) int { return cmp.Compare(a.String(), b.String()) })
	}
	return compiled
}

func (p patterns) match(name, value string) bool {
	return slices.ContainsFunc(p[name], func(pattern *regexp.Regexp) bool { return pattern.MatchString(value) })
}

// matchWithin looks inside lists and objects, so that wrapping a value hides nothing.
func (p patterns) matchWithin(name string, value any) bool {
	switch v := value.(type) {
	case nil:
		return false
	case string:
		return p.match(name, v)
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return p.matchWithin(name, item) })
	case map[string]any:
		return p.matchWithin(name, slices.Collect(maps.Values(v)))
	default:
		text, _ := json.Marshal(v)
		return p.match(name, string(text))
	}
}

// bind fills in the session's customer, and refuses any other.
func (t *Tool) bind(args map[string]any, customer string) (found findings) {
	for _, name := range t.Bound {
		if given, named := args[name]; named && given != customer {
			found = append(found, denial(ArgumentNotAllowed, "The argument %q is the session's own customer. Leave it out.", name))
		} else {
			args[name] = customer
		}
	}
	return found
}

// checkPatterns names the argument, and never the pattern: that would tell an
// agent what to work around.
func (t *Tool) checkPatterns(args map[string]any) (found findings) {
	for _, name := range slices.Sorted(maps.Keys(t.allow)) {
		if value, isText := args[name].(string); !isText || !t.allow.match(name, value) {
			found = append(found, denial(ArgumentNotAllowed, "The argument %q is missing, or is not one that the policy allows.", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.block)) {
		if t.block.matchWithin(name, args[name]) {
			found = append(found, denial(ArgumentNotAllowed, "The argument %q has a value that the policy blocks.", name))
		}
	}
	return found
}

// checkNames refuses an argument that is another, or one that is judged, in a
// different letter case. Many servers read "Command" as "command", and would run
// the one that no pattern or rule saw.
func (t *Tool) checkNames(args map[string]any, upstream *Schema) findings {
	fold := func(name string) string { return strings.ToLower(strings.ToUpper(name)) }
	judged := slices.Concat(slices.Sorted(maps.Keys(t.block)), t.schema.names(), upstream.names())
	spellings := map[string]string{}
	for _, name := range judged {
		spellings[fold(name)] = name
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if other, seen := spellings[fold(name)]; seen && other != name && !slices.Contains(judged, name) {
			return findings{denial(InvalidArguments, "The argument %.80q differs from %.80q only in letter case.", name, other)}
		}
		spellings[fold(name)] = name
	}
	return nil
}

func denial(code, format string, args ...any) finding {
	return finding{route: refund.Deny, reason: refund.Reason{Code: code, Message: fmt.Sprintf(format, args...)}}
}
