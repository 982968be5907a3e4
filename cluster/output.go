package cluster

import (
	"slices"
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
