// Command bench measures the gate on loopback. With no flags it compares
// reviewed refunds a second with two references; docs/performance.md has the
// method and the other suites.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

type commands struct {
	Compare compareCommand `cmd:"" default:"withargs" help:"Reviewed refunds a second, beside the textbook design and Temporal's floor."`
	Calls   callsCommand   `cmd:"" help:"Single calls through each interface, on small and large inputs."`
	Scale   scaleCommand   `cmd:"" help:"Pages, commands, start-up and memory, with 100 requests stored and with 100,000."`
	Burst   burstCommand   `cmd:"" help:"Ten times the gate's capacity at once."`
	Side    sideCommand    `cmd:"" hidden:""`
}

// limit ends a run that has gone wrong.
const limit = 2 * time.Hour

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return kong.Parse(&commands{}, kong.BindTo(ctx, (*context.Context)(nil))).Run()
}
