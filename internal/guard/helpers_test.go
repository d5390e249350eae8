package guard_test

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/guard"
	"github.com/refundgate/refundgate/internal/guard/guardtest"
	"github.com/refundgate/refundgate/internal/guard/upstream"
	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/internal/store/storetest"
	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/starter"
)

const policy = `
name: guarded
tools:
  lookup: {upstream: crm, risk: low, stage: consult}
  export: {upstream: crm, risk: low, tags: [export]}
  mail:
    upstream: crm
    risk: low
    rules: [{id: export-then-mail, when: '"export" in session.tags', then: review}]
  rename: {upstream: crm, risk: medium}
  erase: {upstream: crm, risk: high}
  shell: {upstream: crm, risk: critical}
  local: {risk: low}
`

// fakeKey is shaped like a Stripe key, and is none.
var fakeKey = "sk_" + "live_" + strings.Repeat("FAKE0", 5)

// site is a gate's agent API and /mcp, before an upstream that counts its calls.
type site struct {
	*gatetest.Gate
	t     testing.TB
	CRM   *guardtest.Upstream
	Guard *guard.Guard
	app   rig.Caller
}

func newSite(t testing.TB) *site { return siteOn(t, storetest.SQLite(t)) }

func parallelSite(t *testing.T) *site {
	t.Parallel()
	return newSite(t)
}

// eachSite runs a test on each database.
func eachSite(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db *store.Store) { test(t, siteOn(t, db)) })
}

func siteOn(t testing.TB, db *store.Store) *site {
	s := &site{t: t, CRM: guardtest.New(t, "lookup", "export", "mail", "rename", "erase", "shell", "unregistered")}
	s.Guard = guard.New(guard.Options{
		Tenant: gatetest.Tenant, Store: db, Now: func() time.Time { return s.Now() },
		Upstreams: map[string]*upstream.Client{"crm": must(upstream.OverHTTP(s.CRM.URL, guardtest.Token, time.Minute))(t)},
	})
	t.Cleanup(func() { s.Check(s.Guard.Close()) })
	s.Gate = gatetest.On(t, db, func(tenant *gate.Tenant) { tenant.Tools = s.Guard })
	s.SetPolicy(policy)

	service := starter.New(starter.Options{Store: db, Auth: s.Auth, Gate: s.Gate.Gate, Workflows: s.Gate, CallsPerMinute: map[string]int{gatetest.Tenant: 1 << 30}})
	api, mux := httpapi.New(zap.NewNop()), http.NewServeMux()
	service.Register(api)
	service.Guard(api, map[string]*guard.Guard{gatetest.Tenant: s.Guard})
	api.Mount(mux)
	mux.Handle("/mcp", service.MCP())
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	s.app = rig.Caller{URL: web.URL, Bearer: s.AppKey}
	return s
}

// agent is a model with a session of its own.
type agent struct {
	*site
	rig.Caller
}

func (s *site) open(ask refund.NewSession) agent {
	s.t.Helper()
	session := must(rig.As[refund.Session](s.app.Do(s.t.Context(), "POST", "/v1/sessions", ask)))(s.t)
	return agent{s, rig.Caller{URL: s.app.URL, Bearer: session.Token}}
}

func (s *site) agent() agent {
	return s.open(refund.NewSession{CustomerID: "u7", Stage: refund.StageRequest, MaxCalls: new(1_000_000), MaxRequests: new(100)})
}

func callOf(tool, arguments string) refund.ToolCall {
	return refund.ToolCall{Tool: tool, Arguments: json.RawMessage(arguments)}
}

func (a agent) try(key string, call refund.ToolCall) (refund.CallState, error) {
	return rig.As[refund.CallState](a.Do(a.t.Context(), "POST", "/v1/tool-calls", call, "Idempotency-Key", key))
}

// call makes a call that must come back with a status, and with these among its reasons.
func (a agent) call(tool, arguments string, want refund.Status, reasons ...string) refund.CallState {
	a.t.Helper()
	state := must(a.try(rand.Text(), callOf(tool, arguments)))(a.t)
	if state.Status != want {
		a.t.Fatalf("%s %.80s is %s %v, want %s", tool, arguments, state.Status, state.Reasons, want)
	}
	expectReasons(a.t, state.Reasons, reasons...)
	return state
}

// later makes a call in the background.
func (a agent) later(tool, arguments string) <-chan refund.CallState {
	done := make(chan refund.CallState, 1)
	go func() {
		state, err := a.try(rand.Text(), callOf(tool, arguments))
		if err != nil {
			a.t.Error(err)
		}
		done <- state
	}()
	return done
}

// admit makes a call with no workflow behind it, for a test that takes the steps.
func (a agent) admit(tool, arguments string) store.Request {
	a.t.Helper()
	ctx := a.t.Context()
	by := must(a.Auth.Agent(ctx, a.Bearer))(a.t)
	asked := must(a.Guard.Vouch(by, must(a.Policy(ctx, by.Tenant))(a.t).Policy, callOf(tool, arguments)))(a.t)
	r, _, err := a.Call(ctx, by, rand.Text(), asked)
	a.Check(err)
	return r
}

func (a agent) get(id refund.ID) (refund.CallState, error) {
	return rig.As[refund.CallState](a.Do(a.t.Context(), "GET", "/v1/tool-calls/"+string(id), nil))
}

func (a agent) check(calls ...refund.ToolCall) (refund.PlanCheck, error) {
	return rig.As[refund.PlanCheck](a.Do(a.t.Context(), "POST", "/v1/guard/checks", refund.Plan{Calls: calls}))
}

func (s *site) request(state refund.CallState) store.Request {
	return s.Load(store.Request{ID: state.ID})
}

func (s *site) pkg(r store.Request) refund.Package {
	s.t.Helper()
	return must(s.Store.Read(s.t.Context()).Round(r.ID, r.Round))(s.t).Package
}

// impatient makes the gate give up on the upstream sooner. Only the held tool is that slow.
func (s *site) impatient() {
	s.Guard.Upstreams["crm"] = must(upstream.OverHTTP(s.CRM.URL, guardtest.Token, 3*time.Second))(s.t)
}

// expectRan stops the test unless exactly these tools were called, in this order.
func (s *site) expectRan(want ...string) {
	s.t.Helper()
	var got []string
	for _, call := range s.CRM.Calls() {
		got = append(got, call.Tool)
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("the upstream ran %v, want %v", got, want)
	}
}

// expectNowhere stops the test if a text is in anything that is kept of a request.
func (s *site) expectNowhere(r store.Request, text string) {
	s.t.Helper()
	kept := must(json.Marshal([]any{r, s.pkg(r), s.Entries(r.ID), s.Entries("")}))(s.t)
	if strings.Contains(string(kept), text) {
		s.t.Fatalf("the store holds %q", text)
	}
}

func expectReasons(t testing.TB, got []refund.Reason, want ...string) {
	t.Helper()
	for _, code := range want {
		if !slices.ContainsFunc(got, func(r refund.Reason) bool { return r.Code == code }) {
			t.Fatalf("the reasons are %v, want %s among them", got, code)
		}
	}
}

func expectRefusal(t testing.TB, err error, status int, code refund.Code) {
	t.Helper()
	if p, ok := errors.AsType[*refund.Problem](err); !ok || p.Status != status || p.Code != code {
		t.Fatalf("got %v, want %d %s", err, status, string(code))
	}
}

func equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func must[T any](value T, err error) func(testing.TB) T { return gatetest.Must(value, err) }
