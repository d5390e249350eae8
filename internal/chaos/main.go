// Command chaos is the fault harness. It puts a seeded load through real
// processes on loopback while it kills and disturbs them, and then judges the
// gate by the provider's ledger. docs/chaos.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/refundgate/refundgate/internal/store/storetest"
)

// The set-ups and providers.
const (
	embedded = "embedded"
	cluster  = "cluster"

	sandboxProvider = "sandbox"
	stripeProvider  = "stripe"
)

type options struct {
	setup, provider string
	seed            uint64
	requests, kills int
	rate            int
	within          time.Duration
	measure, keep   bool
	binary, mutant  string
	postgres        string // empty in the embedded set-up
}

func main() {
	o, err := parseFlags()
	if err == nil {
		err = chaos(o)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func parseFlags() (o options, err error) {
	flag.StringVar(&o.setup, "setup", embedded, "embedded, or cluster: PostgreSQL at $"+storetest.URLVariable+", a Temporal server, and two processes a role")
	flag.StringVar(&o.provider, "provider", sandboxProvider, "where the money is: sandbox or stripe")
	flag.Uint64Var(&o.seed, "seed", 0, "of the load and the faults; 0 picks one")
	flag.IntVar(&o.requests, "requests", 300, "the fewest requests to make")
	flag.IntVar(&o.kills, "kills", 6, "the fewest processes to kill")
	flag.IntVar(&o.rate, "rate", 40, "the most requests to begin in a second")
	flag.DurationVar(&o.within, "within", 15*time.Minute, "the time bound; a request still open then is a violation")
	flag.BoolVar(&o.measure, "measure", true, "time the recovery from a restart and from a lost reply")
	flag.BoolVar(&o.keep, "keep", false, "keep the logs and data of a run that passes")
	flag.StringVar(&o.binary, "binary", "bin/refundgate", "the gate")
	flag.StringVar(&o.mutant, "mutant", "", "build and run a gate without one safeguard, which must fail: "+mutantNames())
	flag.Parse()
	if o.seed == 0 {
		o.seed = 1 + rand.Uint64N(1_000_000)
	}
	if o.setup == cluster {
		o.postgres = os.Getenv(storetest.URLVariable)
	}
	if o.binary, err = filepath.Abs(o.binary); err != nil {
		return o, err
	}
	return o, o.check()
}

func (o options) check() error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("%q is not a flag", flag.Arg(0))
	case o.setup != embedded && o.setup != cluster:
		return errors.New("-setup: must be embedded or cluster")
	case o.provider != sandboxProvider && o.provider != stripeProvider:
		return errors.New("-provider: must be sandbox or stripe")
	case o.setup == cluster && o.postgres == "":
		return errors.New("-setup cluster: set " + storetest.URLVariable + " to a PostgreSQL server; .ci/postgres starts one")
	case o.requests < 1 || o.rate < 1 || o.within <= 0 || o.kills < 0:
		return errors.New("-requests, -rate and -within must be above zero, and -kills not below")
	}
	return nil
}

// chaos runs in a folder of its own, and leaves no process behind on a signal.
func chaos(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Ignore(syscall.SIGPIPE) // a closed output must not end the harness before its processes
	dir, err := os.MkdirTemp("", "refundgate-chaos-")
	if err != nil {
		return err
	}
	if o.mutant != "" {
		o.binary, err = buildMutant(ctx, o, dir)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	fmt.Printf("chaos: -setup %s -provider %s -seed %d -requests %d -kills %d\n", o.setup, o.provider, o.seed, o.requests, o.kills)
	if err = execute(ctx, o, dir); !o.keeps(ctx, err) {
		return errors.Join(err, os.RemoveAll(dir))
	}
	fmt.Println("The logs and data are kept in", dir)
	return err
}

// keeps reports whether a run that ended so is worth looking into.
func (o options) keeps(ctx context.Context, err error) bool {
	return o.keep || err != nil && ctx.Err() == nil && o.mutant == ""
}
