package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/refundgate/refundgate/internal/gate"
	"github.com/refundgate/refundgate/internal/learn"
	"github.com/refundgate/refundgate/internal/server"
	"github.com/refundgate/refundgate/policies"
)

type sinceFlag struct {
	Since policyTime `help:"Only requests from this date or time on; all by default." placeholder:"TIME"`
}

// replay walks the tenant's requests, with a progress bar if a person is watching.
func (f sinceFlag) replay(tenant string, p *policies.Policy) gate.Replay {
	how := gate.Replay{Tenant: tenant, Policy: p, Since: f.Since.Time}
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return how
	}
	var bar *progressbar.ProgressBar
	how.Progress = func(done, total int) {
		if bar == nil || bar.IsFinished() {
			bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription("Reading requests"),
				progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(),
				progressbar.OptionSetRenderBlankState(true))
		}
		_ = bar.Set(done) // fails only to draw
	}
	return how
}

type policyReplay struct {
	policyFile
	sinceFlag
}

var concernHeadings = [...]string{
	learn.PaysRejected:    "A person rejected these, and this policy would pay them:",
	learn.PaysRegretted:   "These were found wrong afterwards, and this policy would pay them:",
	learn.RoutesOtherwise: "These would take another route:",
}

const shiftLine = "%-36s  %-7s  %-7s  %16s  %-9s  %s\n"

func (c policyReplay) Run(ctx context.Context) error {
	p, err := c.parse()
	if err != nil {
		return err
	}
	var lists [len(concernHeadings)]spool
	defer func() {
		for i := range lists {
			lists[i].close()
		}
	}()
	return c.reading(ctx, func(core *server.Core) error {
		comparison, err := learn.Compare(ctx, core.Gate, c.replay(c.Tenant, p), func(s learn.Shift) error {
			return lists[s.Concern].printf(shiftLine, s.ID, s.Was, s.Would, cmp.Or(printable(s.Tool), s.Amount.String()), s.Status, printable(strings.Join(s.Reasons, ", ")))
		})
		for concern := 0; err == nil && concern < len(lists); concern++ {
			err = lists[concern].printUnder(concernHeadings[concern] + "\n" + fmt.Sprintf(shiftLine, "REQUEST", "WAS", "WOULD", "AMOUNT", "STATUS", "BECAUSE"))
		}
		if err != nil {
			return err
		}
		return printComparison(comparison, p)
	})
}

func printComparison(c learn.Comparison, p *policies.Policy) error {
	fmt.Printf("Under %s, %d of %s would change route.\n", printable(p.Revision), c.Changed, counted(c.Judged, "request"))
	if len(c.Skipped) > 0 {
		fmt.Printf("Skipped: %s.\n", tallies(c.Skipped))
	}
	if c.Changed == 0 {
		return nil
	}
	return printTable([]string{"WAS", "WOULD", "REQUESTS", "AMOUNT"}, c.Flows, func(f learn.Flow) []string {
		return []string{string(f.Was), string(f.Would), strconv.Itoa(f.Requests), cmp.Or(f.Amount.String(), "(tool calls)")}
	})
}

// tallies writes "3 (erased), 1 (never routed)".
func tallies[K ~string](counts map[K]int) string {
	var parts []string
	for _, why := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d (%s)", counts[why], why))
	}
	return strings.Join(parts, ", ")
}

// spool keeps a list on disk until its turn to be printed, however long it is.
type spool struct {
	file   *os.File
	buffer *bufio.Writer
}

func (s *spool) printf(format string, args ...any) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "refundgate-replay-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // where an open file can be, so that a closed pipe leaves none
		s.buffer = bufio.NewWriter(s.file)
	}
	_, err = fmt.Fprintf(s.buffer, format, args...)
	return err
}

// printUnder prints nothing for an empty list.
func (s *spool) printUnder(heading string) error {
	if s.file == nil {
		return nil
	}
	flushed := s.buffer.Flush()
	_, rewound := s.file.Seek(0, io.SeekStart)
	if err := cmp.Or(flushed, rewound); err != nil {
		return err
	}
	_, err := io.Copy(os.Stdout, io.MultiReader(strings.NewReader(heading), s.file, strings.NewReader("\n")))
	return err
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // it has been printed, or never will be
		_ = os.Remove(s.file.Name())
	}
}
