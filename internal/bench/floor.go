package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"go.uber.org/zap"

	"github.com/refundgate/refundgate/activities"
	"github.com/refundgate/refundgate/internal/embedded"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/worker"
	"github.com/refundgate/refundgate/workflows"
)

// bareTemporal is the gate's own workflow and worker options with empty steps:
// no HTTP, no store and no shop.
type bareTemporal struct {
	workflows workflows.Client
	flights   sync.Map // by request id
	sends     atomic.Int64
}

type flight struct {
	routed, paid    chan struct{}
	decided, sentAt time.Time
}

func startFloor(ctx context.Context, s *site) (contender, client.Client, error) {
	if s.config.Temporal.Address == "" {
		server, err := embedded.Start(ctx, embedded.Options{
			Dir: s.Dir, Listen: s.config.Temporal.Listen, SearchAttributes: []string{workflows.TenantAttribute, workflows.AppAttribute},
		})
		if err != nil {
			return nil, nil, err
		}
		s.onClose(server.Close)
	}
	temporal, err := dial(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	side := &bareTemporal{workflows: workflows.NewClient(temporal, s.config.Temporal.TaskQueue, zap.NewNop())}
	flows, payouts := worker.Workflows(side.workflows, side, nil), worker.Payouts(side.workflows, side, nil)
	s.onClose(func() error { flows.Stop(); payouts.Stop(); return nil })
	return side, temporal, errors.Join(flows.Start(), payouts.Start())
}

func (side *bareTemporal) RegisterReads(r sdkworker.ActivityRegistry) {
	side.register(r, activities.Assess, func(f *flight) gate.Step {
		tell(f.routed)
		return gate.Step{Next: gate.Wait, Status: refund.Pending, Deadline: time.Now().Add(72 * time.Hour)}
	})
	side.register(r, activities.Look, func(*flight) gate.Step { return gate.Step{Next: gate.Pay, Status: refund.Paying} })
}

func (side *bareTemporal) RegisterPay(r sdkworker.ActivityRegistry) {
	side.register(r, activities.Pay, func(f *flight) gate.Step {
		f.sentAt = time.Now()
		side.sends.Add(1)
		tell(f.paid)
		return gate.Step{Next: gate.Stop, Status: refund.Succeeded}
	})
}

func (side *bareTemporal) register(r sdkworker.ActivityRegistry, name activities.Name, step func(*flight) gate.Step) {
	r.RegisterActivityWithOptions(func(id refund.ID) (gate.Step, error) { return step(side.flight(id)), nil }, activity.RegisterOptions{Name: string(name)})
}

func (side *bareTemporal) flight(id refund.ID) *flight {
	f, _ := side.flights.LoadOrStore(id, &flight{routed: make(chan struct{}, 1), paid: make(chan struct{}, 1)})
	return f.(*flight)
}

// tell does not block a step that Temporal runs twice.
func tell(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func hear(ctx context.Context, c chan struct{}) error {
	select {
	case <-c:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (side *bareTemporal) refund(ctx context.Context, i int, rest time.Duration) (string, error) {
	r := store.Request{ID: idOf(i), WorkflowID: "refund/" + string(idOf(i)), Tenant: "default", App: "bench"}
	f := side.flight(r.ID)
	if err := side.workflows.Restart(ctx, r, workflows.Missing); err != nil {
		return "", err
	}
	if err := hear(ctx, f.routed); err != nil {
		return "", err
	}
	time.Sleep(rest)
	f.decided = time.Now()
	if err := side.workflows.Signal(ctx, r); err != nil {
		return "", err
	}
	return r.WorkflowID, hear(ctx, f.paid)
}

func (side *bareTemporal) toSend(_ context.Context, i int) (time.Duration, error) {
	f := side.flight(idOf(i))
	return f.sentAt.Sub(f.decided), nil
}

func (side *bareTemporal) check(refunds int) error {
	if sends := int(side.sends.Load()); sends < refunds {
		return fmt.Errorf("%d of %d workflows reached their send", sends, refunds)
	}
	return nil
}
