// Package e2e tests the built binary, on its embedded Temporal server, through
// the interfaces that users call.
package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// binary is the one that `make build` makes, so it is linked only if it is stale.
var binary string

func TestMain(m *testing.M) {
	if err := build(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func build() (err error) {
	if binary, err = filepath.Abs("../bin/refundgate"); err != nil {
		return err
	}
	if out, err := exec.CommandContext(context.Background(), "go", "build", "-o", binary, "../cmd/refundgate").CombinedOutput(); err != nil {
		return fmt.Errorf("building the binary: %w\n%s", err, out)
	}
	return nil
}
