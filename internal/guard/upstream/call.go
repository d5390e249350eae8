package upstream

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/refundgate/refundgate/internal/providers"
)

// KeyMeta names the idempotency key in a call's _meta. It is the same for every
// send of one call.
const KeyMeta = "refundgate/idempotency-key"

// The JSON-RPC codes that are left to implementations. Proxies and SDKs use them
// for timeouts and closed connections, so they are no answer from the tool.
const (
	firstServerError = -32099
	lastServerError  = -32000
	// wantsSignIn is MCP's "URL elicitation required".
	wantsSignIn = -32042
)

// Call transmits one call at most once. An error that is not a
// [*providers.Refusal] means that the tool may have run.
func (c *Catalog) Call(ctx context.Context, tool string, arguments map[string]any, key string) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	params := &mcp.CallToolParams{Name: tool, Arguments: arguments}
	if key != "" {
		params.Meta = mcp.Meta{KeyMeta: key}
	}
	result, err := c.session.CallTool(ctx, params)
	switch answer, answered := errors.AsType[*jsonrpc.Error](err); {
	case err == nil && result.NeedsInput():
		return nil, &providers.Refusal{Reason: "the tool asked for more input, which the gate never gives"}
	case errors.Is(err, mcp.ErrSessionMissing):
		return nil, err // no proof: the SDK gives one call's 404 to every call in flight
	case answered:
		return fromProtocolError(answer, err)
	default:
		return result, err
	}
}

func fromProtocolError(answer *jsonrpc.Error, err error) (*mcp.CallToolResult, error) {
	switch code := answer.Code; {
	case code == jsonrpc.CodeInvalidRequest, code == jsonrpc.CodeMethodNotFound, code == jsonrpc.CodeInvalidParams, code == wantsSignIn:
		return nil, &providers.Refusal{Reason: answer.Message}
	case code >= firstServerError && code <= lastServerError:
		return nil, err
	default: // how some SDKs report a tool's own error
		return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: answer.Message}}}, nil
	}
}
