package main

import (
	"context"
	"fmt"

	"github.com/refundgate/refundgate/internal/doctor"
)

type doctorCommand struct{ roleFlags }

func (c doctorCommand) Run(ctx context.Context) error {
	cfg, roles, err := c.load()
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
