package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// maxOpinions bounds what one plan can spend on a model. Calls past it get none,
// and so show as reviewed.
const maxOpinions = 10

// maxPlanBytes makes a plan no dearer to search for secrets than one call.
const maxPlanBytes = refund.MaxArgumentBytes + refund.MaxTextBytes

// checker judges the calls of one plan in turn.
type checker struct {
	*Guard
	by        auth.Agent
	policy    *policies.Policy
	standings map[string]Standing
	session   policies.Session
	now       time.Time
	opinions  int
}

// Check judges each call of a plan as if those before it had run. It runs
// nothing, not even a preview, and leaves no mark on the session.
func (g *Guard) Check(ctx context.Context, by auth.Agent, p *policies.Policy, plan refund.Plan) (refund.PlanCheck, error) {
	calls, err := g.screenPlan(by, plan)
	if err != nil {
		return refund.PlanCheck{}, err
	}
	c := checker{Guard: g, by: by, policy: p, now: g.Now()}
	if c.standings, err = g.standingsOf(ctx, p, calls); err != nil {
		return refund.PlanCheck{}, err
	}
	if c.session, err = sessionOf(g.Store.Read(ctx), gate.Draft(by, calls[0]), p); err != nil {
		return refund.PlanCheck{}, err
	}
	check := refund.PlanCheck{PolicyRevision: p.Revision}
	for _, asked := range calls {
		v, err := c.judge(ctx, asked)
		if err != nil {
			return refund.PlanCheck{}, err
		}
		check.Route = check.Route.Stricter(v.Route)
		check.Calls = append(check.Calls, refund.CallCheck{Route: v.Route, Reasons: refund.List(v.Reasons), Unverified: refund.List(v.Unverified)})
		c.session = c.session.After(asked.Call.Tool, 1, p.TagsOf(asked.Call.Tool)...)
	}
	return check, nil
}

func (g *Guard) screenPlan(by auth.Agent, plan refund.Plan) (calls []store.Asked, err error) {
	if len(plan.Calls) == 0 || len(plan.Calls) > refund.MaxPlanCalls {
		return nil, refund.Invalid("calls", "must hold from 1 to %d calls", refund.MaxPlanCalls)
	}
	size := 0
	for _, call := range plan.Calls {
		size += len(call.Arguments) + len(call.Rationale)
	}
	if size > maxPlanBytes {
		return nil, refund.Invalid("calls", "hold %d bytes of arguments and rationales together, and the limit is %d", size, maxPlanBytes)
	}
	calls = make([]store.Asked, len(plan.Calls))
	for i := 0; i < len(calls) && err == nil; i++ {
		calls[i], err = g.screen(by, plan.Calls[i])
		if field, ok := errors.AsType[*refund.FieldError](err); ok {
			field.Field = fmt.Sprintf("calls[%d].%s", i, field.Field)
		}
	}
	return calls, err
}

// standingsOf leaves out the tools that can only be checked.
func (g *Guard) standingsOf(ctx context.Context, p *policies.Policy, calls []store.Asked) (map[string]Standing, error) {
	var tools []*policies.Tool
	for _, asked := range calls {
		if tool := p.Tool(asked.Call.Tool); tool != nil && g.Upstreams[tool.Upstream] != nil && !slices.Contains(tools, tool) {
			tools = append(tools, tool)
		}
	}
	surveyed, err := g.Survey(ctx, tools)
	if err != nil {
		return nil, err
	}
	standings := map[string]Standing{}
	for _, s := range surveyed {
		standings[s.Tool.Name] = s
	}
	return standings, nil
}

func (c *checker) judge(ctx context.Context, asked store.Asked) (_ policies.Verdict, err error) {
	if err := requireStage(c.by, c.policy.Tool(asked.Call.Tool)); err != nil {
		return policies.Verdict{Route: refund.Deny, Reasons: []refund.Reason{{Code: string(refund.StageForbids), Message: err.Error()}}}, nil
	}
	standing := c.standings[asked.Call.Tool]
	facts := policies.CallFacts{Call: *asked.Call, Session: c.session, Now: c.now, Held: standing.Held, Schema: standing.schema}
	v := c.policy.JudgeCall(facts)
	if v.Route != refund.Deny && standing.Away != nil && standing.Digest == "" {
		return v.Verdict, refund.Refuse(refund.Unavailable, "The schema of %s could not be read: %s.", asked.Call.Tool, providers.Summary(standing.Away))
	}
	if v.WantsOpinion && c.opinions < maxOpinions {
		c.opinions++
		facts.Opinion, err = c.opinion(ctx, gate.Draft(c.by, asked), facts, v.Arguments)
		v = c.policy.JudgeCall(facts)
	}
	return v.Verdict, err
}
