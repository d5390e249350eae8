package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/refund"
)

func TestRestartingEveryRoleUnderLoadLosesNothing(t *testing.T) {
	d := deploy(t, kubernetesSetup(t))
	d.Shop.Fail(
		sandbox.Fault{Route: sandbox.Send, Mode: sandbox.Careless},                                  // so that a second send would show
		sandbox.Fault{Route: sandbox.Send, Mode: sandbox.DelayAfter, Delay: 100 * time.Millisecond}) // so that a stop meets one
	customers := d.beginLoad()

	for _, role := range []string{"api", "ui", "worker", "payout"} {
		if len(d.replicas[role]) != 2 {
			t.Fatalf("%s has %d processes, want 2", role, len(d.replicas[role]))
		}
		for _, r := range d.replicas[role] {
			customers.awaitProgress()
			d.check(r.Process.Stop())
			r.start()
		}
	}
	customers.awaitProgress()
	d.check(customers.finish())

	paid := map[string]int{}
	for _, entry := range must(d.Shop.Refunds(""))(t) {
		if entry.Status != refund.ReceiptSucceeded || entry.Terms.Amount.String() != "5.00 USD" {
			t.Errorf("the ledger holds %+v", entry)
		}
		paid[entry.Terms.OrderID]++
	}
	for n := range customers.begun.Load() {
		if times := paid[loadOrder(n)]; times != 1 {
			t.Errorf("%s was paid %d times, want once", loadOrder(n), times)
		}
	}
	d.expectHealthy()
	t.Logf("%d refunds, and %d calls tried again", len(paid), customers.retried.Load())
}

// load is customers who each take one reviewed refund after another to its end.
type load struct {
	*gate
	desk                  rig.Caller
	clients               *errgroup.Group
	ctx                   context.Context // ends at the first failure
	begun, ended, retried atomic.Int64
	finishing             atomic.Bool
}

const loadClients = 8

func loadOrder(n int64) string { return fmt.Sprint("R", n) }

func (g *gate) beginLoad() *load {
	l := &load{gate: g, desk: g.reviewer("dana")}
	l.clients, l.ctx = errgroup.WithContext(g.t.Context())
	for range loadClients {
		l.clients.Go(func() (err error) {
			for err == nil && !l.finishing.Load() {
				err = l.refund(loadOrder(l.begun.Add(1) - 1))
			}
			return err
		})
	}
	return l
}

func (l *load) finish() error {
	l.finishing.Store(true)
	return l.clients.Wait()
}

func (l *load) awaitProgress() {
	l.t.Helper()
	want := l.ended.Load() + loadClients
	l.eventually(func() error {
		if l.ctx.Err() != nil {
			l.t.Fatal(l.finish())
		}
		if got := l.ended.Load(); got < want {
			return fmt.Errorf("%d refunds have ended, want %d", got, want)
		}
		return nil
	})
}

// refund repeats no call that was answered, so whatever the gate acknowledged
// and then lost stays lost.
func (l *load) refund(order string) error {
	ctx, cancel := context.WithTimeout(l.ctx, patience)
	defer cancel()
	request := ask(order, "5.00 USD")
	request.CustomerID = "customer-" + order
	var r refund.State
	read := func(wait time.Duration) func() error {
		return func() error {
			latest, err := l.App.Get(ctx, r.ID, wait)
			if err == nil {
				r = latest
			}
			return err
		}
	}

	err := l.Shop.Put(refund.OrderDocument{
		ID: order, CustomerID: request.CustomerID, Status: "delivered", Currency: "USD", Paid: "50.00", Refunded: "0",
		PaymentMethods: []refund.PaymentMethodDocument{{ID: "pm_1", Original: true}},
	})
	if err == nil {
		err = l.untilAnswered(func() (err error) { r, err = l.App.Submit(ctx, order, request); return err })
	}
	for err == nil && r.Status == refund.Checking {
		err = l.untilAnswered(read(100 * time.Millisecond))
	}
	if err == nil {
		err = l.untilAnswered(func() error { return l.desk.Decide(ctx, r.ID, approval(r)) })
	}
	for err == nil && !r.Final {
		err = l.untilAnswered(read(time.Second))
	}
	if err != nil || r.Status != refund.Succeeded {
		return errors.Join(err, fmt.Errorf("the request on %s is %s", order, r.Status))
	}
	l.ended.Add(1)
	return nil
}

// untilAnswered tries again when the proxy met a stopped process, or a stopping
// one said to.
func (l *load) untilAnswered(call func() error) error {
	for {
		err := call()
		problem, ok := errors.AsType[*refund.Problem](err)
		if !ok || problem.Status != http.StatusBadGateway && problem.Status != http.StatusServiceUnavailable {
			return err
		}
		l.retried.Add(1)
		time.Sleep(10 * time.Millisecond)
	}
}
