package cli

import (
	"fmt"
	"strings"
	"testing"

	"drover/cluster"
)

// fleet describes a cluster with a service of 20 copies for each node.
type fleet struct {
	nodes, memoryMB int
	preempts        bool
}

// snapshot has jobs of several sizes and priorities. Each has a port and a constraint, a
// third have distinct_hosts, and a tenth have a constraint that no other job shares.
func (f fleet) snapshot() *cluster.Snapshot {
	const copies = 20
	b := cluster.NewBuilder()
	b.Settings.Preemption = cluster.Preemption{IsKnown: true, Service: f.preempts}
	for i := range f.nodes {
		b.PutNode(&cluster.Node{
			ID: fmt.Sprint("id-", i), Name: fmt.Sprint("node-", i), Datacenter: fmt.Sprint("dc", i%3), Pool: "default",
			Status: cluster.NodeReady, Eligible: true, HasDetails: true,
			Capacity:   cluster.Resources{CPU: 40000, MemoryMB: f.memoryMB, DiskMB: 500_000},
			Drivers:    []cluster.Driver{{Name: "docker", Detected: true, Healthy: true}},
			Attributes: cluster.Labels{"kernel.name": "linux"},
		})
	}
	for i := range f.nodes {
		job := newFleetJob(i, copies)
		b.PutJob(job)
		for index := range copies {
			held := job.Spec.Groups[0].Requested
			held.Ports = []cluster.Port{{Number: 20000 + index}}
			b.PutAlloc(&cluster.Alloc{
				ID: fmt.Sprint(job.ID, "-", index), Name: fmt.Sprintf("%s.app[%d]", job.ID, index),
				Namespace: job.Namespace, JobID: job.ID, JobType: job.Type, Group: "app", NodeID: fmt.Sprint("id-", (i+index)%f.nodes),
				DesiredStatus: cluster.DesiredRun, ClientStatus: cluster.ClientRunning, TasksKnown: true, Resources: held,
			})
		}
	}
	return b.Snapshot()
}

func newFleetJob(number, copies int) *cluster.Job {
	group := &cluster.Group{
		Name: "app", Count: copies, NetworkMode: "host", Ports: []cluster.PortAsk{{}},
		Requested:   cluster.Resources{CPU: 400, MemoryMB: 256 << (number % 4), DiskMB: 300},
		Tasks:       []cluster.TaskSpec{{Name: "main", Driver: "docker"}},
		Constraints: []cluster.Constraint{{Left: "${attr.kernel.name}", Operand: "=", Right: "linux"}},
	}
	if number%3 == 0 {
		group.Constraints = append(group.Constraints, cluster.Constraint{Operand: "distinct_hosts"})
	}
	if number%10 == 0 {
		group.Constraints = append(group.Constraints, cluster.Constraint{Left: "${node.class}", Operand: "!=", Right: fmt.Sprint(number)})
	}
	return &cluster.Job{
		Namespace: "default", ID: fmt.Sprint("job-", number), Type: cluster.ServiceJob, Priority: 30 + 20*(number%5),
		Datacenters: []string{"*"}, NodePool: "default", Spec: &cluster.JobSpec{Groups: []*cluster.Group{group}},
	}
}

// fleetMemoryMB is what the copies on each node of a fleet hold.
const fleetMemoryMB = 5 * (256 + 512 + 1024 + 2048)

func TestCapacityOfEachNode(t *testing.T) {
	for want, f := range map[string]fleet{
		"Any one of 60 nodes can be lost":       {nodes: 60, memoryMB: fleetMemoryMB + 4096},
		"60 of 60 nodes cannot be lost":         {nodes: 60, memoryMB: fleetMemoryMB + 1000},
		"needs 2048 MB of memory, 2047 MB free": {nodes: 60, memoryMB: fleetMemoryMB + 2047},
		"And 50 more nodes, which -json has":    {nodes: 60, memoryMB: fleetMemoryMB},
		"which finds no other node":             {nodes: 60, memoryMB: fleetMemoryMB, preempts: true},
	} {
		text := newCapacityReport(f.snapshot(), nil, nil).text()
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("%+v does not say %q:\n%s", f, want, text)
		}
	}
}

func TestFindPlaces(t *testing.T) {
	b := cluster.NewBuilder()
	for i, names := range [][2]string{{"c1", "eu"}, {"c2", "eu"}, {"edge", "edge"}, {"twin", "us"}, {"twin", "US"}} {
		b.PutNode(&cluster.Node{ID: fmt.Sprint("abcd", i), Name: names[0], Datacenter: names[1]})
	}
	for typed, want := range map[string]string{
		"C1":              "c1: 1",
		"EU":              "datacenter eu: 2",
		"US":              "datacenter US: 1",
		"eu c1 eu":        "datacenter eu and c1: 2",
		"datacenter:edge": "datacenter edge: 1",
		"abcd2":           "edge: 1",
		"edge":            "edge is ambiguous; name one of these:\n  datacenter:edge  1 node\n  abcd2  node edge",
		"twin":            "twin is ambiguous",
		"egde":            "no node or datacenter matches egde; did you mean edge?",
		"c1,c2":           "no node or datacenter matches c1,c2; give each its own -without",
		"datacenter:c1":   "no node or datacenter matches datacenter:c1",
	} {
		found, err := findPlaces(b.Snapshot(), strings.Fields(typed))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(found.name, ": ", len(found.nodes))
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %q, want %q", typed, got, want)
		}
	}
}

// BenchmarkCapacity answers for 1,500 nodes with 30,000 allocations.
func BenchmarkCapacity(b *testing.B) {
	run := func(name string, f fleet, job string, without ...string) {
		b.Run(name, func(b *testing.B) {
			f.nodes = 1500
			snap := f.snapshot()
			lost, err := findPlaces(snap, without)
			if err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				newCapacityReport(snap, snap.Job(cluster.JobKey{Namespace: "default", ID: job}), lost).text()
			}
		})
	}
	half := fleet{memoryMB: 2 * fleetMemoryMB}
	run("each node, half full", half, "")
	run("each node, nearly full", fleet{memoryMB: fleetMemoryMB + 1100}, "")
	run("each node, full", fleet{memoryMB: fleetMemoryMB}, "")
	run("each node, full with preemption", fleet{memoryMB: fleetMemoryMB, preempts: true}, "")
	run("a datacenter", half, "", "dc1")
	run("a job", half, "job-1")
	run("a job without a datacenter", half, "job-1", "dc1")
}
