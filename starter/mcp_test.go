package starter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const fifty = `{"order_id": "A123", "amount": "50.00", "currency": "USD", "reason": "damaged"}`

type mcpClient struct {
	*mcp.ClientSession
	t *testing.T
}

func (f front) connect(token string) mcpClient {
	f.t.Helper()
	session := must(dialMCP(f.t.Context(), f.app.URL, token))(f.t)
	f.t.Cleanup(func() { _ = session.Close() })
	return mcpClient{session, f.t}
}

func (c mcpClient) names() string {
	c.t.Helper()
	var names []string
	for _, tool := range must(c.ListTools(c.t.Context(), nil))(c.t).Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

// try returns a tool's error as a [*refund.Problem].
func (c mcpClient) try(name, arguments string) (state refund.State, err error) {
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
	if err != nil {
		return state, errors.New("protocol error: " + err.Error())
	}
	reply := rig.Reply{Status: http.StatusOK, Body: []byte(result.Content[0].(*mcp.TextContent).Text)}
	if result.IsError {
		reply.Status = http.StatusBadRequest
	}
	return rig.As[refund.State](reply, nil)
}

func (c mcpClient) call(name, arguments string) refund.State {
	c.t.Helper()
	return must(c.try(name, arguments))(c.t)
}

func (c mcpClient) refused(name, arguments string, code refund.Code) refund.Problem {
	c.t.Helper()
	_, err := c.try(name, arguments)
	p, ok := errors.AsType[*refund.Problem](err)
	if !ok || p.Code != code || p.NextStep == "" {
		c.t.Fatalf("%s %s: got %v, want %s", name, arguments, err, string(code))
	}
	return *p
}

func byID(r refund.State) string { return fmt.Sprintf(`{"id": %q}`, r.ID) }

func TestToolsFollowTheStage(t *testing.T) {
	f := newFront(t)
	session := f.open(refund.NewSession{CustomerID: "u7", Stage: refund.StageConsult})
	c := f.connect(session.Token)
	equal(t, "consulting", c.names(), "get_order check_refund get_refund")
	c.refused("request_refund", fifty, refund.StageForbids)
	c.refused("cancel_refund", `{}`, refund.StageForbids)
	equal(t, "refusals on record", f.recorded("", store.Refused, refund.StageForbids), 2)

	f.do(f.app, "PATCH", "/v1/sessions/"+session.ID, `{"stage": "request"}`)

	equal(t, "requesting", c.names(), "get_order check_refund get_refund request_refund cancel_refund")
	equal(t, "status", c.call("request_refund", fifty).Status, refund.Pending)
	f.ExpectPaid("")
}

func TestToolsDescribeThemselvesTruly(t *testing.T) {
	f := newFront(t)
	c := f.connect(f.model("u7").Bearer)
	equal(t, "instructions", c.InitializeResult().Instructions, instructions)
	for _, tool := range must(c.ListTools(t.Context(), nil))(t).Tools {
		writes := tool.Name == "request_refund" || tool.Name == "cancel_refund"
		equal(t, tool.Name+" is read-only", tool.Annotations.ReadOnlyHint, !writes)
		input := string(must(json.Marshal(tool.InputSchema))(t))
		for _, word := range []string{"customer_id", "requested_by", "$ref", "oneOf", "key"} {
			equal(t, tool.Name+" takes "+word, strings.Contains(input, word), false)
		}
	}
}

func TestAModelsRepeatNeverPaysTwice(t *testing.T) {
	eachFront(t, func(t *testing.T, f front) {
		f.SetPolicy(autoPolicy)
		c := f.connect(f.model("u7").Bearer)
		reworded := func(i int) refund.ID {
			r, err := c.try("request_refund", fmt.Sprintf(`{"order_id": "A123", "amount": 50, "currency": "usd", "reason": "try %d"}`, i))
			if err != nil {
				t.Error(err)
			}
			return r.ID
		}
		equal(t, "requests", len(race(10, reworded)), 1)
		first := c.call("request_refund", fifty)
		f.AwaitStatus(first.ID, refund.Succeeded)

		equal(t, "the repeat of a paid request", reworded(11), first.ID)
		later := f.connect(f.model("u7").Bearer).call("request_refund", fifty)

		equal(t, "another session's repeat", later.Route, refund.Review)
		f.ExpectPaid("", "50.00 USD")
	})
}

func TestAModelCanAskAgainAfterACancelOrAnExpiry(t *testing.T) {
	f := newFront(t)
	c := f.connect(f.open(refund.NewSession{CustomerID: "u7", Stage: refund.StageRequest, TTL: "200h"}).Token)
	equal(t, "status", c.call("cancel_refund", byID(c.call("request_refund", fifty))).Status, refund.Canceled)
	second := c.call("request_refund", fifty)
	equal(t, "after a cancel", second.Status, refund.Pending)
	f.Advance(73 * time.Hour)
	f.Expect(f.Load(store.Request{ID: second.ID}), refund.Expired)
	third := c.call("request_refund", fifty)
	equal(t, "after an expiry", third.Status, refund.Pending)
	f.approve(third.ID)
	f.ExpectPaid("", "50.00 USD")
}

func TestToolArgumentsAreReadExactlyAndStrictly(t *testing.T) {
	f := newFront(t)
	c := f.connect(f.model("u7").Bearer)
	for arguments, field := range map[string]string{
		`"amount": 50.000000000000000001, "currency": "USD"`:   "amount",
		`"amount": 0, "currency": "USD"`:                       "amount",
		`"amount": "5", "currency": "USD", "approved": true`:   "approved",
		`"amount": "5", "currency": "USD", "customer_id": "u"`: "customer_id",
		`"items": [{"id": "i1"}]`:                              "items[0].quantity",
	} {
		p := c.refused("request_refund", `{"order_id": "A123", "reason": "damaged", `+arguments+`}`, refund.InvalidField)
		equal(t, arguments, p.Field, field)
	}
	c.refused("request_refund", `{"order_id": "A123", "reason": "x", "amount": "1", "amount": "99", "currency": "USD"}`, refund.Malformed)
	c.refused("get_refund", `{"id": "a\u0000b"}`, refund.InvalidField)
	c.refused("get_order", `null`, refund.InvalidField)
	c.refused("get_order", `{"order_id": "B456"}`, refund.OrderNotFound)
	c.refused("approve_refund", `{}`, refund.NotFound)
	r := c.call("request_refund", `{"order_id": "A123", "reason": "x", "amount": 1.15, "currency": "USD"}`)
	equal(t, "amount", r.Amount, "1.15")
}

func TestToolCallsShareTheSessionsBudget(t *testing.T) {
	f := newFront(t)
	token := f.open(refund.NewSession{CustomerID: "u7", Stage: refund.StageRequest, MaxCalls: new(3)}).Token
	c := f.connect(token)
	r := c.call("request_refund", fifty)
	c.refused("get_order", `{}`, refund.InvalidField)
	expect[refund.OrderView](t, f.do(f.as(token), "GET", "/v1/orders/A123", nil), 200)

	c.refused("check_refund", fifty, refund.BudgetExhausted)

	equal(t, "a status read", c.call("get_refund", byID(r)).Status, refund.Pending)
	equal(t, "tools are still listed", c.names() != "", true)
}

func TestMCPTakesOnlyBoundedCallsOfASession(t *testing.T) {
	f := newFront(t)
	const ping = `{"jsonrpc": "2.0", "id": 1, "method": "ping"}`
	post := func(by rig.Caller, body string, headers ...string) rig.Reply {
		return f.do(by, "POST", "/mcp", body, append(headers, "Content-Type", "application/json", "Accept", "*/*")...)
	}
	model := f.model("u7")
	expect[any](t, post(model, ping), 200)
	refused(t, post(f.as(""), ping), 401, refund.Unauthorized)
	refused(t, post(f.app, ping), 403, refund.SessionRequired)
	equal(t, "on record", f.recorded("", store.Refused, refund.SessionRequired), 1)
	refused(t, post(model, ping+strings.Repeat(" ", httpapi.MaxBodyBytes)), 413, refund.TooLarge)
	refused(t, post(model, "["+strings.Repeat(ping+",", maxBatch)+ping+"]"), 413, refund.TooLarge)
	equal(t, "from another site", post(model, ping, "Origin", "https://elsewhere.example").Status, 403)
	f.Advance(time.Hour)
	refused(t, post(model, ping), 401, refund.SessionExpired)
}

func TestResultsAreCompleteInTheSessionlessProtocol(t *testing.T) {
	f := newFront(t)
	const call = `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "get_order", "arguments": {"order_id": "A123"},
		"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}}}`
	reply := f.do(f.model("u7"), "POST", "/mcp", call, "Content-Type", "application/json", "Accept", "*/*",
		"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "get_order")
	equal(t, "resultType", expect[struct{ Result struct{ ResultType string } }](t, reply, 200).Result.ResultType, "complete")
}

// echoTools answer with their arguments.
type echoTools struct{}

func (echoTools) List(context.Context, auth.Agent) ([]*mcp.Tool, error) {
	object := json.RawMessage(`{"type": "object"}`)
	return []*mcp.Tool{{Name: "echo", InputSchema: object}, {Name: "get_order", InputSchema: object}}, nil
}

func (echoTools) Operation(string) Operation { return Operation{Name: "call_tool"} }

func (echoTools) Call(_ context.Context, _ auth.Agent, name string, arguments json.RawMessage) (*mcp.CallToolResult, error) {
	if name != "echo" {
		panic("a secret")
	}
	return ToolResult(arguments)
}

func TestFurtherToolsComeLastAndShadowNothing(t *testing.T) {
	f := newFront(t, func(o *Options) { o.Tools = echoTools{} })
	c := f.connect(f.model("u7").Bearer)
	equal(t, "tools", c.names(), "get_order check_refund get_refund request_refund cancel_refund echo")
	equal(t, "a long number", c.call("echo", `{"amount": 9007199254740993.01}`).Amount, "9007199254740993.01")
	equal(t, "a panic is shown", strings.Contains(c.refused("other", `{}`, refund.Unavailable).Detail, "secret"), false)
}

func TestTheBridgeCarriesCallsAndRefusals(t *testing.T) {
	f := newFront(t)
	near, far := mcp.NewInMemoryTransports()
	token, ended := f.model("u7").Bearer, make(chan error)
	go func() { ended <- Bridge(t.Context(), f.app.URL, token, far) }()
	c := mcpClient{must(mcp.NewClient(&mcp.Implementation{Name: "desktop"}, nil).Connect(t.Context(), near, nil))(t), t}

	equal(t, "tools", c.names(), "get_order check_refund get_refund request_refund cancel_refund")
	c.refused("check_refund", strings.Replace(fifty, `"50.00"`, "50.000000000000000001", 1), refund.InvalidField)
	r := c.call("request_refund", fifty)
	f.approve(r.ID)
	equal(t, "status", c.call("get_refund", byID(r)).Status, refund.Succeeded)
	f.Advance(time.Hour)
	c.refused("get_refund", byID(r), refund.SessionExpired)

	f.Check(c.Close())
	f.Check(<-ended)
	f.ExpectPaid("", "50.00 USD")
}

func TestTheBridgeFollowsNoRedirect(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the token was passed on") }))
	defer elsewhere.Close()
	moved := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer moved.Close()
	if err := Bridge(t.Context(), moved.URL, "rg_ses_1", nil); err == nil || !strings.Contains(err.Error(), "307") {
		t.Fatalf("got %v, want the redirect named", err)
	}
}
