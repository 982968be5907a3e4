package watch

import (
	"testing"
	"time"

	"drover/cluster"
)

func TestARebuiltFailureHasTheTimeOfTheFailure(t *testing.T) {
	failedAt := time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)
	exit := cluster.TaskEvent{Type: cluster.TaskTerminated, ExitCode: 1, Time: failedAt}
	b := cluster.NewBuilder()
	b.PutEval(&cluster.Eval{ID: "followup", Created: failedAt})
	snap := b.Snapshot()
	for name, a := range map[string]*cluster.Alloc{
		"by its task":       {Tasks: []cluster.Task{{Events: []cluster.TaskEvent{exit}}}},
		"by its evaluation": {FollowupEvalID: "followup"},
	} {
		a.ClientStatus = cluster.ClientFailed
		a.Modified = failedAt.Add(time.Minute)
		if got := lastChangedAt(snap, a); !got.Equal(failedAt) {
			t.Errorf("%s: it failed at %s", name, got)
		}
	}
}

func TestAJobThatWentUnwatchedIsNotSurelyPurged(t *testing.T) {
	for isStreaming, want := range map[bool]string{true: "purged", false: "purged, or lost to a restored snapshot"} {
		s := newStore(time.Now)
		s.beforeFirstLists(cluster.Access{Namespaces: []string{"default"}})
		s.afterFirstLists(isStreaming)
		s.dropJob(&cluster.Job{Namespace: "default", ID: "web"})
		if got := s.snapshot().Events()[0].Text; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
