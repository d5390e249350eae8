package main

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/refundgate/refundgate/internal/chaos/judge"
)

// section is a group of counts in the report.
type section string

const (
	storiesTold section = "Stories"
	traffic     section = "Calls"
	killsMade   section = "Kills"
	faultsMade  section = "Faults"
	shopFaults  section = "At the shop"
	endings     section = "Endings"
	refundsMade section = "Refunds in the ledger"
)

var sections = []section{storiesTold, traffic, killsMade, faultsMade, shopFaults, endings, refundsMade}

func (h *harness) count(s section, name string, n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.counts[s] == nil {
		h.counts[s] = map[string]int{}
	}
	h.counts[s][name] += n
}

func (h *harness) countAnswer(call string, answer judge.Answer) {
	h.count(traffic, call+map[judge.Answer]string{judge.Counted: " counted", judge.Refused: " refused", judge.Unanswered: " in doubt"}[answer], 1)
}

func (h *harness) say(format string, args ...any) {
	fmt.Printf("%4.0f s  %s\n", time.Since(h.began).Seconds(), fmt.Sprintf(format, args...))
}

// report prints what the run did, however it ended, and passes its outcome on.
func (h *harness) report(outcome error) error {
	h.countTheFarSide()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range sections {
		printSection(s, h.counts[s])
	}
	fmt.Println()
	for _, t := range h.timings {
		fmt.Println(t)
	}
	result := "No violation"
	if outcome != nil {
		result = "FAILED"
	}
	fmt.Printf("%s: %d requests, %d kills and %d refunds in %.0f s, with seed %d.\n",
		result, len(h.latest), sum(h.counts[killsMade]), sum(h.counts[refundsMade]), time.Since(h.began).Seconds(), h.seed)
	return outcome
}

func (h *harness) countTheFarSide() {
	for name, n := range h.shop.Met() {
		h.count(shopFaults, name, n)
	}
	if db := h.fleet.Database; db != nil {
		h.count(faultsMade, "database's answer to a commit lost", db.CommitsLost())
	}
	ledger, _ := h.shop.Ledger() // the verdict has reported a ledger that cannot be read
	for _, r := range ledger {
		h.count(refundsMade, string(r.Status), 1)
	}
}

func printSection(s section, counts map[string]int) {
	if len(counts) > 0 {
		fmt.Printf("\n%s\n", s)
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Printf("%8d  %s\n", counts[name], name)
	}
}

func sum(counts map[string]int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

func (t timing) String() string {
	standing := "within"
	if t.took > t.target {
		standing = "PAST"
	}
	return fmt.Sprintf("%.1f s %s, %s the target of %.0f s.", t.took.Seconds(), t.what, standing, t.target.Seconds())
}
