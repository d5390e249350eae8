package main

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/workflows"
)

// textbookRefund is the gate's own steps as Temporal's samples would write them:
// each a regular activity, handing its result to the next. The store and the
// shop do the same work as for the gate; only Temporal's share differs.
func textbookRefund(ctx workflow.Context, id refund.ID) (gate.Step, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute})
	var (
		a     *textbookSteps
		order refund.OrderDocument
		step  gate.Step
		err   error
	)
	do := func(result, activity any, args ...any) {
		if err == nil {
			err = workflow.ExecuteActivity(ctx, activity, args...).Get(ctx, result)
		}
	}
	do(&order, a.ReadEvidence, id)
	do(nil, a.Route, id, order)
	do(&step, a.PersistPackage, id, order)
	timer, stopTimer := workflow.WithCancel(ctx)
	workflow.NewSelector(ctx).
		AddReceive(workflow.GetSignalChannel(ctx, workflows.DecisionSignal), func(c workflow.ReceiveChannel, _ bool) { c.Receive(ctx, nil) }).
		AddFuture(workflow.NewTimer(timer, step.Deadline.Sub(workflow.Now(ctx))), func(workflow.Future) {}).
		Select(ctx)
	stopTimer()
	do(&step, a.ReadDecision, id)
	do(&order, a.Verify, id, order)
	do(&step, a.Refund, id, order)
	return step, err
}

type textbookSteps struct {
	*server.Server
	shop providers.Orders
}

func (a *textbookSteps) ReadEvidence(ctx context.Context, id refund.ID) (refund.OrderDocument, error) {
	r, err := a.Store.Read(ctx).Request(id)
	if err != nil {
		return refund.OrderDocument{}, err
	}
	reading, err := a.shop.Order(ctx, r.Asked.OrderID)
	return reading.Order.Document(), err
}

func (a *textbookSteps) Route(ctx context.Context, id refund.ID, document refund.OrderDocument) (refund.Route, error) {
	r, readErr := a.Store.Read(ctx).Request(id)
	policy, policyErr := a.Gate.Policy(ctx, "default")
	order, orderErr := document.Order()
	if err := errors.Join(readErr, policyErr, orderErr); err != nil {
		return "", err
	}
	return policy.Judge(policies.Facts{Request: r.Asked.Request, Order: &order, RequestedAt: r.CreatedAt}).Route, nil
}

func (a *textbookSteps) PersistPackage(ctx context.Context, id refund.ID, order refund.OrderDocument) (gate.Step, error) {
	return a.Gate.Assess(context.WithValue(ctx, handedOrder{}, order), runOf(ctx, id))
}

func (a *textbookSteps) ReadDecision(ctx context.Context, id refund.ID) (gate.Step, error) {
	return a.Gate.Look(ctx, runOf(ctx, id))
}

func (a *textbookSteps) Verify(ctx context.Context, id refund.ID, approved refund.OrderDocument) (refund.OrderDocument, error) {
	order, err := a.ReadEvidence(ctx, id)
	if err == nil && !reflect.DeepEqual(order.Items, approved.Items) {
		err = errors.New("the order changed")
	}
	return order, err
}

func (a *textbookSteps) Refund(ctx context.Context, id refund.ID, order refund.OrderDocument) (gate.Step, error) {
	return a.Gate.Pay(context.WithValue(ctx, handedOrder{}, order), runOf(ctx, id))
}

func runOf(ctx context.Context, id refund.ID) gate.Run {
	return gate.Run{WorkflowID: activity.GetInfo(ctx).WorkflowExecution.ID, RequestID: id}
}

// handedOrder gives the gate the order that the step before read, so that the
// shop is not read once more than it is for the gate.
type handedOrder struct{}

func (handedOrder) Order(ctx context.Context, _ string) (providers.Reading, error) {
	order, err := ctx.Value(handedOrder{}).(refund.OrderDocument).Order()
	return providers.Reading{Order: order, Source: "shop"}, err
}

// startTextbook serves the gate's API with the textbook's worker behind it. The
// worker has default options and a client of its own, so no start is eager.
func startTextbook(ctx context.Context, s *site) (contender, client.Client, error) {
	side, err := startGate(ctx, s, server.Roles{server.API, server.UI})
	if err != nil {
		return nil, nil, err
	}
	tenant := side.Tenants["default"]
	steps := &textbookSteps{side.Server, tenant.Orders}
	tenant.Orders = handedOrder{}
	side.Tenants["default"] = tenant
	temporal, err := dial(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	w := sdkworker.New(temporal, s.config.Temporal.TaskQueue, sdkworker.Options{})
	w.RegisterWorkflowWithOptions(textbookRefund, workflow.RegisterOptions{Name: "Refund"})
	for _, step := range []any{steps.ReadEvidence, steps.Route, steps.PersistPackage, steps.ReadDecision, steps.Verify, steps.Refund} {
		w.RegisterActivity(step)
	}
	// It seals its log and watches its refunds too, and needs no reconciler.
	ctx, stop := context.WithCancel(ctx)
	var chores sync.WaitGroup
	for _, chore := range side.RecordChores() {
		chores.Go(func() { chore.Run(ctx, zap.NewNop()) })
	}
	s.onClose(func() error { stop(); chores.Wait(); w.Stop(); return nil })
	return side, temporal, w.Start()
}

func dial(ctx context.Context, s *site) (client.Client, error) {
	options, err := server.TemporalOptions(s.config, zap.NewNop())
	if err != nil {
		return nil, err
	}
	temporal, err := client.DialContext(ctx, options)
	if err == nil {
		s.onClose(func() error { temporal.Close(); return nil })
	}
	return temporal, err
}
