package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/demo"
	"github.com/refundgate/refundgate/internal/providers/sandbox"
	"github.com/refundgate/refundgate/internal/server"
)

type sandboxCommands struct {
	Ledger sandboxLedger `cmd:"" help:"List the refunds that a tenant's sandbox shop has made."`
	Serve  sandboxServe  `cmd:"" help:"Run a sandbox shop on its own, to use as kind: http and tell to fail."`
}

type sandboxLedger struct {
	tenantFlags
	All bool `help:"Include the demo's sample history."`
}

func (c sandboxLedger) Run(ctx context.Context) error {
	return c.reading(ctx, func(core *server.Core) error {
		shop, err := core.Sandbox(c.Tenant)
		if err != nil {
			return err
		}
		refunds, err := shop.Refunds("")
		if err != nil {
			return err
		}
		if all := len(refunds); !c.All {
			if refunds = slices.DeleteFunc(refunds, func(r sandbox.Refund) bool { return demo.InHistory(r.Terms.OrderID) }); len(refunds) < all {
				say("%d refunds of the sample history are left out; --all shows them.", all-len(refunds))
			}
		}
		return printTable([]string{"REFUND", "ORDER", "AMOUNT", "TO", "STATUS", "REQUEST"}, refunds, func(r sandbox.Refund) []string {
			return []string{r.ID, r.Terms.OrderID, r.Terms.Amount.String(), r.Terms.Destination, string(r.Status), string(r.RequestID)}
		})
	})
}

type sandboxServe struct {
	Listen     string `help:"A loopback address." default:"127.0.0.1:9000"`
	Database   string `help:"The shop's own database." default:"sandbox.db" placeholder:"FILE"`
	Orders     string `help:"A JSON array of orders to add. Without it, a new shop gets the samples." placeholder:"FILE"`
	ReadToken  string `help:"The bearer for reads." default:"sandbox-read" env:"SANDBOX_READ_TOKEN"`
	WriteToken string `help:"The bearer for refunds and for /sandbox/." default:"sandbox-write" env:"SANDBOX_WRITE_TOKEN"`
}

func (c sandboxServe) Run(ctx context.Context) error {
	if host, _, err := net.SplitHostPort(c.Listen); err != nil || !config.IsLoopback(host) {
		return fmt.Errorf("--listen: %q is not a loopback host and port", c.Listen)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	shop, err := server.OpenSandbox(c.Database, c.Orders)
	if err != nil {
		return err
	}
	defer shop.Close()
	web := &http.Server{Handler: shop.Handler(c.ReadToken, c.WriteToken), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = web.Close() })
	say("The sandbox shop is at http://%s. No real money moves.", listener.Addr())
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
