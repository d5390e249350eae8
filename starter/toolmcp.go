package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/guard"
	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/refund"
)

type callID struct {
	ID refund.ID `json:"id" doc:"The id that the call returned."`
}

type callToFollow struct {
	ID   refund.ID `json:"id" doc:"The id that the call returned."`
	Wait string    `json:"wait,omitempty" doc:"Hold until the call ends, for a duration such as 20s; 60s at most."`
}

var (
	getToolCall = &mcp.Tool{
		Name: GetToolCall.Name, Title: "Read a tool call", InputSchema: httpapi.SchemaOf[callToFollow](),
		OutputSchema: httpapi.SchemaOf[refund.CallState](), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
		Description: "Reads how a call that had to wait now stands, with its result once it has run. It does not count against this session's calls.",
	}
	cancelToolCall = &mcp.Tool{
		Name: CancelToolCall.Name, Title: "Withdraw a tool call", InputSchema: httpapi.SchemaOf[callID](),
		OutputSchema: httpapi.SchemaOf[refund.CallState](), Annotations: &mcp.ToolAnnotations{IdempotentHint: true},
		Description: "Withdraws a tool call that is still waiting.",
	}
	decodeCallID       = httpapi.Decoder[callID]()
	decodeCallToFollow = httpapi.Decoder[callToFollow]()
)

// List implements [Tools]. The tools that follow a call come only with one that
// can be made.
func (g *Guarded) List(ctx context.Context, by auth.Agent) ([]*mcp.Tool, error) {
	tools, policy, err := g.of(ctx, by)
	if err != nil {
		return nil, err
	}
	list, err := tools.Offer(ctx, by, policy)
	if len(list) > 0 {
		list = append(list, getToolCall)
		if by.RequireStage(refund.StageRequest) == nil {
			list = append(list, cancelToolCall)
		}
	}
	return list, err
}

// Operation implements [Tools].
func (g *Guarded) Operation(name string) Operation {
	for _, op := range []Operation{GetToolCall, CancelToolCall} {
		if op.Name == name {
			return op
		}
	}
	return CallTool
}

// setbacks are the statuses that a model is told of as errors.
var setbacks = []refund.Status{refund.Failed, refund.Denied, refund.Rejected, refund.Expired, refund.Unverified, refund.Unknown}

// Call implements [Tools].
func (g *Guarded) Call(ctx context.Context, by auth.Agent, name string, arguments json.RawMessage) (*mcp.CallToolResult, error) {
	state, err := g.dispatch(ctx, by, name, arguments)
	if err != nil {
		return nil, err
	}
	result, err := ToolResult(state)
	result.IsError = g.Operation(name) == CallTool && slices.Contains(setbacks, state.Status)
	return result, err
}

func (g *Guarded) dispatch(ctx context.Context, by auth.Agent, name string, arguments json.RawMessage) (state refund.CallState, err error) {
	switch g.Operation(name) {
	case GetToolCall:
		in, err := decodeCallToFollow(arguments)
		if err = cmp.Or(err, refund.CheckName("id", string(in.ID))); err != nil {
			return state, err
		}
		return g.follow(ctx, by, in.ID, in.Wait)
	case CancelToolCall:
		in, err := decodeCallID(arguments)
		if err = cmp.Or(err, refund.CheckName("id", string(in.ID))); err != nil {
			return state, err
		}
		return g.cancel(ctx, by, in.ID)
	}
	call, err := guard.FromMCP(name, arguments)
	if err == nil {
		// MCP has no keys, and reading a file twice must read it twice. The gate
		// still gives back an equal call that waits, was rejected or is unknown.
		state, _, err = g.submit(ctx, by, rand.Text(), call)
	}
	return state, err
}
