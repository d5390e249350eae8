// Package worker runs the Temporal workers of the worker and payout roles, and
// the reconciler that keeps Temporal in step with the store.
package worker

import (
	"time"

	"go.temporal.io/sdk/worker"

	"github.com/refundgate/refundgate/activities"
	"github.com/refundgate/refundgate/workflows"
)

// drainWithin is how long a stopping worker lets its steps finish.
const drainWithin = 15 * time.Second

// Steps are the activities that the workers run: [activities.Steps], or a
// benchmark's empty ones.
type Steps interface {
	RegisterReads(worker.ActivityRegistry)
	RegisterPay(worker.ActivityRegistry)
}

// Workflows returns the worker role's worker: the workflows, and every step
// that needs no write credential.
func Workflows(c workflows.Client, steps Steps, onFatal func(error)) worker.Worker {
	w := worker.New(c.Temporal, c.Queue, options(onFatal))
	workflows.Register(w)
	steps.RegisterReads(w)
	return w
}

// Payouts returns the payout role's worker, which runs the refund activity and
// nothing else.
func Payouts(c workflows.Client, steps Steps, onFatal func(error)) worker.Worker {
	o := options(onFatal)
	o.DisableWorkflowWorker = true
	w := worker.New(c.Temporal, activities.PayoutQueue(c.Queue), o)
	steps.RegisterPay(w)
	return w
}

func options(onFatal func(error)) worker.Options {
	return worker.Options{
		MaxConcurrentWorkflowTaskPollers:       16,
		MaxConcurrentActivityTaskPollers:       16,
		MaxConcurrentWorkflowTaskExecutionSize: 128,
		MaxConcurrentActivityExecutionSize:     256,
		MaxHeartbeatThrottleInterval:           activities.HeartbeatEvery,
		WorkerStopTimeout:                      drainWithin,
		OnFatalError:                           onFatal,
	}
}
