// Package workflows holds the order of a request's steps, its timers and its
// signal. Temporal is the root of time and progress, and of nothing else: what
// a workflow does next is always what the store last said.
package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/refund"
)

// DecisionSignal wakes a waiting workflow. Its payload is for people reading
// the history: the workflow never decodes it, and asks the store instead.
const DecisionSignal = "decision"

// The workflow types. A guarded tool call takes the same steps as a refund.
const (
	refundType   = "Refund"
	toolCallType = "ToolCall"
)

// Register adds the workflows to a worker or a replayer.
func Register(r interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
}) {
	r.RegisterWorkflowWithOptions(Refund, workflow.RegisterOptions{Name: refundType})
	r.RegisterWorkflowWithOptions(Refund, workflow.RegisterOptions{Name: toolCallType})
}

// Refund takes one request to its end. Denied, rejected and expired are
// results; a failed workflow means a bug, or an id that is no request's.
//
// Any step may find that the facts have moved, and begin a new round. A run
// started again, or reset, picks up wherever the store stands.
func Refund(ctx workflow.Context, id refund.ID) (gate.Step, error) {
	r := begin(ctx, id)
	step, err := gate.Step{Next: gate.Assess}, error(nil)
	for err == nil && step.Next != gate.Stop {
		switch step.Next {
		case gate.Assess:
			step, err = r.preparePackage() // read the evidence, route, fingerprint
		case gate.Pay:
			step, err = r.verifyAndSend(step) // on the payout queue
		default:
			step, err = r.awaitDecision(step) // or the deadline, which means no
		}
		if r.canceled() {
			step, err = r.abandon() // unless money may have moved
		}
		if err == nil && step.Next != gate.Stop && r.historyIsLong() {
			return step, r.continueAsNew()
		}
	}
	return step, err
}
