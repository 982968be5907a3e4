package history

import (
	"cmp"
	"time"

	"drover/cluster"
)

const (
	// Interval is how often a moment is recorded.
	Interval = time.Second
	// RecorderLag is how far behind the present a recorder that is running may be.
	RecorderLag = 3 * Interval
	// maxPause is the longest time between two moments of one segment. A longer one is a gap.
	maxPause = 15 * time.Second
	// maxClockDrift is how far the servers' time may move by itself. Its estimate is good to 2 s.
	maxClockDrift = 5 * time.Second
	// clockSettleTime is how long a jump must last to be believed. The estimate of the servers'
	// time follows a step of the local clock until their next answer corrects it.
	clockSettleTime = 10 * time.Second
	// distrustAfterJump is how long after a jump nothing is removed for its age.
	distrustAfterJump = time.Hour
	pruneInterval     = time.Minute
	// retryInterval is how long after a failure, such as a full disk, writing is tried again.
	retryInterval = 30 * time.Second
)

// Writer writes moments to a folder. It belongs to one goroutine. Several may share a folder.
type Writer struct {
	dir     string
	limits  Limits
	segment *segmentWriter // nil between segments

	// These are readings of Write's steady clock.
	latestAt, prunedAt, jumpedAt, failedAt time.Duration
	latest                                 time.Time // of the latest moment; zero before the first
	hasJumped                              bool
	err                                    error
}

// NewWriter touches no file.
func NewWriter(dir string, limits Limits) *Writer { return &Writer{dir: dir, limits: limits} }

// Write records a moment. At is its time on the servers' clock, and uptime is a reading
// of a clock that never jumps. An error stands until a later call has written again.
func (w *Writer) Write(at time.Time, uptime time.Duration, snap *cluster.Snapshot, findings []Finding) error {
	if w.err != nil && uptime-w.failedAt < retryInterval {
		return w.err
	}
	at = time.UnixMilli(at.UnixMilli())
	elapsed := uptime - w.latestAt
	hasJumped := !w.latest.IsZero() && (at.Sub(w.latest)-elapsed).Abs() > maxClockDrift
	switch {
	case hasJumped && elapsed < clockSettleTime:
		return w.err
	case hasJumped:
		w.hasJumped = true
		w.jumpedAt = uptime
	case !w.latest.IsZero() && !at.After(w.latest):
		return w.err
	}
	w.err = w.write(at, uptime, hasJumped || elapsed > maxPause, snap, findings)
	w.latest = at
	w.latestAt = uptime
	if w.err != nil {
		w.failedAt = uptime
		_ = w.Close() // it would fail in the same way
	}
	return w.err
}

func (w *Writer) write(at time.Time, uptime time.Duration, isAfterGap bool, snap *cluster.Snapshot, findings []Finding) error {
	if w.segment != nil && !isAfterGap {
		if err := w.segment.writeMoment(at, snap, findings); err != nil {
			return err
		}
		if !w.segment.isFull(w.limits) && !w.segment.isLost() {
			return w.pruneIfDue(uptime)
		}
	}
	// A full segment ends with the moment at which the next one begins, so nothing lies between them.
	if err := w.Close(); err != nil {
		return err
	}
	var err error
	w.segment, err = createSegment(w.dir, at)
	if err == nil {
		err = w.segment.writeMoment(at, snap, findings)
	}
	return cmp.Or(err, w.prune(uptime))
}

func (w *Writer) pruneIfDue(uptime time.Duration) error {
	if uptime-w.prunedAt < pruneInterval {
		return nil
	}
	return w.prune(uptime)
}

func (w *Writer) prune(uptime time.Duration) error {
	w.prunedAt = uptime
	return w.limits.prune(w.dir, !w.hasJumped || uptime-w.jumpedAt > distrustAfterJump)
}

// Close ends the open segment. A later Write begins another.
func (w *Writer) Close() error {
	if w.segment == nil {
		return nil
	}
	segment := w.segment
	w.segment = nil
	return segment.close()
}
