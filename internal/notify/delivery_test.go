package notify_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

var everyChannel = store.Channel{Tenant: gatetest.Tenant}

func TestRetriesForThreeDaysUnderOneIDThenWaitsForAnOperator(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		hook := f.hearEverything("")
		hook.answerWith(http.StatusInternalServerError, "no customer u7 here")
		f.denied("none")
		f.flush()
		f.expectBacklog(1, 0)

		var waited time.Duration
		for n := f.undelivered()[0]; !n.DueAt.IsZero(); n = f.expectTrouble("answered 500")[0] {
			wait := n.DueAt.Sub(time.UnixMicro(f.clock.Load()))
			waited += wait
			f.tick(wait)
		}
		f.tick(24 * time.Hour)
		calls := hook.take()
		if len(calls) != 31 || waited < 72*time.Hour || waited > 73*time.Hour {
			t.Fatalf("tried %d times in %s, want 31 in three days", len(calls), waited)
		}
		f.expectBacklog(0, 1)
		if f.logs.Len() != 2 {
			t.Errorf("want one line for the first failure and one for giving up, got %s", f.logged())
		}

		hook.answerWith(http.StatusNoContent, "")
		f.write(func(tx *store.Tx) (int64, error) { return tx.RetryNotices(everyChannel, f.Now()) })
		f.flush()
		if last := hook.take(); len(last) != 1 || last[0].id() != calls[0].id() || last[0].id() == "" {
			t.Fatalf("got %v, want one call with the id %s", last, calls[0].id())
		}
		f.expectBacklog(0, 0)
	})
}

func TestGoneIsGivenUpOnThenDiscardedOrPruned(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		hook := newReceiver(t)
		hook.answerWith(http.StatusGone, "")
		f.start(`webhooks: {a: %[1]s, b: %[1]s}`, hook.webhook(""))
		f.denied("none")
		f.flush()
		f.expectTrouble("answered 410", "answered 410")

		f.write(func(tx *store.Tx) (int64, error) {
			return tx.DiscardNotices(store.Channel{Tenant: gatetest.Tenant, Name: "webhooks.a"})
		})
		f.tick(29 * 24 * time.Hour)
		must(f.collector.Prune(t.Context()))(t)
		if n := f.expectTrouble("answered 410")[0]; n.Channel.Name != "webhooks.b" || n.Tries != 1 {
			t.Errorf("got %+v, want b's notice, tried once", n)
		}

		f.tick(2 * 24 * time.Hour)
		must(f.collector.Prune(t.Context()))(t)
		f.expectTrouble()
	})
}

func TestManyWorkersDeliverEachOnce(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		const requests = 100 // more entries than one batch holds
		hook := f.hearEverything("")
		for i := range requests {
			f.denied(fmt.Sprint("none-", i))
		}
		f.Check(f.log.SealAll(t.Context()))
		f.clock.Store(f.Now().UnixMicro())

		var workers sync.WaitGroup
		for range 4 {
			workers.Go(func() {
				for _, chore := range []func(context.Context) (bool, error){f.collector.Collect, f.couriers[0].Deliver} {
					for more, err := true, error(nil); more; {
						if more, err = chore(t.Context()); err != nil {
							t.Error(err)
							return
						}
					}
				}
			})
		}
		workers.Wait()
		f.flush()

		calls, heard := hook.take(), map[refund.ID]bool{}
		for _, c := range calls {
			heard[c.event(t, hookSecret).Data.ID] = true
		}
		if len(calls) != requests || len(heard) != requests {
			t.Fatalf("got %d calls about %d requests, want %d", len(calls), len(heard), requests)
		}
	})
}

func TestAHungChannelHoldsUpNothingAndItsLeaseRunsOut(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		hung, well := newReceiver(t), newReceiver(t)
		f.start(`timeout: 2m, webhooks: {hung: %s, well: %s}`, hung.webhook(""), well.webhook(""))
		arrived := hung.hang()
		f.denied("none")
		f.collect()
		ctx, stop := context.WithCancel(t.Context())
		var stuck sync.WaitGroup
		stuck.Go(func() { _, _ = f.couriers[0].Deliver(ctx) })
		defer stuck.Wait()
		defer stop()
		<-arrived
		first := hung.take()[0]
		hung.answerWith(http.StatusOK, "")

		f.Expect(f.Approve(f.Submit("A123", "50.00 USD"), "dana"), refund.Succeeded)
		f.deliver()
		well.expect(refund.EventRefundDenied)
		f.tick(2 * time.Minute)
		hung.expect()

		f.tick(10 * time.Second)
		if again := hung.take(); len(again) != 1 || again[0].id() != first.id() {
			t.Fatalf("got %v, want %s again", again, first.id())
		}
	})
}

func TestDownSlowAndRedirectingReceivers(t *testing.T) {
	f := newFixture(t)
	slow, moved, elsewhere := newReceiver(t), newReceiver(t), newReceiver(t)
	moved.answerWith(http.StatusTemporaryRedirect, "", "Location", elsewhere.URL)
	dropping := newReceiver(t)
	dropping.handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	f.start(`webhooks: {moved: %s, dropping: %s}`, moved.webhook(""), dropping.webhook(""))
	f.denied("none")
	f.flush()
	f.expectTrouble("answered 307, and redirects are not followed", "connection dropped")
	elsewhere.expect()

	slow.hang()
	f.start(`timeout: 50ms, webhooks: {slow: %s}`, slow.webhook(""))
	f.denied("other")
	f.flush()
	f.expectTrouble("answered 307, and redirects are not followed", "connection dropped", "timed out")
}

func TestBothSecretsSignWhileOneIsReplaced(t *testing.T) {
	f := newFixture(t)
	hook := newReceiver(t)
	f.start(`webhooks: {all: {url: "%s", secret_env: BOTH_SECRETS, apps: ["*"]}}`, hook.URL)

	f.Check(f.couriers[0].Probe(t.Context(), ""))

	c := hook.take()[0]
	expectSame(t, []refund.EventType{c.event(t, hookSecret).Type, c.event(t, nextSecret).Type}, []refund.EventType{refund.EventTest, refund.EventTest})
}
