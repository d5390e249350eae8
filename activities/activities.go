// Package activities runs the gate's steps for Temporal. It decides their
// timeouts and which errors retry, and lets nothing private into a history.
package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/refund"
)

// Name is an activity's type, as Temporal UI shows it. Each takes a request's
// id and returns a [gate.Step].
type Name string

// The activities.
const (
	Assess  Name = "PreparePackage"
	Look    Name = "ReadDecision"
	Abandon Name = "Abandon"
	Pay     Name = "VerifyAndSend"
)

// Steps are the activities of one gate.
type Steps struct {
	Gate *gate.Gate
	Log  *zap.Logger
}

// RegisterReads adds the activities that need no write credential.
func (s Steps) RegisterReads(r worker.ActivityRegistry) {
	s.register(r, Assess, s.Gate.Assess)
	s.register(r, Look, s.Gate.Look)
	s.register(r, Abandon, s.Gate.Abandon)
}

// RegisterPay adds the one activity that can move money.
func (s Steps) RegisterPay(r worker.ActivityRegistry) { s.register(r, Pay, s.Gate.Pay) }

func (s Steps) register(r worker.ActivityRegistry, name Name, step func(context.Context, gate.Run) (gate.Step, error)) {
	r.RegisterActivityWithOptions(func(ctx context.Context, id refund.ID) (gate.Step, error) {
		info := activity.GetInfo(ctx)
		if !info.IsLocalActivity {
			defer heartbeat(ctx)()
		}
		if info.Attempt > 1 {
			ctx = providers.AsRetry(ctx)
		}
		result, err := step(ctx, gate.Run{WorkflowID: info.WorkflowExecution.ID, RequestID: id})
		if err != nil {
			return gate.Step{}, s.forTemporal(ctx, info, result, err)
		}
		return result, nil
	}, activity.RegisterOptions{Name: string(name)})
}

// heartbeat shows that the process is alive until stop is called. A quick step
// sends none.
func heartbeat(ctx context.Context) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		for ticks := time.Tick(HeartbeatEvery); ; {
			select {
			case <-ticks:
				activity.RecordHeartbeat(ctx)
			case <-ctx.Done():
				return
			}
		}
	}()
	return stop
}

// forTemporal decides which errors retry: all but a workflow that is not its
// request's own. Only fixed phrases leave here.
func (s Steps) forTemporal(ctx context.Context, info activity.Info, step gate.Step, err error) error {
	if errors.Is(err, refund.NotFound) {
		return temporal.NewNonRetryableApplicationError("no request has this workflow id and input", "NoSuchRequest", nil)
	}
	log := s.Log.With(zap.String("workflow_id", info.WorkflowExecution.ID), zap.String("step", info.ActivityType.Name))
	options := temporal.ApplicationErrorOptions{NextRetryDelay: retryDelay(info.Attempt, time.Since(info.ScheduledTime), slowestRetry(step, err))}
	if later, ok := errors.AsType[*gate.Later](err); ok {
		if info.Attempt == 1 && !info.IsLocalActivity {
			log.Warn("step will be retried", zap.String("why", later.Why))
		}
		options.Category = temporal.ApplicationErrorCategoryBenign
		return temporal.NewApplicationErrorWithOptions(later.Why, "NotYet", options)
	}
	if ctx.Err() != nil {
		options.Category = temporal.ApplicationErrorCategoryBenign
		return temporal.NewApplicationErrorWithOptions("the try was cut short", "NotYet", options)
	}
	log.Error("step failed", zap.Error(err))
	return temporal.NewApplicationErrorWithOptions("the step failed; see the gate's log", "StepFailed", options)
}
