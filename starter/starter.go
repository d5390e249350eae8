// Package starter is the agents' side of the gate: it starts requests and
// follows them. HTTP and MCP are thin adapters over [Service].
package starter

import (
	"cmp"
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/workflows"
)

// Options are what a [Service] is made of.
type Options struct {
	Store     *store.Store
	Auth      *auth.Auth
	Gate      *gate.Gate
	Workflows workflows.Nudger
	// CallsPerMinute is each app's rate, by tenant. An app of a tenant that is
	// not listed is refused.
	CallsPerMinute map[string]int
	// Tools are the guarded tools that /mcp serves after its own; nil for none.
	Tools Tools
	// Log takes the failures that /mcp hides from a model; nil drops them.
	Log *zap.Logger
}

// Service is everything that an agent can do. Each method takes the caller, and
// is called inside [Service.Attempt].
type Service struct {
	Options
	submitting slots
	waiting    slots
}

// New returns a Service.
func New(o Options) *Service {
	o.Log = cmp.Or(o.Log, zap.NewNop())
	return &Service{o, make(slots, maxSubmitting), make(slots, maxWaiting)}
}

// Operation is a kind of call, by its name in the audit log.
type Operation struct {
	Name string
	// Free calls do not count against a session's budget, so that a stopped
	// agent can still tell its customer how a request ended.
	Free bool
}

// Attempt runs one call within the caller's rate and budget, and puts a refusal
// on record.
func (s *Service) Attempt(ctx context.Context, by auth.Agent, op Operation, call func() error) error {
	perMinute, known := s.CallsPerMinute[by.Tenant]
	if !known {
		return refund.Refuse(refund.Unauthorized, "This credential's tenant is not in the gate's configuration.")
	}
	// A stopped session that goes on calling costs its app no rate, and the log nothing.
	stopped := by.Stopped()
	if stopped != nil && !op.Free {
		return stopped
	}
	if err := s.Auth.Throttle(ctx, by, perMinute); err != nil {
		return err
	}
	if !op.Free {
		if err := s.Auth.Charge(ctx, by); err != nil {
			return err
		}
	}
	refusal := call()
	if refusal == nil || stopped != nil || errors.Is(refusal, refund.Overloaded) {
		return refusal // a write for each call that is shed would be more load
	}
	ctx = context.WithoutCancel(ctx)
	attempt := store.Entry{Tenant: by.Tenant, Actor: by.Actor(), Facts: store.Facts{App: by.App, Attempt: op.Name}}
	return cmp.Or(s.Gate.RecordRefusal(ctx, attempt, refusal), s.Auth.Strike(ctx, by, refusal), refusal)
}
