package server

import (
	"context"
	"fmt"
	"slices"
	"time"

	sdkworker "go.temporal.io/sdk/worker"
	"go.uber.org/zap"

	"github.com/refundgate/refundgate/activities"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/worker"
	"github.com/refundgate/refundgate/workflows"
)

const (
	// cachedWorkflows bounds the memory that waiting requests take. One that has
	// fallen out of the cache is replayed from its dozen events.
	cachedWorkflows = 2048
	// forgetAfter is how long an expired session can still be read by its app.
	forgetAfter = 7 * 24 * time.Hour
)

// startBackground runs the roles' workers and chores until ctx ends.
func (s *Server) startBackground(ctx context.Context) {
	sdkworker.SetStickyWorkflowCacheSize(cachedWorkflows)
	if s.roles.Has(Payout) {
		s.runWorker(ctx, worker.Payouts, func() {})
	}
	if !s.roles.Has(Worker) {
		return
	}
	s.runWorker(ctx, worker.Workflows, func() {
		if s.Config.Temporal.Address != "" {
			s.addSearchAttributes(ctx)
		}
	})
	for _, chore := range s.chores() {
		s.runChore(ctx, chore)
	}
}

// runChore keeps the time of the chore's last success as a metric.
func (s *Server) runChore(ctx context.Context, chore worker.Chore) {
	do := chore.Do
	s.telemetry.ChoreWorked(chore.Name)
	chore.Do = func(ctx context.Context) (more bool, err error) {
		if more, err = do(ctx); err == nil {
			s.telemetry.ChoreWorked(chore.Name)
		}
		return more, err
	}
	s.background.Go(func() { chore.Run(ctx, s.log) })
}

func (s *Server) chores() []worker.Chore {
	reconciler := &worker.Reconciler{Store: s.Store, Gate: s.Gate, Workflows: s.Workflows, Log: s.log}
	return slices.Concat(s.RecordChores(), s.guardChores(), []worker.Chore{
		{Name: "wake", Every: 500 * time.Millisecond, Do: reconciler.Wake},
		{Name: "sweep", Every: time.Second, Do: reconciler.Sweep},
		{Name: "beat", Every: 10 * time.Second, Do: reconciler.Beat},
		{Name: "forget", Every: time.Hour, Do: func(ctx context.Context) (bool, error) {
			return false, s.Store.Write(ctx, func(tx *store.Tx) error { return tx.ForgetExpired(time.Now().Add(-forgetAfter)) })
		}},
	})
}

// RecordChores keep the record true, and need no Temporal.
func (c *Core) RecordChores() []worker.Chore {
	return []worker.Chore{
		{Name: "seal", Every: 200 * time.Millisecond, Do: c.Audit.Seal},
		{Name: "second looks", Every: 5 * time.Second, Do: c.Gate.DrawSecondLooks},
		{Name: "watch", Every: 500 * time.Millisecond, Do: c.Gate.Watch},
	}
}

// sealTheRest leaves no unsealed entry behind at a clean stop.
func (s *Server) sealTheRest() error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if err := s.Audit.SealAll(ctx); err != nil {
		s.log.Warn("the last audit entries were not sealed", zap.Error(err))
	}
	return nil
}

// runWorker keeps trying to start a worker, since Temporal may come up after
// the gate does. The gate is not ready until it has.
func (s *Server) runWorker(ctx context.Context, build func(workflows.Client, worker.Steps, func(error)) sdkworker.Worker, started func()) {
	s.starting.Add(1)
	fatal := func(err error) { s.fail(fmt.Errorf("temporal: %w", err)) }
	s.background.Go(func() {
		for warned := false; ctx.Err() == nil; warned = true {
			w := build(s.Workflows, activities.Steps{Gate: s.Gate, Log: s.log}, fatal)
			err := w.Start()
			if err == nil {
				started()
				s.starting.Add(-1)
				<-ctx.Done()
			} else if !warned {
				s.log.Warn("Temporal cannot be reached; trying again", zap.String("address", s.Config.Temporal.Address), zap.Error(err))
			}
			w.Stop()
			select {
			case <-time.After(500 * time.Millisecond):
			case <-ctx.Done():
			}
		}
	})
}
