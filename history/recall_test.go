package history

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"drover/cluster"
)

func TestTheLastRecordingEndsAtTheStart(t *testing.T) {
	dir := t.TempDir()
	expect := func(what string, start, wantAllocs int, wantGapFrom time.Time) {
		t.Helper()
		got := lastRecording(t.Context(), dir, emptySnapshot, second(start))
		if got.Snapshot == nil {
			t.Fatalf("%s: nothing is recalled", what)
		}
		if got.Snapshot.AllocCount() != wantAllocs || !got.GapFrom.Equal(wantGapFrom) {
			t.Errorf("%s: %d allocations, and a gap from %s", what, got.Snapshot.AllocCount(), got.GapFrom)
		}
	}
	w := newTestRecording(t, dir)
	w.record(0, 5)
	expect("a writer that goes on", 3, 4, time.Time{})
	expect("a writer between two moments", 6, 6, time.Time{})
	expect("a writer that was killed", 60, 6, second(5))

	w.builder.Connection = cluster.Connection{State: cluster.Stale, LastHeard: second(4)}
	w.record(6, 6)
	expect("a writer that is blind", 7, 7, second(4))
	w.builder.Connection = cluster.Connection{State: cluster.Live}
	w.record(7, 7)
	must(t, w.Close())
	expect("a writer that has just stopped", 8, 8, second(7))

	newTestRecording(t, dir).record(100, 101)
	must(t, os.WriteFile(filepath.Join(dir, "newest"+segmentSuffix), []byte("drover history 1\nnonsense"), 0o600))
	expect("later and damaged segments", 60, 8, second(7))
	expect("the later of two", 200, 2, second(101))

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if lastRecording(ended, dir, emptySnapshot, second(60)).Snapshot != nil {
		t.Error("it read on after its time was up")
	}
	if lastRecording(t.Context(), filepath.Join(dir, "missing"), emptySnapshot, second(60)).Snapshot != nil {
		t.Error("a missing folder gave a snapshot")
	}
}

func TestARecordingSharesOnlyTheRecordsThatAreUnchanged(t *testing.T) {
	dir := t.TempDir()
	w := newTestRecording(t, dir)
	w.record(0, 1)
	must(t, w.Close())
	unchanged := w.builder.Alloc("alloc-1s")
	failed := new(*w.builder.Alloc("alloc-0s"))
	failed.ClientStatus = cluster.ClientFailed
	w.builder.PutAlloc(failed)

	past := lastRecording(t.Context(), dir, w.builder.Snapshot(), second(60)).Snapshot
	if past.Alloc(unchanged.ID) != unchanged {
		t.Error("an unchanged allocation is held twice")
	}
	if past.Alloc(failed.ID).ClientStatus == cluster.ClientFailed {
		t.Error("the past has a later failure")
	}
}
