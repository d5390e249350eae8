// Command refundgate lets AI agents ask for refunds without being able to move
// money. Run it with --help for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Demo       demoCommand       `cmd:"" group:"Running" help:"Run a gate with a sandbox shop and sample requests."`
	Init       initCommand       `cmd:"" group:"Running" help:"Write a first configuration and an example policy."`
	Serve      serveCommand      `cmd:"" group:"Running" help:"Run the gate."`
	Version    versionCommand    `cmd:"" group:"Running" help:"Print the version."`
	Completion completionCommand `cmd:"" group:"Running" help:"Set up tab completion for bash, zsh or fish."`

	App      appCommands      `cmd:"" group:"Setting up" help:"Manage host applications and their keys."`
	Reviewer reviewerCommands `cmd:"" group:"Setting up" help:"Manage the people who decide."`
	Policy   policyCommands   `cmd:"" group:"Setting up" help:"Check, test and publish policies."`
	Tool     toolCommands     `cmd:"" group:"Setting up" help:"See how the guarded tools stand with their upstreams."`
	Shop     shopCommands     `cmd:"" group:"Setting up" help:"Work with your own shop."`
	Sandbox  sandboxCommands  `cmd:"" group:"Setting up" help:"Work with the sandbox shop."`

	Refund  refundCommands  `cmd:"" group:"For agents" help:"Check, request and follow refunds at a running gate."`
	Session sessionCommands `cmd:"" group:"For agents" help:"Open a session for a model."`
	MCP     mcpCommand      `cmd:"" group:"For agents" name:"mcp" help:"Serve a gate's tools on stdio, for a desktop client."`

	Doctor  doctorCommand  `cmd:"" group:"Operating" help:"Check the configuration, credentials, pollers, reconciler and clock."`
	Pause   pauseCommand   `cmd:"" group:"Operating" help:"Stop a tenant's sending. Requests and reviews go on."`
	Resume  resumeCommand  `cmd:"" group:"Operating" help:"Restart a tenant's sending."`
	Resolve resolveCommand `cmd:"" group:"Operating" help:"Settle an unknown request, on the record."`
	Notify  notifyCommands `cmd:"" group:"Operating" help:"Test notification channels, and see what has not been delivered."`
	Backup  backupCommand  `cmd:"" group:"Operating" help:"Save the store and its keys, while the gate runs."`
	Restore restoreCommand `cmd:"" group:"Operating" help:"Put a backup back, paused, so that nothing is paid twice."`

	Audit     auditCommands    `cmd:"" group:"The record" help:"Verify, read and export the audit log."`
	Ledger    ledgerCommands   `cmd:"" group:"The record" help:"Export the refunds that were paid."`
	Reconcile reconcileCommand `cmd:"" group:"The record" help:"Compare the ledger with the provider's. Exits 3 if they differ."`
	Erase     eraseCommand     `cmd:"" group:"The record" help:"Remove a customer's personal data and free text."`
}

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	parser := kong.Must(&commands{},
		kong.Name("refundgate"),
		kong.Description("Lets AI agents ask for refunds without being able to move money."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.BindTo(ctx, (*context.Context)(nil)))
	completeIfAsked(parser)
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "refundgate: %v\nRun it with --help for usage.\n", err)
		return 2
	}
	if err = command.Run(); err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "refundgate:", err)
	if coder, ok := errors.AsType[interface {
		error
		ExitCode() int
	}](err); ok {
		return coder.ExitCode()
	}
	return 1
}
