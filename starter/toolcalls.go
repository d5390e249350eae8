package starter

import (
	"context"
	"net/http"
	"time"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/guard"
	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// The operations that a model has on its other tools.
var (
	CheckPlan      = Operation{Name: "check_plan"}
	CallTool       = Operation{Name: "call_tool"}
	GetToolCall    = Operation{Name: "get_tool_call", Free: true}
	CancelToolCall = Operation{Name: "cancel_tool_call"}
)

// Guarded is everything that an agent can do with its other tools. Like a
// [Service]'s, its methods are called inside [Service.Attempt].
type Guarded struct {
	service *Service
	guards  map[string]*guard.Guard
	// calling is apart from the refunds' slots, which a slow tool must not fill.
	calling slots
}

// Guard puts each tenant's guarded tools on the agent API and on /mcp. Every
// tenant needs a guard, if only one with no upstreams.
func (s *Service) Guard(api *httpapi.API, guards map[string]*guard.Guard) {
	g := &Guarded{s, guards, make(slots, maxSubmitting)}
	s.Tools = g

	const one = "/v1/tool-calls/{id}"
	handle(s, api, route{Operation: CheckPlan, method: http.MethodPost, path: "/v1/guard/checks", summary: "See which routes a plan of tool calls would take"}, g.checkPlan)
	handle(s, api, route{Operation: CallTool, method: http.MethodPost, path: "/v1/tool-calls", summary: "Call a guarded tool", creates: true}, g.callTool)
	handle(s, api, route{Operation: GetToolCall, method: http.MethodGet, path: one, summary: "Read a tool call, or wait for its end"}, g.getToolCall)
	handle(s, api, route{Operation: CancelToolCall, method: http.MethodPost, path: one + "/cancel", summary: "Withdraw a tool call"}, g.cancelToolCall)
	handle(s, api, route{
		Operation: Operation{Name: "confirm_tool_call"}, method: http.MethodPost, path: one + "/confirmation",
		summary: "Pass on the customer's yes or no to a tool call", appOnly: true,
	}, g.confirmToolCall)
}

func (g *Guarded) of(ctx context.Context, by auth.Agent) (*guard.Guard, *policies.Policy, error) {
	policy, err := g.service.Gate.Policy(ctx, by.Tenant)
	return g.guards[by.Tenant], policy.Policy, err
}

// submit makes a call, or finds the one that it repeats. A call that needs
// nobody's word has normally run by the time it returns.
func (g *Guarded) submit(ctx context.Context, by auth.Agent, key string, call refund.ToolCall) (_ refund.CallState, isNew bool, _ error) {
	release, err := g.calling.take()
	if err != nil {
		return refund.CallState{}, false, err
	}
	defer release()
	answerBy := time.Now().Add(routeWithin)
	r, isNew, err := g.admit(ctx, by, key, call)
	if err != nil {
		return refund.CallState{}, false, err
	}
	if isNew && !r.Status.Final() {
		g.service.Workflows.Start(ctx, r)
	}
	// The call is safe in the store, so a failed read must not deny it.
	if later, err := g.service.Gate.Await(ctx, r, time.Until(answerBy), isAtRest); err == nil {
		r = later
	}
	state, err := g.show(ctx, by, r, nil)
	return state, isNew, err
}

func (g *Guarded) admit(ctx context.Context, by auth.Agent, key string, call refund.ToolCall) (r store.Request, isNew bool, err error) {
	tools, policy, err := g.of(ctx, by)
	if err != nil {
		return r, false, err
	}
	asked, err := tools.Vouch(by, policy, call)
	if err != nil {
		return r, false, err
	}
	return g.service.Gate.Call(ctx, by, key, asked)
}

func isAtRest(r store.Request) bool { return r.Status != refund.Checking && r.Status != refund.Paying }

// show passes on the error of the step that gave r.
func (g *Guarded) show(ctx context.Context, by auth.Agent, r store.Request, err error) (refund.CallState, error) {
	if err != nil {
		return refund.CallState{}, err
	}
	tools, policy, err := g.of(ctx, by)
	if err != nil {
		return refund.CallState{}, err
	}
	return tools.Show(ctx, by, policy, r)
}

func (g *Guarded) follow(ctx context.Context, by auth.Agent, id refund.ID, wait string) (refund.CallState, error) {
	patience, err := ParseWait(wait)
	if err != nil {
		return refund.CallState{}, err
	}
	r, err := g.service.Follow(ctx, by, refund.CallTool, id, patience)
	return g.show(ctx, by, r, err)
}

// change applies one of the gate's changes to a tool call, and to no refund.
func (g *Guarded) change(ctx context.Context, by auth.Agent, id refund.ID, change func() (store.Request, error)) (refund.CallState, error) {
	if _, err := g.follow(ctx, by, id, ""); err != nil {
		return refund.CallState{}, err
	}
	r, err := change()
	g.service.Workflows.Wake(ctx, r)
	return g.show(ctx, by, r, err)
}

func (g *Guarded) cancel(ctx context.Context, by auth.Agent, id refund.ID) (refund.CallState, error) {
	return g.change(ctx, by, id, func() (store.Request, error) { return g.service.Gate.Cancel(ctx, by, id) })
}

func (g *Guarded) checkPlan(ctx context.Context, by auth.Agent, in *struct{ Body refund.Plan }) (*reply[refund.PlanCheck], error) {
	release, err := g.calling.take()
	if err != nil {
		return nil, err
	}
	defer release()
	tools, policy, err := g.of(ctx, by)
	if err != nil {
		return nil, err
	}
	return ok(tools.Check(ctx, by, policy, in.Body))
}

type callInput struct {
	Key  string `header:"Idempotency-Key" doc:"Required. New for each call, and the same for a retry."`
	Body refund.ToolCall
}

func (g *Guarded) callTool(ctx context.Context, by auth.Agent, in *callInput) (*reply[refund.CallState], error) {
	return created(g.submit(ctx, by, in.Key, in.Body))
}

func (g *Guarded) getToolCall(ctx context.Context, by auth.Agent, in *followInput) (*reply[refund.CallState], error) {
	return ok(g.follow(ctx, by, in.ID, in.Wait))
}

func (g *Guarded) cancelToolCall(ctx context.Context, by auth.Agent, in *idInput) (*reply[refund.CallState], error) {
	return ok(g.cancel(ctx, by, in.ID))
}

func (g *Guarded) confirmToolCall(ctx context.Context, by auth.Agent, in *confirmInput) (*reply[refund.CallState], error) {
	return ok(g.change(ctx, by, in.ID, func() (store.Request, error) { return g.service.Gate.Confirm(ctx, by, in.ID, in.Body) }))
}
