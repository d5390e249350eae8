package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/refundgate/refundgate/refund"
)

type burstCommand struct {
	backing
	For time.Duration `default:"5s" help:"How long the burst lasts; 30s at most."`
}

const (
	gauging    = 300    // refunds that find the gate's capacity
	maxOffered = 20_000 // bounds the load on any machine
)

// Run offers automatic refunds at ten times the rate that the gate can finish
// them, without waiting for answers, and then counts the money.
func (c burstCommand) Run(ctx context.Context) (err error) {
	s, err := newSite(ctx, c.Postgres, gauging+maxOffered)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	users, _, err := s.open(ctx)
	if err != nil {
		return err
	}
	capacity, err := drive(ctx, 16, gauging, func(ctx context.Context, i int) error {
		_, err := users.take(ctx, automatic(i), 0)
		return err
	})
	if err != nil {
		return err
	}
	offered := min(int(10*capacity*min(c.For, 30*time.Second).Seconds()), maxOffered)
	accepted, shed, err := users.offer(ctx, offered, time.Duration(float64(time.Second)/(10*capacity)))
	if err != nil {
		return err
	}
	ended := time.Now()
	for _, id := range accepted {
		if err := users.paid(ctx, id); err != nil {
			return err
		}
	}
	fmt.Printf("capacity %.0f/s; offered %d at ten times that\naccepted %d, all paid %.1f s after the last answer\n", capacity, offered, len(accepted), time.Since(ended).Seconds())
	if len(shed) > 0 {
		fmt.Printf("turned away %d, each with Retry-After: p50 %s, p99 %s\n", len(shed), ms(median(shed)), ms(quantile(shed, 0.99)))
	}
	ledger, err := s.Run(ctx, "sandbox", "ledger")
	if paid := strings.Count(ledger, "succeeded"); err == nil && paid != gauging+len(accepted) {
		return fmt.Errorf("the shop made %d refunds for %d accepted requests", paid, gauging+len(accepted))
	}
	return err
}

func (c clients) offer(ctx context.Context, n int, every time.Duration) (accepted []refund.ID, shed []time.Duration, err error) {
	var calls sync.WaitGroup
	var mu sync.Mutex
	began := time.Now()
	for i := range n {
		time.Sleep(time.Until(began.Add(time.Duration(i) * every)))
		calls.Go(func() {
			sent := time.Now()
			reply, callErr := c.app.Do(ctx, http.MethodPost, "/v1/refunds", automatic(gauging+i), "Idempotency-Key", requestKey)
			took := time.Since(sent)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case reply.Status == http.StatusCreated:
				accepted = append(accepted, idOf(gauging+i))
			case reply.Header.Get("Retry-After") != "":
				shed = append(shed, took)
			default:
				err = cmp.Or(err, answered(reply, callErr))
			}
		})
	}
	calls.Wait()
	return accepted, shed, err
}
