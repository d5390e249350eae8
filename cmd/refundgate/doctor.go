package main

import (
	"context"
	"fmt"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/doctor"
	"github.com/refundgate/refundgate/internal/server"
)

type doctorCommand struct {
	configFlag
	Roles []string `help:"Check the credentials of these roles." default:"api,ui,worker,payout"`
}

func (c doctorCommand) Run(ctx context.Context) error {
	roles, err := server.ParseRoles(c.Roles)
	if err != nil {
		return err
	}
	cfg, err := config.Load(c.Config)
	if err != nil {
		return err
	}
	failed := 0
	doctor.Examine(ctx, cfg, roles, func(f doctor.Finding) {
		if fmt.Printf("%-4s  %s: %s\n", f.Level, f.Check, printable(f.Says)); f.Level == doctor.Fail {
			failed++
		}
	})
	if failed > 0 {
		return fmt.Errorf("%d of the checks failed", failed)
	}
	return nil
}
