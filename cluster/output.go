package cluster

import (
	"slices"
	"time"
)

// Stream is one of a task's two logs.
type Stream string

// The streams.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// LogSource is where a log line came from.
type LogSource struct {
	AllocID string
	Stream  Stream
	Label   string // tells it from the others in a merged log; empty if alone
}

// LogLine is one line of a log. Unlike other text here, it is clean already.
type LogLine struct {
	Source *LogSource
	Text   string
	Remark bool // drover's own words, such as where lines are missing
}

// TaskUsage is what a task consumes now.
type TaskUsage struct {
	Task     string
	CPU      int // MHz
	MemoryMB int
}

// Check is the last result of a health check that Nomad runs itself. Consul's
// are not visible.
type Check struct{ Service, Check, Mode, Status, Output string }

// Failure is a task's end, or its failure to start, that nobody asked for.
type Failure struct {
	Task  Task
	Event TaskEvent
}

// Current reports whether the failure still explains how its task stands: the
// task has failed for good, waits to restart, or failed within the hour.
func (f Failure) Current(now time.Time) bool {
	return f.Task.Failed || f.Task.State == TaskPending || now.Sub(f.Event.Time) < time.Hour
}

// Failure finds the newest event in which the task went wrong. An exit after
// Nomad signalled it does not count, unless it ran out of memory.
func (t Task) Failure() (TaskEvent, bool) {
	var last TaskEvent
	for i, e := range t.Events {
		if t.WentWrong(i) {
			last = e
		}
	}
	return last, last.Type != ""
}

// WentWrong reports whether the task's i-th event is a failure.
func (t Task) WentWrong(i int) bool {
	e := t.Events[i]
	if e.Type != TaskTerminated {
		return slices.Contains([]TaskEventType{TaskDriverFailure, TaskSetupFailure, TaskFailedValidation, TaskDownloadFailed}, e.Type) ||
			e.Type == TaskKilling && e.FailsTask
	}
	for _, before := range slices.Backward(t.Events[:i]) {
		if before.Type == TaskStarted {
			break
		}
		if before.Type == TaskKilling || before.Type == TaskRestartSignaled {
			return e.OOM
		}
	}
	// Nomad restarts a service that exits with 0, and gives up on it too.
	restarts := i+1 < len(t.Events) && (t.Events[i+1].Type == TaskRestarting || t.Events[i+1].Type == TaskNotRestarting)
	return e.OOM || e.ExitCode != 0 || e.Signal != 0 || restarts
}

// LastFailure finds the newest failure among an allocation's tasks.
func (a *Alloc) LastFailure() (last Failure, ok bool) {
	var at time.Time
	for _, t := range a.Tasks {
		if e, failed := t.Failure(); failed && (!ok || e.Time.After(at)) {
			last, at, ok = Failure{t, e}, e.Time, true
		}
	}
	return last, ok
}

// TaskNames lists an allocation's tasks in the order they start, or by name
// while its spec is unknown.
func (s *Snapshot) TaskNames(a *Alloc) []string {
	var names []string
	if spec, exact := s.SpecOf(a); spec != nil {
		for _, t := range spec.Tasks {
			if _, has := a.Task(t.Name); has || exact || len(a.Tasks) == 0 {
				names = append(names, t.Name)
			}
		}
	}
	for _, t := range a.Tasks {
		if !slices.Contains(names, t.Name) {
			names = append(names, t.Name)
		}
	}
	return names
}

// TellingTask picks the task to look at first: the one that is failing, or else
// the leader, or else the first main one.
func (s *Snapshot) TellingTask(a *Alloc) string {
	// A one-off task that succeeded at its second try is no longer of interest.
	if f, ok := a.LastFailure(); ok && f.Current(a.Modified) && (f.Task.Failed || f.Task.State != TaskDead) {
		return f.Task.Name
	}
	spec, _ := s.SpecOf(a)
	rank := func(name string) (points int) {
		state, _ := a.Task(name)
		t, _ := spec.Task(name)
		for _, merit := range []bool{state.Started(), t.Leader, t.Role == RoleMain, state.State == TaskRunning} {
			if points *= 2; merit {
				points++
			}
		}
		return points
	}
	names := s.TaskNames(a)
	if len(names) == 0 {
		return ""
	}
	return slices.MaxFunc(names, func(x, y string) int { return rank(x) - rank(y) })
}
