package notify_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/refundgate/refundgate/internal/audit"
	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/gatetest"
	"github.com/refundgate/refundgate/internal/notify"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

const (
	gateURL    = "https://refunds.shop.example"
	autoPolicy = "name: automatic\nrules: [{id: all, when: true, then: auto}]"
)

// fixture is a gate with notifications, whose chores the test runs.
type fixture struct {
	*gatetest.Gate
	t         *testing.T
	log       *audit.Log
	logs      *observer.ObservedLogs
	collector notify.Collector
	couriers  []*notify.Courier
	// clock is the couriers'. It stands still between calls of tick, so a slow
	// machine brings no retry forward.
	clock atomic.Int64
}

// each runs a test on each database.
func each(t *testing.T, test func(*testing.T, *fixture)) {
	gatetest.Each(t, func(t *testing.T, g *gatetest.Gate) { test(t, on(t, g)) })
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return on(t, gatetest.New(t))
}

func on(t *testing.T, g *gatetest.Gate) *fixture {
	return &fixture{Gate: g, t: t, log: audit.New(g.Store, audit.Options{Dir: t.TempDir()})}
}

// load reads the body of a tenant's `notify`, given as the inside of a YAML flow mapping.
func load(t *testing.T, source string) (config.Notify, error) {
	file := filepath.Join(t.TempDir(), "refundgate.yaml")
	text := "tenants:\n  default:\n    orders: {kind: sandbox}\n    payments: {kind: sandbox}\n    notify: {" + source + "}\n"
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.Load(file)
	return cfg.Tenants[gatetest.Tenant].Notify, err
}

// start is a worker's start with a configuration, at first or again.
func (f *fixture) start(format string, args ...any) {
	f.t.Helper()
	channels := notify.Channels(gatetest.Tenant, must(load(f.t, fmt.Sprintf(format, args...)))(f.t))
	f.collector = notify.Collector{Store: f.Store, Channels: channels, Now: f.Now}
	f.Check(f.collector.Open(f.t.Context()))
	f.Check(f.collector.CloseOthers(f.t.Context(), []string{gatetest.Tenant}))
	core, logs := observer.New(zap.InfoLevel)
	post := notify.Post{Store: f.Store, URL: gateURL, Log: zap.New(core), Now: func() time.Time { return time.UnixMicro(f.clock.Load()) }}
	f.logs, f.couriers = logs, nil
	for _, channel := range channels {
		f.couriers = append(f.couriers, must(post.Courier(channel))(f.t))
	}
}

// collect seals and collects all that has happened, and sets the couriers' clock.
func (f *fixture) collect() {
	f.t.Helper()
	f.Check(f.log.SealAll(f.t.Context()))
	for more := true; more; {
		more = must(f.collector.Collect(f.t.Context()))(f.t)
	}
	f.clock.Store(max(f.clock.Load(), f.Now().UnixMicro()))
}

// deliver runs each courier until it has nothing to do.
func (f *fixture) deliver() {
	f.t.Helper()
	for _, courier := range f.couriers {
		for more := true; more; {
			more = must(courier.Deliver(f.t.Context()))(f.t)
		}
	}
}

// flush is collect and deliver.
func (f *fixture) flush() {
	f.t.Helper()
	f.collect()
	f.deliver()
}

// tick moves both clocks on by exactly d, and delivers.
func (f *fixture) tick(d time.Duration) {
	f.t.Helper()
	f.Advance(d)
	f.clock.Add(d.Microseconds())
	f.deliver()
}

func (f *fixture) write(do func(*store.Tx) (int64, error)) (n int64) {
	f.t.Helper()
	f.Check(f.Store.Write(f.t.Context(), func(tx *store.Tx) (err error) { n, err = do(tx); return err }))
	return n
}

// denied makes a request that ends at once.
func (f *fixture) denied(order string) store.Request {
	f.t.Helper()
	return f.Expect(f.Submit(order, "5.00 USD"), refund.Denied)
}

func (f *fixture) undelivered() []store.Notice {
	f.t.Helper()
	return must(f.Store.Read(f.t.Context()).UndeliveredNotices(gatetest.Tenant, time.UnixMicro(f.clock.Load()), 1000))(f.t)
}

// expectTrouble stops the test unless the undelivered notices failed for just these reasons.
func (f *fixture) expectTrouble(want ...string) []store.Notice {
	f.t.Helper()
	var got []string
	notices := f.undelivered()
	for _, n := range notices {
		got = append(got, n.Trouble)
	}
	expectSame(f.t, got, want)
	return notices
}

// expectBacklog checks the counts of the only channel.
func (f *fixture) expectBacklog(overdue, abandoned int) {
	f.t.Helper()
	got := must(f.Store.Read(f.t.Context()).NoticeBacklogs(f.Now()))(f.t)
	if len(got) != 1 || got[0].Overdue != overdue || got[0].Abandoned != abandoned {
		f.t.Fatalf("the backlog is %+v, want %d overdue and %d abandoned", got, overdue, abandoned)
	}
}

func (f *fixture) logged() string { return fmt.Sprint(f.logs.AllUntimed()) }

func expectSame[T cmp.Ordered](t *testing.T, got, want []T) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func expectNoText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func must[T any](value T, err error) func(testing.TB) T { return gatetest.Must(value, err) }
