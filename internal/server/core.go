package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/audit"
	"github.com/refundgate/refundgate/internal/auth"
	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/guard"
	"github.com/refundgate/refundgate/internal/store"
)

// Core is a gate without Temporal or HTTP: all that a command needs.
type Core struct {
	Config  config.Config
	Store   *store.Store
	Auth    *auth.Auth
	Gate    *gate.Gate
	Audit   *audit.Log
	Tenants map[string]gate.Tenant
	Guards  map[string]*guard.Guard

	closers []func() error
}

// Open opens the store, and connects each tenant's systems with the credentials
// that the roles need and no others. With no roles it connects nothing.
func Open(ctx context.Context, cfg config.Config, roles Roles) (*Core, error) {
	c := &Core{Config: cfg, Tenants: map[string]gate.Tenant{}}
	if err := c.open(ctx, roles); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.Auth, c.Gate = auth.New(c.Store, time.Now), gate.New(c.Store, c.Tenants, time.Now)
	c.Audit = audit.New(c.Store, auditOptions(cfg))
	return c, nil
}

func auditOptions(cfg config.Config) audit.Options {
	o := audit.Options{Dir: cfg.DataDir, TrustedKeys: cfg.Audit.TrustedKeys, SharedStore: cfg.Database.URLEnv != ""}
	if cfg.Audit.KeyEnv != "" {
		o.SharedKey = func() (string, error) { return cfg.Audit.KeyEnv.Read("audit.key_env") }
	}
	return o
}

func (c *Core) open(ctx context.Context, roles Roles) error {
	if len(roles) > 0 {
		for _, name := range c.Config.TenantNames() {
			tenant, err := c.Connect(name, roles)
			if err != nil {
				return err
			}
			c.Tenants[name] = tenant
		}
	}
	if err := c.openStore(ctx); err != nil {
		return err
	}
	return c.openGuards(roles)
}

func (c *Core) openStore(ctx context.Context) error {
	url, err := c.Config.Database.URLEnv.Read("database.url_env")
	if err != nil {
		return err
	}
	path, err := c.DataFile(store.SQLiteFile)
	switch {
	case err != nil:
	case url != "":
		c.Store, err = store.OpenPostgres(ctx, url)
	default:
		c.Store, err = store.OpenSQLite(ctx, path)
	}
	if err == nil {
		c.onClose(c.Store.Close)
	}
	return err
}

// DataFile names a file in the data directory, which it creates for this user alone.
func (c *Core) DataFile(name string) (string, error) {
	if err := os.MkdirAll(c.Config.DataDir, 0o700); err != nil {
		return "", fmt.Errorf("data_dir: %w", err)
	}
	return filepath.Join(c.Config.DataDir, name), nil
}

func (c *Core) onClose(closer func() error) { c.closers = append(c.closers, closer) }

// Close closes all that was opened, last first.
func (c *Core) Close() error {
	var errs []error
	for _, closer := range slices.Backward(c.closers) {
		errs = append(errs, closer())
	}
	c.closers = nil
	return errors.Join(errs...)
}
