package nomad

import (
	"testing"

	"drover/cluster"
)

func TestAReplayKeepsTheLastStateOfWhatWasPurged(t *testing.T) {
	replay := purgeReplay{allocs: map[cluster.JobKey]map[string]*cluster.Alloc{}}
	replay.add(Event{Index: 11, Record: &cluster.Alloc{ID: "a", JobID: "web", ClientStatus: cluster.ClientRunning}})
	replay.add(Event{Index: 12, Record: &cluster.Alloc{ID: "a", JobID: "web", ClientStatus: cluster.ClientComplete}})
	replay.add(Event{Index: 13, Record: &cluster.Alloc{ID: "b", JobID: "db"}})
	replay.add(Event{Index: 14, Record: &cluster.Job{ID: "db", CreateIndex: 5}})
	if replay.isPast(14) {
		t.Error("it ended before the purge, which may be in a later frame of the same index")
	}
	replay.add(Event{Index: 14, Record: &cluster.Job{ID: "web", CreateIndex: 10}, IsRemoval: true})
	if !replay.isPast(14) || len(replay.purged) != 1 {
		t.Fatalf("got %v", replay.purged)
	}
	if got := replay.purged[0]; len(got.Allocs) != 1 || !got.Allocs[0].HasEnded() || got.HasAllAllocs {
		t.Errorf("got %+v", got)
	}
}
