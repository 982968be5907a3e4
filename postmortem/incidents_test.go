package postmortem

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"drover/cluster"
	"drover/rules"
)

var testJob = cluster.JobKey{Namespace: "default", ID: "web"}

func row(id string, severity rules.Severity, related ...*rules.Finding) *rules.Finding {
	return &rules.Finding{
		ID: id, Rule: rules.BelowCount, Severity: severity, Subject: testJob.Subject(), Job: testJob, Since: minute(1),
		Summary: "about " + id, Fix: rules.Fix{Summary: "cure " + id}, Related: related,
	}
}

// withRunning is a cluster in which some of the job's three copies run.
func withRunning(count int) *cluster.Snapshot {
	b := cluster.NewBuilder()
	b.PutNode(&cluster.Node{ID: "n", Status: cluster.NodeReady})
	spec := &cluster.JobSpec{Groups: []*cluster.Group{{Name: "g", Count: 3}}}
	b.PutJob(&cluster.Job{Namespace: testJob.Namespace, ID: testJob.ID, Type: cluster.ServiceJob, Spec: spec})
	for n := range count {
		b.PutAlloc(&cluster.Alloc{
			ID: fmt.Sprint(n), Namespace: testJob.Namespace, JobID: testJob.ID, Group: "g", NodeID: "n",
			DesiredStatus: "run", ClientStatus: "running", TasksKnown: true, Tasks: []cluster.Task{{Name: "t", State: "running"}},
		})
	}
	return b.Snapshot()
}

func newTracker() (*incidentTracker, func(at, running int, rows ...*rules.Finding)) {
	t := &incidentTracker{serving: map[cluster.JobKey][]servingSpell{}}
	return t, func(at, running int, rows ...*rules.Finding) {
		t.update(withRunning(running), rules.Result{Findings: rows}, minute(at))
	}
}

func TestTheFewestServingCountsFromTheStartAndNotFromTheWarning(t *testing.T) {
	tracker, see := newTracker()
	see(0, 0, row("earlier", rules.Info))
	see(1, 1, row("a", rules.Info))
	see(2, 2, row("a", rules.Warning))
	see(3, 3)
	see(4, 0, row("later", rules.Info))
	incident := tracker.all[0]
	tracker.addEarlyServing(incident)
	if got := incident.Serving[0]; got.Fewest+got.Unknown != 1 || !got.At.Equal(minute(1)) {
		t.Errorf("got %+v, want 1 at minute 1", got)
	}
}

func TestIncidentsThatOneCauseComesToExplainEndTogether(t *testing.T) {
	tracker, see := newTracker()
	a := row("a", rules.Critical)
	b := row("b", rules.Critical)
	see(1, 0, a, b)
	see(2, 0, row("both", rules.Critical, a, b))
	text := (&Report{Incidents: tracker.all}).Markdown(time.UTC)
	if strings.Count(text, "- web: about both. Fix: cure both") != 1 {
		t.Error(text)
	}
	see(3, 3)
	for _, incident := range tracker.all {
		if incident.End == nil || !incident.End.Equal(minute(3)) {
			t.Errorf("%s ends at %v", incident.ID, incident.End)
		}
	}
}
