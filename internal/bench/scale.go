package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/refundgate/refundgate/internal/rig"
	"github.com/refundgate/refundgate/refund"
)

type scaleCommand struct {
	backing
	Stored  int           `default:"100000"`
	Waiting int           `default:"10000"`
	Soak    time.Duration `help:"Then make five refunds a second for this long, as in 20m, and watch the memory."`
}

const (
	samples  = 60
	soakRate = 5
)

// filled is a running gate with a past.
type filled struct {
	*site
	clients
	browser rig.Caller
	process *rig.Process
	waiting int
}

// Run times a small gate and a large one in turn, call by call, so that both
// meet the same machine.
func (c scaleCommand) Run(ctx context.Context) (err error) {
	soaked := int(c.Soak.Seconds()) * soakRate
	began := time.Now()
	gates := make([]*filled, 2)
	for i, size := range [][3]int{{100, samples + 10, 0}, {c.Stored, c.Waiting, soaked}} {
		s, err := newSite(ctx, c.Postgres, size[1]+size[2])
		if err != nil {
			return err
		}
		defer func() { _ = s.close() }() // both gates run until the end
		if gates[i], err = fill(ctx, s, size[0], size[1]); err != nil {
			return err
		}
	}
	large := gates[1]
	fmt.Printf("filled in %.0f s\n", time.Since(began).Seconds())
	fmt.Printf("memory with %d waiting: %s\n", c.Waiting, large.memory())
	if err := errors.Join(gates[0].restart(ctx), large.restart(ctx)); err != nil {
		return err
	}
	fmt.Printf("\n%-22s  %11s  %11s  %s\n", "median", "100 stored", fmt.Sprint(c.Stored), "ratio")
	for i, t := range large.timings(ctx) {
		var took [2][]time.Duration
		for n := range t.n {
			for side, g := range gates {
				one, err := timeEach(1, func(int) error { return g.timings(ctx)[i].call(n) })
				if err != nil {
					return fmt.Errorf("%s: %w", t.name, err)
				}
				took[side] = append(took[side], one...)
			}
		}
		fmt.Printf("%-22s  %11s  %11s  %.2f\n", t.name, ms(median(took[0])), ms(median(took[1])), median(took[1]).Seconds()/median(took[0]).Seconds())
	}
	gates[0].process.Kill()
	return large.soak(ctx, soaked)
}

// fill gives a gate a past, and then real waiting workflows.
func fill(ctx context.Context, s *site, stored, waiting int) (g *filled, err error) {
	g = &filled{site: s, waiting: waiting}
	if err := writePast(ctx, s, waiting+1_000_000, stored-waiting); err != nil {
		return nil, err
	}
	if g.clients, g.process, err = s.open(ctx); err != nil {
		return nil, err
	}
	link, err := s.Run(ctx, "reviewer", "link", "bench@shop.example")
	if err == nil {
		g.browser, err = rig.SignIn(ctx, link)
	}
	if err == nil {
		_, err = drive(ctx, 16, waiting, func(ctx context.Context, i int) error {
			_, err := g.routed(ctx, request(i))
			return err
		})
	}
	return g, err
}

func (g *filled) restart(ctx context.Context) (err error) {
	g.process.Kill()
	began := time.Now()
	g.process, err = g.serve(ctx)
	fmt.Printf("kill -9 to ready with %d waiting: %.2f s\n", g.waiting, time.Since(began).Seconds())
	return err
}

func (g *filled) timings(ctx context.Context) []timing {
	spread := func(i int) int { return i * (g.waiting / samples) }
	page := func(path func(i int) string) func(int) error {
		return func(i int) error {
			for { // a page that is still being counted asks to be loaded again
				if reply, err := g.browser.Do(ctx, http.MethodGet, path(spread(i)), nil); err != nil || reply.Header.Get("Refresh") == "" {
					return answered(reply, err)
				}
			}
		}
	}
	insights := page(func(int) string { return "/insights?from=" + time.Now().Add(-pastBegins).Format(time.DateOnly) })
	command := func(args ...string) func(int) error {
		return func(int) error { return g.Command(ctx, args...).Run() }
	}
	return []timing{
		{"inbox", samples, page(func(int) string { return "/" })},
		{"request page", samples, page(func(i int) string { return "/reviews/" + string(idOf(i)) })},
		{"search", samples, page(func(i int) string { return "/requests?q=" + request(i).OrderID })},
		{"insights, first visit", 1, insights},
		{"insights, later", 9, insights},
		{"read and decide", samples, func(i int) error {
			r, err := g.app.Get(ctx, idOf(spread(i)), 0)
			if err == nil {
				err = g.reviewer.Decide(ctx, r.ID, refund.Decision{Choice: refund.Reject, Fingerprint: r.Fingerprint, Reason: "Sample."})
			}
			return err
		}},
		{"audit verify", 1, command("audit", "verify")},
		{"audit export", 1, command("audit", "export")},
		{"ledger export", 1, command("ledger", "export", "--from", "2020-01-01", "--to", time.Now().Format(time.DateOnly))},
		{"policy replay", 1, command("policy", "replay", "policy.yaml")},
	}
}

func (g *filled) soak(ctx context.Context, refunds int) error {
	began := time.Now()
	_, err := drive(ctx, 4, refunds, func(ctx context.Context, i int) error {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / soakRate)))
		if (i+1)%(120*soakRate) == 0 {
			fmt.Printf("soak, minute %2.0f: %s\n", time.Since(began).Minutes(), g.memory())
		}
		_, err := g.take(ctx, request(g.waiting+i), 0)
		return err
	})
	return err
}

// memory is the process's resident size, now and at its most, where Linux tells it.
func (g *filled) memory() string {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", g.process.PID()))
	if err != nil {
		return "not known on this system"
	}
	var now, peak int
	for line := range strings.Lines(string(status)) {
		_, _ = fmt.Sscanf(line, "VmRSS: %d", &now)
		_, _ = fmt.Sscanf(line, "VmHWM: %d", &peak)
	}
	return fmt.Sprintf("%d MiB, peak %d MiB", now>>10, peak>>10)
}
