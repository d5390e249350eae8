package workflows_test

import (
	"log/slog"
	"path/filepath"
	"testing"

	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/refundgate/refundgate/refund"
	"github.com/refundgate/refundgate/workflows"
)

// TestSavedHistoriesReplay fails on a change that would wedge a waiting
// workflow. `go test ./e2e -run Histories -save-histories` wrote the files; keep
// those of every release, and put the change behind a gate in versions.go.
func TestSavedHistoriesReplay(t *testing.T) {
	for _, status := range refund.Statuses() {
		if saved, _ := filepath.Glob("testdata/" + string(status) + "*.json"); status.Final() && len(saved) == 0 {
			t.Errorf("there is no saved history that ends %s", status)
		}
	}
	files, _ := filepath.Glob("testdata/*.json")
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			replayer := worker.NewWorkflowReplayer()
			workflows.Register(replayer)
			if err := replayer.ReplayWorkflowHistoryFromJSONFile(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), file); err != nil {
				t.Fatal(err)
			}
		})
	}
}
