// Package temporalagent shows how an agent that is itself a Temporal workflow
// asks for a refund and waits days for the outcome, holding no worker meanwhile.
//
// It needs the gate's HTTP API alone, so it can run in any namespace or cluster.
package temporalagent

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/starter/client"
)

// ChangedSignal makes the workflow look at its request now. Send it from your
// webhook's handler. It carries nothing, so a forged or lost one does no harm.
const ChangedSignal = "refund-changed"

// Without a signal, the pause between looks doubles from the first to the
// longest: a week's wait is under 2,500 events of history.
const (
	firstPause   = time.Second
	longestPause = time.Hour
)

// Refund asks for a refund and returns it once it has ended. If the workflow is
// canceled, it withdraws the request.
//
// The workflow's id is the idempotency key, so give each refund its own, such as
// the ticket's. A retry, a reset or a second run then finds the first request.
func Refund(ctx workflow.Context, request refund.Request) (r refund.State, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute})
	// Calls go on after a cancellation: a request may exist, and must be withdrawn.
	calls, _ := workflow.NewDisconnectedContext(ctx)
	var gate *Activities

	err = workflow.ExecuteActivity(calls, gate.Request, workflow.GetInfo(ctx).WorkflowExecution.ID, request).Get(calls, &r)
	for pause := firstPause; err == nil && !r.Final; pause = min(2*pause, longestPause) {
		if sleep(ctx, pause); ctx.Err() != nil {
			err = workflow.ExecuteActivity(calls, gate.Withdraw, r.ID).Get(calls, &r)
			ctx = calls // it may be too late to withdraw, and then the outcome still matters
		} else {
			err = workflow.ExecuteActivity(calls, gate.Get, r.ID).Get(calls, &r)
		}
	}
	return r, err
}

// sleep ends early on a signal or a cancellation.
func sleep(ctx workflow.Context, d time.Duration) {
	workflow.GetSignalChannel(ctx, ChangedSignal).ReceiveWithTimeout(ctx, d, nil)
}

// Activities call the gate. The key stays in the worker, and out of histories.
type Activities struct{ Gate *client.Client }

// Request makes the request, or finds the one that its key has made.
func (a *Activities) Request(ctx context.Context, key string, request refund.Request) (refund.State, error) {
	return forTemporal(a.Gate.Request(ctx, key, request))
}

// Get reads the request.
func (a *Activities) Get(ctx context.Context, id refund.ID) (refund.State, error) {
	return forTemporal(a.Gate.Get(ctx, id))
}

// Withdraw cancels the request, or reads it if it is too late for that.
func (a *Activities) Withdraw(ctx context.Context, id refund.ID) (refund.State, error) {
	r, err := a.Gate.Cancel(ctx, id)
	if errors.Is(err, refund.AlreadySent) || errors.Is(err, refund.AlreadyDecided) {
		return a.Get(ctx, id)
	}
	return forTemporal(r, err)
}

// forTemporal stops the retries of what cannot work. A key that the gate does not
// know is retried, since a worker with the new one may be on its way.
func forTemporal(r refund.State, err error) (refund.State, error) {
	code, refused := errors.AsType[refund.Code](err)
	if refused && code != refund.Unauthorized && !client.Temporary(err) {
		err = temporal.NewNonRetryableApplicationError(err.Error(), string(code), nil)
	}
	return r, err
}
