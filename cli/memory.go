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
	growthWhileListing = 150
	growthWhileRunning = 35
)

// ballast counts as heap but is never touched, so it takes no memory. It gives a
// small heap room to grow, which otherwise is collected after every few frames.
var ballast []byte

// limitHeapGrowth leaves the choice to an operator who has set GOGC.
func limitHeapGrowth(percent int) {
	if os.Getenv("GOGC") != "" {
		return
	}
	if debug.SetGCPercent(percent); ballast == nil {
		ballast = make([]byte, 32<<20)
	}
}
