package cluster

import (
	"testing"
	"time"
)

// servingWorld is one running copy with a main task, a sidecar, a finished prestart
// task, and a passing check.
type servingWorld struct {
	node    Node
	spec    Group
	alloc   Alloc
	reading CheckReading
	sibling CheckReading
}

var taskStart = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func newServingWorld() *servingWorld {
	job := JobKey{Namespace: DefaultNamespace, ID: "web"}
	w := &servingWorld{
		node: Node{ID: "n1", Status: NodeReady},
		spec: Group{
			Name:     "app",
			Tasks:    []TaskSpec{{Name: "init", Role: RolePrestart}, {Name: "logs", Role: RoleSidecar}, {Name: "main", Role: RoleMain}},
			Services: []ServiceSpec{{Name: "web", Checks: []CheckSpec{{Name: "ready"}}}},
		},
		reading: CheckReading{AllocID: "a1", Job: job, Results: []CheckResult{
			{Service: "web", Check: "ready", Status: CheckSuccess, RanAt: taskStart.Add(time.Second)},
		}},
		sibling: CheckReading{AllocID: "a2", Job: job},
	}
	w.alloc = Alloc{
		ID: "a1", Namespace: job.Namespace, JobID: job.ID, Group: "app", NodeID: "n1", Spec: &w.spec,
		DesiredStatus: DesiredRun, ClientStatus: ClientRunning, TasksKnown: true,
		Tasks: []Task{
			{Name: "init", State: TaskDead},
			{Name: "logs", State: TaskRunning, StartedAt: taskStart},
			{Name: "main", State: TaskRunning, StartedAt: taskStart},
		},
	}
	return w
}

func (w *servingWorld) result() *CheckResult { return &w.reading.Results[0] }

func (w *servingWorld) snapshot() *Snapshot {
	b := NewBuilder()
	b.PutNode(&w.node)
	b.PutAlloc(&w.alloc)
	CheckReadingTable.Put(b, &w.reading)
	CheckReadingTable.Put(b, &w.sibling)
	return b.Snapshot()
}

var servingCases = []struct {
	name   string
	change func(*servingWorld)
	answer Answer
	reason string
}{
	{"passing", func(*servingWorld) {}, Yes, ""},
	{"no checks", func(w *servingWorld) { w.spec.Services = nil }, Yes, ""},
	{"stopping", func(w *servingWorld) { w.alloc.DesiredStatus = DesiredStop }, No, "meant to stop"},
	{"node down", func(w *servingWorld) { w.node.Status = NodeDown }, No, "its node is down"},
	{"pending", func(w *servingWorld) { w.alloc.ClientStatus = ClientPending }, No, "pending"},
	{"tasks unread", func(w *servingWorld) { w.alloc.TasksKnown = false }, CannotTell, "its tasks are unread"},
	{"spec unread", func(w *servingWorld) { w.alloc.Spec = nil }, CannotTell, "its job is unread"},
	{"only the sidecar runs", func(w *servingWorld) { w.alloc.Tasks[2].State = TaskPending }, No, "task main is pending"},
	{"sidecar restarted", func(w *servingWorld) { w.alloc.Tasks[1].StartedAt = taskStart.Add(time.Minute) }, Yes, ""},
	{"no reading", func(w *servingWorld) { w.reading.AllocID = "other" }, CannotTell, "its checks are unread"},
	{"no result", func(w *servingWorld) { w.reading.Results = nil }, CannotTell, "a check has no result yet"},
	{"failing", func(w *servingWorld) { w.result().Status = CheckFailure }, No, "check ready fails"},
	{"passed before a restart", func(w *servingWorld) {
		w.alloc.Tasks[2].StartedAt = taskStart.Add(time.Minute)
	}, No, "check ready has not run since the restart"},
	{"not run yet", func(w *servingWorld) {
		w.result().Status = CheckPending
		w.result().RanAt = taskStart.Add(-time.Second)
	}, No, "check ready has not run yet"},
	{"reset by the client's restart", func(w *servingWorld) {
		w.result().Status = CheckPending
	}, CannotTell, "check ready has no result yet"},
	{"Consul's check is missing", func(w *servingWorld) {
		w.spec.Services = append(w.spec.Services, ServiceSpec{IsConsul: true, Checks: []CheckSpec{{Name: "up"}}})
		w.reading.Results = append(w.reading.Results, CheckResult{IsConsul: true, IsImplicit: true, Status: CheckSuccess})
	}, CannotTell, "a check has no result yet"},
	{"failing, and partly unknown", func(w *servingWorld) {
		w.result().Status = CheckFailure
		w.reading.WhyUnknown = "Consul does not answer"
	}, No, "check ready fails"},
	{"a finished task's check", func(w *servingWorld) {
		w.reading.Results = append(w.reading.Results, CheckResult{Task: "init", Status: CheckFailure})
	}, Yes, ""},
	{"no copy is ready", func(w *servingWorld) {
		w.result().Mode = ReadinessMode
		w.result().Status = CheckFailure
	}, No, "check ready fails"},
	{"standby", func(w *servingWorld) {
		w.result().Mode = ReadinessMode
		w.sibling.Results = []CheckResult{*w.result()}
		w.result().Status = CheckFailure
	}, CannotTell, "may be a standby: readiness check ready fails"},
}

func TestServing(t *testing.T) {
	for _, c := range servingCases {
		t.Run(c.name, func(t *testing.T) {
			w := newServingWorld()
			c.change(w)
			got := w.snapshot().Serving(&w.alloc)
			if got.Answer != c.answer || got.Reason != c.reason {
				t.Errorf("got %s (%s), want %s (%s)", got.Answer, got.Reason, c.answer, c.reason)
			}
			if wantsCheck := c.reason == "check ready fails"; wantsCheck != (got.FailingCheck != nil) {
				t.Errorf("the failing check is %v", got.FailingCheck)
			}
		})
	}
}

func TestServingCopyCostsNoAllocation(t *testing.T) {
	w := newServingWorld()
	s := w.snapshot()
	if n := testing.AllocsPerRun(10, func() { s.Serving(&w.alloc) }); n > 0 {
		t.Errorf("Serving allocates %v times", n)
	}
}

func TestCountServing(t *testing.T) {
	w := newServingWorld()
	job := w.alloc.JobKey()
	if got := w.snapshot().CountServing(job, ""); got != (ServingCount{Yes: 1}) {
		t.Errorf("the job has %+v", got)
	}
	if got := w.snapshot().CountServing(job, "other"); got.Total() != 0 {
		t.Errorf("another group has %+v", got)
	}
	w.alloc.ClientStatus = ClientFailed
	if got := w.snapshot().CountServing(job, "app"); got.Total() != 0 {
		t.Errorf("a failed copy is counted: %+v", got)
	}
}
