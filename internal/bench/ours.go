package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/refund"
)

// clients make refunds as users do, over HTTP.
type clients struct {
	app, reviewer rig.Caller
}

// overHTTP is a side with the gate's real API, store and shop.
type overHTTP struct {
	clients
	*server.Server
	shop *sandbox.Shop
}

func startOurs(ctx context.Context, s *site) (contender, client.Client, error) {
	side, err := startGate(ctx, s, server.AllRoles())
	if err != nil {
		return nil, nil, err
	}
	return side, side.Workflows.Temporal, nil
}

func startGate(ctx context.Context, s *site, roles server.Roles) (side overHTTP, err error) {
	if side.clients, err = s.callers(ctx); err != nil {
		return side, err
	}
	log, err := server.NewLogger("error")
	if err != nil {
		return side, err
	}
	if side.Server, err = server.Start(ctx, s.config, roles, log); err != nil {
		return side, err
	}
	s.onClose(side.Close)
	side.shop, err = side.Sandbox("default")
	return side, err
}

func (c clients) refund(ctx context.Context, i int, rest time.Duration) (string, error) {
	return c.take(ctx, request(i), rest)
}

// take brings a request to its receipt, approving it after a rest if it waits.
func (c clients) take(ctx context.Context, request refund.Request, rest time.Duration) (workflowID string, err error) {
	r, err := c.routed(ctx, request)
	if err == nil && r.Status == refund.Pending {
		time.Sleep(rest)
		err = c.reviewer.Decide(ctx, r.ID, refund.Decision{Choice: refund.Approve, Fingerprint: r.Fingerprint})
	}
	if err != nil {
		return "", err
	}
	return r.WorkflowID, c.paid(ctx, r.ID)
}

// routed repeats a request, as a client would, until it has its route.
func (c clients) routed(ctx context.Context, request refund.Request) (refund.State, error) {
	for {
		r, err := c.app.Submit(ctx, requestKey, request)
		if !errors.Is(err, refund.Overloaded) && (err != nil || r.Status != refund.Checking) {
			return r, err
		}
	}
}

func (c clients) paid(ctx context.Context, id refund.ID) error {
	r, err := c.app.Get(ctx, id, time.Minute)
	if err == nil && r.Status != refund.Succeeded {
		return fmt.Errorf("request %s is %s", id, r.Status)
	}
	return err
}

func (side overHTTP) toSend(ctx context.Context, i int) (time.Duration, error) {
	decisions, err := side.Store.Read(ctx).Decisions(idOf(i))
	if err != nil {
		return 0, err
	}
	paid, err := side.shop.Refunds(request(i).OrderID)
	if err != nil {
		return 0, err
	}
	return paid[0].At.Sub(decisions[0].At), nil
}

func (side overHTTP) check(refunds int) error {
	paid, err := side.shop.Refunds("")
	if err == nil && len(paid) != refunds {
		return fmt.Errorf("the shop made %d refunds for %d requests", len(paid), refunds)
	}
	return err
}
