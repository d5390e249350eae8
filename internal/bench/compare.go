package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"time"
)

// The sides of the comparison.
const (
	ours     = "refundgate"
	textbook = "textbook"
	floor    = "floor"
)

type backing struct {
	Postgres string `placeholder:"URL" help:"Keep the store in this PostgreSQL server, and run Temporal in a process of its own."`
}

type load struct {
	backing
	Requests int `default:"600" help:"Timed refunds a side and round."`
	Clients  int `default:"16"`
}

type compareCommand struct {
	load
	Rounds int `default:"3"`
}

// result is one side's round.
type result struct {
	PerSecond float64
	Events    int             // in one refund's history
	ToSend    []time.Duration // from a decision being recorded to the shop having the refund, when idle
}

// Run gives each side a new process and new files in each round, so that none
// inherits another's tables, caches or backlog.
func (c compareCommand) Run(ctx context.Context) error {
	fmt.Printf("%d reviewed refunds a side and round, %d clients, %d cores\n", c.Requests, c.Clients, runtime.NumCPU())
	sides := []string{ours, textbook, floor}
	rates, toSend, events := map[string][]float64{}, map[string][]time.Duration{}, map[string]int{}
	for round := range c.Rounds {
		for i := range sides {
			side := sides[(i+round)%len(sides)]
			r, err := c.runSide(ctx, side)
			if err != nil {
				return fmt.Errorf("%s: %w", side, err)
			}
			fmt.Printf("round %d  %-10s  %6.1f/s\n", round+1, side, r.PerSecond)
			rates[side], toSend[side], events[side] = append(rates[side], r.PerSecond), append(toSend[side], r.ToSend...), r.Events
		}
	}
	fmt.Printf("\n%-10s  %9s  %6s  %s\n", "", "refunds/s", "events", "decision to send when idle: p50, p99")
	for _, side := range sides {
		fmt.Printf("%-10s  %9.1f  %6d  %s, %s\n", side, median(rates[side]), events[side], ms(median(toSend[side])), ms(quantile(toSend[side], 0.99)))
	}
	fmt.Printf("\nratio textbook %.2f\nratio floor %.2f\n", median(rates[ours])/median(rates[textbook]), median(rates[ours])/median(rates[floor]))
	return nil
}

func (c compareCommand) runSide(ctx context.Context, side string) (r result, err error) {
	self, err := os.Executable()
	if err != nil {
		return r, err
	}
	cmd := exec.CommandContext(ctx, self, "side", side, "--requests", strconv.Itoa(c.Requests), "--clients", strconv.Itoa(c.Clients), "--postgres", c.Postgres)
	cmd.Stderr, cmd.Cancel = os.Stderr, func() error { return cmd.Process.Signal(os.Interrupt) }
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &r)
	}
	return r, err
}
