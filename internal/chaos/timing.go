package main

import (
	"context"
	"time"

	"github.com/refundgate/refundgate/internal/chaos/fleet"
	"github.com/refundgate/refundgate/internal/chaos/judge"
	"github.com/refundgate/refundgate/internal/chaos/shop"
	"github.com/refundgate/refundgate/refund"
)

// timing is a recovery, measured with no other load or fault. A missed target
// is reported and fails nothing: it says as much about the machine as the gate.
type timing struct {
	what         string
	took, target time.Duration
}

// timeLostReply has the shop pay, lose its reply, and fail lookups until the
// gate's retries are at their slowest. The clock starts as the last one fails.
func (h *harness) timeLostReply(ctx context.Context) {
	if r := h.probe(ctx, "lost-reply", shop.Temper{FirstSend: shop.DropReply, Blind: 2}); r != nil && r.paid(ctx) {
		h.timed("from the provider answering again to a lost reply being settled", h.shop.SightedAt(r.id), 5*time.Second)
	}
}

// timeRestart kills every process in the middle of a send that never lands, so
// the work resumes only once Temporal has given up on the dead activity.
func (h *harness) timeRestart(life, ctx context.Context) {
	r := h.probe(ctx, "restart", shop.Temper{FirstSend: shop.Hang})
	if r == nil {
		return
	}
	await(ctx, h.shop.Sent(r.id), h.within)
	for _, node := range h.fleet.Nodes {
		node.Kill()
	}
	restarted := time.Now()
	if h.check(fleet.Start(life, h.fleet.Nodes)) && r.paid(ctx) {
		h.timed("from a restart of every process to the interrupted refund being paid", restarted, 20*time.Second)
	}
}

func (h *harness) probe(ctx context.Context, name string, temper shop.Temper) *request {
	o := h.sell(mainTenant, name, name, dollars(10), temper)
	return o.submit(ctx, name, o.ask(dollars(1)))
}

func (r *request) paid(ctx context.Context) bool {
	for !r.state.Final {
		if !r.refresh(ctx, 5*time.Second) {
			return false
		}
	}
	return r.state.Status == refund.Succeeded
}

func (h *harness) timed(what string, since time.Time, target time.Duration) {
	h.note(func(*judge.Record) { h.timings = append(h.timings, timing{what, time.Since(since), target}) })
}
