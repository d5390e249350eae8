package main

import (
	"context"
	"math/rand/v2"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/refundgate/refundgate/internal/chaos/judge"
	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/workflows"
)

// meddling is something that anyone with access to Temporal can do.
type meddling struct {
	name  string
	stops bool // the gate may take it for an operator's withdrawal
	do    func(context.Context, client.Client, refund.State) error
}

var meddlings = []weighted[meddling]{
	{3, meddling{"workflow reset", false, reset}},
	{3, meddling{"workflow terminated", true, func(ctx context.Context, c client.Client, r refund.State) error {
		return c.TerminateWorkflow(ctx, r.WorkflowID, "", "chaos")
	}}},
	{1, meddling{"workflow canceled", true, func(ctx context.Context, c client.Client, r refund.State) error {
		return c.CancelWorkflow(ctx, r.WorkflowID, "")
	}}},
	{2, meddling{"workflow sent a forged approval", false, func(ctx context.Context, c client.Client, r refund.State) error {
		return c.SignalWorkflow(ctx, r.WorkflowID, "", workflows.DecisionSignal, refund.Decision{Choice: refund.Approve, Fingerprint: r.Fingerprint})
	}}},
}

// reset takes a run, open or closed, back to its first workflow task.
func reset(ctx context.Context, c client.Client, r refund.State) error {
	const firstTaskEnded = 4
	_, err := c.ResetWorkflowExecution(ctx, &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: client.DefaultNamespace, WorkflowExecution: &common.WorkflowExecution{WorkflowId: r.WorkflowID},
		Reason: "chaos", WorkflowTaskFinishEventId: firstTaskEnded,
	})
	return err
}

// meddle picks one of the latest requests. Only what Temporal accepts is counted.
func (h *harness) meddle(ctx context.Context, dice *rand.Rand, _ int) {
	var target refund.State
	m, age := pick(dice, meddlings), dice.IntN(12)
	h.note(func(rec *judge.Record) {
		if len(h.latest) > age {
			target = h.latest[len(h.latest)-1-age]
			rec.Requests[target.ID].Stopped = rec.Requests[target.ID].Stopped || m.stops
		}
	})
	if target.ID == "" {
		return
	}
	go func() { // Temporal may be down or frozen, and must not hold up the load
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		if m.do(ctx, h.temporal, target) == nil {
			h.count(faultsMade, m.name, 1)
		}
	}()
}
