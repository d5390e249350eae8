package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/refundgate/refundgate/internal/rig"
)

// quantile is the smallest value that a share q of the values do not exceed.
func quantile[T cmp.Ordered](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[max(0, int(math.Ceil(q*float64(len(values))))-1)]
}

func median[T cmp.Ordered](values []T) T { return quantile(values, 0.5) }

func ms(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// drive does n pieces of work from a number of clients, each starting its next
// when its last is done, and returns the pieces done a second.
func drive(ctx context.Context, clients, n int, work func(ctx context.Context, i int) error) (float64, error) {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for range clients {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := cmp.Or(ctx.Err(), work(ctx, i)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return float64(n) / time.Since(began).Seconds(), err
}

// timeEach does a piece of work n times, one after another, and returns how long each took.
func timeEach(n int, work func(i int) error) ([]time.Duration, error) {
	took := make([]time.Duration, n)
	for i := range took {
		began := time.Now()
		if err := work(i); err != nil {
			return nil, err
		}
		took[i] = time.Since(began)
	}
	return took, nil
}

// answered turns any answer but 200 into an error.
func answered(reply rig.Reply, err error) error {
	if err == nil && reply.Status != http.StatusOK {
		return fmt.Errorf("answered %d: %.300s", reply.Status, reply.Body)
	}
	return err
}
