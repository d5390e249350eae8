package embedded

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/server/common/log"
)

const (
	readyTimeout = 30 * time.Second
	readyPoll    = 10 * time.Millisecond
)

// awaitReady asks for a workflow that does not exist. Unlike the health check,
// "not found" has to come from the history shard, by the path that a start takes.
func awaitReady(ctx context.Context, frontend string) error {
	c, err := client.NewLazyClient(client.Options{
		HostPort:  frontend,
		Namespace: namespace,
		Logger:    log.NewSdkLogger(log.NewNoopLogger()),
	})
	if err != nil {
		return err
	}
	defer c.Close()

	return poll(ctx, func(ctx context.Context) error {
		_, err := c.DescribeWorkflowExecution(ctx, "readiness-probe", "")
		if _, ok := errors.AsType[*serviceerror.NotFound](err); ok {
			return nil
		}
		return err
	})
}

func awaitListener(address netip.AddrPort) error {
	return poll(context.Background(), func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address.String())
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// poll calls try until it succeeds, for readyTimeout at most.
func poll(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()

	for {
		err := try(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(readyPoll):
		}
	}
}
