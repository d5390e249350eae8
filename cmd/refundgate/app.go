package main

import (
	"context"
	"fmt"
	"time"

	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/internal/store"
)

type appCommands struct {
	Add    appAdd    `cmd:"" help:"Register a host application, and print its key."`
	List   appList   `cmd:"" help:"List the host applications."`
	Rotate appRotate `cmd:"" help:"Print a new key. The old one and its sessions end at once."`
	Remove appRemove `cmd:"" help:"End an application's key and sessions."`
}

type appArgs struct {
	tenantFlags
	Name string `arg:"" help:"The application's name."`
}

type (
	appAdd    appArgs
	appRotate appArgs
	appRemove appArgs
	appList   struct{ tenantFlags }
)

func (c appAdd) Run(ctx context.Context) error {
	return c.with(ctx, func(core *server.Core) error {
		return printSecret(core.Auth.AddApp(ctx, admin(), c.Tenant, c.Name))
	})
}

func (c appRotate) Run(ctx context.Context) error {
	return c.with(ctx, func(core *server.Core) error {
		return printSecret(core.Auth.RotateApp(ctx, admin(), c.Tenant, c.Name))
	})
}

func (c appRemove) Run(ctx context.Context) error {
	return c.with(ctx, func(core *server.Core) error { return core.Auth.RemoveApp(ctx, admin(), c.Tenant, c.Name) })
}

func (c appList) Run(ctx context.Context) error {
	return c.reading(ctx, func(core *server.Core) error {
		apps, err := core.Store.Read(ctx).Apps(c.Tenant)
		if err != nil {
			return err
		}
		return printTable([]string{"NAME", "ADDED"}, apps, func(a store.App) []string { return []string{a.Name, a.CreatedAt.Format(time.RFC3339)} })
	})
}

// printSecret makes a secret the only thing on standard output.
func printSecret(secret string, err error) error {
	if err == nil {
		_, err = fmt.Println(secret)
	}
	return err
}
