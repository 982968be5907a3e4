package fit

import (
	"fmt"
	"strings"
	"testing"

	"drover/cluster"
)

// run adds a service with one copy on a node.
func (c *testCluster) run(id string, memoryMB, priority int, node *cluster.Node) *cluster.Job {
	job := c.addJob(id, memoryMB)
	job.Priority = priority
	c.addAlloc(job, node)
	return job
}

func summarize(p Packing) string {
	parts := []string{string(p.Fits)}
	for _, s := range p.Stranded {
		kind := "no room"
		if s.IsPinned {
			kind = "pinned"
		}
		parts = append(parts, fmt.Sprintf("%s %s (%s)", kind, s.GroupName(), s.Reason))
	}
	for _, e := range p.Evictions {
		parts = append(parts, "evicts "+e.Alloc.JobID)
	}
	for _, d := range p.Doubts {
		parts = append(parts, d.String())
	}
	return strings.Join(parts, "; ")
}

func TestLose(t *testing.T) {
	contested := func(c *testCluster) {
		c.run("high", 3000, 90, c.c1)
		c.run("low", 3000, 10, c.c2)
	}
	for want, setup := range map[string]func(*testCluster){
		"yes": func(c *testCluster) {
			c.run("report", 1000, 50, c.c1)
			c.allocs[1].JobType = cluster.BatchJob
			c.run("agent", 2500, 50, c.c1)
			c.allocs[2].JobType = cluster.SystemJob
			c.run("filler", 2500, 50, c.c2)
		},
		"no; no room web.app (needs 256 MB of memory, 96 MB free)": func(c *testCluster) { c.run("filler", 4000, 50, c.c2) },
		"no; no room web.app (node_max_allocs is reached)": func(c *testCluster) {
			c.run("filler", 10, 50, c.c2)
			c.c2.MaxAllocs = 1
		},
		"no; no room web.app (fits only on a node that is ineligible)": func(c *testCluster) { c.c2.Eligible = false },
		"no; pinned web.app (no other node has ${node.unique.name} = c1)": func(c *testCluster) {
			groupOf(c.web).Constraints = []cluster.Constraint{{Left: "${node.unique.name}", Operand: "=", Right: "c1"}}
		},
		"no; pinned web.app (its disconnect block forbids a replacement)": func(c *testCluster) {
			groupOf(c.web).Disconnect.IsNeverReplaced = true
		},
		"no; evicts low": func(c *testCluster) {
			contested(c)
			c.Settings.Preemption = cluster.Preemption{IsKnown: true, Service: true}
		},
		"unknown; no room high.app (needs 3000 MB of memory, 1096 MB free); " +
			"for high.app, drover has not checked whether preemption is on, which takes operator:read": contested,
		"unknown; for web.app, drover has not checked a port that only some of its holders share with ignore_collision": func(c *testCluster) {
			c.run("one", 10, 50, c.c2)
			c.run("two", 10, 50, c.c2)
			c.allocs[1].Resources.Ports = []cluster.Port{{Number: 80}}
			c.allocs[2].Resources.Ports = []cluster.Port{{Number: 80, IgnoreCollision: true}}
		},
		// Both fit, unless web takes the only node that is large enough for big.
		"unknown; room for big.app depends on where Nomad puts the rest": func(c *testCluster) {
			c.run("big", 4000, 50, c.c1)
			c.addNode("c3").Capacity.MemoryMB = 512
		},
		"unknown; for web.app, drover has not checked namespaces that this token cannot read": func(c *testCluster) { c.Access.AllNamespaces = false },
	} {
		c := newTestCluster()
		c.web.Priority = 10
		setup(c)
		sim := NewSimulator(c.snapshot())
		for range 2 { // the first leaves the simulator as it was
			if got := summarize(sim.Lose([]*cluster.Node{c.c1}).Packing); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		}
	}
}

func TestACopyKeepsItsVersionUntilCanariesArePromoted(t *testing.T) {
	const doubt = "unknown; for web.app, drover has not checked " + uncheckedOldSpec
	for _, tc := range []struct {
		oldMB, newMB int
		isPromoted   bool
		want         string
	}{
		{256, 9000, false, doubt},
		{2000, 256, false, "no; no room web.app (needs 2000 MB of memory, 1096 MB free)"},
		{2000, 256, true, "yes"},
	} {
		c := newTestCluster()
		c.run("filler", 3000, 50, c.c2)
		c.web0.Resources.MemoryMB = tc.oldMB
		c.web.Spec.Version = 1
		groupOf(c.web).Requested.MemoryMB = tc.newMB
		c.deployments = append(c.deployments, &cluster.Deployment{
			ID: "d1", Namespace: "default", JobID: "web", JobVersion: 1, Status: cluster.DeploymentFailed,
			Groups: []cluster.DeploymentGroup{{Name: "app", DesiredCanaries: 1, Promoted: tc.isPromoted}},
		})
		if got := summarize(NewSimulator(c.snapshot()).Drain([]string{c.c1.ID})); got != tc.want {
			t.Errorf("got  %s\nwant %s", got, tc.want)
		}
	}
}

func TestARollCountsOnEarlierNodesComingBack(t *testing.T) {
	c := newTestCluster()
	c3 := c.addNode("c3")
	c.run("one", 3500, 50, c.c1)
	c.run("two", 3500, 50, c.c2)
	ids := []string{c.c1.ID, c.c2.ID, c3.ID}
	if packing := NewSimulator(c.snapshot()).Drain(ids[:2]); packing.Fits != cluster.No {
		t.Errorf("two nodes at once: %s", summarize(packing))
	}
	for i, packing := range NewSimulator(c.snapshot()).Roll(ids) {
		if packing.Fits != cluster.Yes || packing.Placed == 0 {
			t.Errorf("%s: %s, with %d placed", ids[i], summarize(packing), packing.Placed)
		}
	}
}

func TestHeadroom(t *testing.T) {
	c := newTestCluster()
	c.addNode("c3")
	big := c.run("big", 2048, 50, c.c2)
	sim := NewSimulator(c.snapshot())
	if room := sim.Headroom(big, groupOf(big), nil); room.Sure != 4 || room.Possible != 4 || len(room.Limit) == 0 {
		t.Errorf("with every node: %+v", room)
	}
	// Wherever web goes, it spoils one of three places.
	if room := sim.Headroom(big, groupOf(big), []*cluster.Node{c.c1}); room.Sure != 2 || room.Possible != 2 {
		t.Errorf("without c1: %+v", room)
	}
}

func TestANewCountMovesACopyThatItsNodeNoLongerSuits(t *testing.T) {
	c := newTestCluster()
	c.c1.Eligible = false
	if packing := NewSimulator(c.snapshot()).Add(c.web, groupOf(c.web), 1); packing.Fits != cluster.Yes {
		t.Errorf("with a copy on a closed node: %s", summarize(packing))
	}
	c.c1.Drivers[0].Healthy = false
	got := summarize(NewSimulator(c.snapshot()).Add(c.web, groupOf(c.web), 1))
	if !strings.HasPrefix(got, "unknown") || !strings.Contains(got, "web.app[0], which a new count may move") {
		t.Errorf("with a copy on an unhealthy driver: %s", got)
	}
}
