package gate

import (
	"context"
	"encoding/json"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// Action is one kind of thing that the gate guards. Lookup and Send answer with
// the errors of package providers, and mean the same by them.
type Action interface {
	// Read gathers the evidence from outside. It changes nothing.
	Read(ctx context.Context, r store.Request, p *policies.Policy) (Findings, error)
	// Lookup asks whether r has already been carried out.
	Lookup(ctx context.Context, r store.Request) (Answer, error)
}

// Findings are one reading of the evidence. Only they can send, so nothing is
// sent without them.
type Findings interface {
	// Assess judges r on the findings and on what the store holds. The same
	// inputs give the same assessment.
	Assess(q store.Queries, r store.Request, p *policies.Policy, now time.Time) (Assessment, error)
	// Reserve takes the locks under which an assessment stays true until the
	// transaction ends. It returns a [*Later] while r must wait its turn.
	Reserve(tx *store.Tx, r store.Request, p *policies.Policy) error
	// Send transmits r at most once.
	Send(ctx context.Context, r store.Request) (Answer, error)
}

// Assessment is a route, and everything that a person would need to check it.
type Assessment struct {
	policies.Verdict
	Arguments any // exactly what would be done
	Target    refund.Target
	Evidence  []refund.Evidence
	// Repeatable says that a second send cannot have a second effect. Without
	// it, a send that went unanswered is never repeated.
	Repeatable bool

	// These are kept with a refund; see [store.Progress].
	ProviderRef string
	Defaults    store.Defaults
	Outside     refund.Money

	// Foreign says that the order exists, but is another customer's. Only the
	// audit log is told.
	Foreign bool
}

// Answer is the far side's word on an action.
type Answer struct {
	Receipt refund.Receipt
	Result  json.RawMessage // a tool's output
}

func (g *Gate) action(r store.Request) (Action, error) {
	t, err := g.tenant(r.Tenant)
	switch {
	case err != nil:
		return nil, err
	case r.Action == refund.IssueRefund:
		return refunds{t}, nil
	case t.Tools == nil:
		return nil, refund.Refuse(refund.Unavailable, "Tenant %s guards no tools in this process.", r.Tenant)
	default:
		return t.Tools, nil
	}
}

// Later says that a step could not be finished yet, and should be tried again.
// Its text is a fixed phrase, fit for logs and Temporal.
type Later struct {
	Why string
}

func (l *Later) Error() string { return l.Why }
