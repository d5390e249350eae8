package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// mutant is the gate with one safeguard taken out. It exists only as an overlay
// on a build: the product has no switch for it.
type mutant struct {
	file, old, new  string
	setup, provider string // where its lack can show; empty is anywhere
}

var mutants = map[string]mutant{
	"lookup": {
		file: "internal/gate/pay.go", provider: sandboxProvider,
		old: "answer, err := action.Lookup(ctx, r)",
		new: "answer, err := Answer{}, providers.ErrNotFound; _ = action",
	},
	"reverify": {
		file: "internal/gate/pay.go",
		old:  "return c.rebuild(read, policy)",
		new:  `a, _, err := c.rebuild(read, policy); return a, "", err`,
	},
	"limit-lock": {
		file: "internal/gate/refunds.go", setup: cluster,
		old: "lockLimits(tx, r, p); err != nil",
		new: "error(nil); err != nil",
	},
}

func mutantNames() string { return strings.Join(slices.Sorted(maps.Keys(mutants)), ", ") }

// source returns the mutant's file, changed, from the module at root.
func (m mutant) source(root string) (string, error) {
	text, err := os.ReadFile(filepath.Join(root, m.file))
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(text), m.old); n != 1 {
		return "", fmt.Errorf("%s holds %q %d times, not once: bring internal/chaos/mutant.go up to date", m.file, m.old, n)
	}
	return strings.Replace(string(text), m.old, m.new, 1), nil
}

// buildMutant builds into dir, from the module in the working directory.
func buildMutant(ctx context.Context, o options, dir string) (binary string, err error) {
	m, known := mutants[o.mutant]
	switch {
	case !known:
		return "", errors.New("-mutant: must be one of " + mutantNames())
	case m.setup != "" && m.setup != o.setup:
		return "", fmt.Errorf("-mutant %s: shows only with -setup %s", o.mutant, m.setup)
	case m.provider != "" && m.provider != o.provider:
		return "", fmt.Errorf("-mutant %s: shows only with -provider %s", o.mutant, m.provider)
	}
	source, err := m.source(".")
	if err != nil {
		return "", err
	}
	binary, changed, overlay := filepath.Join(dir, "refundgate"), filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
	replace, err := json.Marshal(map[string]map[string]string{"Replace": {m.file: changed}})
	if err = errors.Join(err, os.WriteFile(changed, []byte(source), 0o600), os.WriteFile(overlay, replace, 0o600)); err != nil {
		return "", err
	}
	if out, err := exec.CommandContext(ctx, "go", "build", "-overlay", overlay, "-o", binary, "./cmd/refundgate").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the mutant: %w\n%s", err, out)
	}
	fmt.Printf("chaos: in %s, %q is now %q\n", m.file, m.old, m.new)
	return binary, nil
}
