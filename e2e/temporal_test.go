package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/refund"
)

// history reads the latest run of r's workflow.
func (g *gate) history(temporal client.Client, r refund.State) *history.History {
	g.t.Helper()
	var h history.History
	for events := temporal.GetWorkflowHistory(g.t.Context(), r.WorkflowID, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		h.Events = append(h.Events, must(events.Next())(g.t))
	}
	return &h
}

// awaitEvent waits until the last event of r's latest run is of a type.
func (g *gate) awaitEvent(temporal client.Client, r refund.State, want enums.EventType) (h *history.History) {
	g.t.Helper()
	g.eventually(func() error {
		if _, err := temporal.DescribeWorkflowExecution(g.t.Context(), r.WorkflowID, ""); err != nil {
			return err
		}
		if h = g.history(temporal, r); h.Events[len(h.Events)-1].EventType != want {
			return fmt.Errorf("the history ends with %s, want %s", h.Events[len(h.Events)-1].EventType, want)
		}
		return nil
	})
	return h
}

// awaitIdle waits until r's workflow has dealt with every signal and waits again.
func (g *gate) awaitIdle(temporal client.Client, r refund.State) *history.History {
	return g.awaitEvent(temporal, r, enums.EVENT_TYPE_TIMER_STARTED)
}

func (g *gate) awaitCompleted(temporal client.Client, r refund.State) *history.History {
	return g.awaitEvent(temporal, r, enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED)
}

func TestAnOperatorStopsAWaitingRequest(t *testing.T) {
	g := start(t)
	temporal := g.bareClient()
	canceled, terminated := g.submit(ask("A123", "5.00 USD")), g.submit(ask("A123", "6.00 USD"))
	g.awaitIdle(temporal, canceled)
	g.awaitIdle(temporal, terminated)

	g.check(errors.Join(
		temporal.CancelWorkflow(t.Context(), canceled.WorkflowID, ""),
		temporal.TerminateWorkflow(t.Context(), terminated.WorkflowID, "", "a test")))

	g.await(canceled, refund.Canceled)
	g.await(terminated, refund.Canceled)
	g.expectPaid()
}

func TestAnOperatorCannotStopARequestThatMayBePaid(t *testing.T) {
	for name, stop := range map[string]func(*gate, client.Client, string) error{
		"cancel":    func(g *gate, c client.Client, id string) error { return c.CancelWorkflow(g.t.Context(), id, "") },
		"terminate": func(g *gate, c client.Client, id string) error { return c.TerminateWorkflow(g.t.Context(), id, "", "") },
	} {
		t.Run(name, func(t *testing.T) {
			g := start(t)
			g.publish(autoPolicy)
			g.Shop.Fail(
				sandbox.Fault{Route: sandbox.Send, Mode: sandbox.DropAfter},
				sandbox.Fault{Route: sandbox.Lookup, Mode: sandbox.Lag})
			r := g.await(g.submit(ask("A123", "50.00 USD")), refund.Unknown)

			g.check(stop(g, g.bareClient(), r.WorkflowID))
			g.Shop.Fail()

			g.await(r, refund.Succeeded)
			g.expectPaid("50.00 USD")
		})
	}
}

func TestAResetReopensNothing(t *testing.T) {
	g := start(t)
	g.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Careless})
	temporal := g.bareClient()
	r := g.submit(ask("A123", "50.00 USD"))
	g.awaitIdle(temporal, r)
	g.approve(r, "dana")
	events := g.awaitCompleted(temporal, r).Events
	run := events[0].GetWorkflowExecutionStartedEventAttributes().GetOriginalExecutionRunId()

	for _, event := range slices.Backward(events) {
		if event.EventType == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			must(temporal.ResetWorkflowExecution(t.Context(), &workflowservice.ResetWorkflowExecutionRequest{
				Namespace: "default", WorkflowExecution: &common.WorkflowExecution{WorkflowId: r.WorkflowID, RunId: run},
				WorkflowTaskFinishEventId: event.EventId, Reason: "a test",
			}))(t)
			g.awaitCompleted(temporal, r)
		}
	}

	g.await(r, refund.Succeeded)
	g.expectPaid("50.00 USD")
}

func TestAWorkflowSquattingOnARequestsIDIsReplaced(t *testing.T) {
	g := start(t)
	g.publish(autoPolicy)
	squatted := client.StartWorkflowOptions{ID: "refund/" + string(refund.NewID("default", "u7", "k")), TaskQueue: "elsewhere"}
	must(g.bareClient().ExecuteWorkflow(t.Context(), squatted, "Other"))(t)

	g.await(must(g.App.Submit(t.Context(), "k", ask("A123", "5.00 USD")))(t), refund.Succeeded)

	g.expectPaid("5.00 USD")
}

func TestSearchAttributesFindARequest(t *testing.T) {
	g := start(t)
	temporal, r := g.bareClient(), g.submit(ask("A123", "5.00 USD"))

	g.eventually(func() error {
		found := must(temporal.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{
			Query: "RefundgateTenant = 'default' AND RefundgateApp = 'support'",
		}))(t).Executions
		if len(found) != 1 || found[0].Execution.WorkflowId != r.WorkflowID {
			return fmt.Errorf("found %v", found)
		}
		return nil
	})
}
