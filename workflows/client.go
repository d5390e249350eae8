package workflows

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.uber.org/zap"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// The search attributes, both keywords. They are set once, at the start,
// because each later change would cost a visibility write.
const (
	TenantAttribute = "RefundgateTenant"
	AppAttribute    = "RefundgateApp"
)

const (
	// nudgeWithin is how long a caller waits on Temporal before leaving the
	// matter to the reconciler.
	nudgeWithin = 2 * time.Second
	// nudgesAtOnce keeps a burst in the store, where it can wait, and out of
	// Temporal's queues, where it would time out and be retried.
	nudgesAtOnce = 16
	// CallWithin bounds a call to Temporal.
	CallWithin = 10 * time.Second
)

// Nudger tells Temporal of a change that the store already holds. Neither call
// can fail: the store remembers the debt, and the reconciler pays it.
type Nudger interface {
	// Start starts the workflow of a request that was just admitted.
	Start(ctx context.Context, r store.Request)
	// Wake signals r's workflow, if it is owed a signal.
	Wake(ctx context.Context, r store.Request)
}

// Client starts and signals requests' workflows.
type Client struct {
	Temporal client.Client
	Queue    string
	log      *zap.Logger
	turns    chan struct{}
}

// NewClient returns a Client for one task queue.
func NewClient(temporal client.Client, queue string, log *zap.Logger) Client {
	return Client{temporal, queue, log, make(chan struct{}, nudgesAtOnce)}
}

// Start implements [Nudger].
func (c Client) Start(ctx context.Context, r store.Request) {
	c.nudge(ctx, r, func(ctx context.Context, r store.Request) error {
		return c.execute(ctx, r, enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE, enums.WORKFLOW_ID_CONFLICT_POLICY_FAIL)
	})
}

// Wake implements [Nudger].
func (c Client) Wake(ctx context.Context, r store.Request) {
	if !r.WakeAt.IsZero() {
		c.nudge(ctx, r, c.Signal)
	}
}

// nudge lets a slow call run on after its caller has left: a write that is
// canceled in Temporal's queue is work done for nothing.
func (c Client) nudge(ctx context.Context, r store.Request, call func(context.Context, store.Request) error) {
	patience := time.After(nudgeWithin)
	select {
	case c.turns <- struct{}{}:
	case <-patience:
		return
	}
	done := make(chan struct{})
	go func() {
		defer func() { <-c.turns; close(done) }()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), CallWithin)
		defer cancel()
		if err := call(ctx, r); err != nil && !IsNotRunning(err) {
			c.log.Warn("Temporal was not told; the reconciler will tell it", zap.String("workflow_id", r.WorkflowID), zap.Error(err))
		}
	}()
	select {
	case <-done:
	case <-patience:
	}
}

// Signal sends the decision signal to r's latest run.
func (c Client) Signal(ctx context.Context, r store.Request) error {
	return c.Temporal.SignalWorkflow(ctx, r.WorkflowID, "", DecisionSignal, gate.StepOf(r))
}

// IsNotRunning reports whether Temporal said that there is no such open run.
func IsNotRunning(err error) bool {
	_, notFound := errors.AsType[*serviceerror.NotFound](err)
	return notFound
}

// Standing is what became of a request's latest run.
type Standing int

// The standings of a run.
const (
	Running    Standing = iota + 1
	Missing             // never started, or Temporal lost it
	Terminated          // by an operator
	Closed              // in any other way
	Usurped             // something else runs under its workflow id
)

// Standing looks at r's latest run.
func (c Client) Standing(ctx context.Context, r store.Request) (Standing, error) {
	described, err := c.Temporal.DescribeWorkflowExecution(ctx, r.WorkflowID, "")
	switch info := described.GetWorkflowExecutionInfo(); {
	case IsNotRunning(err):
		return Missing, nil
	case err != nil:
		return 0, err
	case info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_TERMINATED:
		return Terminated, nil
	case info.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING:
		return Closed, nil
	case info.GetTaskQueue() != c.Queue || info.GetType().GetName() != workflowType(r):
		return Usurped, nil
	default:
		return Running, nil
	}
}

// Restart starts a new run of r's workflow, given how the last one stands.
func (c Client) Restart(ctx context.Context, r store.Request, last Standing) error {
	conflict := enums.WORKFLOW_ID_CONFLICT_POLICY_FAIL
	if last == Usurped {
		conflict = enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING
	}
	return c.execute(ctx, r, enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE, conflict)
}

// execute treats a run that someone else has just started as success, which is
// the SDK's default.
func (c Client) execute(ctx context.Context, r store.Request, reuse enums.WorkflowIdReusePolicy, conflict enums.WorkflowIdConflictPolicy) error {
	options := client.StartWorkflowOptions{
		ID: r.WorkflowID, TaskQueue: c.Queue, WorkflowIDReusePolicy: reuse, WorkflowIDConflictPolicy: conflict,
		EnableEagerStart: true, StaticSummary: summary(r),
		TypedSearchAttributes: temporal.NewSearchAttributes(
			temporal.NewSearchAttributeKeyKeyword(TenantAttribute).ValueSet(r.Tenant),
			temporal.NewSearchAttributeKeyKeyword(AppAttribute).ValueSet(r.App)),
	}
	_, err := c.Temporal.ExecuteWorkflow(ctx, options, workflowType(r), r.ID)
	if _, invalid := errors.AsType[*serviceerror.InvalidArgument](err); invalid {
		// A namespace that lacks the attributes must not hold up a refund.
		options.TypedSearchAttributes = temporal.SearchAttributes{}
		_, err = c.Temporal.ExecuteWorkflow(ctx, options, workflowType(r), r.ID)
	}
	return err
}

func workflowType(r store.Request) string {
	if r.Action == refund.CallTool {
		return toolCallType
	}
	return refundType
}

func summary(r store.Request) string {
	switch {
	case r.Action == refund.CallTool:
		return fmt.Sprintf("Tool call asked by `%s`", r.App)
	case r.Terms.Amount.IsZero():
		return fmt.Sprintf("Refund of items, asked by `%s`", r.App)
	default:
		return fmt.Sprintf("Refund of %s, asked by `%s`", r.Terms.Amount, r.App)
	}
}
