package main

import (
	"context"
	"fmt"

	"github.com/refundgate/refundgate/internal/audit"
	"github.com/refundgate/refundgate/internal/server"
)

type auditCommands struct {
	Verify auditVerify `cmd:"" help:"Exit 0 if the record is whole; otherwise name the first bad entry."`
}

type auditVerify struct {
	configFlag
	Key        []string `help:"Trust only this public key, or those in this file. May be repeated." placeholder:"KEY" sep:"none"`
	Checkpoint []string `help:"A checkpoint kept elsewhere, which the log must still contain. May be repeated." placeholder:"FILE" sep:"none"`
}

func (c auditVerify) Run(ctx context.Context) error {
	keys, err := audit.ReadPublicKeys(c.Key)
	if err != nil {
		return fmt.Errorf("--key: %w", err)
	}
	against := audit.Against{Keys: keys}
	for _, path := range c.Checkpoint {
		saved, err := audit.ReadCheckpoint(path)
		if err != nil {
			return fmt.Errorf("--checkpoint: %w", err)
		}
		against.Checkpoints = append(against.Checkpoints, saved)
	}
	return c.reading(ctx, func(core *server.Core) error {
		report, err := core.Audit.Verify(ctx, against)
		if err == nil {
			fmt.Printf("The audit log is whole: %d entries sealed, %d not sealed yet.\n", report.Sealed, report.Unsealed)
		}
		return err
	})
}
