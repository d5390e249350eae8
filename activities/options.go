package activities

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/refund"
)

const (
	// HeartbeatEvery and deadAfter bound how long a killed worker holds a step.
	HeartbeatEvery = 2 * time.Second
	deadAfter      = 8 * time.Second

	// localTry is short because a local activity holds its workflow task.
	localTry   = 1500 * time.Millisecond
	longestTry = 5 * time.Minute

	promptRetry = 4 * time.Second
)

// Local is one short try inside the workflow task, which costs Temporal one
// event and no round trip.
func Local(summary string) workflow.LocalActivityOptions {
	return workflow.LocalActivityOptions{
		StartToCloseTimeout: localTry, ScheduleToCloseTimeout: localTry, Summary: summary,
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	}
}

// Regular retries until the step is done. Temporal sets no limit, because only
// the store can say that a request has run out of time; retries add nothing to
// a history.
func Regular(queue, summary string) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		TaskQueue: queue, StartToCloseTimeout: longestTry, HeartbeatTimeout: deadAfter, Summary: summary,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 2, MaximumInterval: promptRetry},
	}
}

// PayoutQueue is the task queue that only the payout role polls.
func PayoutQueue(queue string) string { return queue + "-payout" }

// retryDelay goes 1 s, 2 s, 4 s, and stays there while trouble is young. After
// about seven minutes it grows with the trouble's age, up to slowest.
func retryDelay(attempt int32, age, slowest time.Duration) time.Duration {
	doubling := min(time.Second<<min(attempt-1, 8), promptRetry)
	return min(max(doubling, age/100), slowest)
}

// slowestRetry settles a lost reply within 5 s of the provider answering, and
// lets other work go on within 10 s of its obstacle going.
func slowestRetry(step gate.Step, err error) time.Duration {
	switch {
	case errors.Is(err, gate.ErrNeedsOperator):
		return 5 * time.Minute
	case step.Status == refund.Unknown:
		return promptRetry
	default:
		return 2 * promptRetry
	}
}
