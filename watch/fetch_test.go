package watch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"drover/cluster"
)

func TestFirstSnapshotSaysWhatIsStillLoading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := smallCluster()
		for i := range 2500 {
			f.write(cluster.KindAlloc, fmt.Sprint(i), nil)
		}
		f.latency = func() time.Duration { return time.Second }
		m := Start(t.Context(), f.client(), Options{})
		defer m.Close()
		first, err := m.First(t.Context())
		if want := []string{"task states", "job specs", "node details", "services"}; err != nil || !slices.Equal(first.Loading, want) {
			t.Fatalf("loading %q, %v; want %q", first.Loading, err, want)
		}
		if first.AllocCount() != 2501 || first.Alloc("7").TasksKnown || len(first.Incomplete()) == 0 {
			t.Errorf("the first snapshot has %d allocations and gaps %q", first.AllocCount(), first.Incomplete())
		}
		s, err := m.Ready(t.Context())
		if err != nil || len(s.Alloc("7").Tasks) != 1 || s.Jobs()[0].Spec == nil || !s.Node("web").HasDetails || s.Service("web") == nil {
			t.Errorf("not filled in: %v", err)
		}
		if reads := f.requestTimes("/v1/allocation/"); len(reads) != 0 {
			t.Errorf("%d allocations were read one by one", len(reads))
		}
	})
}

func TestPollingListsTheTasksOfManyChangedAllocationsAtOnce(t *testing.T) {
	const changed = 40
	for refusesFilters, wantFetches := range map[bool]int{false: 0, true: changed} {
		synctest.Test(t, func(t *testing.T) {
			f := smallCluster()
			f.refusesFilters = refusesFilters
			for i := range 1000 {
				f.write(cluster.KindAlloc, fmt.Sprint(i), nil)
			}
			m := startMirror(t, f, Options{Poll: true})
			for i := range changed {
				f.write(cluster.KindAlloc, fmt.Sprint(i), func(r *fakeRow) {
					r.TaskStates = map[string]struct{ State string }{"main": {"pending"}}
				})
			}
			time.Sleep(20 * time.Second)

			for i := range changed {
				if state := m.Latest().Alloc(fmt.Sprint(i)).Tasks[0].State; state != cluster.TaskPending {
					t.Errorf("the task of %d is %s", i, state)
				}
			}
			lists := len(f.requestTimes("filter="))
			fetches := len(f.requestTimes("/v1/allocation/"))
			if lists != 1 || fetches != wantFetches {
				t.Errorf("%d lists by ID and %d fetches, want 1 and %d", lists, fetches, wantFetches)
			}
		})
	}
}

func TestDetailsThatCannotBeReadAreNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := smallCluster()
		f.failReads = true
		m := startMirror(t, f, Options{})
		if gaps := strings.Join(m.Latest().Incomplete(), "\n"); !strings.Contains(gaps, "some job specs (Nomad said: out of order)") {
			t.Errorf("gaps %q", gaps)
		}
		f.set(func(faults *fakeFaults) { faults.failReads = false })
		awaitWithin(t, 10*time.Second, m, "complete", f.isMirroredBy)
	})
}

func TestStopKeepsItsTimeAndItsOwnSpec(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := smallCluster()
		f.write(cluster.KindJob, "web", func(r *fakeRow) { r.TaskGroups = []fakeGroup{{"app", time.Minute}} })
		m := startMirror(t, f, Options{})
		f.put(cluster.KindJob, "web", func(r *fakeRow) { r.Version, r.TaskGroups = 1, []fakeGroup{{"app", time.Second}} })
		stopped := time.Now()
		f.put(cluster.KindAlloc, "web", func(r *fakeRow) { r.DesiredStatus = "stop" })
		time.Sleep(20 * time.Second)
		f.put(cluster.KindAlloc, "web", nil)

		s := awaitWithin(t, time.Second, m, "equal to the server", f.isMirroredBy)
		a := s.Alloc("web")
		if !a.StopTimeExact || !a.StoppedAt.Equal(stopped) {
			t.Errorf("stopped at %v (exact: %t), want %v", a.StoppedAt, a.StopTimeExact, stopped)
		}
		if spec, exact := s.SpecOf(a); !exact || spec.ShutdownDelay != time.Minute {
			t.Errorf("spec %+v (exact: %t), want that of version 0", spec, exact)
		}
	})
}

func TestStopFromBeforeTheStartIsTimedByItsEvaluation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := smallCluster()
		var planned uint64
		f.write(cluster.KindAlloc, "web", func(r *fakeRow) { r.DesiredStatus, planned = "stop", r.ModifyIndex })
		f.write(cluster.KindEval, "stopper", func(r *fakeRow) { r.Status = "complete" })
		stopped := time.Now()
		time.Sleep(time.Hour)
		f.write(cluster.KindAlloc, "web", func(r *fakeRow) { r.AllocModifyIndex = planned })

		if a := startMirror(t, f, Options{}).Latest().Alloc("web"); !a.StopTimeExact || !a.StoppedAt.Equal(stopped) {
			t.Errorf("stopped at %v (exact: %t), want %v", a.StoppedAt, a.StopTimeExact, stopped)
		}
	})
}

func TestOnlyWhatVanishedAliveIsAGhostAndNotForever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := smallCluster()
		f.write(cluster.KindAlloc, "done", func(r *fakeRow) { r.ClientStatus = "complete" })
		m := startMirror(t, f, Options{})
		f.remove(cluster.KindAlloc, "done")
		f.remove(cluster.KindAlloc, "web")

		s := awaitWithin(t, 15*time.Second, m, "equal to the server", f.isMirroredBy)
		if ghosts := s.GhostAllocs(); len(ghosts) != 1 || ghosts[0].Alloc.ID != "web" || ghosts[0].WhileUnwatched {
			t.Errorf("ghosts %+v, want web", ghosts)
		}
		awaitWithin(t, time.Second, m, "an orphan", func(s *cluster.Snapshot) bool { return !s.Service("web").AllocMissingAt.IsZero() })
		awaitWithin(t, 11*time.Minute, m, "forgotten", func(s *cluster.Snapshot) bool { return len(s.GhostAllocs()) == 0 })
	})
}

func TestUnknownScopeIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := Once(t.Context(), smallCluster().client(), Options{Scope: "prdo"})
		if want := `there is no namespace "prdo"; the cluster has default`; err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	})
}
