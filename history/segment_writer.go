package history

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"drover/cluster"
)

// The work of reading a segment is counted in bytes of text.
const (
	// workPerRecord stands for the copy of a record that a reader makes, however short its patch is.
	workPerRecord = 256
	// changesPerFirstMoment is how much more work a segment's changes may be than its first moment.
	// A higher one makes history smaller, and a moment slower to open.
	changesPerFirstMoment = 2
	// minChangeWork keeps the segments of a small cluster from being many and tiny.
	minChangeWork = 4 << 20
)

const (
	maxSegmentSpan    = 12 * time.Hour
	segmentNameLayout = "20060102T150405Z"
)

// segmentWriter writes one segment and its index.
type segmentWriter struct {
	path       string // without a suffix
	file       *os.File
	compressor *zstd.Encoder
	lines      lineWriter
	index      *indexWriter

	began, latest time.Time
	snap          *cluster.Snapshot // of the latest moment
	status        *status
	records       int   // that have been written
	firstWork     int64 // of reading the first moment
	fileSize      int64 // when it was last looked at
}

// createSegment names a segment by its start, and by a random part that keeps writers apart.
func createSegment(dir string, at time.Time) (*segmentWriter, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	name := at.UTC().Format(segmentNameLayout) + "-" + strings.ToLower(rand.Text()[:8])
	w := &segmentWriter{path: filepath.Join(dir, name), began: at, snap: emptySnapshot}
	var err error
	w.file, err = createPrivateFile(w.path + segmentSuffix)
	if err != nil {
		return nil, err
	}
	if err := w.begin(); err != nil {
		return nil, errors.Join(err, w.file.Close(), removeSegment(w.path))
	}
	return w, nil
}

func (w *segmentWriter) begin() (err error) {
	if _, err := fmt.Fprintf(w.file, "%s%d\n", headerPrefix, FormatVersion); err != nil {
		return err
	}
	w.compressor, err = zstd.NewWriter(w.file,
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(compressWindow), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return err
	}
	w.lines.out = w.compressor
	w.index, err = createIndex(w.path + indexSuffix)
	return err
}

func createPrivateFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|os.O_EXCL, 0o600)
}

// writeMoment writes what has changed since the last one, and hands it to the system.
func (w *segmentWriter) writeMoment(at time.Time, snap *cluster.Snapshot, findings []Finding) error {
	w.lines.at = at
	w.writeStatus(snap)
	for _, t := range tables {
		w.records += t.writeChanges(&w.lines, w.snap, snap)
	}
	if consul := snap.Consul(); consul == nil && w.snap.Consul() != nil {
		w.lines.begin(consulLine)
	} else if consul != w.snap.Consul() {
		w.lines.add(consulLine, consulConverter.toStored(consul))
	}
	w.writeGhosts(w.snap.GhostAllocs(), snap.GhostAllocs())
	writeEvents(&w.lines, w.snap, snap)
	w.lines.begin(momentEndLine)
	w.lines.endLine()
	if w.lines.err != nil {
		return w.lines.err
	}
	if err := w.compressor.Flush(); err != nil {
		return err
	}
	if w.snap == emptySnapshot {
		w.firstWork = w.work()
	}
	w.snap = snap
	w.latest = at
	return w.index.write(at, snap, findings)
}

// writeStatus moves the one local time in a status to the servers' clock.
func (w *segmentWriter) writeStatus(snap *cluster.Snapshot) {
	stored := statusConverter.toStored(&snap.Status)
	if heard := stored.Connection.LastHeard; !heard.IsZero() {
		stored.Connection.LastHeard = snap.ServerTime(heard)
	}
	if !reflect.DeepEqual(stored, w.status) {
		w.lines.add(statusLine, stored)
		w.status = stored
	}
}

func (w *segmentWriter) writeGhosts(before, after []cluster.GhostAlloc) {
	if len(after) >= len(before) && slices.Equal(before, after[:len(before)]) {
		after = after[len(before):]
	} else {
		w.lines.begin(noGhostsLine)
	}
	for i := range after {
		w.lines.add(ghostsLine, ghostConverter.toStored(&after[i]))
	}
}

func (w *segmentWriter) work() int64 { return w.lines.written + int64(w.records)*workPerRecord }

// isFull bounds the time to open a moment at about three times that of reading one snapshot, and
// keeps a segment a small part of what the limits allow, since it is removed whole.
func (w *segmentWriter) isFull(limits Limits) bool {
	const minSegmentsInLimit = 8
	changeWork := w.work() - w.firstWork
	if changeWork > max(changesPerFirstMoment*w.firstWork, minChangeWork) || w.latest.Sub(w.began) > min(maxSegmentSpan, limits.MaxAge/minSegmentsInLimit) {
		return true
	}
	info, err := w.file.Stat()
	// A new segment saves nothing while this one is mostly its first moment.
	return err == nil && info.Size() > limits.MaxBytes/minSegmentsInLimit && changeWork > w.firstWork/2
}

// isLost reports whether someone has removed, moved or emptied the file, as people do
// on a full disk. Whatever were written to it then could never be read.
func (w *segmentWriter) isLost() bool {
	info, err := os.Stat(w.path + segmentSuffix)
	if err != nil || info.Size() < w.fileSize {
		return true
	}
	w.fileSize = info.Size()
	return false
}

// close ends the segment. One without a whole moment is removed.
func (w *segmentWriter) close() error {
	err := errors.Join(w.compressor.Close(), w.file.Sync())
	info, statErr := w.file.Stat()
	if err == nil && statErr == nil && w.lines.err == nil {
		err = w.index.writeEnd(w.latest, info.Size())
	}
	err = errors.Join(err, w.file.Close(), w.index.file.Close())
	if w.snap == emptySnapshot {
		return errors.Join(err, removeSegment(w.path))
	}
	return err
}

// PendingReads names what a snapshot lacks until the first attempt to read it has ended.
const PendingReads = "health checks and other readings"

// whyBlind is empty if a snapshot is a current and whole picture of what its token may see.
func whyBlind(status *cluster.Status) string {
	switch {
	case !status.Connection.IsCurrent() || len(status.Loading)+len(status.FailedReads) > 0:
		return strings.Join(status.Incomplete(), "; ")
	case status.HasPendingReads():
		return PendingReads + " (still loading)"
	}
	return ""
}
