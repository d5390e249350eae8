package main

import (
	"cmp"
	"context"
	"os"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/demo"
	"github.com/refundgate/refundgate/internal/server"
)

type roleFlags struct {
	configFlag
	Roles []string `help:"The jobs that run here. Only payout reads the write credential." default:"api,ui,worker,payout"`
}

func (f roleFlags) load() (config.Config, server.Roles, error) {
	roles, rolesErr := server.ParseRoles(f.Roles)
	cfg, configErr := config.Load(f.Config)
	return cfg, roles, cmp.Or(rolesErr, configErr)
}

type serveCommand struct{ roleFlags }

func (c serveCommand) Run(ctx context.Context) error {
	cfg, roles, err := c.load()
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
