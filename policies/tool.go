package policies

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/refundgate/refundgate/internal/yamlfile"
	"github.com/refundgate/refundgate/refund"
)

const (
	maxTools = 500
	// MaxScore is a model's score for a call that it takes to be surely harmful.
	MaxScore = 10
)

// Tool is one of the agent's other tools, as the policy registers it.
type Tool struct {
	Name         string
	Upstream     string // empty for a tool that can only be checked
	UpstreamName string // what the upstream calls it
	// Digest is the one definition that is accepted. If it is empty, that is the
	// first that the gate saw.
	Digest     refund.Digest
	Risk       refund.Risk
	Stage      refund.Stage
	Tags       []string
	Idempotent bool     // a second send has no second effect
	Bound      []string // the arguments that hold the session's customer
	Preview    Preview

	schema       *Schema // the policy's own, beside the upstream's
	allow, block patterns
	rules        []rule
	opinion      opinionRule
}

// Preview is a read-only tool of the same upstream that tells what a call would
// do. The zero Preview is none.
type Preview struct {
	Tool      string   `yaml:"tool"`
	Arguments []string `yaml:"arguments"` // those of the call that it gets; nil for all
}

// opinionRule says which calls a model is asked about, and what its score means.
// The zero opinionRule asks about none.
type opinionRule struct {
	when             condition
	reviewAt, denyAt int // a denyAt of zero never denies
}

type toolFile struct {
	Upstream     yamlfile.At[string]              `yaml:"upstream"`
	UpstreamName yamlfile.At[string]              `yaml:"upstream_name"`
	Digest       yamlfile.At[string]              `yaml:"digest"`
	Risk         yamlfile.At[string]              `yaml:"risk"`
	Stage        yamlfile.At[string]              `yaml:"stage"`
	Tags         []yamlfile.At[string]            `yaml:"tags"`
	Idempotent   bool                             `yaml:"idempotent"`
	Bound        []string                         `yaml:"customer_argument"`
	Schema       yamlfile.At[map[string]any]      `yaml:"schema"`
	Allow        map[string][]yamlfile.At[string] `yaml:"allow"`
	Block        map[string][]yamlfile.At[string] `yaml:"block"`
	Rules        []yamlfile.At[ruleFile]          `yaml:"rules"`
	Preview      yamlfile.At[Preview]             `yaml:"preview"`
	Opinion      yamlfile.At[opinionFile]         `yaml:"opinion"`
}

type opinionFile struct {
	When     yamlfile.At[string] `yaml:"when"`
	ReviewAt yamlfile.At[int]    `yaml:"review_at"`
	DenyAt   yamlfile.At[int]    `yaml:"deny_at"`
}

// Tool finds a registered tool, or returns nil.
func (p *Policy) Tool(name string) *Tool { return p.tools[name] }

// Tools lists the registered tools by name.
func (p *Policy) Tools() []*Tool {
	return slices.SortedFunc(maps.Values(p.tools), func(a, b *Tool) int { return cmp.Compare(a.Name, b.Name) })
}

// TagsOf returns what a call of the named tool marks its session with.
func (p *Policy) TagsOf(name string) []string {
	if t := p.tools[name]; t != nil {
		return t.Tags
	}
	return nil
}

// ReadsSession reports whether the session's other calls may bear on the tool's
// route. It errs towards yes.
func (t *Tool) ReadsSession() bool { return t.opinion.reviewAt > 0 || mentions(t.rules, "session") }

// WantsRationale reports whether a person or a model is sure to look for one.
func (t *Tool) WantsRationale() bool {
	return risks[t.Risk].route == refund.Review || t.opinion.reviewAt > 0
}

var (
	toolName   = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,128}$`) // as MCP has it
	toolDigest = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
	ownTools   = []string{"get_order", "check_refund", "request_refund", "get_refund", "cancel_refund", "get_tool_call", "cancel_tool_call"}
)

func (r *reader) tools(given yamlfile.At[map[string]yamlfile.At[toolFile]]) map[string]*Tool {
	tools, rules := map[string]*Tool{}, 0
	for _, name := range slices.Sorted(maps.Keys(given.Value)) {
		entry := given.Value[name]
		line := cmp.Or(entry.Line, given.Line)
		switch rules += len(entry.Value.Rules); {
		case len(tools) == maxTools || rules > maxRules:
			r.fail(line, "a policy has at most %d tools, with %d rules among them", maxTools, maxRules)
		case !toolName.MatchString(name):
			r.fail(line, "tools: the name %.140q must be up to 128 ASCII letters, digits, dots, dashes and underscores", name)
		case slices.Contains(ownTools, name):
			r.fail(line, "tools: %s is one of the gate's own; register it under another name, with upstream_name", name)
		}
		if r.err != nil {
			return nil
		}
		own := reader{ids: map[string]int{}} // two tools may share a rule
		tools[name] = own.tool(name, line, entry.Value)
		r.err = own.err
	}
	return tools
}

func (r *reader) tool(name string, line int, file toolFile) *Tool {
	t := &Tool{
		Name: name, UpstreamName: file.UpstreamName.Or(name), Digest: refund.Digest(file.Digest.Value),
		Risk:  oneOf(r, line, name+": risk", file.Risk, refund.Low, refund.Medium, refund.High, refund.Critical),
		Stage: refund.StageRequest, Idempotent: file.Idempotent, Bound: sortedSet(file.Bound), Preview: file.Preview.Value,
		schema: r.schema(file.Schema), allow: r.patterns(line, "allow", "", file.Allow), block: r.patterns(line, "block", "(?s)", file.Block),
		rules: r.rules(callLanguage(file.Preview.Given()), file.Rules), opinion: r.opinion(file.Opinion, file.Preview.Given()),
	}
	if file.Upstream.Given() {
		t.Upstream = r.label("upstream", file.Upstream)
	}
	if file.Stage.Given() {
		t.Stage = oneOf(r, line, "stage", file.Stage, refund.StageConsult, refund.StageRequest)
	}
	for _, tag := range file.Tags {
		t.Tags = append(t.Tags, r.label("tags", tag))
	}
	t.Tags = sortedSet(t.Tags)
	switch needsUpstream := cmp.Or(file.UpstreamName.Line, file.Digest.Line, file.Preview.Line); {
	case needsUpstream > 0 && t.Upstream == "":
		r.fail(needsUpstream, "%s: upstream_name, digest and preview are only for a tool with an upstream", name)
	case file.Digest.Given() && !toolDigest.MatchString(file.Digest.Value):
		r.fail(file.Digest.Line, "digest: must be sha256: and 64 hex digits, as `refundgate tool list` prints it")
	case file.Preview.Given() && (t.Preview.Tool == "" || t.Preview.Tool == t.UpstreamName):
		r.fail(file.Preview.Line, "preview: needs a read-only tool other than %s itself, as in {tool: count_rows}", name)
	}
	return t
}

func (r *reader) schema(given yamlfile.At[map[string]any]) *Schema {
	if !given.Given() {
		return nil
	}
	schema, err := CompileSchema(given.Value)
	if err != nil {
		r.fail(given.Line, "schema: %v", err)
	}
	return schema
}

func (r *reader) opinion(given yamlfile.At[opinionFile], withPreview bool) opinionRule {
	if !given.Given() {
		return opinionRule{}
	}
	file := given.Value
	o := opinionRule{reviewAt: r.number("review_at", file.ReviewAt, 1, MaxScore)}
	if !file.ReviewAt.Given() {
		r.fail(given.Line, "opinion: needs review_at, the score from 1 to %d that brings in a person", MaxScore)
	}
	o.denyAt = r.number("deny_at", file.DenyAt, o.reviewAt, MaxScore)
	var err error
	if o.when, err = compile(callLanguage(withPreview), file.When.Or("true")); err != nil {
		r.fail(file.When.Line, "opinion: when: %v", err)
	}
	return o
}

// meaning is the tool's part of the policy's revision.
func (t *Tool) meaning() []any {
	var schema map[string]any
	if t.schema != nil {
		schema = t.schema.source
	}
	return []any{
		t.Name, t.Upstream, t.UpstreamName, t.Digest, t.Risk, t.Stage, t.Tags, t.Idempotent, t.Bound, t.Preview.Tool, t.Preview.Arguments,
		schema, t.allow, t.block, meaningOf(t.rules), t.opinion.when.canonical, t.opinion.reviewAt, t.opinion.denyAt,
	}
}

func sortedSet(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

func mentions(rules []rule, variable string) bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return strings.Contains(r.when.canonical, variable) })
}
