package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/refundgate/refundgate/internal/chaos/fleet"
	"github.com/refundgate/refundgate/internal/chaos/judge"
	"github.com/refundgate/refundgate/internal/chaos/shop"
	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/refund"
)

// The load waits for a gate that is down or behind: no story begins while this
// many are under way, or this many submissions wait for their answers.
const mostOpen, mostSubmitting = 250, 16

var errOutOfTime = errors.New("the time bound has passed")

// harness is one run. Whatever cannot go on calls fail, which ends the context
// that all the rest runs under; so its parts return no errors.
type harness struct {
	options
	fail     context.CancelCauseFunc
	began    time.Time
	shop     *shop.Shop
	fleet    *fleet.Fleet
	temporal client.Client
	appKeys  map[string]string // by tenant
	staff    staff

	submitting atomic.Int32

	mu      sync.Mutex
	record  judge.Record
	latest  []refund.State // as acknowledged, oldest first
	counts  map[section]map[string]int
	timings []timing
}

func execute(parent context.Context, o options, dir string) (err error) {
	ctx, fail := context.WithCancelCause(parent)
	defer fail(nil)
	h := &harness{options: o, fail: fail, began: time.Now(), appKeys: map[string]string{}, counts: map[section]map[string]int{}}
	h.record = judge.Record{
		Requests: map[refund.ID]*judge.Request{}, Orders: map[string][]judge.Version{}, Tenants: map[string]*judge.Tenant{},
		Removed: map[string]time.Time{}, Itemized: o.provider == sandboxProvider,
	}
	if h.shop, err = shop.Open(ctx, h.paymentsKind(), h.random("shop"), fail); err != nil {
		return err
	}
	defer h.shop.Close()
	site := rig.Site{Binary: o.binary, Dir: dir, Env: []string{"SHOP_READ=" + shop.ReadToken, "SHOP_WRITE=" + shop.WriteToken}}
	if h.fleet, err = fleet.Prepare(ctx, fleet.Options{Site: site, Tenants: h.tenantsConfig(), Postgres: o.postgres, Fail: fail}); err != nil {
		return err
	}
	defer func() {
		fail(nil)
		keep := o.keeps(parent, err)
		if err = errors.Join(err, h.fleet.Close(keep)); keep && h.fleet.Database != nil {
			fmt.Println("The store is kept in the schema", h.fleet.Database.Schema())
		}
	}()
	quiet := log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	if h.temporal, err = client.NewLazyClient(client.Options{HostPort: h.fleet.Temporal, Logger: quiet}); err != nil {
		return err
	}
	defer h.temporal.Close()
	return h.report(h.run(ctx))
}

func (h *harness) paymentsKind() config.Kind {
	if h.provider == stripeProvider {
		return config.Stripe
	}
	return config.HTTP
}

// run gives the processes ctx, so that they outlive the time bound and can be
// asked what was left open.
func (h *harness) run(ctx context.Context) error {
	bounded, cancel := context.WithTimeoutCause(ctx, h.within, errOutOfTime)
	defer cancel()
	h.establish(bounded)
	h.check(fleet.Start(ctx, h.fleet.Nodes))
	go h.keepJudging(bounded)
	h.storm(ctx, bounded)
	if h.measure && bounded.Err() == nil {
		h.timeLostReply(bounded)
		h.timeRestart(ctx, bounded)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return cmp.Or(h.verdict(ctx, bounded), context.Cause(bounded))
}

// storm begins stories at a steady rate, sets off each fault when its share of
// them has begun, and returns once all have ended.
func (h *harness) storm(life, ctx context.Context) {
	var stories, faults sync.WaitGroup
	tracks, random, open := h.tracks(life), h.random("stories"), make(chan struct{}, mostOpen)
	for _, t := range tracks {
		faults.Go(func() { t.run(ctx) })
	}
	for n, begun := 1, 0; begun < h.requests && ctx.Err() == nil; n++ {
		kind, s := pick(random, storyKinds), h.newStory(n)
		open <- struct{}{}
		for h.submitting.Load() >= mostSubmitting && ctx.Err() == nil {
			sleep(ctx, 10*time.Millisecond)
		}
		stories.Go(func() { kind.tell(ctx, s); <-open })
		h.count(storiesTold, kind.name, 1)
		begun += kind.requests
		for _, t := range tracks {
			t.advance(ctx, float64(begun)/float64(h.requests))
		}
		sleep(ctx, time.Duration(kind.requests)*time.Second/time.Duration(h.rate))
	}
	for _, t := range tracks {
		close(t.due)
	}
	faults.Wait()
	if ctx.Err() == nil {
		h.say("every story has begun, and the last process is back")
	}
	stories.Wait()
	h.shop.Calm()
}

// random is a stream of its own for each name, so that one part's draws do not
// depend on another's timing.
func (h *harness) random(name string) *rand.Rand {
	var seed [32]byte
	copy(seed[:], fmt.Sprintf("%x %s", h.seed, name))
	return rand.New(rand.NewChaCha8(seed))
}

// check fails the run on an error, and reports whether there was none.
func (h *harness) check(err error) bool {
	if err != nil {
		h.fail(err)
	}
	return err == nil
}

// note reads or changes the record.
func (h *harness) note(use func(*judge.Record)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	use(&h.record)
}

// sleep reports whether ctx is still live.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// await waits for an event, for a while at most.
func await(ctx context.Context, event <-chan struct{}, patience time.Duration) {
	select {
	case <-event:
	case <-time.After(patience):
	case <-ctx.Done():
	}
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

// weighted is a choice, and how often to make it beside the others.
type weighted[T any] struct {
	weight int
	choice T
}

func pick[T any](random *rand.Rand, choices []weighted[T]) T {
	total := 0
	for _, c := range choices {
		total += c.weight
	}
	n, i := random.IntN(total), 0
	for ; n >= choices[i].weight; i++ {
		n -= choices[i].weight
	}
	return choices[i].choice
}
