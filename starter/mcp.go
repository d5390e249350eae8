package starter

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/refund"
)

// Tools are further tools behind the gate, which /mcp lists after its own.
type Tools interface {
	// List returns the tools that the caller's stage allows.
	List(ctx context.Context, by auth.Agent) ([]*mcp.Tool, error)
	// Operation says how a call is recorded and charged. The name is the model's
	// text, and must not become the operation's unless it is a known one.
	Operation(name string) Operation
	// Call gets every name that is not one of the gate's own, listed or not, and
	// the arguments byte for byte. It runs inside [Service.Attempt], and an error
	// reaches the model as a problem.
	Call(ctx context.Context, by auth.Agent, name string, arguments json.RawMessage) (*mcp.CallToolResult, error)
}

// instructions is the system prompt that goes with the tools.
//
//go:embed prompt.txt
var instructions string

// maxBatch bounds a JSON-RPC batch, which protocol 2025-03-26 allows.
const maxBatch = 16

// MCP serves the tools over streamable HTTP, to a session's token. It keeps no
// state: each HTTP request gets a server of its own, so any process can answer,
// and the tools follow the stage as it is at that moment.
func (s *Service) MCP() http.Handler {
	options := &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true,
		// That guard is for servers with no credential, and would turn away a
		// proxy on the same machine.
		DisableLocalhostProtection: true,
	}
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		httpapi.KeepPrivate(w)
		by, err := s.admitMCP(w, r)
		if err != nil {
			httpapi.LogFailure(r.Context(), s.Log, "mcp", err)
			httpapi.WriteProblem(w, err)
			return
		}
		server := newMCPServer(r.Context(), sessionTools{s, by})
		mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options).ServeHTTP(w, r)
	}))
}

func (s *Service) admitMCP(w http.ResponseWriter, r *http.Request) (auth.Agent, error) {
	by, err := s.Auth.Agent(r.Context(), httpapi.Bearer(r.Header.Get("Authorization")))
	if err != nil {
		return by, err
	}
	if by.Session == nil {
		return by, s.Attempt(r.Context(), by, Operation{Name: "mcp"}, func() error {
			return refund.Refuse(refund.SessionRequired, "MCP takes a session token. An app key must never reach a model.")
		})
	}
	return by, boundMessages(w, r)
}

func boundMessages(w http.ResponseWriter, r *http.Request) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, httpapi.MaxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return httpapi.ErrTooLarge
	} else if err != nil {
		return refund.Refuse(refund.Malformed, "The body was cut short.")
	}
	var batch []json.RawMessage
	if json.Unmarshal(body, &batch) == nil && len(batch) > maxBatch {
		return refund.Refuse(refund.TooLarge, "The batch has %d messages, and the limit is %d.", len(batch), maxBatch)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return nil
}

// toolbox is what an MCP server of ours serves: a session's tools, or those of
// the gate at the far end of the bridge.
type toolbox interface {
	list(ctx context.Context) ([]*mcp.Tool, error)
	call(ctx context.Context, name string, arguments json.RawMessage) (*mcp.CallToolResult, error)
}

// anyTool is the one tool that the SDK knows of, and takes every call. The SDK's
// typed tools would pass numbers through floats, and it would refuse a hidden
// tool or a bad argument without the gate charging or recording the attempt.
var anyTool = &mcp.Tool{Name: "any", InputSchema: json.RawMessage(`{"type": "object"}`)}

type calledName struct{}

// newMCPServer serves a toolbox. Its calls end when life does.
func newMCPServer(life context.Context, tools toolbox) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "refundgate", Title: "Refundgate", Version: "1"}, &mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	server.AddTool(anyTool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return answer(tools.call(ctx, ctx.Value(calledName{}).(string), objectOrEmpty(request.Params.Arguments)))
	})
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			ctx, cancel := context.WithCancel(ctx) // the SDK's outlives the caller
			defer cancel()
			defer context.AfterFunc(life, cancel)()
			switch request := request.(type) {
			case *mcp.ListToolsRequest:
				list, err := tools.list(ctx)
				return &mcp.ListToolsResult{Tools: list, Cacheable: mcp.Cacheable{CacheScope: "private"}}, err
			case *mcp.CallToolRequest:
				ctx = context.WithValue(ctx, calledName{}, request.Params.Name)
				request.Params.Name = anyTool.Name
			}
			return next(ctx, method, request)
		}
	})
	return server
}

func objectOrEmpty(arguments json.RawMessage) json.RawMessage {
	if len(arguments) == 0 || string(arguments) == "null" {
		return json.RawMessage("{}")
	}
	return arguments
}

// answer gives a refusal to the model, which a protocol error would not reach.
// It is text alone, since clients hold structured content to the tool's schema.
func answer(result *mcp.CallToolResult, err error) (*mcp.CallToolResult, error) {
	if problem, refused := errors.AsType[*refund.Problem](err); refused {
		if result, err = ToolResult(problem); err == nil {
			result.IsError, result.StructuredContent = true, nil
		}
	}
	return result, err
}

// ToolResult gives a value as structured content, and as text for the clients
// that read nothing else.
func ToolResult(value any) (*mcp.CallToolResult, error) {
	data, err := json.Marshal(value)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(data)}}, StructuredContent: json.RawMessage(data)}, err
}

// sessionTools is the toolbox of one session. Its errors are problems.
type sessionTools struct {
	*Service
	by auth.Agent
}

func (s sessionTools) list(ctx context.Context) (list []*mcp.Tool, err error) {
	for _, t := range ownTools() {
		if s.by.RequireStage(t.stage) == nil {
			list = append(list, t.Tool)
		}
	}
	err = s.attempt(ctx, Operation{Name: "list_tools", Free: true}, func() error {
		if s.Tools == nil {
			return nil
		}
		guarded, err := s.Tools.List(ctx, s.by)
		list = append(list, slices.DeleteFunc(slices.Clone(guarded), func(t *mcp.Tool) bool { return IsOwnTool(t.Name) })...)
		return err
	})
	return list, err
}

func (s sessionTools) call(ctx context.Context, name string, arguments json.RawMessage) (result *mcp.CallToolResult, err error) {
	op := Operation{Name: "call_tool"}
	t, own := ownTool(name)
	if own {
		op = t.op
	} else if s.Tools != nil {
		op = s.Tools.Operation(name)
	}
	err = s.attempt(ctx, op, func() (err error) {
		switch {
		case own:
			result, err = t.run(s.Service, ctx, s.by, arguments)
		case s.Tools != nil:
			result, err = s.Tools.Call(ctx, s.by, name, arguments)
		default:
			err = refund.Refuse(refund.NotFound, "There is no such tool.")
		}
		return err
	})
	return result, err
}

// attempt also stops a panic: the SDK calls on a goroutine of its own, where one
// would end the process.
func (s sessionTools) attempt(ctx context.Context, op Operation, call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
		if httpapi.LogFailure(ctx, s.Log, op.Name, err); err != nil {
			err = new(httpapi.ProblemOf(err))
		}
	}()
	return s.Attempt(ctx, s.by, op, call)
}
