package history

import (
	"context"
	"errors"
	"slices"
	"time"

	"drover/cluster"
	"drover/monitor"
)

// How long the start of a recording waits for the past to be read, and to be taken in.
const (
	recallReadTimeout    = 10 * time.Second
	recallPublishTimeout = 2 * time.Second
)

// recalledKinds are the kinds of line that a cluster.Recording needs.
var recalledKinds = []string{
	"nodes", "jobs", "allocs", "evals", "earlier-events", "earlier-reschedules", "collected-launches", statusLine, eventsLine, momentEndLine,
}

var errPastStart = errors.New("the segment goes on past the start")

// Recaller is a source that can take in what was recorded before it started.
type Recaller interface {
	monitor.Source
	StartedAt() time.Time
	Recall(context.Context, cluster.Recording)
}

func recall(ctx context.Context, source Recaller, dir string, maxAge time.Duration) {
	if awaitWhile(ctx, source, lacksDetails) != nil {
		return
	}
	recording := ReadRecording(ctx, dir, source.Latest(), source.StartedAt(), maxAge)
	if awaitWhile(ctx, source, isLoading) != nil {
		return
	}
	publishing, stopWaiting := context.WithTimeout(ctx, recallPublishTimeout)
	defer stopWaiting()
	source.Recall(publishing, recording)
}

// ReadRecording gives the last that a folder knows of the time before start. It writes
// nothing. Without history that can be read, the recording has no snapshot. It shares with
// live the records that have not changed, which on a large cluster are most.
func ReadRecording(ctx context.Context, dir string, live *cluster.Snapshot, start time.Time, maxAge time.Duration) cluster.Recording {
	ctx, cancel := context.WithTimeout(ctx, recallReadTimeout)
	defer cancel()
	recording := lastRecording(ctx, dir, live, start)
	recording.KeepFrom = start.Add(-maxAge)
	return recording
}

// lastRecording reads the segment that was written last, of those with a moment before
// start. One is enough, since its writer recalled the one before. Damage, or the end of
// ctx, only makes the gap longer; whoever rewinds is told of damage.
func lastRecording(ctx context.Context, dir string, live *cluster.Snapshot, start time.Time) cluster.Recording {
	files, _ := listSegments(dir)
	slices.Reverse(files)
	slices.SortStableFunc(files, func(a, b segmentFile) int { return b.modified.Compare(a.modified) })
	for _, file := range files {
		if ctx.Err() != nil {
			break
		}
		if recording := recordingOf(ctx, file, live, start); recording.Snapshot != nil {
			return recording
		}
	}
	return cluster.Recording{}
}

// recordingOf holds one moment in memory at a time.
func recordingOf(ctx context.Context, file segmentFile, live *cluster.Snapshot, start time.Time) cluster.Recording {
	p := newSegmentPlayer()
	p.reuse = live
	err := readSegment(file.path+segmentSuffix, func(l line) error {
		if l.at.After(start) {
			return errPastStart
		}
		if !slices.Contains(recalledKinds, withoutPrefix(l.kind)) {
			return ctx.Err()
		}
		err := p.applyLine(l)
		p.changes = slices.Delete(p.changes, 0, max(0, len(p.changes)-1))
		return errors.Join(err, ctx.Err())
	})
	p.endLoading()
	if len(p.changes) == 0 {
		return cluster.Recording{}
	}
	recording := cluster.Recording{Snapshot: p.snapshotAt(p.To), GapFrom: p.To}
	link := recording.Snapshot.Connection
	switch {
	case !link.IsCurrent() && !link.LastHeard.IsZero():
		recording.GapFrom = link.LastHeard
	case errors.Is(err, errPastStart), start.Sub(p.To) < 2*Interval && !isClosed(file):
		recording.GapFrom = time.Time{}
	}
	return recording
}

func isClosed(file segmentFile) bool {
	x, _ := readIndex(file.path + indexSuffix)
	return x.segmentSize > 0
}
