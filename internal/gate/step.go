package gate

import (
	"context"
	"time"

	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// Next is what a request's workflow should do.
type Next string

// The things that a workflow does.
const (
	Assess Next = "assess" // read the evidence and open a round
	Wait   Next = "wait"   // for a signal, or the deadline
	Pay    Next = "pay"    // verify again and send
	Stop   Next = "stop"
)

// Step is all that Temporal is told of a request. Histories keep it, so it
// holds references only: no customer, order or free text.
type Step struct {
	Next        Next               `json:"next"`
	Status      refund.Status      `json:"status"`
	Round       int                `json:"round,omitempty"`
	Route       refund.Route       `json:"route,omitempty"`
	Amount      refund.Money       `json:"amount,omitzero"`
	Rules       []string           `json:"rules,omitempty"`
	Fingerprint refund.Fingerprint `json:"fingerprint,omitempty"`
	Cause       store.Cause        `json:"cause,omitempty"`
	Remark      string             `json:"remark,omitempty"`  // a reason's code
	Deadline    time.Time          `json:"deadline,omitzero"` // zero unless it waits for a decision
}

// StepOf says what is due for a request.
func StepOf(r store.Request) Step {
	s := Step{
		Next: Stop, Status: r.Status, Round: r.Round, Route: r.Route, Amount: r.Terms.Amount,
		Rules: codes(r.Reasons), Fingerprint: r.Fingerprint, Cause: r.Cause, Remark: r.Remark.Code,
	}
	switch {
	case r.Status == refund.Checking:
		s.Next = Assess
	case r.Status == refund.Pending:
		s.Next, s.Deadline = Wait, r.ExpiresAt
	case r.Status == refund.Paying && r.Receipt != nil:
		s.Next = Wait // accepted; Watch follows it from here
	case r.Status == refund.Paying || r.Status == refund.Unknown:
		s.Next = Pay
	}
	return s
}

func codes(reasons []refund.Reason) []string {
	var list []string
	for _, reason := range reasons {
		list = append(list, reason.Code)
	}
	return list
}

// Run is a workflow asking for a step. Anyone with access to Temporal can start
// a workflow with any input, so a request answers only to its own workflow id.
type Run struct {
	WorkflowID string
	RequestID  refund.ID
}

func (run Run) caller() caller {
	return caller{actor: store.TheGate, sees: func(r store.Request) bool { return r.WorkflowID == run.WorkflowID }, isWorkflow: true}
}

// load finds the run's request, and records a run that is not that request's.
func (g *Gate) load(ctx context.Context, run Run) (store.Request, error) {
	r, err := g.Request(ctx, run.RequestID, theGate.sees)
	if err != nil || run.caller().sees(r) {
		return r, err
	}
	stray := store.Entry{Tenant: r.Tenant, RequestID: r.ID, Actor: "temporal", Facts: store.Facts{Attempt: "run_workflow"}}
	if err := g.RecordRefusal(ctx, stray, ErrNoRequest); err != nil {
		return store.Request{}, err
	}
	return store.Request{}, ErrNoRequest
}

// Look is the step after a signal or a timer. Neither carries any authority:
// it reports what the store holds, having first closed a round that is over.
func (g *Gate) Look(ctx context.Context, run Run) (Step, error) {
	r, err := g.load(ctx, run)
	if err == nil && r.Status == refund.Pending {
		r, err = g.change(ctx, run.caller(), r.ID, (*change).closeIfOver)
	}
	return StepOf(r), err
}

// Abandon cancels a request whose workflow was canceled or terminated, unless
// money may have moved: then it must be followed to its end.
func (g *Gate) Abandon(ctx context.Context, run Run) (Step, error) {
	r, err := g.change(ctx, run.caller(), run.RequestID, func(c *change) error {
		if !c.Status.Final() && !c.mayBeSent() {
			c.by = "temporal"
			c.end(refund.Canceled, refund.Reason{Code: "workflow_stopped", Message: "An operator stopped the request."})
		}
		return nil
	})
	return StepOf(r), err
}

// NoteRestart records that an open request's workflow is being started again.
func (g *Gate) NoteRestart(ctx context.Context, id refund.ID) error {
	_, err := g.change(ctx, theGate, id, func(c *change) error {
		c.record(store.WorkflowRestarted)
		return nil
	})
	return err
}
