package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/chaos/judge"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

// violations is the error of a run in which the gate broke a promise.
type violations []judge.Violation

func (v violations) Error() string {
	const most = 20
	var text strings.Builder
	fmt.Fprintf(&text, "violations: %d", len(v))
	for _, violation := range v[:min(len(v), most)] {
		fmt.Fprintf(&text, "\n  %s", violation)
	}
	return text.String()
}

// keepJudging ends the run at the first wrong payment, while the logs still end there.
func (h *harness) keepJudging(ctx context.Context) {
	for sleep(ctx, max(5*time.Second, time.Duration(h.requests)*2*time.Millisecond)) {
		ledger, err := h.shop.Ledger()
		if !h.check(err) {
			return
		}
		h.note(func(rec *judge.Record) {
			if found := rec.Money(ledger); len(found) > 0 {
				h.fail(violations(found))
			}
			h.say("%d requests acknowledged, %d refunds", len(h.latest), len(ledger))
		})
	}
}

const (
	// agreeWithin outlasts the gate's third lookup of a paid refund, at 160 s. A
	// kill can cost it the first or second.
	agreeWithin = 3 * time.Minute
	judgeWithin = time.Minute
)

// verdict waits, within the bound, for the gate to agree with the ledger, and
// then judges everything.
func (h *harness) verdict(life, bounded context.Context) error {
	ctx, cancel := context.WithTimeoutCause(life, agreeWithin+judgeWithin, errors.New("the gate did not answer for the verdict"))
	defer cancel()
	for began := time.Now(); ; {
		states := h.states(ctx)
		ledger, err := h.shop.Ledger()
		if err = errors.Join(err, context.Cause(ctx)); err != nil {
			return err
		}
		var found violations
		h.note(func(rec *judge.Record) { found = rec.Endings(ledger, states) })
		if len(found) == 0 || time.Since(began) > agreeWithin || !sleep(bounded, 2*time.Second) {
			return h.finalVerdict(ctx, ledger, states, found)
		}
	}
}

func (h *harness) finalVerdict(ctx context.Context, ledger []judge.Refund, states map[refund.ID]refund.State, found violations) error {
	for _, state := range states {
		h.count(endings, string(state.Status), 1)
	}
	log, err := h.auditLog(ctx)
	if err != nil {
		return err
	}
	h.note(func(rec *judge.Record) {
		found = slices.Concat(rec.Money(ledger), found, rec.Audit(ledger, states, log))
	})
	out, err := h.fleet.Admin.Run(ctx, "audit", "verify")
	summary, _, _ := strings.Cut(out, "\n")
	if h.say("audit verify: %s", summary); len(found) > 0 {
		return errors.Join(found, err)
	}
	return err
}

// states lists every request that the gate has.
func (h *harness) states(ctx context.Context) map[refund.ID]refund.State {
	states := map[refund.ID]refund.State{}
	for _, tenant := range tenants {
		for cursor := new(""); cursor != nil; {
			var page refund.Page[refund.State]
			h.must(ctx, "listing the requests", func(ctx context.Context) (err error) {
				page, err = rig.As[refund.Page[refund.State]](h.app(tenant).Do(ctx, http.MethodGet, "/v1/refunds?limit=200&cursor="+*cursor, nil))
				return err
			})
			for _, state := range page.Items {
				states[state.ID] = state
			}
			cursor = page.Next
		}
	}
	return states
}

func (h *harness) auditLog(ctx context.Context) (log map[refund.ID][]store.Entry, err error) {
	log = map[refund.ID][]store.Entry{}
	h.note(func(rec *judge.Record) {
		for id, request := range rec.Requests {
			if log[id], err = h.fleet.Store.Read(ctx).Entries(request.Tenant, id); err != nil {
				return
			}
		}
	})
	return log, err
}
