package actions

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"drover/cluster"
)

var testNow = time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)

// scene builds a small cluster.
type scene struct {
	*cluster.Builder
	allocs int
}

func newScene() *scene { return &scene{Builder: cluster.NewBuilder()} }

func (s *scene) node(id, name string, edits ...func(*cluster.Node)) *cluster.Node {
	n := &cluster.Node{
		ID: id, Name: name, Status: cluster.NodeReady, Eligible: true, HasDetails: true,
		Capacity: cluster.Resources{CPU: 4000, MemoryMB: 4096},
	}
	for _, edit := range edits {
		edit(n)
	}
	s.PutNode(n)
	return n
}

// job adds a service of one group, app, with one task, main.
func (s *scene) job(key cluster.JobKey, count int, edits ...func(*cluster.Job)) *cluster.Job {
	group := &cluster.Group{
		Name: "app", Count: count, Requested: cluster.Resources{CPU: 10, MemoryMB: 100},
		Tasks: []cluster.TaskSpec{{Name: "main", Role: cluster.RoleMain, KillTimeout: 5 * time.Second}},
	}
	j := &cluster.Job{Namespace: key.Namespace, ID: key.ID, Type: cluster.ServiceJob, Spec: &cluster.JobSpec{Groups: []*cluster.Group{group}}}
	for _, edit := range edits {
		edit(j)
	}
	s.PutJob(j)
	return j
}

// alloc adds a running allocation. The nth has an ID that begins a110000n.
func (s *scene) alloc(job *cluster.Job, index int, node *cluster.Node, edits ...func(*cluster.Alloc)) *cluster.Alloc {
	s.allocs++
	a := &cluster.Alloc{
		ID: fmt.Sprintf("a11%05d-0000", s.allocs), Name: fmt.Sprintf("%s.app[%d]", job.ID, index), Namespace: job.Namespace, JobID: job.ID,
		Group: "app", JobType: job.Type, NodeID: node.ID, NodeName: node.Name, DesiredStatus: cluster.DesiredRun, ClientStatus: cluster.ClientRunning,
		Health: cluster.Healthy, TasksKnown: true, Resources: job.Group("app").Requested, Modified: testNow, CreateIndex: uint64(s.allocs),
		Tasks: []cluster.Task{{Name: "main", State: cluster.TaskRunning, StartedAt: testNow.Add(-time.Hour)}},
	}
	for _, edit := range edits {
		edit(a)
	}
	s.PutAlloc(a)
	return a
}

func (s *scene) draft(req Request) *Plan { return Draft(s.Snapshot(), req, testNow) }

func inDefault(id string) cluster.JobKey { return cluster.JobKey{Namespace: "default", ID: id} }

func status(desired cluster.DesiredStatus, client cluster.ClientStatus) func(*cluster.Alloc) {
	return func(a *cluster.Alloc) {
		a.DesiredStatus = desired
		a.ClientStatus = client
		if a.HasEnded() {
			a.Tasks[0].State = cluster.TaskDead
		}
	}
}

func down(n *cluster.Node) { n.Status = cluster.NodeDown }

func drainingUntil(forceAt time.Time) func(*cluster.Node) {
	return func(n *cluster.Node) {
		n.Draining = true
		n.Eligible = false
		n.Drain = &cluster.Drain{StartedAt: testNow.Add(-time.Minute), ForceAt: forceAt}
		n.LastDrain = cluster.LastDrain{Status: cluster.DrainRunning, StartedAt: n.Drain.StartedAt}
	}
}

func ops(p *Plan) string {
	var names []string
	for _, s := range p.Steps {
		names = append(names, string(s.Op))
	}
	return strings.Join(names, " ")
}

func refusal(p *Plan) string {
	if p.Refusal == nil {
		return ""
	}
	return p.Refusal.Reason
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func holds(t *testing.T, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) || part == "" && text != "" {
		t.Errorf("%s: got %q, want %q in it", what, text, part)
	}
}
