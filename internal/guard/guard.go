// Package guard puts an agent's other tools behind the gate. It gathers what a
// call is judged on and sends the call; the judging is the policy's, and the
// waiting, deciding and recording are the gate's, as for a refund.
package guard

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/guard/upstream"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// Options are what a [Guard] is made of.
type Options struct {
	Tenant    string
	Store     *store.Store
	Upstreams map[string]*upstream.Client
	ReadsOnly map[string]bool // the upstreams that this process has only a read token for
	Assessor  *Assessor       // nil if no model is asked
	Now       func() time.Time
}

// Guard is one tenant's guarded tools, and its [gate.Action] for calls of them.
type Guard struct {
	Options
	Log *zap.Logger // drops everything, unless it is set before the first call

	secrets []string // every credential that the upstreams were given
	schemas sync.Map // each accepted definition's compiled schema, by digest
}

var _ gate.Action = (*Guard)(nil)

// New returns a Guard. It calls no upstream.
func New(o Options) *Guard {
	g := &Guard{Options: o, Log: zap.NewNop()}
	for _, client := range o.Upstreams {
		g.secrets = append(g.secrets, client.Secrets...)
	}
	return g
}

// Close closes the upstreams.
func (g *Guard) Close() (err error) {
	for _, client := range g.Upstreams {
		err = errors.Join(err, client.Close())
	}
	return err
}

// Vouch returns a session's call as the gate admits it: normalized, and with no
// secret left in it.
func (g *Guard) Vouch(by auth.Agent, p *policies.Policy, call refund.ToolCall) (store.Asked, error) {
	asked, err := g.screen(by, call)
	if err != nil {
		return asked, err
	}
	return asked, requireStage(by, p.Tool(asked.Call.Tool))
}

func (g *Guard) screen(by auth.Agent, call refund.ToolCall) (asked store.Asked, err error) {
	if by.Session == nil {
		return asked, errNoSession
	}
	if call, err = policies.Screen(call, g.secrets...); err != nil {
		return asked, err
	}
	asked.Call = &call
	asked.Request, err = by.Vouch(refund.Request{Rationale: call.Rationale})
	return asked, err
}

var errNoSession = refund.Refuse(refund.SessionRequired, "A tool call is judged with the rest of its session, so it needs a session token.")

// requireStage lets a tool that is not registered go on, to be denied on the record.
func requireStage(by auth.Agent, tool *policies.Tool) error {
	if tool == nil {
		return nil
	}
	return by.RequireStage(tool.Stage)
}

// sessionOf is what r's session has done besides r. A tag counts if the policy
// gave it then or gives it now.
func sessionOf(q store.Queries, r store.Request, p *policies.Policy) (policies.Session, error) {
	session := policies.Session{CustomerID: r.CustomerID, App: r.App}
	past, err := q.SessionCalls(r)
	for _, calls := range past {
		session = session.After(calls.Tool, calls.Count, append(calls.Tags, p.TagsOf(calls.Tool)...)...)
	}
	return session, err
}

// Show returns a call as its caller may see it. A session sees another's call
// only if it could have made that call itself, and with the result it takes on
// the call's tags: it now holds the same data.
func (g *Guard) Show(ctx context.Context, by auth.Agent, p *policies.Policy, r store.Request) (refund.CallState, error) {
	if by.Session != nil && by.Session.ID != r.SessionID && !couldMake(by, p, r) {
		return refund.CallState{}, gate.ErrNoRequest
	}
	if by.Session != nil && by.Session.ID != r.SessionID && r.Result != nil && r.Asked.Call != nil {
		err := g.Store.Write(ctx, func(tx *store.Tx) error { return tx.AddSessionCall(by.Session.ID, r, p.TagsOf(r.Asked.Call.Tool)) })
		if err != nil {
			return refund.CallState{}, err
		}
	}
	return stateOf(r)
}

func couldMake(by auth.Agent, p *policies.Policy, r store.Request) bool {
	return r.App == by.App && r.Asked.RequestedBy == by.Session.RequestedBy && r.Asked.Call != nil && requireStage(by, p.Tool(r.Asked.Call.Tool)) == nil
}
