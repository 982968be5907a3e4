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

var recallStart = time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)

func minuteOfRecall(n int) time.Time { return recallStart.Add(time.Duration(n) * time.Minute) }

// withEvents gives an allocation and a node that have had one event a minute up to last.
func withEvents(id string, last int) (*cluster.Alloc, *cluster.Node) {
	task := cluster.Task{Name: "app"}
	n := &cluster.Node{ID: "node-" + id, HasDetails: true, ModifyIndex: uint64(last)}
	for i := max(1, last-eventsNomadKeeps+1); i <= last; i++ {
		task.Events = append(task.Events, cluster.TaskEvent{Type: cluster.TaskSignaling, Time: minuteOfRecall(i)})
		n.Events = append(n.Events, cluster.NodeEvent{Message: "event", Time: minuteOfRecall(i)})
	}
	return &cluster.Alloc{
		ID: id, Name: id, Namespace: "default", TasksKnown: true, Tasks: []cluster.Task{task}, Modified: minuteOfRecall(last),
		DesiredStatus: cluster.DesiredRun, ClientStatus: cluster.ClientRunning,
	}, n
}

func (s *store) advanceTo(id string, last int) {
	a, n := withEvents(id, last)
	s.putNode(s.Node(n.ID), n, fromFetch)
	s.putAlloc(s.Alloc(a.ID), a, fromFetch)
}

// storeStartedAt has listed a cluster in which each ID has had its events up to a minute.
func storeStartedAt(minute int, ids ...string) *store {
	s := newStore(func() time.Time { return minuteOfRecall(minute) })
	s.snapshot()
	for _, id := range ids {
		s.advanceTo(id, minute)
	}
	s.afterFirstLists(true)
	return s
}

// expectMinutes takes ranges of minutes, with "?" where events may be missing.
func expectMinutes(t *testing.T, s *store, id, want string) {
	t.Helper()
	var wanted, ofTask, ofNode []string
	for part := range strings.FieldsSeq(want) {
		var from, to int
		if _, err := fmt.Sscanf(part, "%d-%d", &from, &to); err != nil {
			wanted = append(wanted, part)
			continue
		}
		for i := from; i <= to; i++ {
			wanted = append(wanted, fmt.Sprint(i))
		}
	}
	describe := func(at time.Time, isMissing bool) string {
		if isMissing {
			return "?"
		}
		return fmt.Sprint(at.Sub(recallStart).Minutes())
	}
	snap := s.snapshot()
	a := snap.Alloc(id)
	for _, e := range snap.WithEarlierEvents(a, a.Tasks[0]).Events {
		ofTask = append(ofTask, describe(e.Time, e.Type == cluster.TaskEventsMissing))
	}
	for _, e := range snap.AllNodeEvents(snap.Node("node-" + id)) {
		ofNode = append(ofNode, describe(e.Time, e.Message == cluster.NodeEventsMissing))
	}
	if !slices.Equal(ofTask, wanted) || !slices.Equal(ofNode, wanted) {
		t.Errorf("the task has %v and the node %v, not %s", ofTask, ofNode, want)
	}
}

func expectEvents(t *testing.T, s *store, want ...string) {
	t.Helper()
	var got []string
	for _, e := range s.snapshot().Events() {
		got = append(got, e.Subject.Name+" "+e.Text)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the events are %q, not %q", got, want)
	}
}

func TestDroppedEventsAreKeptOnlyWithHistory(t *testing.T) {
	s := storeStartedAt(5, "a")
	s.advanceTo("a", 12)
	expectMinutes(t, s, "a", "3-12")
	s.recall(cluster.Recording{})
	s.advanceTo("a", 15)
	s.advanceTo("a", 15)
	expectMinutes(t, s, "a", "3-15")

	// A list has the node without its events, until it is fetched.
	s.putNode(s.Node("node-a"), &cluster.Node{ID: "node-a", Draining: true}, fromList)
	s.advanceTo("a", 16)
	expectMinutes(t, s, "a", "3-16")
	s.advanceTo("a", 30)
	expectMinutes(t, s, "a", "3-16 ? 21-30")
	s.advanceTo("a", 14) // a restored Raft snapshot
	expectMinutes(t, s, "a", "3-14")
	for minute := 15; minute <= 200; minute += 5 {
		s.advanceTo("a", minute)
	}
	expectMinutes(t, s, "a", "91-200")

	s.dropAlloc(s.Alloc("a"))
	s.dropNode(s.Node("node-a"))
	if left := slices.Collect(cluster.EarlierEventsTable.All(s.snapshot())); len(left) > 0 {
		t.Errorf("%d records outlived their objects", len(left))
	}
}

func TestFewAllocationsKeepEarlierEvents(t *testing.T) {
	s := storeStartedAt(0)
	s.recall(cluster.Recording{})
	for i := range maxAllocsWithEarlierEvents + 1 {
		s.advanceTo(fmt.Sprint(i), 10)
		s.advanceTo(fmt.Sprint(i), 11)
	}
	if s.earlierEvents("0") != nil || s.earlierEvents("1") == nil || s.earlierEvents("node-0") == nil {
		t.Error("the oldest allocation's events, and no others, must make room")
	}
}

func TestARecordingComesBeforeThePresent(t *testing.T) {
	first := storeStartedAt(10, "a")
	first.recall(cluster.Recording{})
	first.advanceTo("a", 12)
	recording := cluster.Recording{Snapshot: first.snapshot(), GapFrom: minuteOfRecall(12)}
	const gap = "gap nothing was recorded for 5m; events may be missing"

	second := storeStartedAt(17, "a", "b")
	second.recall(recording)
	expectMinutes(t, second, "a", "1-17")
	expectEvents(t, second, "a running", gap, "b running")

	third := storeStartedAt(40, "a")
	third.recall(cluster.Recording{Snapshot: second.snapshot()})
	expectMinutes(t, third, "a", "1-17 ? 31-40")
	expectEvents(t, third, "a running", gap, "b running")

	otherCluster := storeStartedAt(17, "x")
	otherCluster.recall(recording)
	expectMinutes(t, otherCluster, "x", "8-17")
	expectEvents(t, otherCluster, "x running")

	otherToken := storeStartedAt(17)
	_, n := withEvents("a", 17)
	otherToken.PutNode(n)
	otherToken.Access = cluster.Access{CanReadNodes: true, Namespaces: []string{"other"}}
	otherToken.recall(recording)
	expectEvents(t, otherToken, gap)

	shortLived := storeStartedAt(17, "a")
	recording.KeepFrom = minuteOfRecall(4)
	shortLived.recall(recording)
	expectMinutes(t, shortLived, "a", "4-17")
}

func TestTheEventsTellOfALostConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := smallCluster()
		m := startMirror(t, f, Options{})
		m.Recall(t.Context(), cluster.Recording{})
		f.set(func(faults *fakeFaults) { faults.down = true })
		time.Sleep(time.Minute)
		f.set(func(faults *fakeFaults) { faults.down = false })
		awaitWithin(t, time.Minute, m, "the gap", func(s *cluster.Snapshot) bool {
			return slices.ContainsFunc(s.Events(), func(e *cluster.Event) bool { return strings.HasPrefix(e.Text, "drover could not see") })
		})
	})
}
