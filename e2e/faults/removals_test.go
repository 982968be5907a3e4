package faults_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/cluster"
	"drover/e2e/harness"
	"drover/nomad"
	"drover/sandbox"
	"drover/watch"
)

func TestMirrorFollowsEverydayChanges(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{})
	m := startSyncedMirror(t, c, nomad.Config{Address: c.Addr})

	web := sandbox.Job{Name: "web", Count: 2, Service: "web", MemoryMB: 100}
	// Nomad routes "/v1/job/reports/scale" to a question about the job "reports".
	odd := []sandbox.Job{{Name: "reports/scale", MemoryMB: 9000}, {Name: "größe/日本?#%", MemoryMB: 9000}}
	c.Deploy(web, sandbox.Job{Name: "agent", Type: "system"})
	for _, job := range odd {
		_, _, err := c.API.Jobs().Register(job.ToAPI(), nil)
		harness.Must(t, err)
	}
	web.Count = 3 // updates the two in place
	c.Deploy(web)
	c.Drain("c1", time.Minute)
	c.AwaitNode("c1", "the drain to end", func(n *api.Node) bool { return n.DrainStrategy == nil })
	s := m.awaitInSync()

	c2 := s.Node(c.Agent("c2").NodeID)
	if c2.Capacity.MemoryMB != 4096 || c2.Capacity.CPU != 4000 || c2.Attributes["kernel.name"] == "" || s.Connection.Region != "global" ||
		s.Connection.Version != c.Nomad.Version.String() || s.Connection.State != cluster.Live {
		t.Errorf("node %+v\nlink %+v", c2, s.Connection)
	}
	for _, a := range s.JobAllocs(cluster.JobKey{Namespace: "default", ID: "web"}) {
		if spec, exact := s.SpecOf(a); a.IsLive() && (!exact || spec.Count != 3 || spec.Requested.MemoryMB != 100 || a.Resources.MemoryMB != 100) {
			t.Errorf("%s has %+v and spec %+v (exact: %t)", a.Name, a.Resources, spec, exact)
		}
	}
	var feed []string
	for _, e := range s.Events() {
		feed = append(feed, e.Subject.Name+": "+e.Text)
	}
	for _, want := range []string{"web: submitted", "web: changed to version 1", "web.app[0]: placed", "web: registered at 127.0.0.1",
		"c1: drain started, deadline 1m", "c1: Nomad calls the drain complete", "reports/scale: cannot place 1 of app: memory"} {
		if !slices.ContainsFunc(feed, func(line string) bool { return strings.HasPrefix(line, want) }) {
			t.Errorf("no event %q among\n%s", want, strings.Join(feed, "\n"))
		}
	}

	expectListByID(t, c, s.JobAllocs(cluster.JobKey{Namespace: "default", ID: "web"})[:2])

	late := startSyncedMirror(t, c, nomad.Config{Address: c.Addr}).Latest()
	for _, job := range odd {
		if late.Job(cluster.JobKey{Namespace: "default", ID: job.Name}).Group("app") == nil {
			t.Errorf("the spec of %s was not read; gaps %q", job.Name, late.Incomplete())
		}
	}
}

func expectListByID(t *testing.T, c *harness.Cluster, want []*cluster.Alloc) {
	t.Helper()
	var ids []string
	for _, a := range want {
		ids = append(ids, a.ID)
	}
	listed, err := connect(t, nomad.Config{Address: c.Addr}).AllocsByID(c.Context(), ids)
	harness.Must(t, err)
	if len(listed) != len(ids) {
		t.Errorf("asked for %d allocations, and got %d", len(ids), len(listed))
	}
	for _, a := range listed {
		if !slices.Contains(ids, a.ID) || a.Resources.MemoryMB == 0 {
			t.Errorf("asked for %q, and got %+v", ids, a)
		}
	}
}

// The lists of Nomad 1.4 do not say what replaced an allocation.
func TestAFailureFromBeforeTheStartIsKnownToBeReplaced(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	job := sandbox.Job{Name: "once", Type: "batch", Restart: sandbox.NoRestarts(), Script: "mkdir $SHARED/ran && exit 1; " + sandbox.IdleScript,
		Reschedule: &api.ReschedulePolicy{Unlimited: new(true), Attempts: new(0), Delay: new(5 * time.Second), DelayFunction: new("constant")}}
	c.Submit(job)
	allocs := c.AwaitAllocs(job, "to be replaced", func(l sandbox.Allocs) bool { return len(l) == 2 && len(l.Running()) == 1 })

	s, err := watch.Once(c.Context(), connect(t, nomad.Config{Address: c.Addr}), watch.Options{})
	harness.Must(t, err)
	if failed := s.Alloc(allocs[0].ID); failed.NextID != allocs[1].ID || failed.HasStatusMismatch() {
		t.Errorf("the failed allocation is followed by %q, want %s", failed.NextID, allocs[1].ID)
	}
}

func TestUnannouncedRemovalsAndALateNamespace(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Servers: 3})
	done, purged := sandbox.Job{Name: "done", Type: "batch", Script: sandbox.SucceedScript}, sandbox.Job{Name: "purged", Node: "c1", Service: "purged"}
	c.Deploy(done, purged)
	c.AwaitAllocs(done, "to finish", func(l sandbox.Allocs) bool { return len(l.WithStatus("", "complete")) == 1 })
	m := startSyncedMirror(t, c, nomad.Config{Address: c.Addr})

	harness.Await(t, "garbage collection", func() bool { return c.API.System().GarbageCollect() == nil && len(c.Allocs(done)) == 0 })
	s := m.await("the batch job's allocation to go", func(s *cluster.Snapshot) bool { return s.AllocCount() == 1 })
	if len(s.GhostAllocs()) > 0 {
		t.Errorf("finished work counts as a ghost: %+v", s.GhostAllocs()[0].Alloc)
	}

	_, _, err := c.API.Jobs().Deregister(purged.Name, true, nil)
	harness.Must(t, err)
	c.Kill("c2")
	_, _, err = c.API.Nodes().Purge(c.Agent("c2").NodeID, nil)
	harness.Must(t, err)
	m.await("the job and the node to go", func(s *cluster.Snapshot) bool { return !hasJob("purged")(s) && len(s.Nodes()) == 1 })

	c.CreateNamespace("late")
	c.Deploy(sandbox.Job{Name: "newcomer", Namespace: "late"})
	m.await("the job in the new namespace", hasJob("newcomer"))
	m.awaitInSync()
	m.awaitState(cluster.Live, "")
}
