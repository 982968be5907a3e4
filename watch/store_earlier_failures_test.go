package watch

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"drover/cluster"
)

// reschedule adds the nth replacement of a copy, one a minute. Nomad keeps two of its reschedules.
func (s *store) reschedule(n int, from source) {
	a := &cluster.Alloc{ID: fmt.Sprint("try-", n), Name: "web[0]", Namespace: "default", JobID: "web", CreateIndex: uint64(n)}
	for i := max(1, n-1); i <= n; i++ {
		a.Reschedules = append(a.Reschedules, minuteOfRecall(i))
	}
	s.putAlloc(nil, a, from)
	s.snapshot()
}

func expectReschedules(t *testing.T, s *store, n, want int) {
	t.Helper()
	snap := s.snapshot()
	got := snap.AllReschedules(snap.Alloc(fmt.Sprint("try-", n)))
	if len(got) != want || !slices.IsSortedFunc(got, time.Time.Compare) {
		t.Errorf("try %d has the reschedules %v, not %d", n, got, want)
	}
}

func TestReschedulesAreKeptBeyondNomads(t *testing.T) {
	first := storeStartedAt(0, "a")
	first.recall(cluster.Recording{})
	for n := 1; n <= 5; n++ {
		first.reschedule(n, fromList)
	}
	expectReschedules(t, first, 5, 5)

	second := storeStartedAt(6, "a")
	second.reschedule(6, fromList)
	expectReschedules(t, second, 6, 2)
	second.recall(cluster.Recording{Snapshot: first.snapshot()})
	expectReschedules(t, second, 6, 6)

	second.reschedule(20, fromList) // of the same name, and of another chain
	expectReschedules(t, second, 20, 2)
	second.dropAlloc(second.Alloc("try-6"))
	if cluster.EarlierReschedulesTable.Get(second.snapshot(), "try-6") != nil {
		t.Error("they outlive their allocation")
	}
}

var periodicKey = cluster.JobKey{Namespace: "default", ID: "backup"}

func periodicStoreAt(minute int) *store {
	s := storeStartedAt(minute, "a")
	s.PutJob(&cluster.Job{Namespace: periodicKey.Namespace, ID: periodicKey.ID, Periodic: true})
	return s
}

// launch adds a finished child with an allocation for each try, and returns what collects it.
func (s *store) launch(n int, tries ...cluster.ClientStatus) (collect func()) {
	child := &cluster.Job{Namespace: "default", ID: fmt.Sprint(n), ParentID: periodicKey.ID, Status: cluster.JobDead, CreateIndex: uint64(n)}
	s.PutJob(child)
	for i, status := range tries {
		s.PutAlloc(&cluster.Alloc{
			ID: fmt.Sprint(n, "-", i), Name: "run", Namespace: "default", JobID: child.ID, CreateIndex: uint64(i),
			DesiredStatus: cluster.DesiredRun, ClientStatus: status, Modified: minuteOfRecall(n),
		})
	}
	s.snapshot()
	return func() {
		// The newest goes first, which must not leave an earlier try to be judged.
		for _, a := range s.snapshot().JobAllocs(child.Key()) {
			s.dropAlloc(a)
			s.snapshot()
		}
		s.dropJob(child)
	}
}

func expectLaunches(t *testing.T, s *store, want string) {
	t.Helper()
	var got []string
	if kept := cluster.CollectedLaunchesTable.Get(s.snapshot(), periodicKey); kept != nil {
		for _, l := range kept.Launches {
			got = append(got, fmt.Sprint(l.JobID, ":", l.HasFailed))
		}
	}
	if fmt.Sprint(got) != want {
		t.Errorf("the launches are %v, not %s", got, want)
	}
}

func TestCollectedLaunchesAreKeptFromTheLastSuccessOn(t *testing.T) {
	const failed, complete = cluster.ClientFailed, cluster.ClientComplete
	s := periodicStoreAt(0)
	s.launch(1, failed)()
	expectLaunches(t, s, "[]")
	s.recall(cluster.Recording{})
	collectSecond := s.launch(2, failed)
	s.launch(3, failed, complete)()
	collectSecond()
	s.launch(4, failed, failed)()
	s.launch(5, failed)
	expectLaunches(t, s, "[3:false 4:true]")

	recording := cluster.Recording{Snapshot: s.snapshot(), GapFrom: minuteOfRecall(5)}
	soon := periodicStoreAt(10)
	soon.recall(recording)
	expectLaunches(t, soon, "[3:false 4:true 5:true]")
	nextDay := periodicStoreAt(24 * 60)
	nextDay.recall(recording)
	expectLaunches(t, nextDay, "[]")

	s.dropJob(s.Job(periodicKey))
	expectLaunches(t, s, "[]")
}
