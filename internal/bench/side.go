package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/refundgate/refundgate/internal/server"
)

const (
	warmUp = 100
	// idleRefunds are made one at a time, each after a rest, for the latency.
	idleRefunds = 70
	rest        = 25 * time.Millisecond
	// settle lets the server close the workflows of the last receipts.
	settle = time.Second
)

// contender is one side, started.
type contender interface {
	// refund takes the i-th refund from request to receipt, resting before the
	// decision, and returns its workflow's id.
	refund(ctx context.Context, i int, rest time.Duration) (workflowID string, err error)
	// toSend is how long the i-th refund took from its decision to its send.
	toSend(ctx context.Context, i int) (time.Duration, error)
	// check counts the money.
	check(refunds int) error
}

type sideCommand struct {
	load
	Name    string `arg:"" enum:"refundgate,textbook,floor"`
	Profile string `placeholder:"FILE" help:"Write a CPU profile of the timed part."`
}

func (c sideCommand) Run(ctx context.Context) (err error) {
	server.TuneCollector() // for every side alike
	s, err := newSite(ctx, c.Postgres, warmUp+idleRefunds+c.Requests)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	start := map[string]func(context.Context, *site) (contender, client.Client, error){ours: startOurs, textbook: startTextbook, floor: startFloor}[c.Name]
	side, temporal, err := start(ctx, s)
	if err != nil {
		return err
	}
	r, err := c.measure(ctx, side, temporal)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(r)
}

func (c sideCommand) measure(ctx context.Context, side contender, temporal client.Client) (r result, err error) {
	from := func(first int) func(context.Context, int) error {
		return func(ctx context.Context, i int) error {
			_, err := side.refund(ctx, first+i, 0)
			return err
		}
	}
	if _, err := drive(ctx, c.Clients, warmUp, from(0)); err != nil {
		return r, err
	}
	time.Sleep(settle)
	var last string
	for i := warmUp; i < warmUp+idleRefunds; i++ {
		if last, err = side.refund(ctx, i, rest); err != nil {
			return r, err
		}
		took, err := side.toSend(ctx, i)
		if err != nil {
			return r, err
		}
		r.ToSend = append(r.ToSend, took)
	}
	if r.Events, err = countEvents(ctx, temporal, last); err != nil {
		return r, err
	}
	stop, err := c.profile()
	if err != nil {
		return r, err
	}
	r.PerSecond, err = drive(ctx, c.Clients, c.Requests, from(warmUp+idleRefunds))
	stop()
	if err != nil {
		return r, err
	}
	time.Sleep(settle)
	return r, side.check(warmUp + idleRefunds + c.Requests)
}

func countEvents(ctx context.Context, temporal client.Client, workflowID string) (int, error) {
	if err := temporal.GetWorkflow(ctx, workflowID, "").Get(ctx, nil); err != nil {
		return 0, err
	}
	described, err := temporal.DescribeWorkflowExecution(ctx, workflowID, "")
	return int(described.GetWorkflowExecutionInfo().GetHistoryLength()), err
}

func (c sideCommand) profile() (stop func(), err error) {
	if c.Profile == "" {
		return func() {}, nil
	}
	file, err := os.Create(c.Profile)
	if err != nil {
		return nil, fmt.Errorf("--profile: %w", err)
	}
	return func() { pprof.StopCPUProfile(); _ = file.Close() }, pprof.StartCPUProfile(file)
}
