// Package historytest records a large, busy cluster for benchmarks, with no server. Its
// records are like those that drover keeps of bench/rig's cluster.
package historytest

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"drover/cluster"
	"drover/history"
)

// RestartsPerSecond is the benchmark's busy rate.
const RestartsPerSecond = 100

const (
	allocsPerJob     = 20
	allocsPerNode    = 20
	maxTaskEvents    = 10
	maxEarlierEvents = 1000 // allocations that have them
)

// Busy is a cluster in which one allocation after another restarts a task.
type Busy struct {
	Now time.Time

	builder     *cluster.Builder
	random      *rand.Rand
	index       uint64
	allocIDs    []string // in the order of their restarts
	restarts    int
	withEarlier []string
}

// NewBusy makes a cluster in which each allocation has restarted a number of times.
func NewBusy(allocs, restartsOfEach int) *Busy {
	c := &Busy{Now: time.Date(2026, 1, 5, 2, 0, 0, 0, time.UTC), builder: cluster.NewBuilder(), random: rand.New(rand.NewPCG(1, 2))}
	var nodes []*cluster.Node
	for i := range allocs / allocsPerNode {
		nodes = append(nodes, c.addNode(i))
	}
	for i := range allocs / allocsPerJob {
		job := c.addJob(i)
		evalID := c.newID()
		for n := range allocsPerJob {
			c.addAlloc(job, n, evalID, nodes[c.random.IntN(len(nodes))])
		}
	}
	c.random.Shuffle(allocs, func(i, j int) { c.allocIDs[i], c.allocIDs[j] = c.allocIDs[j], c.allocIDs[i] })
	for range allocs * restartsOfEach / RestartsPerSecond {
		c.PassSecond()
	}
	return c
}

// Snapshot is the cluster at Now.
func (c *Busy) Snapshot() *cluster.Snapshot { return c.builder.Snapshot() }

// RecordSegments records until a number of segments are full, and returns when each ended.
func (c *Busy) RecordSegments(t testing.TB, dir string, count int) (ends []time.Time) {
	start := c.Now
	writer := history.NewWriter(dir, history.DefaultLimits)
	for len(ends) < count {
		c.PassSecond()
		if err := writer.Write(c.Now, c.Now.Sub(start), c.Snapshot(), nil); err != nil {
			t.Fatal(err)
		}
		if files, _ := filepath.Glob(filepath.Join(dir, "*.segment")); len(files) > len(ends)+1 {
			ends = append(ends, c.Now)
		}
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return ends
}

func (c *Busy) newID() string {
	r := c.random
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<16), r.IntN(1<<16), r.Int64N(1<<48))
}

// soonAfter gives a time the random nanoseconds of a real one, which do not compress.
func (c *Busy) soonAfter(t time.Time, within time.Duration) time.Time {
	return t.Add(time.Duration(c.random.Int64N(int64(within))))
}

func (c *Busy) nextIndex() uint64 {
	c.index++
	return c.index
}

func (c *Busy) addNode(i int) *cluster.Node {
	name := fmt.Sprintf("worker-%04d", i)
	node := &cluster.Node{
		ID: c.newID(), Name: name, Datacenter: "dc1", Status: cluster.NodeReady, Eligible: true, HasDetails: true,
		Capacity:    cluster.Resources{CPU: 64000, MemoryMB: 64000},
		Attributes:  map[string]string{"unique.hostname": name, "kernel.name": "linux", "cpu.arch": "amd64"},
		StatusSince: c.soonAfter(c.Now, time.Second), CreateIndex: c.nextIndex(), ModifyIndex: c.index,
	}
	c.builder.PutNode(node)
	return node
}

func (c *Busy) addJob(i int) *cluster.Job {
	tasks := []cluster.TaskSpec{{Name: "app", Role: cluster.RoleMain}, {Name: "proxy", Role: cluster.RoleMain}}
	job := &cluster.Job{
		Namespace: cluster.DefaultNamespace, ID: fmt.Sprintf("orders-%04d", i), Type: cluster.ServiceJob, Status: cluster.JobRunning,
		Submitted: c.Now, CreateIndex: c.nextIndex(), ModifyIndex: c.index, JobModifyIndex: c.index,
		Spec: &cluster.JobSpec{Groups: []*cluster.Group{{Name: "app", Count: allocsPerJob, Tasks: tasks}}},
	}
	c.builder.PutJob(job)
	c.Now = c.soonAfter(c.Now, time.Second).Truncate(time.Millisecond)
	return job
}

func (c *Busy) addAlloc(job *cluster.Job, n int, evalID string, node *cluster.Node) {
	a := &cluster.Alloc{
		ID: c.newID(), Name: fmt.Sprintf("%s.app[%d]", job.ID, n), Namespace: job.Namespace, JobID: job.ID, Group: "app",
		NodeID: node.ID, NodeName: node.Name, EvalID: evalID, JobType: job.Type,
		DesiredStatus: cluster.DesiredRun, ClientStatus: cluster.ClientRunning, ClientDescription: "Tasks are running",
		Health: cluster.Healthy, TasksKnown: true,
		Resources: cluster.Resources{
			CPU: 400, MemoryMB: 512, DiskMB: 300, Ports: []cluster.Port{{Number: 20000 + c.random.IntN(12000), Address: "10.0.0.1"}},
		},
		Created: job.Submitted, Modified: c.soonAfter(c.Now, time.Second), CreateIndex: job.CreateIndex, ModifyIndex: c.nextIndex(),
	}
	at := c.soonAfter(c.Now, time.Millisecond)
	for _, spec := range job.Spec.Groups[0].Tasks {
		task := cluster.Task{Name: spec.Name, State: cluster.TaskRunning, StartedAt: at}
		at = c.addEvents(&task, at,
			cluster.TaskEvent{Type: "Received", Message: "Task received by client"},
			cluster.TaskEvent{Type: "Task Setup", Message: "Building Task Directory"},
			cluster.TaskEvent{Type: cluster.TaskStarted, Message: "Task started by client"})
		a.Tasks = append(a.Tasks, task)
	}
	a.HealthAt = c.soonAfter(at, time.Microsecond)
	c.builder.PutAlloc(a)
	c.allocIDs = append(c.allocIDs, a.ID)
}

func (c *Busy) addEvents(task *cluster.Task, at time.Time, events ...cluster.TaskEvent) (last time.Time) {
	for i := range events {
		at = c.soonAfter(at, time.Microsecond)
		events[i].Time = at
	}
	task.Events = slices.Concat(task.Events, events)
	return at
}

// PassSecond makes a second's restarts.
func (c *Busy) PassSecond() {
	const interval = time.Second / RestartsPerSecond
	for range RestartsPerSecond {
		c.restart(c.builder.Alloc(c.allocIDs[c.restarts%len(c.allocIDs)]), c.soonAfter(c.Now, time.Millisecond))
		c.restarts++
		c.Now = c.Now.Add(interval)
	}
}

func (c *Busy) restart(old *cluster.Alloc, at time.Time) {
	a := new(*old)
	a.Tasks = slices.Clone(a.Tasks)
	a.Modified = c.soonAfter(at, 50*time.Millisecond)
	a.ModifyIndex = c.nextIndex()
	task := &a.Tasks[0]
	task.Restarts++
	task.LastRestart = at
	task.StartedAt = c.soonAfter(at, time.Microsecond)
	c.addEvents(task, task.StartedAt,
		cluster.TaskEvent{Type: cluster.TaskRestartSignaled, Message: "Template with change_mode restart re-rendered"},
		cluster.TaskEvent{Type: cluster.TaskTerminated, Message: "Exit Code: 0"},
		cluster.TaskEvent{Type: cluster.TaskRestarting, Message: "Task restarting in 0s"},
		cluster.TaskEvent{Type: cluster.TaskStarted, Message: "Task started by client"})
	if dropped := len(task.Events) - maxTaskEvents; dropped > 0 {
		c.keepEarlierEvents(a.ID, task.Name, task.Events[:dropped])
		task.Events = task.Events[dropped:]
	}
	c.builder.PutAlloc(a)
	c.builder.AddEvent(cluster.Event{
		Time: a.Modified, Subject: a.Subject(), Job: a.JobKey(), NodeID: a.NodeID, NodeName: a.NodeName, Text: "app restarts (on request)",
	})
}

func (c *Busy) keepEarlierEvents(allocID, task string, events []cluster.TaskEvent) {
	cluster.EarlierEventsTable.Put(c.builder, &cluster.EarlierEvents{ID: allocID, Tasks: map[string][]cluster.TaskEvent{task: events}})
	c.withEarlier = append(c.withEarlier, allocID)
	if len(c.withEarlier) > maxEarlierEvents {
		cluster.EarlierEventsTable.Remove(c.builder, c.withEarlier[0])
		c.withEarlier = c.withEarlier[1:]
	}
}
