package watch

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"drover/cluster"
)

// countSnapshots counts those that come while an allocation is edited every 10 ms for 3 s.
func countSnapshots(f *fakeNomad, m *Mirror, edit func(step int, row *fakeRow)) int {
	seen := map[*cluster.Snapshot]bool{}
	for step := range 300 {
		f.put(cluster.KindAlloc, "web", func(row *fakeRow) { edit(step, row) })
		time.Sleep(10 * time.Millisecond)
		seen[m.Latest()] = true
	}
	return len(seen)
}

func TestNewStatusDoesNotWaitBehindRoutineWrites(t *testing.T) {
	for phase := 10 * time.Millisecond; phase < minPublishInterval; phase += 70 * time.Millisecond {
		synctest.Test(t, func(t *testing.T) {
			f := smallCluster()
			m := startMirror(t, f, Options{})
			countSnapshots(f, m, func(int, *fakeRow) {})
			f.put(cluster.KindAlloc, "web", nil)
			time.Sleep(phase)
			f.put(cluster.KindAlloc, "web", func(row *fakeRow) { row.ClientStatus = "failed" })
			awaitWithin(t, 2*minPublishDelay, m, "failed", func(s *cluster.Snapshot) bool {
				return s.Alloc("web").ClientStatus == cluster.ClientFailed
			})
		})
	}
}

func TestHowOftenSnapshotsCome(t *testing.T) {
	keepStatus := func(int, *fakeRow) {}
	changeStatus := func(step int, row *fakeRow) { row.ClientStatus = []string{"pending", "running"}[step%2] }
	for _, c := range []struct {
		name   string
		allocs int
		edit   func(int, *fakeRow)
		want   int
	}{
		{"a small cluster", 0, keepStatus, 12},
		{"a large cluster", 20_000, keepStatus, 6},
		{"a large cluster whose statuses change", 20_000, changeStatus, 12},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := smallCluster()
			for i := range c.allocs {
				f.write(cluster.KindAlloc, fmt.Sprint(i), nil)
			}
			m := startMirror(t, f, Options{})
			if got := countSnapshots(f, m, c.edit); got < c.want-1 || got > c.want+1 {
				t.Errorf("%s has %d snapshots in 3 s, want about %d", c.name, got, c.want)
			}
		})
	}
}

func TestSingleReadDoesNotWaitForTheNextRoutineSnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		snap, err := Once(t.Context(), smallCluster().client(), Options{})
		if err != nil || len(snap.Incomplete()) > 0 || snap.HasPendingReads() {
			t.Fatalf("the read is not whole: %v", err)
		}
		if took := time.Since(began); took >= minPublishInterval {
			t.Errorf("it took %v of simulated time", took)
		}
	})
}
