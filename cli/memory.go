package cli

import (
	"context"
	"os"
	"runtime/debug"
	"time"

	"drover/clock"
	"drover/watch"
)

// How far the heap may grow between collections, in percent. Nearly all of it is
// the mirror, which makes little garbage once it is read, so Go's default of 100
// would double drover's memory for nothing. While the first lists come in there
// is little to collect, and collecting only delays the first screen.
const (
	growthWhileListing = 150
	growthWhileRunning = 20
)

// ballast counts as heap but is never touched, so it takes no memory. It gives a
// small heap room to grow, which otherwise is collected after every few frames.
var ballast []byte

// limitHeapGrowth leaves the choice to an operator who has set GOGC.
func limitHeapGrowth(percent int) {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(percent)
	if ballast == nil {
		ballast = make([]byte, 48<<20)
	}
}

// firstScreenTime is ample for drawing the first screen, and too short for the
// details to have taken much memory.
const firstScreenTime = 300 * time.Millisecond

// reduceMemoryAfterStart lowers the heap growth once the first screen is up.
// When the details are in too, it gives
// back what the first, light records took: a quiet cluster would not prompt a
// collection for minutes.
func reduceMemoryAfterStart(ctx context.Context, mirror *watch.Mirror) {
	if clock.Sleep(ctx, firstScreenTime) != nil {
		return
	}
	limitHeapGrowth(growthWhileRunning)
	if _, err := mirror.Ready(ctx); err == nil {
		debug.FreeOSMemory()
	}
}
