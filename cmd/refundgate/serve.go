package main

import (
	"context"
	"os"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/demo"
	"github.com/refundgate/refundgate/internal/server"
)

type serveCommand struct {
	configFlag
	Roles []string `help:"The jobs of this process. Only payout reads the write credential." default:"api,ui,worker,payout"`
}

func (c serveCommand) Run(ctx context.Context) error {
	roles, err := server.ParseRoles(c.Roles)
	if err != nil {
		return err
	}
	cfg, err := config.Load(c.Config)
	if err != nil {
		return err
	}
	if err := demo.CheckNotDemo(cfg); err != nil {
		return err
	}
	log, err := server.NewLogger(cfg.Log.Level)
	if err != nil {
		return err
	}
	s, err := server.Start(ctx, cfg, roles, log)
	if err != nil {
		return err
	}
	return s.Wait(ctx)
}

type demoCommand struct {
	configFlag
}

func (c demoCommand) Run(ctx context.Context) error {
	cfg, err := config.Load(c.Config)
	if err != nil {
		return err
	}
	return demo.Run(ctx, cfg, os.Stdout)
}
