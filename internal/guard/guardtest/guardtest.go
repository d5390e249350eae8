// Package guardtest is a stateful MCP server that counts the calls that reach it.
package guardtest

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Token is what an [Upstream] must be called with.
const Token = "upstream-token-for-tests"

// Call is one call that reached a tool.
type Call struct {
	Tool      string
	Arguments string
	Meta      mcp.Meta
}

// Upstream serves tools on loopback.
type Upstream struct {
	URL string
	// Status, unless it is zero, is the answer to every request.
	Status atomic.Int32

	server *mcp.Server
	mu     sync.Mutex
	calls  []Call
	handle http.Handler
}

// Handler answers a call that has already been counted.
type Handler func(context.Context) (*mcp.CallToolResult, error)

// New starts an upstream whose tools take any object and answer "done".
func New(t testing.TB, tools ...string) *Upstream {
	u := &Upstream{server: mcp.NewServer(&mcp.Implementation{Name: "guardtest", Version: "1"}, nil)}
	for _, name := range tools {
		u.Answer(name, Text("done"))
	}
	u.Restart()
	web := httptest.NewServer(u)
	t.Cleanup(func() { web.CloseClientConnections(); web.Close() })
	u.URL = web.URL
	return u
}

// Restart forgets every MCP session.
func (u *Upstream) Restart() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.handle = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return u.server }, nil)
}

func (u *Upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	u.mu.Lock()
	handle := u.handle
	u.mu.Unlock()
	switch status := int(u.Status.Load()); {
	case r.Header.Get("Authorization") != "Bearer "+Token:
		w.WriteHeader(http.StatusUnauthorized)
	case status != 0:
		w.WriteHeader(status)
	default:
		handle.ServeHTTP(w, r)
	}
}

// Answer adds or replaces a tool that takes any object.
func (u *Upstream) Answer(name string, handler Handler) {
	u.Define(name, "The tool "+name+".", `{"type": "object"}`, handler)
}

// Define adds or replaces a tool.
func (u *Upstream) Define(name, description, schema string, handler Handler) {
	tool := &mcp.Tool{Name: name, Description: description, InputSchema: json.RawMessage(schema)}
	u.server.AddTool(tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		u.mu.Lock()
		u.calls = append(u.calls, Call{name, string(request.Params.Arguments), request.Params.Meta})
		u.mu.Unlock()
		return handler(ctx)
	})
}

// Calls lists the calls of the named tools, or of all, in the order of arrival.
func (u *Upstream) Calls(tools ...string) []Call {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(u.calls), func(c Call) bool { return len(tools) > 0 && !slices.Contains(tools, c.Tool) })
}

// Text answers with a text.
func Text(text string) Handler {
	return func(context.Context) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	}
}

// Hold makes a tool wait with its answer. Each call sends on arrived, and all
// answer once release has been called.
func (u *Upstream) Hold(t testing.TB, name string) (arrived <-chan struct{}, release func()) {
	arrivals, released := make(chan struct{}, 100), make(chan struct{})
	u.Answer(name, func(ctx context.Context) (*mcp.CallToolResult, error) {
		arrivals <- struct{}{}
		<-released
		return Text("done")(ctx)
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return arrivals, release
}
