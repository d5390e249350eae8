package worker_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	sdkworker "go.temporal.io/sdk/worker"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/refundgate/refundgate/activities"
	"github.com/refundgate/refundgate/internal/embedded"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/worker"
	"github.com/refundgate/refundgate/workflows"
)

// boundaries are every store write, Temporal call and provider call of a
// reviewed refund, in order. The first case keeps the list true.
var boundaries = []string{
	"write 1", "StartWorkflowExecution 1", // admit
	"order 1", "write 2", "RespondWorkflowTaskCompleted 1", // prepare the package
	"write 3", "SignalWorkflowExecution 1", "RespondWorkflowTaskCompleted 2", // decide
	"lookup 1", "order 2", "write 4", "send 1", "write 5", "RespondActivityTaskCompleted 1", // pay
	"RespondWorkflowTaskCompleted 3",
}

func TestMain(m *testing.M) {
	// The cache is the process's, and would outlive a crash that is only staged.
	sdkworker.SetStickyWorkflowCacheSize(0)
	m.Run()
}

func TestACrashAtAnyBoundaryPaysOnce(t *testing.T) {
	server := gatetest.Must(embedded.Start(t.Context(), embedded.Options{
		Dir: t.TempDir(), Listen: "127.0.0.1:0", SearchAttributes: []string{workflows.TenantAttribute, workflows.AppAttribute},
	}))(t)
	defer server.Close()

	// On a busy machine a local try can time out, which crosses more.
	var crossed []string
	for try := 0; try < 5 && len(crossed) != len(boundaries); try++ {
		t.Run("no crash", func(t *testing.T) { crossed = refundThrough(t, server.Address(), "") })
	}
	if !slices.Equal(slices.Sorted(slices.Values(crossed)), slices.Sorted(slices.Values(boundaries))) {
		t.Fatalf("a refund crosses %q", crossed)
	}
	// Most of a case is spent waiting for Temporal's timeouts, so all run at once.
	var cases sync.WaitGroup
	for _, boundary := range boundaries {
		for _, point := range []string{"before " + boundary, "after " + boundary} {
			cases.Go(func() { t.Run(point, func(t *testing.T) { refundThrough(t, server.Address(), point) }) })
		}
	}
	cases.Wait()
}

// refundThrough takes a refund to its end in a process that dies at a point, and
// then in a second. A caller repeats only what was not acknowledged. It returns the
// boundaries that the first crossed.
func refundThrough(t *testing.T, temporal, point string) []string {
	g := gatetest.New(t)
	g.Shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Careless}, sandbox.Fault{Route: sandbox.ReadOrder, Mode: sandbox.Lag})
	first := boot(t, g, temporal, point)
	current := first
	dana := g.Person("dana")
	survive := func(step func(*process) error) {
		t.Helper()
		for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
			err := step(current)
			if current == first && first.ctx.Err() != nil {
				current = boot(t, g, temporal, "")
				current.reconcile(t, g)
			}
			if err == nil {
				return
			}
			if time.Now().After(deadline) {
				t.Fatal(err)
			}
		}
	}
	var r store.Request
	survive(func(p *process) (err error) {
		isNew := false
		if r, isNew, err = p.gate.Admit(t.Context(), g.App, t.Name(), gatetest.Ask("A123", "50.00 USD")); isNew && err == nil {
			p.workflows.Start(t.Context(), r)
		}
		return err
	})
	survive(func(p *process) error {
		r = g.Load(r)
		return expect(r.Status == refund.Pending && p.taskDone(p != first), r)
	})
	survive(func(p *process) error {
		decided, err := p.gate.Decide(t.Context(), dana, r.ID, refund.Decision{Choice: refund.Approve, Fingerprint: r.Fingerprint})
		p.workflows.Wake(t.Context(), decided)
		return err
	})
	survive(func(p *process) error {
		standing, err := p.workflows.Standing(t.Context(), r)
		return errors.Join(err, expect(standing == workflows.Closed && (point == "" || p != first), g.Load(r)))
	})

	g.Expect(r, refund.Succeeded)
	g.ExpectPaid("", "50.00 USD")
	first.mu.Lock()
	defer first.mu.Unlock()
	return slices.Clone(first.crossed)
}

func expect(reached bool, r store.Request) error {
	if !reached {
		return fmt.Errorf("the request is stuck as %s", r.Status)
	}
	return nil
}

// process is a gate and its workers that can die: from then on, nothing that
// they do reaches the store, Temporal or the shop.
type process struct {
	gate      *gate.Gate
	workflows workflows.Client
	shop      interface {
		providers.Orders
		providers.Payments
	}
	ctx   context.Context
	die   context.CancelFunc
	point string

	mu      sync.Mutex
	crossed []string
}

var errDead = status.Error(codes.FailedPrecondition, "the process is dead") // which the SDK does not retry

func boot(t *testing.T, g *gatetest.Gate, temporal, point string) *process {
	p := &process{point: point, shop: gatetest.Must(g.Shop.Connect())(t)}
	p.ctx, p.die = context.WithCancel(t.Context())
	mortal := g.Store.Around(func(_ context.Context, write func() error) error { return p.cross("write", write) })
	p.gate = gate.New(mortal, map[string]gate.Tenant{gatetest.Tenant: {Orders: p, Payments: p, MaxOpen: 1}}, time.Now)
	c := gatetest.Must(client.DialContext(t.Context(), client.Options{
		HostPort: temporal, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
		ConnectionOptions: client.ConnectionOptions{DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(p.intercept)}},
	}))(t)
	t.Cleanup(c.Close)
	p.workflows = workflows.NewClient(c, t.Name(), zap.NewNop())
	steps := activities.Steps{Gate: p.gate, Log: zap.NewNop()}
	for _, w := range []sdkworker.Worker{worker.Workflows(p.workflows, steps, nil), worker.Payouts(p.workflows, steps, nil)} {
		g.Check(w.Start())
		t.Cleanup(w.Stop)
	}
	return p
}

func (p *process) reconcile(t *testing.T, g *gatetest.Gate) {
	reconciler := &worker.Reconciler{Store: g.Store, Gate: p.gate, Workflows: p.workflows, Log: zap.NewNop()}
	var chores sync.WaitGroup
	chores.Go(func() { worker.Chore{Every: 500 * time.Millisecond, Do: reconciler.Wake}.Run(p.ctx, zap.NewNop()) })
	t.Cleanup(chores.Wait)
}

// taskDone keeps the first process's boundaries in one order, by holding the
// decision back until the first workflow task is over.
func (p *process) taskDone(anyway bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return anyway || slices.Contains(p.crossed, "RespondWorkflowTaskCompleted 1")
}

func (p *process) cross(kind string, call func() error) error {
	p.mu.Lock()
	n := 1
	for slices.Contains(p.crossed, fmt.Sprint(kind, " ", n)) {
		n++
	}
	boundary := fmt.Sprint(kind, " ", n)
	p.crossed = append(p.crossed, boundary)
	p.mu.Unlock()
	if p.diesAt("before " + boundary) {
		return errDead
	}
	err := call()
	if p.diesAt("after " + boundary) {
		return errDead
	}
	return err
}

func (p *process) diesAt(point string) bool {
	if point == p.point {
		p.die()
	}
	return p.ctx.Err() != nil
}

func (p *process) intercept(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.ctx, cancel)()
	call := func() error { return invoke(ctx, method, req, reply, cc, opts...) }
	if name := path.Base(method); strings.HasPrefix(name, "Start") || strings.HasPrefix(name, "Signal") || strings.HasPrefix(name, "Respond") {
		return p.cross(name, call)
	}
	if p.ctx.Err() != nil {
		return errDead
	}
	return call()
}

func (p *process) Order(ctx context.Context, id string) (r providers.Reading, err error) {
	err = p.cross("order", func() (err error) { r, err = p.shop.Order(ctx, id); return err })
	return r, err
}

func (p *process) Lookup(ctx context.Context, payout providers.Payout) (r refund.Receipt, err error) {
	err = p.cross("lookup", func() (err error) { r, err = p.shop.Lookup(ctx, payout); return err })
	return r, err
}

func (p *process) Send(ctx context.Context, payout providers.Payout) (r refund.Receipt, err error) {
	err = p.cross("send", func() (err error) { r, err = p.shop.Send(ctx, payout); return err })
	return r, err
}
