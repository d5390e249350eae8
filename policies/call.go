package policies

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/refundgate/refundgate/policies/secrets"
	"github.com/refundgate/refundgate/refund"
)

// CallFacts are all that a tool call is judged on. Leaving out the preview or
// the opinion never denies a call, so it can be judged once without them to
// learn whether they are worth asking for.
type CallFacts struct {
	Call    refund.ToolCall // as [Screen] returned it
	Session Session
	Now     time.Time
	Floor   refund.Needs // as in [Facts]

	// Held is the code of the reason why the upstream's tool cannot be used, and
	// Schema the upstream's own, if it was read.
	Held   string
	Schema *Schema
	// Preview is the answer of the tool's preview; nil if there is none to be had.
	Preview map[string]any
	// Opinion is the zero Opinion if no model gave one.
	Opinion Opinion
}

// Opinion is a model's view of a call.
type Opinion struct {
	Given  bool   `json:"given"`
	Score  int    `json:"score"` // from 0, harmless, to MaxScore
	Reason string `json:"reason"`
}

// CallVerdict is the policy's answer on a tool call.
type CallVerdict struct {
	Verdict
	Arguments    map[string]any // with the bound ones filled in
	WantsOpinion bool           // the policy marks the call for a model, and nothing else denies it
}

// risks are the routes that a tool's rules start from.
var risks = map[refund.Risk]finding{
	refund.Low:      {route: refund.Auto, reason: because(LowRisk)},
	refund.Medium:   {route: refund.Confirm, reason: because(MediumRisk)},
	refund.High:     {route: refund.Review, reason: because(HighRisk), need: refund.Need{Role: refund.Reviewer, Approvals: 1}},
	refund.Critical: {route: refund.Review, reason: because(CriticalRisk), need: refund.Need{Role: refund.Reviewer, Approvals: 2}},
}

// JudgeCall routes a tool call. Each layer adds findings and the strictest
// wins, so none can loosen another.
func (p *Policy) JudgeCall(f CallFacts) CallVerdict {
	t, args := p.tools[f.Call.Tool], membersOf(f.Call)
	found := t.check(f, args)
	if len(found) > 0 {
		return CallVerdict{Verdict: found.verdict(nil), Arguments: args}
	}
	vars := p.viewOfCall(f, args)
	found = append(findings{risks[t.Risk]}, apply(t.rules, vars)...)
	if t.Preview.Tool != "" && f.Preview == nil {
		found = append(found, unverifiedFor(NoPreview))
	}
	wantsOpinion := found.route() != refund.Deny && t.opinion.covers(vars)
	if wantsOpinion {
		found = append(found, t.opinion.weigh(f.Opinion, found.route()))
	}
	return CallVerdict{found.above(f.Floor).verdict(f.Floor), args, wantsOpinion}
}

// check runs the checks that no policy can turn off, and binds args.
func (t *Tool) check(f CallFacts, args map[string]any) findings {
	switch {
	case t == nil:
		return findings{denialFor(UnknownTool)}
	case bytes.Contains(f.Call.Arguments, []byte(secrets.Removed)):
		return findings{denialFor(SecretInArguments)}
	case f.Held != "":
		return findings{denialFor(f.Held)}
	}
	found := t.bind(args, f.Session.CustomerID)
	found = slices.Concat(found, f.Schema.check(args), t.schema.check(args), t.checkNames(args, f.Schema), t.checkPatterns(args))
	if t.Risk == refund.Critical && f.Call.Rationale == "" {
		found = append(found, denialFor(RationaleRequired))
	}
	return found
}

// covers takes in a call for which its condition cannot be evaluated.
func (o opinionRule) covers(vars variables) bool {
	if o.reviewAt == 0 {
		return false
	}
	holds, obstacle := o.when.holds(vars)
	return holds || obstacle != ""
}

// weigh gives a low score the route that the call has anyway, so that it is
// shown and changes nothing.
func (o opinionRule) weigh(opinion Opinion, route refund.Route) finding {
	switch {
	case !opinion.Given:
		return unverifiedFor(NoOpinion)
	case o.denyAt > 0 && opinion.Score >= o.denyAt:
		route = refund.Deny
	case opinion.Score >= o.reviewAt:
		route = refund.Review
	}
	return finding{route: route, reason: refund.Reason{
		Code: ModelOpinion, Message: fmt.Sprintf(builtIn[ModelOpinion], opinion.Score, MaxScore, opinion.Reason),
	}}
}

func denialFor(code string) finding { return finding{route: refund.Deny, reason: because(code)} }

func unverifiedFor(code string) finding {
	return finding{route: refund.Review, reason: because(code), unverified: true}
}
