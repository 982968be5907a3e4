package tui

import (
	"crypto/sha256"
	"fmt"
	"time"

	"drover/cluster"
)

// idOf makes a stable ID from a name.
func idOf(name string) string {
	h := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%x-%x-%x-%x-%x", h[:4], h[4:6], h[6:8], h[8:10], h[10:16])
}

func addNode(b *cluster.Builder, name string) *cluster.Node {
	n := &cluster.Node{
		ID: idOf(name), Name: name, Address: "10.0.0.1", Datacenter: "dc1", Pool: "default", Version: "1.11.3",
		Status: cluster.NodeReady, Eligible: true, HasDetails: true,
		Capacity: cluster.Resources{CPU: 4000, MemoryMB: 4096, DiskMB: 100000},
		Drivers:  []cluster.Driver{{Name: "exec", Detected: true, Healthy: true}},
	}
	b.PutNode(n)
	return n
}

func addJob(b *cluster.Builder, namespace, id string, count, memoryMB int, at time.Time) *cluster.Job {
	j := &cluster.Job{
		Namespace: namespace, ID: id, Type: cluster.ServiceJob, Status: cluster.JobRunning, Priority: 50,
		Datacenters: []string{"dc1"}, NodePool: "default", Submitted: at,
		Spec: &cluster.JobSpec{Version: 3, Groups: []*cluster.Group{{
			Name: "app", Count: count, Requested: cluster.Resources{CPU: 500, MemoryMB: memoryMB},
			Migrate: cluster.MigratePolicy{MaxParallel: 1},
			Tasks:   []cluster.TaskSpec{{Name: "main", Driver: "exec", Role: cluster.RoleMain, KillTimeout: time.Hour, MemoryMB: memoryMB}},
		}}},
	}
	b.PutJob(j)
	return j
}

// addAlloc adds a healthy allocation, after any edits.
func addAlloc(b *cluster.Builder, j *cluster.Job, index int, node string, edits ...func(*cluster.Alloc)) *cluster.Alloc {
	name := fmt.Sprintf("%s.app[%d]", j.ID, index)
	a := &cluster.Alloc{
		ID: idOf(j.Namespace + name + node), Name: name, Namespace: j.Namespace, JobID: j.ID, Group: "app",
		NodeID: idOf(node), NodeName: node, JobType: j.Type, JobVersion: 3,
		DesiredStatus: cluster.DesiredRun, ClientStatus: cluster.ClientRunning, Health: cluster.Healthy, HealthAt: j.Submitted,
		TasksKnown: true, Resources: j.Spec.Groups[0].Requested, Created: j.Submitted, Modified: j.Submitted,
		Tasks: []cluster.Task{{Name: "main", State: cluster.TaskRunning, StartedAt: j.Submitted, Events: []cluster.TaskEvent{
			{Type: cluster.TaskStarted, Time: j.Submitted, Message: "Task started by client"},
		}}},
	}
	for _, edit := range edits {
		edit(a)
	}
	b.PutAlloc(a)
	return a
}

func ended(at time.Time) func(*cluster.Alloc) {
	return func(a *cluster.Alloc) {
		a.DesiredStatus, a.ClientStatus, a.ShouldMigrate, a.StoppedAt, a.Modified = cluster.DesiredStop, cluster.ClientComplete, true, at, at
		a.Tasks[0].State, a.Tasks[0].FinishedAt = cluster.TaskDead, at
	}
}

func stopping(at time.Time) func(*cluster.Alloc) {
	return func(a *cluster.Alloc) {
		a.DesiredStatus, a.StoppedAt, a.StopTimeExact, a.Modified = cluster.DesiredStop, at, true, at
		a.DesiredDescription = "alloc not needed due to job update"
		a.Tasks[0].Events = append(a.Tasks[0].Events, cluster.TaskEvent{Type: cluster.TaskKilling, Time: at, Delay: time.Hour, Message: "Sent interrupt"})
	}
}

const longName = "customer-notifications-delivery-pipeline-for-the-european-region-with-retries-and-dead-letters-blue7"

// healthy is a small cluster with nothing wrong, and with awkward names.
func healthy(now time.Time) *cluster.Builder {
	b := cluster.NewBuilder()
	b.Connection = cluster.Connection{State: cluster.Live, Address: "nomad.example:4646", Region: "global", Version: "1.11.3"}
	b.Access.Namespaces = []string{"default", "prod"}
	old := now.Add(-50 * time.Hour)
	addNode(b, "c2")
	payments := addJob(b, "default", "payments-reconciler", 2, 900, old)
	addAlloc(b, payments, 0, "c2")
	addAlloc(b, payments, 1, "c2")
	addAlloc(b, addJob(b, "prod", "注文サービス", 1, 600, old), 0, "c2")
	addAlloc(b, addJob(b, "default", longName, 1, 500, now.Add(-3*time.Hour)), 0, "c2")
	return b
}

// troubled adds a stalled drain and a slow stop.
func troubled(now time.Time) *cluster.Builder {
	b := healthy(now)
	old, began := now.Add(-50*time.Hour), now.Add(-14*time.Minute)
	c1, c3 := addNode(b, "c1"), addNode(b, "c3")
	c1.Eligible, c1.Draining, c3.Eligible = false, true, false
	c1.Drain = &cluster.Drain{StartedAt: began, Deadline: time.Hour, ForceAt: began.Add(time.Hour)}
	c1.LastDrain = cluster.LastDrain{Status: cluster.DrainRunning, StartedAt: began, UpdatedAt: began}
	cluster.PowerOffReadingTable.Put(b, &cluster.PowerOffReading{NodeID: c3.ID, At: now})

	ledger := addJob(b, "default", "ledger", 2, 1500, old)
	addAlloc(b, ledger, 0, "c1", ended(began))
	addAlloc(b, ledger, 1, "c1")
	b.PutEval(&cluster.Eval{
		ID: idOf("blocked"), Namespace: "default", JobID: "ledger", Type: cluster.ServiceJob, TriggeredBy: "queued-allocs",
		Status: cluster.EvalBlocked, Created: began, Modified: began, CreateIndex: 9,
		Failures: []cluster.PlacementFailure{{Group: "app", Unplaced: 1, NodesEvaluated: 1, Exhausted: []cluster.NodeCount{{Name: "memory", Nodes: 1}}}},
	})
	gateway := addJob(b, "default", "gateway", 1, 100, old)
	addAlloc(b, gateway, 0, "c2")
	slow := addAlloc(b, gateway, 1, "c2", stopping(now.Add(-40*time.Second)))
	b.PutDeployment(&cluster.Deployment{
		ID: idOf("deployment"), Namespace: "default", JobID: "gateway", JobVersion: 3, Status: cluster.DeploymentSuccessful,
		Groups: []cluster.DeploymentGroup{{Name: "app", Desired: 1, Placed: 1, Healthy: 1}},
	})
	b.AddEvent(cluster.Event{Time: began, Subject: c1.Subject(), NodeID: c1.ID, NodeName: "c1", Text: "drain started"})
	b.AddEvent(cluster.Event{Time: slow.StoppedAt, Subject: slow.Subject(), Job: slow.JobKey(), NodeName: "c2", Text: "told to stop"})
	return b
}
