package views

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"drover/cluster"
)

func TestATimelineHasWhatNomadForgotOnce(t *testing.T) {
	at := time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)
	a := &cluster.Alloc{ID: "kept", Name: "web.app[0]", JobID: "web", Created: at, Tasks: []cluster.Task{{Name: "app"}}}
	b := cluster.NewBuilder()
	b.PutAlloc(a)
	cluster.EarlierEventsTable.Put(b, &cluster.EarlierEvents{ID: a.ID, Tasks: map[string][]cluster.TaskEvent{"app": {
		{Type: cluster.TaskRestartSignaled, Message: "long ago", Time: at},
		{Type: cluster.TaskEventsMissing, Time: at.Add(time.Second)},
	}}})
	gone := cluster.Subject{Kind: cluster.KindAlloc, ID: "gone"}
	b.AddEvent(cluster.Event{Time: at, Subject: a.Subject(), Job: a.JobKey(), Text: "told by its record"})
	b.AddEvent(cluster.Event{Time: at, Subject: gone, Job: a.JobKey(), Text: "of this job"})
	b.AddEvent(cluster.Event{Time: at, Subject: gone, Job: cluster.JobKey{ID: "db"}, Text: "of another job"})
	b.AddEvent(cluster.Event{Time: at.Add(time.Minute), Subject: cluster.Subject{Kind: cluster.KindCluster}, Text: "nothing was recorded"})
	f := plainFrame(80)
	f.Snap = b.Snapshot()
	f.Now = at.Add(time.Hour)

	expect := func(source TimelineSource, counts map[string]int) {
		t.Helper()
		text := fmt.Sprint(f.Timeline(source))
		for phrase, want := range counts {
			if got := strings.Count(text, phrase); got != want {
				t.Errorf("%q appears %d times in %s", phrase, got, text)
			}
		}
	}
	expect(TimelineSource{Alloc: a}, map[string]int{"long ago": 1, "dropped unseen": 1, "of this job": 0})
	expect(TimelineSource{Job: a.JobKey()}, map[string]int{
		"long ago": 1, "dropped unseen": 1, "of this job": 1, "nothing was recorded": 1, "told by its record": 0, "of another job": 0,
	})
}
