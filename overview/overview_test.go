package overview

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"drover/cluster"
	"drover/rules"
)

var start = time.Date(2026, 12, 25, 2, 0, 0, 0, time.UTC)

type world struct {
	*cluster.Builder
	allocs uint64
}

func newWorld(nodeNames ...string) *world {
	w := &world{Builder: cluster.NewBuilder()}
	w.Connection.State = cluster.Live
	for _, name := range nodeNames {
		w.PutNode(&cluster.Node{
			ID: name, Name: name, Datacenter: "dc1", Pool: "default", Status: cluster.NodeReady, Eligible: true, HasDetails: true,
			Capacity: cluster.Resources{CPU: 1000, MemoryMB: 1000},
		})
	}
	return w
}

func (w *world) job(id string, jobType cluster.JobType, groups ...*cluster.Group) *cluster.Job {
	job := &cluster.Job{
		Namespace: "default", ID: id, Type: jobType, Datacenters: []string{"dc1"}, NodePool: "default",
		Submitted: start, Spec: &cluster.JobSpec{Groups: groups},
	}
	w.PutJob(job)
	return job
}

func (w *world) run(job *cluster.Job, group, node string, status cluster.ClientStatus) {
	w.allocs++
	w.PutAlloc(&cluster.Alloc{
		ID: fmt.Sprint(w.allocs), Name: fmt.Sprintf("%s.%s[%d]", job.ID, group, w.allocs), Namespace: job.Namespace, JobID: job.ID,
		JobType: job.Type, Group: group, NodeID: node, DesiredStatus: cluster.DesiredRun, ClientStatus: status, TasksKnown: true,
		Resources: job.Group(group).Requested, CreateIndex: w.allocs,
	})
}

func TestAServiceIsServingOnlyIfEveryWantedCopyIsKnownTo(t *testing.T) {
	const running, failed = cluster.ClientRunning, cluster.ClientFailed
	for name, c := range map[string]struct {
		setup  func(w *world)
		copies Copies
		state  ServiceState
	}{
		"all serve": {func(w *world) {
			w.run(w.job("web", cluster.ServiceJob, &cluster.Group{Name: "a", Count: 1}), "a", "c1", running)
		}, Copies{Wanted: 1, Serving: 1}, ServiceServing},
		"a canary in one group does not make up for another": {func(w *world) {
			job := w.job("web", cluster.ServiceJob, &cluster.Group{Name: "a", Count: 1}, &cluster.Group{Name: "b", Count: 1})
			w.run(job, "a", "c1", running)
			w.run(job, "a", "c2", running)
		}, Copies{Wanted: 2, Serving: 1}, ServiceShort},
		"none is placed": {func(w *world) {
			w.job("web", cluster.ServiceJob, &cluster.Group{Name: "a", Count: 2})
		}, Copies{Wanted: 2}, ServiceDown},
		"scaled to zero": {func(w *world) {
			w.job("web", cluster.ServiceJob, &cluster.Group{Name: "a"})
		}, Copies{}, ServiceIdle},
		"its spec is unread": {func(w *world) {
			w.PutJob(&cluster.Job{Namespace: "default", ID: "web", Type: cluster.ServiceJob})
		}, Copies{}, ServiceUnknown},
		"a system job has failed on one node": {func(w *world) {
			job := w.job("agent", cluster.SystemJob, &cluster.Group{Name: "a", Count: 1})
			w.run(job, "a", "c1", running)
			w.run(job, "a", "c2", failed)
		}, Copies{Wanted: 2, Serving: 1}, ServiceShort},
		"a system job has failed and been replaced": {func(w *world) {
			job := w.job("agent", cluster.SystemJob, &cluster.Group{Name: "a", Count: 1})
			w.run(job, "a", "c1", failed)
			w.run(job, "a", "c1", running)
		}, Copies{Wanted: 1, Serving: 1}, ServiceServing},
	} {
		w := newWorld("c1", "c2")
		c.setup(w)
		got := Summarize(w.Snapshot(), nil).Services[0]
		if got.Copies != c.copies || got.State() != c.state {
			t.Errorf("%s: got %+v in state %d, want %+v in state %d", name, got.Copies, got.State(), c.copies, c.state)
		}
	}
}

func TestAFindingMarksItsJobAndItsNode(t *testing.T) {
	w := newWorld("c1", "c2")
	var web *cluster.Job
	for _, id := range []string{"api", "web"} {
		web = w.job(id, cluster.ServiceJob, &cluster.Group{Name: "a", Count: 1})
		w.run(web, "a", "c1", cluster.ClientRunning)
	}
	snap := w.Snapshot()
	symptom := &rules.Finding{Severity: rules.Warning, Job: web.Key()}
	s := Summarize(snap, []*rules.Finding{{Severity: rules.Warning, Subject: snap.Node("c2").Subject(), Related: []*rules.Finding{symptom}}})
	if first := s.Services[0]; first.Job.ID != "web" || first.State() != ServiceTroubled {
		t.Errorf("the first service is %+v, want web, troubled", first)
	}
	if s.Nodes[0].State() != NodeReady || s.Nodes[1].State() != NodeTroubled {
		t.Errorf("the nodes are in states %d and %d, want only c2 troubled", s.Nodes[0].State(), s.Nodes[1].State())
	}
}

func TestChangesLeaveOutRoutine(t *testing.T) {
	w := newWorld("c1")
	w.job("api", cluster.ServiceJob)
	web := w.job("web", cluster.ServiceJob)
	alloc := cluster.Subject{Kind: cluster.KindAlloc}
	w.AddEvent(cluster.Event{Time: start.Add(time.Minute), Subject: web.Key().Subject(), Job: web.Key(), Text: "changed to version 1"})
	w.AddEvent(cluster.Event{Time: start.Add(2 * time.Minute), Subject: alloc, Text: "started"})
	w.AddEvent(cluster.Event{Time: start.Add(3 * time.Minute), Subject: alloc, Text: "failed", IsProblem: true})
	var got []string
	for _, e := range Summarize(w.Snapshot(), nil).Changes {
		got = append(got, e.Text)
	}
	if want := []string{"failed", "changed to version 1", "version 0 submitted"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheFullestNodesAreTriedFirst(t *testing.T) {
	var names []string
	for i := range maxLossesTried + 5 {
		names = append(names, fmt.Sprintf("n%02d", i))
	}
	w := newWorld(names...)
	small := w.job("small", cluster.ServiceJob, &cluster.Group{Name: "a", Count: len(names) - 1, Requested: cluster.Resources{MemoryMB: 200}})
	for _, name := range names[:len(names)-1] {
		w.run(small, "a", name, cluster.ClientRunning)
	}
	last := names[len(names)-1]
	w.run(w.job("big", cluster.ServiceJob, &cluster.Group{Name: "a", Count: 1, Requested: cluster.Resources{MemoryMB: 900}}), "a", last, cluster.ClientRunning)
	got := TryLosses(w.Snapshot())
	if got.Tried != maxLossesTried || got.Ready != len(names) || !slices.Equal(got.NotAbsorbed, []string{last}) {
		t.Errorf("got %+v, want only %s not absorbed", got, last)
	}
}

func TestAVersionSubmittedAfterTheRecordedEventsIsTheLatestChange(t *testing.T) {
	for _, events := range []int{1, 2 * MaxChanges} {
		w := newWorld("c1")
		web := w.job("web", cluster.ServiceJob)
		for range events {
			w.AddEvent(cluster.Event{Time: start.Add(-time.Hour), Subject: web.Key().Subject(), Job: web.Key(), Text: "old"})
		}
		if got := Summarize(w.Snapshot(), nil).Changes[0].Text; got != "version 0 submitted" {
			t.Errorf("after %d events, the latest change is %q", events, got)
		}
	}
}
