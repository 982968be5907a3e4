package monitor

import (
	"reflect"
	"slices"
	"time"

	"drover/cluster"
)

// Pace bounds the CPU that the rules take on a large cluster. On a small one,
// every snapshot is evaluated within milliseconds at any pace.
type Pace struct {
	// pauseFactor is how many times its own duration must pass after an
	// evaluation before a changed cluster is evaluated again.
	pauseFactor time.Duration
	maxPause    time.Duration
	// maxReevalInterval is the longest wait before an unchanged one is.
	maxReevalInterval time.Duration
}

var (
	// Alerting is for output that feeds a pager. The rules take about a tenth of a
	// core at most, and run at least once a second.
	Alerting = Pace{pauseFactor: 10, maxPause: time.Second, maxReevalInterval: time.Second}
	// Foreground is for findings on screen: a twelfth of a core, and less while the
	// cluster is idle.
	Foreground = Pace{pauseFactor: 12, maxPause: time.Second, maxReevalInterval: 10 * time.Second}
	// Background is for findings that are only counted: a fiftieth of a core.
	Background = Pace{pauseFactor: 50, maxPause: 3 * time.Second, maxReevalInterval: 10 * time.Second}
)

// idleFactor is how many pauses pass before an unchanged cluster is evaluated again.
const idleFactor = 25

// evaluation is what the monitor remembers of its last one. It does not hold the
// snapshot, which would keep replaced records in memory.
type evaluation struct {
	status          cluster.Status
	revision        uint64
	settingsVersion int
	ended           time.Time
	took            time.Duration
}

// nextDue is the time at which snap should be evaluated, or zero for at once.
func (last *evaluation) nextDue(snap *cluster.Snapshot, settings settings) time.Time {
	if last == nil || last.settingsVersion != settings.version {
		return time.Time{}
	}
	if !slices.Equal(last.status.Incomplete(), snap.Incomplete()) || last.status.HasPendingReads() != snap.HasPendingReads() {
		return time.Time{}
	}
	pause := settings.pace.pauseFactor * last.took
	if last.revision != snap.Revision || !reflect.DeepEqual(last.status, snap.Status) {
		return last.ended.Add(min(pause, settings.pace.maxPause))
	}
	interval := min(max(idleFactor*pause, time.Second), settings.pace.maxReevalInterval)
	// The dashboard redraws its ages on each whole second, so one frame serves both.
	// Subtracting keeps the monotonic clock reading, which Truncate would drop.
	due := last.ended.Add(interval)
	return due.Add(-time.Duration(due.Nanosecond()))
}
