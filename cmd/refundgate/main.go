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
	Demo       demoCommand       `cmd:"" help:"Run a gate with a sandbox shop and sample requests."`
	Init       initCommand       `cmd:"" help:"Write a first configuration and an example policy."`
	Serve      serveCommand      `cmd:"" help:"Run the gate."`
	App        appCommands       `cmd:"" help:"Manage host applications and their keys."`
	Reviewer   reviewerCommands  `cmd:"" help:"Manage the people who decide."`
	Policy     policyCommands    `cmd:"" help:"Check, test and publish policies."`
	Pause      pauseCommand      `cmd:"" help:"Stop a tenant's sending. Requests and reviews go on."`
	Resume     resumeCommand     `cmd:"" help:"Restart a tenant's sending."`
	Resolve    resolveCommand    `cmd:"" help:"Settle an unknown request, on the record."`
	Audit      auditCommands     `cmd:"" help:"Verify, read and export the audit log."`
	Notify     notifyCommands    `cmd:"" help:"Test notification channels, and see what has not been delivered."`
	Doctor     doctorCommand     `cmd:"" help:"Check the configuration, credentials, pollers, reconciler and clock."`
	Version    versionCommand    `cmd:"" help:"Print the version."`
	Refund     refundCommands    `cmd:"" help:"Check, request and follow refunds at a running gate."`
	Session    sessionCommands   `cmd:"" help:"Open a session for a model."`
	MCP        mcpCommand        `cmd:"" name:"mcp" help:"Serve a gate's tools on stdio, for a desktop client."`
	Shop       shopCommands      `cmd:"" help:"Work with your own shop."`
	Completion completionCommand `cmd:"" help:"Set up tab completion for bash, zsh or fish."`
	Sandbox    sandboxCommands   `cmd:"" help:"Work with the sandbox shop."`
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
