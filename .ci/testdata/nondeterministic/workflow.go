// Package nondeterministic is wrong on purpose: workflowcheck must object to it.
package nondeterministic

import (
	"time"

	"go.temporal.io/sdk/workflow"
)

// Deadline reads the wall clock, so a replay would get another answer.
func Deadline(workflow.Context) (time.Time, error) {
	return time.Now().Add(time.Hour), nil
}
