// Package gatetest runs a real gate, on a real store, against the sandbox shop
// through the real connector. It takes the steps that a workflow would, so
// tests can stop between any two; package e2e runs the same on Temporal.
package gatetest

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/internal/store/storetest"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// The tenants of every test gate. They share one shop.
const (
	Tenant      = "default"
	OtherTenant = "other"
)

// Admin is who sets a test up.
const Admin store.Actor = "admin:test"

// Gate is a gate with the sample orders and one app.
type Gate struct {
	*gate.Gate
	Store  *store.Store
	Auth   *auth.Auth
	Shop   *sandbox.Shop
	App    auth.Agent
	AppKey string

	t       testing.TB
	ahead   atomic.Int64
	running sync.WaitGroup
}

// Option changes both tenants before the gate is made.
type Option func(*gate.Tenant)

// New returns a gate on SQLite.
func New(t testing.TB, options ...Option) *Gate { return On(t, storetest.SQLite(t), options...) }

// Each runs a test on a gate on each database.
func Each(t *testing.T, test func(*testing.T, *Gate), options ...Option) {
	t.Helper()
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) { test(t, On(t, s, options...)) })
}

// On returns a gate on an empty store.
func On(t testing.TB, s *store.Store, options ...Option) *Gate {
	t.Helper()
	g := &Gate{Store: s, t: t}
	g.Shop = Must(sandbox.Open(":memory:"))(t)
	t.Cleanup(func() { g.running.Wait(); g.Check(g.Shop.Close()) })
	g.Check(g.Shop.Put(sandbox.Samples(time.Now())...))
	connector := Must(g.Shop.Connect())(t)
	tenant := gate.Tenant{Orders: connector, Payments: connector, Provider: "sandbox", MaxOpen: 20}
	for _, option := range options {
		option(&tenant)
	}
	now := func() time.Time { return time.Now().Add(time.Duration(g.ahead.Load())) }
	g.Gate = gate.New(s, map[string]gate.Tenant{Tenant: tenant, OtherTenant: tenant}, now)
	g.Auth = auth.New(s, now)
	g.AppKey = Must(g.Auth.AddApp(t.Context(), Admin, Tenant, "support"))(t)
	g.App = Must(g.Auth.Agent(t.Context(), g.AppKey))(t)
	return g
}

// Must unwraps a result, as in Must(f())(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// Check stops the test on an error.
func (g *Gate) Check(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

// Advance moves the gate's clock on.
func (g *Gate) Advance(d time.Duration) { g.ahead.Add(int64(d)) }

// SetPolicy publishes a policy file's text.
func (g *Gate) SetPolicy(source string) {
	g.t.Helper()
	Must(g.Publish(g.t.Context(), Admin, Tenant, Must(policies.Parse([]byte(source)))(g.t), time.Time{}))(g.t)
}

// Person returns name@shop.example, adding them if they are new or roles are given.
func (g *Gate) Person(name string, roles ...refund.Role) store.Reviewer {
	g.t.Helper()
	email := name + "@shop.example"
	if person, err := g.Store.Read(g.t.Context()).ReviewerByEmail(Tenant, email); err == nil && len(roles) == 0 {
		return person
	}
	return Must(g.Auth.AddReviewer(g.t.Context(), Admin, Tenant, email, roles...))(g.t)
}

// Ask is customer u7's request for an amount, such as "50.00 USD", on an order.
func Ask(order, amount string) refund.Request {
	value, currency, _ := strings.Cut(amount, " ")
	return refund.Request{CustomerID: "u7", OrderID: order, Amount: refund.Decimal(value), Currency: refund.Currency(currency), Reason: "damaged"}
}

// Submit is [Gate.SubmitRequest] of [Ask].
func (g *Gate) Submit(order, amount string) store.Request {
	g.t.Helper()
	return g.SubmitRequest(Ask(order, amount))
}

// SubmitRequest admits a request under a new key, and routes it. It sends nothing.
func (g *Gate) SubmitRequest(request refund.Request) store.Request {
	g.t.Helper()
	r, _, err := g.Admit(g.t.Context(), g.App, rand.Text(), request)
	g.Check(err)
	if _, err := g.Assess(g.t.Context(), RunOf(r)); !isLater(err) {
		g.Check(err)
	}
	return g.Load(r)
}

// Approve records a person's approval of r's fingerprint. It sends nothing.
func (g *Gate) Approve(r store.Request, name string) store.Request {
	g.t.Helper()
	return Must(g.Decide(g.t.Context(), g.Person(name), r.ID, refund.Decision{Choice: refund.Approve, Fingerprint: r.Fingerprint}))(g.t)
}

// Load reads r as it stands now.
func (g *Gate) Load(r store.Request) store.Request {
	g.t.Helper()
	return Must(g.Store.Read(g.t.Context()).Request(r.ID))(g.t)
}

// Expect takes r's steps until it ends, waits or must be tried later, and stops
// the test unless it then has the status.
func (g *Gate) Expect(r store.Request, want refund.Status) store.Request {
	g.t.Helper()
	err := g.steps(g.t.Context(), r)
	if r = g.Load(r); r.Status != want || err != nil && !isLater(err) {
		g.t.Fatalf("request is %s (round %d, reasons %v, remark %v, error %v), want %s", r.Status, r.Round, r.Reasons, r.Remark, err, want)
	}
	return r
}

// ExpectPaid is the function [ExpectPaid] on this gate's shop.
func (g *Gate) ExpectPaid(order string, want ...string) {
	g.t.Helper()
	ExpectPaid(g.t, g.Shop, order, want...)
}

// ExpectPaid stops the test unless a shop has paid exactly these amounts on an
// order, oldest first. The empty order is the whole ledger.
func ExpectPaid(t testing.TB, shop *sandbox.Shop, order string, want ...string) {
	t.Helper()
	var got []string
	for _, entry := range Must(shop.Refunds(order))(t) {
		if entry.Status != refund.ReceiptFailed {
			got = append(got, entry.Terms.Amount.String())
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the shop paid %v, want %v", got, want)
	}
}

// Entries is a request's audit log, or with the empty id that of no request.
func (g *Gate) Entries(id refund.ID) []store.Entry {
	g.t.Helper()
	return Must(g.Store.Read(g.t.Context()).Entries(Tenant, id))(g.t)
}

// RunOf is r's own workflow.
func RunOf(r store.Request) gate.Run { return gate.Run{WorkflowID: r.WorkflowID, RequestID: r.ID} }

func (g *Gate) steps(ctx context.Context, r store.Request) error {
	step, err := g.Look(ctx, RunOf(r))
	for err == nil && (step.Next == gate.Assess || step.Next == gate.Pay) {
		if step.Next == gate.Assess {
			step, err = g.Assess(ctx, RunOf(r))
		} else {
			step, err = g.Pay(ctx, RunOf(r))
		}
	}
	return err
}

func isLater(err error) bool {
	_, later := errors.AsType[*gate.Later](err)
	return later
}

// Start stands in for a workflow, so that a Gate is a workflows.Nudger: it
// takes r's steps in the background, retrying until it ends or waits.
func (g *Gate) Start(_ context.Context, r store.Request) {
	ctx := g.t.Context()
	g.running.Go(func() {
		for ctx.Err() == nil && g.steps(ctx, r) != nil {
			time.Sleep(20 * time.Millisecond)
		}
	})
}

// Wake is [Gate.Start] for a request that is owed a signal.
func (g *Gate) Wake(ctx context.Context, r store.Request) {
	if !r.WakeAt.IsZero() {
		g.Start(ctx, r)
	}
}

// AwaitStatus waits for background steps to bring a request to a status.
func (g *Gate) AwaitStatus(id refund.ID, want refund.Status) store.Request {
	g.t.Helper()
	r := Must(g.Await(g.t.Context(), g.Load(store.Request{ID: id}), time.Minute, func(r store.Request) bool { return r.Status == want }))(g.t)
	if r.Status != want {
		g.t.Fatalf("request is %s, want %s", r.Status, want)
	}
	return r
}

// AtShopOf makes a gate use another's shop.
func AtShopOf(other *Gate) Option {
	connector := Must(other.Shop.Connect())(other.t)
	return func(t *gate.Tenant) { t.Orders, t.Payments = connector, connector }
}
