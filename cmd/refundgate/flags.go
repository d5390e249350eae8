package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/refundgate/refundgate/internal/config"
	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/internal/store"
)

type configFlag struct {
	Config string `help:"The configuration file; refundgate.yaml, if there is one." placeholder:"FILE" env:"REFUNDGATE_CONFIG"`
}

// reading runs do on the configured store, whether or not a gate is running. It
// connects the tenants' systems as far as the roles need.
func (f configFlag) reading(ctx context.Context, do func(*server.Core) error, roles ...server.Role) error {
	cfg, err := config.Load(f.Config)
	if err != nil {
		return err
	}
	core, err := server.Open(ctx, cfg, roles)
	if err != nil {
		return err
	}
	return errors.Join(do(core), core.Close())
}

// with is reading for a command that changes something.
func (f configFlag) with(ctx context.Context, do func(*server.Core) error, roles ...server.Role) error {
	return f.reading(ctx, sealing(ctx, do), roles...)
}

// sealing seals what do recorded, even if it failed: refusals are recorded too.
func sealing(ctx context.Context, do func(*server.Core) error) func(*server.Core) error {
	return func(core *server.Core) error {
		err := do(core)
		if err := core.Audit.SealAll(ctx); err != nil {
			say("Not sealed by this command: %v", err)
		}
		return err
	}
}

type tenantFlags struct {
	configFlag
	Tenant string `help:"The tenant." default:"default"`
}

// reading refuses a tenant that is not configured: a misspelt one would pause
// or publish to nobody.
func (f tenantFlags) reading(ctx context.Context, do func(*server.Core) error, roles ...server.Role) error {
	return f.configFlag.reading(ctx, func(core *server.Core) error {
		if _, known := core.Config.Tenants[f.Tenant]; !known && (len(core.Config.Tenants) > 0 || f.Tenant != "default") {
			return fmt.Errorf("the configuration has no tenant %q; it has %v", f.Tenant, core.Config.TenantNames())
		}
		return do(core)
	}, roles...)
}

func (f tenantFlags) with(ctx context.Context, do func(*server.Core) error) error {
	return f.reading(ctx, sealing(ctx, do))
}

// admin is whoever runs the command, as the audit log names them.
func admin() store.Actor {
	if me, err := user.Current(); err == nil {
		return store.Actor("admin:" + me.Username)
	}
	return store.Actor(fmt.Sprintf("admin:%d", os.Getuid()))
}

// say tells the person what happened, leaving standard output to the result.
func say(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// printTable prints rows under a header, in columns.
func printTable[T any](header []string, rows []T, cells func(T) []string) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.Join(header, "\t"))
	for _, row := range rows {
		line := cells(row)
		for i, cell := range line {
			line[i] = printable(cell)
		}
		fmt.Fprintln(w, strings.Join(line, "\t"))
	}
	return w.Flush()
}

// printable keeps someone's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
