package workflows

import (
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/refundgate/refundgate/activities"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/refund"
)

const (
	// lookAnyway ends a wait that has no deadline, in case its signal is lost.
	lookAnyway = 24 * time.Hour
	// lookAgain follows a deadline that has passed by Temporal's clock but not
	// yet by the gate's.
	lookAgain = time.Second
)

// run is one workflow run's steps. Each has a summary for Temporal UI.
type run struct {
	ctx       workflow.Context
	id        refund.ID
	queue     string
	decisions workflow.ReceiveChannel
}

func begin(ctx workflow.Context, id refund.ID) *run {
	return &run{ctx, id, workflow.GetInfo(ctx).TaskQueueName, workflow.GetSignalChannel(ctx, DecisionSignal)}
}

func (r *run) preparePackage() (gate.Step, error) {
	return r.quickly(activities.Assess, "Read the evidence, route, and persist the package")
}

func (r *run) awaitDecision(step gate.Step) (gate.Step, error) {
	ctx, stopTimer := workflow.WithCancel(r.ctx)
	patience, summary := r.patience(step)
	woken := "Deadline: see whether anyone decided in time"
	workflow.NewSelector(r.ctx).
		AddReceive(r.decisions, func(workflow.ReceiveChannel, bool) { woken = "Signal: read the decision from the store" }).
		AddFuture(workflow.NewTimerWithOptions(ctx, patience, workflow.TimerOptions{Summary: summary}), func(workflow.Future) {}).
		Select(r.ctx)
	stopTimer()
	for r.decisions.ReceiveAsync(nil) { // one look answers every signal so far
	}
	return r.quickly(activities.Look, woken)
}

func (r *run) patience(step gate.Step) (time.Duration, string) {
	if step.Deadline.IsZero() {
		return lookAnyway, "Wait for the provider to settle, or for payouts to resume"
	}
	summary := fmt.Sprintf("Round %d: wait for %s; silence is no", step.Round, step.Route)
	if len(step.Rules) > 0 {
		summary += fmt.Sprintf(" (%.100s)", strings.Join(step.Rules, ", "))
	}
	if left := step.Deadline.Sub(workflow.Now(r.ctx)); left > 0 {
		return left, summary
	}
	return lookAgain, summary
}

func (r *run) verifyAndSend(step gate.Step) (gate.Step, error) {
	summary := strings.TrimSpace("Verify again, then send once " + step.Amount.String())
	return r.patiently(activities.Pay, activities.PayoutQueue(r.queue), summary)
}

func (r *run) canceled() bool { return r.ctx.Err() != nil }

// abandon goes on under a context that the cancellation does not reach, since a
// send that was made must still be followed.
func (r *run) abandon() (gate.Step, error) {
	r.ctx, _ = workflow.NewDisconnectedContext(r.ctx)
	return r.quickly(activities.Abandon, "Canceled in Temporal: withdraw unless already sent")
}

func (r *run) historyIsLong() bool { return workflow.GetInfo(r.ctx).GetContinueAsNewSuggested() }

func (r *run) continueAsNew() error {
	return workflow.NewContinueAsNewError(r.ctx, workflow.GetInfo(r.ctx).WorkflowType.Name, r.id)
}

// quickly gives a step one short local try, and then as long as it needs.
func (r *run) quickly(name activities.Name, summary string) (step gate.Step, err error) {
	if r.canceled() {
		return step, r.ctx.Err()
	}
	ctx := workflow.WithLocalActivityOptions(r.ctx, activities.Local(summary))
	if workflow.ExecuteLocalActivity(ctx, string(name), r.id).Get(ctx, &step) == nil {
		return step, nil
	}
	return r.patiently(name, r.queue, summary)
}

func (r *run) patiently(name activities.Name, queue, summary string) (step gate.Step, err error) {
	ctx := workflow.WithActivityOptions(r.ctx, activities.Regular(queue, summary))
	err = workflow.ExecuteActivity(ctx, string(name), r.id).Get(ctx, &step)
	return step, err
}
