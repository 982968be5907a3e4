package cli

import (
	"os"
	"runtime/debug"
)

// How far the heap may grow between collections, in percent. Nearly all of it is
// the mirror, which makes little garbage once it is read, so Go's default of 100
// would double drover's memory for nothing. While the first lists come in there
// is little to collect, and collecting only delays the first screen.
const (
	growthWhileListing = 300
	growthWhileRunning = 35
)

// limitHeapGrowth leaves the choice to an operator who has set GOGC.
func limitHeapGrowth(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
