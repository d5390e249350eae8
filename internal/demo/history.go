package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

const (
	historyDays     = 28
	historyRequests = 140
	historyPrefix   = "SAMPLE-"
)

// InHistory reports whether an order belongs to the demo's sample history.
func InHistory(orderID string) bool { return strings.HasPrefix(orderID, historyPrefix) }

// history plays four made-up weeks through a real gate, whose clock it sets.
type history struct {
	*gate.Gate
	ctx    context.Context
	store  *store.Store
	auth   *auth.Auth
	shop   *sandbox.Shop
	random *rand.Rand
	clock  time.Time
	end    time.Time // of the last request

	apps                                []auth.Agent
	careful, hasty, finance, supervisor store.Reviewer
	err                                 error // the first failure; every step after it does nothing
}

func addHistory(ctx context.Context, cfg config.Config) error {
	core, err := server.Open(ctx, cfg, nil)
	if err != nil {
		return err
	}
	shop, err := core.Sandbox(tenant)
	if err == nil {
		err = seedHistory(ctx, core.Store, shop, time.Now())
	}
	return errors.Join(err, core.Close())
}

// seedHistory gives a store that has never been used a sample history, in which
// every request has ended. No worker may be running: it takes the workflows'
// steps itself, and owes them nothing afterwards.
func seedHistory(ctx context.Context, s *store.Store, shop *sandbox.Shop, now time.Time) error {
	used, err := s.Read(ctx).HasRequests()
	if err != nil || used {
		return err
	}
	if published, err := s.Read(ctx).Publications(tenant); err != nil || len(published) > 0 {
		return err
	}
	connector, err := shop.Connect()
	if err != nil {
		return err
	}
	// Half a history would stay for good, so Ctrl-C waits for the rest.
	h := &history{ctx: context.WithoutCancel(ctx), store: s, shop: shop, random: rand.New(rand.NewPCG(1, 4))}
	clock := func() time.Time { return h.clock }
	h.Gate = gate.New(s, map[string]gate.Tenant{tenant: {Orders: connector, Payments: connector, Provider: "sandbox", MaxOpen: 20}}, clock)
	h.auth = auth.New(s, clock)
	h.play(now)
	if h.err != nil {
		return fmt.Errorf("making the sample history: %w", h.err)
	}
	return nil
}

func (h *history) play(now time.Time) {
	// It ends before the limits' window begins, so it takes no room in them.
	h.end = now.UTC().Add(-30 * time.Hour)
	h.clock = h.end.AddDate(0, 0, -historyDays)
	h.setUp()
	returns := h.inventReturns(h.clock, h.end)
	orders := make([]refund.OrderDocument, len(returns))
	for i, r := range returns {
		orders[i] = r.order
	}
	h.do(func() error { return h.shop.Put(orders...) })
	var ended []store.Request
	for i, r := range returns {
		ended = append(ended, h.live(i, r))
	}
	h.clock = h.end.Add(5 * time.Hour)
	h.lookBack(ended)
	h.retire(ended)
}

func (h *history) do(step func() error) {
	if h.err == nil {
		h.err = step()
	}
}

func (h *history) setUp() {
	h.do(func() error {
		example, err := policies.Parse(policies.Example())
		if err == nil {
			_, err = h.Publish(h.ctx, actor, tenant, example, time.Time{})
		}
		return err
	})
	h.apps = []auth.Agent{{Tenant: tenant, App: "sample-chat"}, {Tenant: tenant, App: "sample-email"}}
	h.careful, h.hasty = h.addPerson("sample-careful", refund.Reviewer, "finance"), h.addPerson("sample-hasty", refund.Reviewer, "finance")
	h.supervisor = h.addPerson("sample-lead", refund.Supervisor, refund.Auditor)
	h.finance = h.addPerson("sample-finance", "finance")
}

func (h *history) addPerson(name string, roles ...refund.Role) (person store.Reviewer) {
	h.do(func() (err error) {
		person, err = h.auth.AddReviewer(h.ctx, actor, tenant, name+"@shop.example", roles...)
		return err
	})
	return person
}

// live takes one return from its request to its end.
func (h *history) live(n int, sample sampleReturn) (r store.Request) {
	h.clock = sample.at
	app := h.apps[h.random.IntN(3)/2]
	h.do(func() (err error) {
		r, _, err = h.Admit(h.ctx, app, sample.order.ID, sample.request)
		return err
	})
	h.step(&r, h.Assess)
	h.misbehave(n, app, sample.request, r)
	if r.Status == refund.Pending {
		h.review(&r, sample)
	}
	if r.Status == refund.Paying {
		h.pay(n, &r)
	}
	return r
}

// step takes one of a workflow's steps, a moment later.
func (h *history) step(r *store.Request, take func(context.Context, gate.Run) (gate.Step, error)) {
	h.clock = h.clock.Add(time.Duration(100+h.random.IntN(400)) * time.Millisecond)
	h.do(func() error {
		_, err := take(h.ctx, gate.Run{WorkflowID: r.WorkflowID, RequestID: r.ID})
		if _, later := errors.AsType[*gate.Later](err); err == nil || later {
			*r, err = h.store.Read(h.ctx).Request(r.ID)
		}
		return err
	})
}

func (h *history) pay(n int, r *store.Request) {
	if n%50 == 20 { // the provider pays, and its answer is lost
		h.shop.Fail(sandbox.Fault{Route: sandbox.Send, Mode: sandbox.AnswerAfter, Times: 1})
		h.step(r, h.Pay)
	}
	h.step(r, h.Pay)
}

// retire takes the history off the watcher's and the reconciler's lists, and its
// people off the desk.
func (h *history) retire(ended []store.Request) {
	h.do(func() error {
		return h.store.Write(h.ctx, func(tx *store.Tx) error {
			for _, r := range ended {
				if _, err := tx.MoveWatch(r, time.Time{}); err != nil {
					return err
				}
				if err := tx.Woken(r); err != nil {
					return err
				}
			}
			return nil
		})
	})
	for _, person := range []store.Reviewer{h.careful, h.hasty, h.finance, h.supervisor} {
		h.do(func() error { return h.auth.RemoveReviewer(h.ctx, actor, tenant, person.Email) })
	}
}
