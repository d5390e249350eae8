package main

import (
	"context"
	"fmt"

	"github.com/refundgate/refundgate/internal/audit"
	"github.com/refundgate/refundgate/internal/server"
)

type eraseCommand struct {
	tenantFlags
	Customer string `help:"The customer's id, exactly as the host application gives it. This cannot be undone." placeholder:"ID" required:""`
	NoScrub  bool   `help:"Do not rewrite SQLite's file, which holds up the gate's writes. Traces stay in it until an erase without this flag."`
}

func (c eraseCommand) Run(ctx context.Context) error {
	return c.with(ctx, func(core *server.Core) error {
		done, err := core.Audit.Erase(ctx, admin(), c.Tenant, c.Customer)
		switch {
		case err != nil:
			return err
		case done == audit.Erasure{}:
			say("Tenant %s holds nothing under that customer id.", c.Tenant)
		default:
			say("Erased. Requests: %d. Sessions: %d. Private parts of audit entries: %d.", done.Requests, done.Sessions, done.Entries)
		}
		if c.NoScrub {
			return nil
		}
		if err := core.Store.Scrub(ctx); err != nil {
			return fmt.Errorf("traces may remain in the database's files; run the command again: %w", err)
		}
		return nil
	})
}
