package starter

import (
	"crypto/rand"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"go.uber.org/zap/zaptest"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/httpapi"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const (
	autoPolicy    = "name: automatic\nrules: [{id: all, when: true, then: auto}]"
	confirmPolicy = "name: confirmed\nrules: [{id: all, when: true, then: confirm}]"
)

// front is the agent API and /mcp on loopback, before a test gate. Each answer
// of the agent API is held to the OpenAPI document.
type front struct {
	*gatetest.Gate
	t   *testing.T
	app rig.Caller
}

func newFront(t *testing.T, changes ...func(*Options)) front {
	t.Helper()
	t.Parallel()
	return frontOf(t, gatetest.New(t), changes...)
}

// eachFront runs a test on each database.
func eachFront(t *testing.T, test func(*testing.T, front)) {
	t.Helper()
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) { test(t, frontOf(t, g)) })
}

func frontOf(t *testing.T, g *gatetest.Gate, changes ...func(*Options)) front {
	options := Options{
		Store: g.Store, Auth: g.Auth, Gate: g.Gate, Workflows: g, Log: zaptest.NewLogger(t),
		CallsPerMinute: map[string]int{gatetest.Tenant: 100_000, gatetest.OtherTenant: 100_000},
	}
	for _, change := range changes {
		change(&options)
	}
	service, api, mux := New(options), httpapi.New(options.Log), http.NewServeMux()
	service.Register(api)
	api.Mount(mux)
	mux.Handle("/mcp", service.MCP())
	server := httptest.NewServer(heldToDocument(t, api, mux))
	t.Cleanup(server.Close)
	return front{g, t, rig.Caller{URL: server.URL, Bearer: g.AppKey}}
}

func (f front) as(bearer string) rig.Caller { return rig.Caller{URL: f.app.URL, Bearer: bearer} }

func (f front) open(ask refund.NewSession) refund.Session {
	f.t.Helper()
	return must(rig.As[refund.Session](f.app.Do(f.t.Context(), "POST", "/v1/sessions", ask)))(f.t)
}

// model is a caller with a new session's token, in the request stage.
func (f front) model(customer string) rig.Caller {
	f.t.Helper()
	return f.as(f.open(refund.NewSession{CustomerID: customer, Stage: refund.StageRequest}).Token)
}

func (f front) do(by rig.Caller, method, path string, body any, headers ...string) rig.Reply {
	f.t.Helper()
	return must(by.Do(f.t.Context(), method, path, body, headers...))(f.t)
}

// post asks for a refund under a new key.
func (f front) post(by rig.Caller, body any) rig.Reply {
	f.t.Helper()
	return f.do(by, "POST", "/v1/refunds", body, "Idempotency-Key", rand.Text())
}

// recorded counts the audit entries, of a request or of none, with an event and code.
func (f front) recorded(id refund.ID, event store.Event, code refund.Code) int {
	f.t.Helper()
	return len(slices.DeleteFunc(f.Entries(id), func(e store.Entry) bool { return e.Event != event || e.Facts.Code != string(code) }))
}

// approve records a reviewer's approval, and waits until it has been paid.
func (f front) approve(id refund.ID) {
	f.t.Helper()
	f.Wake(f.t.Context(), f.Approve(f.Load(store.Request{ID: id}), "dana"))
	f.AwaitStatus(id, refund.Succeeded)
}

// expect reads a reply that must have a status.
func expect[T any](t *testing.T, reply rig.Reply, status int) T {
	t.Helper()
	if reply.Status != status {
		t.Fatalf("got %d %s, want %d", reply.Status, reply.Body, status)
	}
	return must(rig.As[T](reply, nil))(t)
}

// refused reads a reply that must be a whole problem, with a status and code.
func refused(t *testing.T, reply rig.Reply, status int, code refund.Code) refund.Problem {
	t.Helper()
	_, err := rig.As[any](reply, nil)
	p, ok := errors.AsType[*refund.Problem](err)
	if !ok || reply.Status != status || p.Status != status || p.Code != code {
		t.Fatalf("got %d %.500s, want %d %s", reply.Status, reply.Body, status, string(code))
	}
	if p.Title == "" || p.Detail == "" || p.NextStep == "" || reply.Header.Get("Content-Type") != "application/problem+json" {
		t.Fatalf("not a whole problem: %v %s", reply.Header, reply.Body)
	}
	return *p
}

// race makes n calls at once, and counts each outcome.
func race[T comparable](n int, call func(i int) T) map[T]int {
	var mu sync.Mutex
	var calls sync.WaitGroup
	counts := map[T]int{}
	for i := range n {
		calls.Go(func() {
			outcome := call(i)
			mu.Lock()
			defer mu.Unlock()
			counts[outcome]++
		})
	}
	calls.Wait()
	return counts
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

var ask = gatetest.Ask

func must[T any](value T, err error) func(testing.TB) T { return gatetest.Must(value, err) }
