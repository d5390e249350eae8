package server

import (
	"os"
	"runtime/debug"
)

// TuneCollector trades memory for throughput, unless the user has tuned Go's
// garbage collector themselves. The gate allocates much and keeps little, so by
// default it would collect several times a second.
func TuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(300)
		debug.SetMemoryLimit(640 << 20) // soft: near it, the collector just runs more often
	}
}
