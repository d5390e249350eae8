package policies

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/refundgate/refundgate/internal/yamlfile"
	"github.com/refundgate/refundgate/refund"
)

const maxCases = 2_000

// CaseResult is how one case of a policy's test went.
type CaseResult struct {
	Name    string
	Line    int
	Problem string // empty for a pass

	Kind    TraceKind // empty unless the case is a trace of tool calls
	Stopped bool
}

func (c CaseResult) with(problems []string) CaseResult {
	c.Problem = strings.Join(problems, "; ")
	return c
}

type casesFile struct {
	Defaults situationFile            `yaml:"defaults"`
	Cases    []yamlfile.At[caseFile]  `yaml:"cases"`
	Traces   []yamlfile.At[traceFile] `yaml:"traces"`
}

type caseFile struct {
	Name string `yaml:"name"`
	situationFile
	Expect expectFile `yaml:"expect"`
}

type expectFile struct {
	Route      yamlfile.At[string]   `yaml:"route"`
	Amount     yamlfile.At[string]   `yaml:"amount"`
	Reasons    yamlfile.At[[]string] `yaml:"reasons"`
	Unverified yamlfile.At[[]string] `yaml:"unverified"`
	Approvals  yamlfile.At[int]      `yaml:"approvals"`
	Roles      yamlfile.At[[]string] `yaml:"roles"`
}

// RunCases judges a table of cases, or of traces of tool calls, and
// compares each verdict with the one that it expects. A mistake in the file is
// an error, and names its line.
func (p *Policy) RunCases(src []byte) ([]CaseResult, error) {
	var file casesFile
	if err := yamlfile.Decode(src, &file); err != nil {
		return nil, err
	}
	if len(file.Cases)+len(file.Traces) == 0 {
		return nil, yamlfile.Errorf(1, "cases: is required, with at least one case; or give traces of tool calls")
	}
	if len(file.Cases) > maxCases {
		return nil, yamlfile.Errorf(file.Cases[maxCases].Line, "a file has at most %d cases", maxCases)
	}
	if len(file.Traces) > maxCases {
		return nil, yamlfile.Errorf(file.Traces[maxCases].Line, "a file has at most %d traces", maxCases)
	}
	results := make([]CaseResult, len(file.Cases))
	for i, c := range file.Cases {
		var err error
		if results[i], err = p.runCase(c.Line, c.Value, file.Defaults); err != nil {
			return nil, err
		}
	}
	for _, trace := range file.Traces {
		result, err := p.runTrace(trace.Line, trace.Value)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

func (p *Policy) runCase(line int, c caseFile, defaults situationFile) (CaseResult, error) {
	var r reader
	name := r.name(yamlfile.At[string]{Value: c.Name, Line: line})
	facts := r.facts(line, c.over(defaults), p.Limits)
	if r.err != nil {
		return CaseResult{}, r.err
	}
	verdict := p.Judge(facts)
	problems := r.differences(line, c.Expect, verdict)
	return CaseResult{Name: name, Line: line}.with(problems), r.err
}

// differences compares only what the case expects. Lists compare as sets.
func (r *reader) differences(line int, want expectFile, got Verdict) []string {
	var problems []string
	compare := func(what string, expected bool, got, want any) {
		if expected && fmt.Sprint(got) != fmt.Sprint(want) {
			problems = append(problems, fmt.Sprintf("%s: got %v, want %v", what, got, want))
		}
	}
	route := oneOf(r, line, "expect: route", want.Route, refund.Auto, refund.Confirm, refund.Review, refund.Deny)
	if got.Route != route {
		problems = append(problems, fmt.Sprintf("route: got %s %v, want %s", got.Route, wordSet(codes(got.Reasons)), route))
	}
	var roles []string
	for _, need := range got.Needs {
		roles = append(roles, string(need.Role))
	}
	compare("amount", want.Amount.Given(), cmp.Or(got.Terms.Amount.String(), "none"), r.amount("amount", want.Amount, got.Terms.Amount.Currency()))
	compare("reasons", want.Reasons.Given(), wordSet(codes(got.Reasons)), wordSet(want.Reasons.Value))
	compare("unverified", want.Unverified.Given(), wordSet(codes(got.Unverified)), wordSet(want.Unverified.Value))
	compare("approvals", want.Approvals.Given(), got.Needs.People(), want.Approvals.Value)
	compare("roles", want.Roles.Given(), wordSet(roles), wordSet(want.Roles.Value))
	return problems
}

func codes(reasons []refund.Reason) []string {
	var all []string
	for _, reason := range reasons {
		all = append(all, reason.Code)
	}
	return all
}

func wordSet(words []string) string {
	set := make([]string, len(words))
	for i, word := range words {
		set[i] = strings.ToLower(strings.TrimSpace(word))
	}
	slices.Sort(set)
	return "[" + strings.Join(slices.Compact(set), ", ") + "]"
}
