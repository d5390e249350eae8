// Package demo runs a whole gate against the sandbox shop, with sample requests
// to decide on. No real money moves.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/providers/stripe"
	"github.com/refundgate/refundgate/internal/server"
)

const (
	tenant = "default"
	// marker is the file that tells a demo's data directory from a real one.
	marker = "demo"
)

// Run serves until ctx ends, having printed what to open and paste. Of the
// configuration it uses the addresses and the data directory, and no tenant.
func Run(ctx context.Context, cfg config.Config, out io.Writer) error {
	if err := checkNothingReal(cfg); err != nil {
		return err
	}
	cfg.Tenants = map[string]config.Tenant{tenant: config.SandboxTenant()}
	if err := claimDataDir(ctx, cfg); err != nil {
		return err
	}
	if err := addHistory(ctx, cfg); err != nil {
		return err
	}
	log, err := server.NewLogger("warn")
	if err != nil {
		return err
	}
	s, err := server.Start(ctx, cfg, server.AllRoles(), log)
	if err != nil {
		return err
	}
	w, err := seed(ctx, s)
	if err == nil {
		err = greeting.Execute(out, w)
	}
	if err != nil {
		return errors.Join(err, s.Close())
	}
	return s.Wait(ctx)
}

func checkNothingReal(cfg config.Config) error {
	if cfg.Database.URLEnv != "" || cfg.Temporal.Address != "" {
		return errors.New("the demo keeps everything in its data directory: remove database and temporal.address, or use `refundgate serve`")
	}
	for name, t := range cfg.Tenants {
		for _, variable := range []config.Secret{t.Orders.ReadTokenEnv, t.Payments.ReadTokenEnv, t.Payments.WriteTokenEnv} {
			if key, err := stripe.New(stripe.Options{ReadKey: os.Getenv(string(variable))}); err == nil && key.Live() {
				return fmt.Errorf("tenants.%s: %s holds a live Stripe key, and the demo refuses to run beside one", name, variable)
			}
		}
	}
	return nil
}

// claimDataDir refuses a real gate's directory, whose waiting requests the demo
// would otherwise pay into the sandbox and call done.
func claimDataDir(ctx context.Context, cfg config.Config) error {
	if isDemo(cfg) {
		return nil
	}
	core, err := server.Open(ctx, cfg, nil)
	if err != nil {
		return err
	}
	used, err := core.Store.Read(ctx).HasRequests()
	if err := errors.Join(err, core.Close()); err != nil {
		return err
	}
	if used {
		return fmt.Errorf("%s holds a real gate's requests: give the demo another data_dir", cfg.DataDir)
	}
	return os.WriteFile(filepath.Join(cfg.DataDir, marker), []byte("This directory holds the demo's sample data.\n"), 0o600)
}

func isDemo(cfg config.Config) bool {
	_, err := os.Stat(filepath.Join(cfg.DataDir, marker))
	return err == nil
}

// CheckNotDemo keeps the demo's keys, people and policy away from real money.
func CheckNotDemo(cfg config.Config) error {
	for _, t := range cfg.Tenants {
		if t.Payments.Kind != config.Sandbox && cfg.Database.URLEnv == "" && isDemo(cfg) {
			return fmt.Errorf("%s holds the demo's sample keys and requests: delete it, or set another data_dir", cfg.DataDir)
		}
	}
	return nil
}
