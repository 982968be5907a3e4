package history

import (
	"context"
	"os"
	"testing"
	"time"
)

// threeSegments has them from second 0 to 300, 301 to 601 and 602 to 902.
func threeSegments(t *testing.T) *Reader {
	dir := t.TempDir()
	w := newTestRecording(t, dir)
	for _, from := range []int{0, 301, 602} {
		w.record(from, from+300)
		must(t, w.Close())
	}
	return open(t, dir)
}

func TestTheNearerNeighbourIsReadAhead(t *testing.T) {
	r := threeSegments(t)
	for _, tc := range []struct{ at, neighbour int }{{450, -1}, {320, 0}, {580, 2}, {450, 2}, {330, 0}} {
		r.At(second(tc.at))
		r.ReadAhead(t.Context(), second(tc.at))
		if tc.neighbour < 0 && r.ahead != nil || tc.neighbour >= 0 && r.ahead.path != r.segments[tc.neighbour].path {
			t.Fatalf("at second %d, %+v is read ahead", tc.at, r.ahead)
		}
	}
	// The step needs the file no more.
	<-r.ahead.done
	must(t, os.Remove(r.segments[0].path+segmentSuffix))
	if snap := r.At(second(290)); snap == nil || !isMoment(snap, 291) {
		t.Error("the step does not use what was read ahead")
	}
	r.At(second(590))
	r.ReadAhead(t.Context(), second(590))
	if len(r.loaded) != maxLoadedSegments-1 {
		t.Errorf("%d segments are loaded beside the one that is read ahead", len(r.loaded))
	}
}

func TestACancelledReadAheadIsNoDamage(t *testing.T) {
	r := threeSegments(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	r.ReadAhead(ctx, second(320))
	if !isMoment(r.At(second(290)), 291) || len(r.Overview().Damage) > 0 {
		t.Error(r.Overview().Damage)
	}
}

func TestDamageThatIsReadAheadIsNamed(t *testing.T) {
	r := threeSegments(t)
	spoil(t, r.dir, func(raw []byte) []byte { return raw[:len(raw)/2] })
	r.ReadAhead(t.Context(), second(320))
	if r.At(second(290)) != nil || len(r.Overview().Damage) != 1 {
		t.Error(r.Overview().Damage)
	}
}

func TestASegmentMayGrowBeforeAndAfterItIsReadAhead(t *testing.T) {
	dir := t.TempDir()
	w := newTestRecording(t, dir)
	w.record(0, 4)
	must(t, w.Close())
	w.record(5, 6)
	readers := []*Reader{open(t, dir), open(t, dir)}
	w.record(7, 8)
	for _, r := range readers {
		r.ReadAhead(t.Context(), second(4))
		<-r.ahead.done
	}
	w.record(9, 10)
	must(t, w.Close())
	must(t, readers[1].Refresh())
	for i, last := range []int{8, 10} {
		r := readers[i]
		r.At(second(5))
		if snap := r.At(second(last)); snap == nil || !isMoment(snap, last+1) || len(r.Overview().Damage) > 0 {
			t.Errorf("second %d is wrong: %v", last, r.Overview().Damage)
		}
	}
}

func TestAGrowingSegmentIsReadOnFromItsLastMoment(t *testing.T) {
	dir := t.TempDir()
	w := newTestRecording(t, dir)
	w.record(0, 4)
	r := open(t, dir)
	early := r.At(second(2)).Alloc("alloc-1s")
	w.record(5, 9)
	must(t, r.Refresh())
	for _, n := range []int{9, 0, 5, 4} {
		if !isMoment(r.At(second(n)), n+1) {
			t.Errorf("second %d is wrong", n)
		}
	}
	if r.At(second(9)).Alloc("alloc-1s") != early {
		t.Error("the segment was decoded again")
	}
}

func TestNowIsInsideHistoryOnlyWhileARecorderRuns(t *testing.T) {
	o := &Overview{Span: Span{From: second(0), To: second(60)}}
	if at, err := o.Locate(second(60).Add(1900 * time.Millisecond)); err != nil || !at.Equal(second(60)) {
		t.Error(at, err)
	}
	if _, err := o.Locate(second(70)); err == nil {
		t.Error("a time long after the end is taken for it")
	}
}
