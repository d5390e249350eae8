package workflows

// Version gates live in this file and nowhere else. There are none now.
//
// A waiting workflow is replayed by whichever binary wakes it, so a change to
// the commands that [Refund] issues, or to their order, needs a gate: a method
// on run, here, that calls workflow.GetVersion with a new change id. A change
// inside a step needs none, and nor does a new summary or timeout.
//
// TestSavedHistoriesReplay fails on a change that lacks its gate.
