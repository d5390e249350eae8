package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/refundgate/refundgate/internal/audit"
	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/internal/store"
	"github.com/refundgate/refundgate/refund"
)

type auditCommands struct {
	Verify        auditVerify        `cmd:"" help:"Exit 0 if the record is whole; otherwise name the first bad entry."`
	Show          auditShow          `cmd:"" help:"Tell one request's story: who asked, who decided, and what was paid."`
	Export        auditExport        `cmd:"" help:"Print sealed entries as JSON lines."`
	Checkpoint    auditCheckpoint    `cmd:"" help:"Print the latest signed checkpoint, to keep elsewhere."`
	Key           auditKey           `cmd:"" help:"Print the public key that this gate signs with."`
	Receipt       auditReceipt       `cmd:"" help:"Print a signed receipt for one request."`
	VerifyReceipt auditVerifyReceipt `cmd:"" help:"Check a receipt with the public key alone."`
	AcceptRestore auditAcceptRestore `cmd:"" help:"Go on sealing after the database was restored from a backup."`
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
		if err != nil {
			return err
		}
		if report.Sealed+report.Unsealed == 0 {
			say("Nothing has ever been recorded in this store. Is it the one you meant? data_dir is %s.", core.Config.DataDir)
		}
		return printLines(report.Lines())
	})
}

type auditShow struct {
	tenantFlags
	ID refund.ID `arg:"" help:"The request."`
}

// Run tells the story even of a damaged record, which is when it is most wanted.
func (c auditShow) Run(ctx context.Context) error {
	return c.reading(ctx, func(core *server.Core) error {
		trail, err := core.Audit.Trail(ctx, c.Tenant, c.ID)
		if err != nil {
			return err
		}
		lines, err := audit.Story(trail.Rows, trail.Rounds)
		return errors.Join(err, printLines(lines), core.Audit.CheckTrail(ctx, trail))
	})
}

type auditExport struct {
	configFlag
	periodFlags
	Tenant  string    `help:"Only this tenant's entries."`
	Request refund.ID `help:"Only this request's entries." placeholder:"ID"`
	Private bool      `help:"Include personal data and free text."`
}

func (c auditExport) Run(ctx context.Context) error {
	period, err := c.period()
	if err != nil {
		return err
	}
	filter := store.EntryFilter{Tenant: c.Tenant, RequestID: c.Request, Since: period.Since, Before: period.Before}
	return c.reading(ctx, func(core *server.Core) error {
		written, err := core.Audit.Export(ctx, os.Stdout, filter, c.Private)
		if err != nil {
			return err
		}
		say("Entries exported: %d.", written)
		waiting, err := core.Store.Read(ctx).UnsealedRows(0, 1)
		if len(waiting) > 0 {
			say("Entries that are not sealed yet were left out.")
		}
		return err
	})
}

type auditCheckpoint struct{ configFlag }

func (c auditCheckpoint) Run(ctx context.Context) error {
	return c.reading(ctx, func(core *server.Core) error {
		latest, err := core.Audit.Latest(ctx)
		if err != nil {
			return err
		}
		if latest.N == 0 {
			return errors.New("nothing has been sealed yet")
		}
		_, err = fmt.Print(latest.Note)
		return err
	})
}

type auditKey struct {
	configFlag
	New bool `help:"Print a new private key instead, for audit.key_env. It is stored nowhere."`
}

func (c auditKey) Run(ctx context.Context) error {
	if c.New {
		private, public, err := audit.NewKey()
		say("Its public key is %s", public)
		return printSecret(private, err)
	}
	return c.reading(ctx, func(core *server.Core) error {
		key, err := core.Audit.PublicKey()
		if err != nil {
			return err
		}
		return printLines([]string{string(key)})
	})
}

type auditReceipt struct {
	tenantFlags
	ID      refund.ID `arg:"" help:"The request."`
	Private bool      `help:"Include personal data and free text, reviewers' notes too."`
}

func (c auditReceipt) Run(ctx context.Context) error {
	return c.reading(ctx, func(core *server.Core) error {
		receipt, err := core.Audit.Receipt(ctx, c.Tenant, c.ID, c.Private)
		if err != nil {
			return err
		}
		out := json.NewEncoder(os.Stdout)
		out.SetIndent("", "  ")
		return out.Encode(receipt)
	})
}

type auditVerifyReceipt struct {
	File string   `arg:"" help:"The receipt."`
	Key  []string `help:"The gate's public key, or a file that holds it." placeholder:"KEY" sep:"none" required:""`
}

func (c auditVerifyReceipt) Run() error {
	keys, err := audit.ReadPublicKeys(c.Key)
	if err != nil {
		return fmt.Errorf("--key: %w", err)
	}
	receipt, err := audit.ReadReceipt(c.File)
	if err != nil {
		return err
	}
	rows, err := receipt.Verify(keys)
	if err != nil {
		return err
	}
	lines, err := audit.Story(rows, nil)
	if err != nil {
		return err
	}
	return printLines(append([]string{fmt.Sprintf("The receipt for request %s is genuine.", receipt.RequestID), ""}, lines...))
}

type auditAcceptRestore struct {
	configFlag
	Reason string `help:"Which backup was restored, and why. It goes on record." placeholder:"TEXT" required:""`
}

func (c auditAcceptRestore) Run(ctx context.Context) error {
	return c.with(ctx, func(core *server.Core) error {
		setAside, err := core.Audit.AcceptRestore(ctx, admin(), c.Reason)
		switch {
		case err != nil:
			return err
		case setAside == "":
			say("The log still holds all that this data directory has seen; nothing was done.")
		default:
			say("Sealing goes on from the restored log. The last checkpoint of the lost one is in %s.", setAside)
		}
		return nil
	})
}

func printLines(lines []string) error {
	for _, line := range lines {
		if _, err := fmt.Println(printable(line)); err != nil {
			return err
		}
	}
	return nil
}
