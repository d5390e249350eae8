package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/refundgate/refundgate/internal/chaos/fleet"
	"github.com/refundgate/refundgate/internal/chaos/judge"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/refund"
)

const (
	// callWithin gives up on a process that is frozen, and tries again.
	callWithin = 15 * time.Second
	retryAfter = 500 * time.Millisecond
	// resolveAfter is how long a request is unknown before an operator looks into it.
	resolveAfter = 6 * time.Second
)

// request is an acknowledged request, and its entry in the record.
type request struct {
	order
	state refund.State
	entry *judge.Request
}

// insist repeats a call until it gets a definite answer, and returns any
// refusal. A refusal says nothing of an earlier try that went unanswered.
func (h *harness) insist(ctx context.Context, call func(context.Context) error) (judge.Answer, error) {
	for refused := judge.Refused; ; refused = judge.Unanswered {
		try, cancel := context.WithTimeout(ctx, callWithin)
		err := call(try)
		cancel()
		problem, answered := errors.AsType[*refund.Problem](err)
		switch {
		case err == nil:
			return judge.Counted, nil
		case answered && problem.Status < http.StatusInternalServerError:
			return refused, err
		case !sleep(ctx, retryAfter):
			return judge.Unanswered, nil
		}
		h.count(traffic, "calls tried again", 1)
	}
}

// must is insist for a call that the gate has no reason to refuse. It reports
// false once the run is over.
func (h *harness) must(ctx context.Context, what string, call func(context.Context) error) bool {
	answer, refusal := h.insist(ctx, call)
	if refusal != nil {
		h.fail(fmt.Errorf("%s: %w", what, refusal))
	}
	return answer == judge.Counted
}

func (h *harness) app(tenant string) rig.Caller { return h.fleet.Caller(fleet.API, h.appKeys[tenant]) }

// submit returns nil once the run is over. It enters the request before asking,
// since a request can be paid before its acknowledgement gets through.
func (o order) submit(ctx context.Context, key string, asked refund.Request) *request {
	o.note(func(rec *judge.Record) {
		if id := refund.NewID(o.tenant, o.customer, key); rec.Requests[id] == nil {
			rec.Requests[id] = &judge.Request{Tenant: o.tenant, Asked: asked, SentAt: time.Now()}
		}
	})
	o.submitting.Add(1)
	defer o.submitting.Add(-1)
	r := &request{order: o}
	if !o.must(ctx, "submitting "+key, func(ctx context.Context) (err error) {
		r.state, err = o.app(o.tenant).Submit(ctx, key, asked)
		return err
	}) {
		return nil
	}
	o.note(func(rec *judge.Record) {
		if r.entry = rec.Requests[r.state.ID]; r.entry != nil && !r.entry.Acknowledged {
			r.entry.Acknowledged, o.latest = true, append(o.latest, r.state)
		}
	})
	if r.entry == nil {
		o.fail(fmt.Errorf("the key %s was answered with %s, which nobody asked for", key, r.state.ID))
		return nil
	}
	return r
}

// pursue submits a request and follows it.
func (o order) pursue(ctx context.Context, key string, asked refund.Request, first manner) {
	if r := o.submit(ctx, key, asked); r != nil {
		r.follow(ctx, first)
	}
}

// follow stays with a request to its end. The first round that waits for a
// decision is met in the given manner, and any later one is approved.
func (r *request) follow(ctx context.Context, meet manner) {
	var met refund.Fingerprint
	sure, wait := time.Now(), time.Second
	for ; !r.state.Final; wait = min(wait+time.Second/2, 3*time.Second) {
		if r.state.Status != refund.Unknown {
			sure = time.Now()
		} else if time.Since(sure) > resolveAfter {
			r.resolve(ctx)
		}
		if r.state.Status == refund.Pending && r.state.Fingerprint != met {
			if round, open := r.open(ctx); open {
				meet(ctx, round)
				met, meet, wait = round.Fingerprint, approve, time.Second
			}
		}
		if !r.refresh(ctx, wait) {
			return
		}
	}
}

func (r *request) refresh(ctx context.Context, wait time.Duration) bool {
	id := r.state.ID
	return r.must(ctx, "reading the acknowledged request "+string(id), func(ctx context.Context) (err error) {
		r.state, err = r.app(r.tenant).Get(ctx, id, wait)
		return err
	})
}

func (r *request) cancel(ctx context.Context) {
	r.note(func(*judge.Record) { r.entry.Cancel = judge.Unanswered })
	answer, _ := r.insist(ctx, func(ctx context.Context) error { return r.post(ctx, "cancel", nil) })
	r.note(func(*judge.Record) { r.entry.Cancel = answer })
	r.countAnswer("cancel", answer)
}

func (r *request) post(ctx context.Context, action string, body any) error {
	_, err := rig.As[struct{}](r.app(r.tenant).Do(ctx, http.MethodPost, fmt.Sprintf("/v1/refunds/%s/%s", r.state.ID, action), body))
	return err
}

// resolve tells the gate what the ledger says, once that can no longer change.
// The gate refuses if it has found out for itself meanwhile.
func (r *request) resolve(ctx context.Context) {
	made, certain := r.shop.Bar(r.id, r.state.ID)
	word := []string{"--not-paid", "--reason", "The ledger has no such refund."}
	if made.ID != "" {
		word = []string{"--paid", made.ID}
	}
	if certain && (made.ID == "" || made.Status == refund.ReceiptSucceeded) {
		if _, err := r.fleet.Admin.Run(ctx, append([]string{"resolve", string(r.state.ID), "--tenant", r.tenant}, word...)...); err == nil {
			r.count(traffic, "resolve "+word[0], 1)
			return
		}
	}
	r.shop.Unbar(r.state.ID)
}
