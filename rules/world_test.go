package rules

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
)

var now = time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)

func ago(d time.Duration) time.Time { return now.Add(-d) }

const (
	second = time.Second
	minute = time.Minute
	hour   = time.Hour
	day    = 24 * time.Hour
)

// world is a cluster that a test may change freely. It starts healthy: nodes c1
// and c2, and the service web with one copy on c1.
type world struct {
	cluster.Status
	now         time.Time
	opts        Options
	nodes       []*cluster.Node
	jobs        []*cluster.Job
	allocs      []*cluster.Alloc
	evals       []*cluster.Eval
	deployments []*cluster.Deployment
	services    []*cluster.Service
	ghosts      []cluster.GhostAlloc
	events      []cluster.Event
	earlier     []*cluster.EarlierEvents
	index       uint64
	// extras put what the fields above do not cover into each snapshot.
	extras []func(*cluster.Builder)

	c1, c2 *cluster.Node
	web    *cluster.Job
	web0   *cluster.Alloc
}

func newWorld() *world {
	w := &world{Status: cluster.NewBuilder().Status, now: now}
	w.c1, w.c2 = w.node("c1"), w.node("c2")
	w.web = w.job("web", cluster.ServiceJob, 1, 256)
	w.web0 = w.run(w.web, 0, w.c1)
	return w
}

func (w *world) next() uint64 {
	w.index++
	return w.index
}

func (w *world) id() string { return fmt.Sprintf("%08x-0000-4000-8000-000000000000", w.next()) }

func (w *world) node(name string) *cluster.Node {
	n := &cluster.Node{
		ID: w.id(), Name: name, Datacenter: "dc1", Pool: "default", Status: cluster.NodeReady, Eligible: true, HasDetails: true,
		StatusSince: ago(30 * day), Capacity: cluster.Resources{CPU: 4000, MemoryMB: 4096, DiskMB: 10000, Cores: 4},
		Drivers:    []cluster.Driver{{Name: "docker", Detected: true, Healthy: true}, {Name: "qemu"}},
		Attributes: cluster.Labels{"kernel.name": "linux"}, Meta: cluster.Labels{},
	}
	w.nodes = append(w.nodes, n)
	return n
}

func (w *world) job(id string, kind cluster.JobType, count, memoryMB int) *cluster.Job {
	j := &cluster.Job{
		Namespace: "default", ID: id, Type: kind, Status: cluster.JobRunning, Datacenters: []string{"dc*"}, NodePool: "default",
		Submitted: ago(day), CreateIndex: w.next(),
		Spec: &cluster.JobSpec{Groups: []*cluster.Group{{
			Name: "app", Count: count, Requested: cluster.Resources{CPU: 100, MemoryMB: memoryMB},
			Tasks:      []cluster.TaskSpec{{Name: "main", Driver: "docker", Role: cluster.RoleMain, KillTimeout: 5 * second, MemoryMB: memoryMB}},
			Update:     cluster.UpdatePolicy{MaxParallel: 1, MinHealthyTime: 10 * second},
			Migrate:    cluster.MigratePolicy{MaxParallel: 1, MinHealthyTime: 10 * second},
			Reschedule: cluster.ReschedulePolicy{Unlimited: true},
		}}},
	}
	w.jobs = append(w.jobs, j)
	return j
}

func group(j *cluster.Job) *cluster.Group { return j.Spec.Groups[0] }

// place adds an allocation that its client has yet to pick up.
func (w *world) place(j *cluster.Job, index int, n *cluster.Node, age time.Duration) *cluster.Alloc {
	a := &cluster.Alloc{
		ID: w.id(), Name: fmt.Sprintf("%s.app[%d]", j.ID, index), Namespace: j.Namespace, JobID: j.ID, Group: "app",
		NodeID: n.ID, NodeName: n.Name, JobType: j.Type, JobVersion: j.Spec.Version,
		DesiredStatus: cluster.DesiredRun, ClientStatus: cluster.ClientPending, TasksKnown: true, Resources: group(j).Requested,
		Created: ago(age), Modified: ago(age), CreateIndex: w.index,
	}
	w.allocs = append(w.allocs, a)
	return a
}

// run adds a healthy allocation that is a day old.
func (w *world) run(j *cluster.Job, index int, n *cluster.Node) *cluster.Alloc {
	return start(w.place(j, index, n, day))
}

func start(a *cluster.Alloc) *cluster.Alloc {
	a.ClientStatus, a.Health, a.HealthAt = cluster.ClientRunning, cluster.Healthy, a.Created
	a.Tasks = []cluster.Task{{Name: "main", State: cluster.TaskRunning, StartedAt: a.Created, Events: []cluster.TaskEvent{{Type: cluster.TaskStarted, Time: a.Created}}}}
	return a
}

func stop(a *cluster.Alloc, age time.Duration) *cluster.Alloc {
	a.DesiredStatus, a.StoppedAt, a.StopTimeExact, a.Modified = cluster.DesiredStop, ago(age), true, ago(age)
	a.DesiredDescription = "alloc not needed due to job update"
	return a
}

// kill stops an allocation whose client sends the signal at once.
func kill(a *cluster.Alloc, age, timeout time.Duration) *cluster.Alloc {
	addEvents(&a.Tasks[0], cluster.TaskEvent{Type: cluster.TaskKilling, Time: ago(age), Delay: timeout})
	return stop(a, age)
}

func addEvents(t *cluster.Task, events ...cluster.TaskEvent) {
	t.Events = append(t.Events, events...)
	t.Events = t.Events[max(0, len(t.Events)-10):]
}

func end(a *cluster.Alloc, age time.Duration) *cluster.Alloc {
	a.ClientStatus, a.Modified = cluster.ClientComplete, ago(age)
	for i := range a.Tasks {
		a.Tasks[i].State, a.Tasks[i].FinishedAt = cluster.TaskDead, ago(age)
	}
	return a
}

func crash(a *cluster.Alloc, age time.Duration, code int32) *cluster.Alloc {
	addEvents(&a.Tasks[0], cluster.TaskEvent{Type: cluster.TaskTerminated, Time: ago(age), ExitCode: code}, cluster.TaskEvent{Type: cluster.TaskNotRestarting, Time: ago(age)})
	end(a, age).ClientStatus, a.Tasks[0].Failed = cluster.ClientFailed, true
	return a
}

// restart has the first task go round once at each age, after the given events.
func restart(a *cluster.Alloc, before []cluster.TaskEvent, ages ...time.Duration) {
	t := &a.Tasks[0]
	for _, age := range ages {
		for _, e := range slices.Concat(before, []cluster.TaskEvent{{Type: cluster.TaskRestarting}, {Type: cluster.TaskStarted}}) {
			e.Time = ago(age)
			addEvents(t, e)
		}
		t.Restarts, t.LastRestart, t.StartedAt = t.Restarts+1, ago(age), ago(age)
	}
}

var exit3 = []cluster.TaskEvent{{Type: cluster.TaskTerminated, ExitCode: 3}}

// update gives a job a new version. Its allocations keep the old spec.
func (w *world) update(j *cluster.Job, age time.Duration) {
	for _, a := range w.allocs {
		if a.JobKey() == j.Key() && a.Spec == nil {
			a.Spec = new(*group(j))
		}
	}
	j.Spec.Version++
	j.Submitted = ago(age)
}

func (w *world) eval(j *cluster.Job, status cluster.EvalStatus, age time.Duration) *cluster.Eval {
	e := &cluster.Eval{ID: w.id(), Namespace: j.Namespace, JobID: j.ID, Type: j.Type, Status: status, TriggeredBy: "job-register", Created: ago(age), Modified: ago(age)}
	e.CreateIndex, e.ModifyIndex = w.index, w.index
	w.evals = append(w.evals, e)
	return e
}

// block adds the pair of evaluations that a failure to place leaves.
func (w *world) block(j *cluster.Job, age time.Duration) *cluster.Eval {
	first, blocked := w.eval(j, cluster.EvalComplete, age), w.eval(j, cluster.EvalBlocked, age)
	first.Failures = []cluster.PlacementFailure{{Group: "app", Unplaced: 1, Exhausted: []cluster.NodeCount{{Name: "memory", Nodes: 2}}}}
	first.ModifyIndex, blocked.Failures, blocked.PreviousID = w.next(), first.Failures, first.ID
	return blocked
}

// blockedJob adds a service of one copy that has been blocked for five minutes.
func (w *world) blockedJob(id string, memoryMB int) *cluster.Job {
	j := w.job(id, cluster.ServiceJob, 1, memoryMB)
	j.Submitted = ago(5 * minute)
	w.block(j, 5*minute)
	return j
}

// fill leaves a node with little memory.
func (w *world) fill(n *cluster.Node) *cluster.Alloc {
	return w.run(w.job("filler-"+n.Name, cluster.ServiceJob, 1, 3000), 0, n)
}

func (w *world) deploy(j *cluster.Job, status cluster.DeploymentStatus, age time.Duration, healthy int) *cluster.Deployment {
	d := &cluster.Deployment{
		ID: w.id(), Namespace: j.Namespace, JobID: j.ID, JobVersion: j.Spec.Version, Status: status, Created: ago(age), Modified: ago(age),
		Groups: []cluster.DeploymentGroup{{Name: "app", Desired: group(j).Count, Healthy: healthy}}, CreateIndex: w.index,
	}
	w.deployments = append(w.deployments, d)
	return d
}

func drain(n *cluster.Node, age time.Duration) {
	n.Draining, n.Eligible = true, false
	n.Drain = &cluster.Drain{StartedAt: ago(age), Deadline: hour, ForceAt: ago(age).Add(hour)}
	n.LastDrain = cluster.LastDrain{Status: cluster.DrainRunning, StartedAt: ago(age), UpdatedAt: ago(age)}
}

func drained(n *cluster.Node, age time.Duration) {
	n.Draining, n.Eligible, n.Drain = false, false, nil
	n.LastDrain = cluster.LastDrain{Status: cluster.DrainComplete, StartedAt: ago(age + minute), UpdatedAt: ago(age)}
}

func makeIneligible(n *cluster.Node, age time.Duration) {
	n.Eligible = false
	n.Events = append(n.Events, cluster.NodeEvent{Time: ago(age), Message: "Node marked as ineligible for scheduling"})
}

func (w *world) down(n *cluster.Node, age time.Duration) {
	n.Status, n.StatusSince = cluster.NodeDown, ago(age)
	for _, a := range w.allocs {
		if a.NodeID == n.ID && !a.IsTerminal() {
			stop(a, age).ClientStatus = cluster.ClientLost
		}
	}
}

func (w *world) snapshot() *cluster.Snapshot {
	b := cluster.NewBuilder()
	for _, e := range w.earlier {
		cluster.EarlierEventsTable.Put(b, e)
	}
	b.Status = w.Status
	each(w.nodes, b.PutNode)
	each(w.jobs, b.PutJob)
	each(w.allocs, b.PutAlloc)
	each(w.evals, b.PutEval)
	each(w.deployments, b.PutDeployment)
	each(w.services, b.PutService)
	each(w.ghosts, b.AddGhostAlloc)
	each(w.events, b.AddEvent)
	for _, put := range w.extras {
		put(b)
	}
	return b.Snapshot()
}

func each[T any](list []T, do func(T)) {
	for _, item := range list {
		do(item)
	}
}

func (w *world) evaluate() Result { return Evaluate(w.snapshot(), w.now, w.opts) }
