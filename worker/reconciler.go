package worker

import (
	"context"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/workflows"
)

const (
	// grace leaves a change to whoever made it, who is about to tell Temporal.
	grace = 2 * time.Second

	wakeBatch = 64
	// sweepBatch open requests are looked at a call, so 10,000 take 400 calls.
	sweepBatch = 25
	// sweepEvery is the least time between two looks at one request.
	sweepEvery = 5 * time.Second

	callsAtOnce = 4
)

// Reconciler closes the gap that writing to the store first and to Temporal
// second leaves. Any number may run at once: all that one does is idempotent.
type Reconciler struct {
	Store     *store.Store
	Gate      *gate.Gate
	Workflows workflows.Client
	Log       *zap.Logger

	sweptTo    int64
	sweepBegan time.Time
}

// Wake sends one batch of the signals and starts that are owed, and reports
// whether there may be more.
func (r *Reconciler) Wake(ctx context.Context) (more bool, err error) {
	owed, err := r.Store.Read(ctx).OwedAWake(r.Gate.Now().Add(-grace), wakeBatch)
	if err != nil {
		return false, err
	}
	return len(owed) == wakeBatch, each(ctx, owed, r.wake)
}

func (r *Reconciler) wake(ctx context.Context, request store.Request) error {
	err := r.Workflows.Signal(ctx, request)
	if workflows.IsNotRunning(err) {
		err = r.revive(ctx, request)
	}
	if err != nil {
		return err
	}
	return r.Store.Write(ctx, func(tx *store.Tx) error { return tx.Woken(request) })
}

// Sweep looks at the latest run of the next few open requests. It never reports
// more: a slow, steady pass costs Temporal little however many are waiting.
// Only one goroutine may call it.
func (r *Reconciler) Sweep(ctx context.Context) (more bool, err error) {
	now := r.Gate.Now()
	if r.sweptTo == 0 {
		if now.Sub(r.sweepBegan).Abs() < sweepEvery {
			return false, nil
		}
		r.sweepBegan = now
	}
	open, err := r.Store.Read(ctx).OpenAfter(r.sweptTo, sweepBatch)
	if err != nil {
		return false, err
	}
	if r.sweptTo = 0; len(open) == sweepBatch {
		r.sweptTo = open[len(open)-1].Seq
	}
	return false, each(ctx, open, func(ctx context.Context, request store.Request) error {
		if now.Sub(request.UpdatedAt) < grace || gate.Leased(request, now) {
			return nil
		}
		return r.revive(ctx, request)
	})
}

// revive sees that an open request has a running workflow. One that an operator
// terminated is canceled instead, unless money may have moved.
func (r *Reconciler) revive(ctx context.Context, request store.Request) error {
	if request.Status.Final() {
		return nil
	}
	standing, err := r.Workflows.Standing(ctx, request)
	if err != nil || standing == workflows.Running {
		return err
	}
	if standing == workflows.Terminated {
		if _, err := r.Gate.Abandon(ctx, gate.Run{WorkflowID: request.WorkflowID, RequestID: request.ID}); err != nil {
			return err
		}
	}
	// The run may have closed because the request has just ended.
	if request, err = r.Store.Read(ctx).Request(request.ID); err != nil || request.Status.Final() {
		return err
	}
	if err := r.Workflows.Restart(ctx, request, standing); err != nil {
		return err
	}
	if standing == workflows.Missing && request.Round == 0 {
		return nil // its first start, only late
	}
	r.Log.Info("workflow started again from the store", zap.String("workflow_id", request.WorkflowID))
	return r.Gate.NoteRestart(ctx, request.ID)
}

// Beat tells `refundgate doctor` that a reconciler is running.
func (r *Reconciler) Beat(ctx context.Context) (more bool, err error) {
	return false, r.Store.Write(ctx, func(tx *store.Tx) error { return tx.Beat(store.ReconcilerJob, r.Gate.Now()) })
}

// each returns the first error, but lets no request hold up the others.
func each(ctx context.Context, requests []store.Request, do func(context.Context, store.Request) error) error {
	var calls errgroup.Group
	calls.SetLimit(callsAtOnce)
	for _, request := range requests {
		calls.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, workflows.CallWithin)
			defer cancel()
			return do(ctx, request)
		})
	}
	return calls.Wait()
}
