package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/providers"
	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/policies"
	"github.com/refundgate/refundgate/refund"
)

// The past is spread over these days before today, so its refunds are no longer watched.
const (
	pastBegins = 85 * 24 * time.Hour
	pastEnds   = 35 * 24 * time.Hour
)

// writePast puts n reviewed and paid refunds in the store, through the real
// gate with its clock set back. It needs neither Temporal nor a shop.
func writePast(ctx context.Context, s *site, first, n int) (err error) {
	core, err := server.Open(ctx, s.config, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, core.Close()) }()
	var ago atomic.Int64
	ago.Store(int64(pastBegins))
	now := func() time.Time { return time.Now().Add(-time.Duration(ago.Load())) }
	g := gate.New(core.Store, map[string]gate.Tenant{"default": {Orders: obliging{}, Payments: obliging{}, Provider: "sandbox", MaxOpen: 1}}, now)
	person, err := core.Auth.AddReviewer(ctx, "admin:bench", "default", "past@shop.example")
	if err != nil {
		return err
	}
	rules, err := policies.Parse([]byte(policy))
	if err == nil {
		_, err = g.Publish(ctx, "admin:bench", "default", rules, time.Time{})
	}
	const batch = 500 // the clock moves only between batches, so no evidence goes stale
	for done := 0; done < n && err == nil; done += batch {
		ago.Store(int64(pastBegins - time.Duration(float64(pastBegins-pastEnds)*float64(done)/float64(n))))
		_, err = drive(ctx, 64, min(batch, n-done), func(ctx context.Context, i int) error { return payOne(ctx, g, person, first+done+i) })
	}
	ago.Store(0)
	for more := true; more && err == nil; {
		more, err = g.Watch(ctx)
	}
	return errors.Join(err, core.Audit.SealAll(ctx))
}

func payOne(ctx context.Context, g *gate.Gate, person store.Reviewer, i int) error {
	r, _, err := g.Admit(ctx, auth.Agent{Tenant: "default", App: "bench"}, requestKey, request(i))
	if err != nil {
		return err
	}
	run := gate.Run{WorkflowID: r.WorkflowID, RequestID: r.ID}
	step, err := g.Assess(ctx, run)
	if err == nil {
		_, err = g.Decide(ctx, person, r.ID, refund.Decision{Choice: refund.Approve, Fingerprint: step.Fingerprint})
	}
	for paid := false; err == nil && !paid; paid = step.Status == refund.Succeeded {
		step, err = g.Pay(ctx, run)
		if _, later := errors.AsType[*gate.Later](err); later {
			err = nil // the machine is so busy that the evidence went stale
		}
	}
	return err
}

// obliging has every numbered order, and pays whatever it is sent.
type obliging struct{}

func (obliging) Order(_ context.Context, id string) (reading providers.Reading, err error) {
	var i int
	if _, err := fmt.Sscanf(id, "order-%d", &i); err != nil {
		return reading, err
	}
	reading.Source = "shop"
	reading.Order, err = order(i, 3).Order()
	return reading, err
}

func (obliging) Lookup(context.Context, providers.Payout) (refund.Receipt, error) {
	return refund.Receipt{}, providers.ErrNotFound
}

func (obliging) Send(_ context.Context, p providers.Payout) (refund.Receipt, error) {
	return refund.Receipt{ID: "past-" + p.Key, Status: refund.ReceiptSucceeded}, nil
}
