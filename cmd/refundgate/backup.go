package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/refundgate/refundgate/internal/backup"
	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/internal/store"
)

type backupCommand struct {
	configFlag
	File     string `arg:"" help:"The archive to write. It holds personal data and the audit key."`
	KeysOnly bool   `help:"Leave the store out. Required on PostgreSQL, which pg_dump backs up."`
}

func (c backupCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(core *server.Core) error {
		s := core.Store
		if c.KeysOnly {
			s = nil
		} else if core.Config.Database.URLEnv != "" {
			return errors.New("the store is in PostgreSQL: back it up with pg_dump or your provider's snapshots, and run this with --keys-only")
		}
		return backup.Save(ctx, s, core.Config.DataDir, c.File)
	})
}

type restoreCommand struct {
	configFlag
	File    string `arg:"" optional:"" help:"An archive that backup wrote."`
	InPlace bool   `help:"The store has already been put back, as by pg_restore: make it safe to run."`
}

func (c restoreCommand) Run(ctx context.Context) error {
	cfg, err := config.Load(c.Config)
	switch {
	case err != nil:
		return err
	case c.File == "" && !c.InPlace:
		return errors.New("give an archive, or --in-place for a store that has already been put back")
	case cfg.Database.URLEnv != "" && !c.InPlace:
		return errors.New("the store is in PostgreSQL: put it back with pg_restore, and run this with --in-place")
	case c.File == "":
		return makeSafe(ctx, cfg)
	}
	return backup.Restore(c.File, cfg.DataDir, func(dir string) error {
		if _, err := os.Stat(filepath.Join(dir, store.SQLiteFile)); err != nil && cfg.Database.URLEnv == "" {
			return fmt.Errorf("%s holds no store", c.File)
		}
		cfg.DataDir = dir
		return makeSafe(ctx, cfg)
	})
}

func makeSafe(ctx context.Context, cfg config.Config) error {
	core, err := server.Open(ctx, cfg, nil)
	if err != nil {
		return err
	}
	open, err := core.Gate.AfterRestore(ctx, admin(), cfg.TenantNames())
	if err == nil {
		_, err = core.Audit.AcceptRestore(ctx, admin(), "refundgate restore")
	}
	if err := errors.Join(err, core.Close()); err != nil {
		return err
	}
	say(`Restored, with every tenant paused and everyone signed out. Once the gate runs, its %d open
requests are looked up at the provider, and those not paid are put to a person again.

Before you run "refundgate resume":
  1. Run "refundgate reconcile" for the refunds made since the backup.
  2. Repeat what was done since: removals of apps and reviewers, key rotations, policies, erasures.`, open)
	return nil
}
