package main

import (
	"context"
	"errors"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/refund"
)

type pauseCommand struct{ tenantFlags }

func (c pauseCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(core *server.Core) error {
		if err := core.Gate.Pause(ctx, admin(), c.Tenant); err != nil {
			return err
		}
		say("Tenant %s is paused: nothing more is sent until `refundgate resume`.", c.Tenant)
		return nil
	})
}

type resumeCommand struct{ tenantFlags }

func (c resumeCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(core *server.Core) error {
		if err := core.Gate.Resume(ctx, admin(), c.Tenant); err != nil {
			return err
		}
		say("Tenant %s is sending again.", c.Tenant)
		return nil
	})
}

type resolveCommand struct {
	tenantFlags
	ID      refund.ID `arg:"" help:"The request."`
	Paid    string    `help:"It was paid, and this is the provider's id for the refund." placeholder:"RECEIPT"`
	NotPaid bool      `help:"No money moved."`
	Reason  string    `help:"How you know. Required with --not-paid." placeholder:"TEXT"`
}

func (c resolveCommand) Run(ctx context.Context) error {
	if c.NotPaid == (c.Paid != "") {
		return errors.New("give either --paid RECEIPT or --not-paid")
	}
	return c.with(ctx, func(core *server.Core) error {
		r, err := core.Gate.Resolve(ctx, admin(), c.Tenant, c.ID, gate.Resolution{ReceiptID: c.Paid, Reason: c.Reason})
		if err == nil {
			say("Request %s is now %s.", r.ID, r.Status)
		}
		return err
	})
}
