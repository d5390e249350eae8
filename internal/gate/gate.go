// Package gate assesses requests, judges decisions and makes every change of
// state. It trusts the store and nothing else: each operation may be called by
// anyone, any number of times, at once, and does only what the store says is
// due.
//
// Approval here knows packages, not refunds. What differs between a refund and
// a tool call is behind [Action].
package gate

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// Gate is the one place where requests change.
type Gate struct {
	store    *store.Store
	tenants  map[string]Tenant
	now      func() time.Time
	policies sync.Map // each tenant's last compiled Policy
	waiters  waiters
	observe  func(store.Entry)
}

// Tenant is one shop's systems and bounds.
type Tenant struct {
	Orders   providers.Orders
	Payments providers.Payments
	Provider string // the kind of Payments, which packages name
	MaxOpen  int    // open requests a customer may have
	Tools    Action // guards the agent's other tools; nil if there are none
}

// New returns a gate that reads the time from now. A caller that only
// administers needs no tenants.
func New(s *store.Store, tenants map[string]Tenant, now func() time.Time) *Gate {
	return &Gate{store: s, tenants: tenants, now: now, observe: func(store.Entry) {}}
}

// Observe has each committed change to a request told to a function, for logs
// and metrics. Call it before the gate is used.
func (g *Gate) Observe(observe func(store.Entry)) { g.observe = observe }

// Now is the wall clock, as finely as the store keeps it. It has no monotonic
// reading, so evidence ages while a machine is suspended.
func (g *Gate) Now() time.Time { return g.now().UTC().Truncate(time.Microsecond) }

func (g *Gate) tenant(name string) (Tenant, error) {
	t, ok := g.tenants[name]
	if !ok {
		return Tenant{}, refund.Refuse(refund.Unavailable, "Tenant %s is not in this process's configuration.", name)
	}
	return t, nil
}

// ErrNoRequest is the one answer for a request that does not exist and for one
// that is someone else's.
var ErrNoRequest = refund.Refuse(refund.NotFound, "There is no such request.")

// Request finds a request that the caller may see.
func (g *Gate) Request(ctx context.Context, id refund.ID, visible func(store.Request) bool) (store.Request, error) {
	r, err := g.store.Read(ctx).Request(id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !visible(r) {
		return store.Request{}, ErrNoRequest
	}
	return r, err
}
