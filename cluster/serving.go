package cluster

import (
	"cmp"
	"slices"
	"time"
)

// Serving is whether an allocation does its work.
type Serving struct {
	Answer Answer
	// Reason says in a few words why the answer is No or CannotTell. It may hold
	// names from the cluster.
	Reason string
	// FailingCheck is set if that is the reason.
	FailingCheck *CheckResult
}

func notServing(reason string) Serving { return Serving{Answer: No, Reason: reason} }

func mayBeServing(reason string) Serving { return Serving{Answer: CannotTell, Reason: reason} }

// Serving is the one definition of a working copy: it is meant to run, its node is
// ready, all its main tasks run, and each of its checks has passed since its task
// last started.
func (s *Snapshot) Serving(a *Alloc) Serving {
	if a.IsMeantToStop() {
		return notServing("meant to stop")
	}
	// Without the right to read nodes, the allocation's own status shows a node that is down.
	if node := s.Node(a.NodeID); node != nil && node.Status != NodeReady {
		return notServing("its node is " + string(node.Status))
	}
	if a.ClientStatus != ClientRunning {
		return notServing(string(a.ClientStatus))
	}
	if !a.TasksKnown {
		return mayBeServing("its tasks are unread")
	}
	spec, _ := s.SpecOf(a)
	if spec == nil {
		return mayBeServing("its job is unread")
	}
	for i := range a.Tasks {
		if task := &a.Tasks[i]; task.State != TaskRunning && spec.roleOf(task.Name).isMain() {
			return notServing("task " + task.Name + " is " + string(task.State))
		}
	}
	if !spec.HasChecks() {
		return Serving{Answer: Yes}
	}
	return s.servingByChecks(a, spec)
}

// servingByChecks gives the worst verdict of any check: a failure, any other No,
// CannotTell, and then Yes.
func (s *Snapshot) servingByChecks(a *Alloc, spec *Group) Serving {
	reading := CheckReadingTable.Get(s, a.ID)
	if reading == nil {
		return mayBeServing("its checks are unread")
	}
	worst := Serving{Answer: Yes}
	if reading.WhyUnknown != "" || !reading.HasEveryCheck(a, spec) {
		worst = mayBeServing(cmp.Or(reading.WhyUnknown, "a check has no result yet"))
	}
	for i := range reading.Results {
		verdict := s.servingByCheck(a, spec, &reading.Results[i])
		if verdict.FailingCheck != nil {
			return verdict
		}
		if worst.Answer == Yes || verdict.Answer == No && worst.Answer != No {
			worst = verdict
		}
	}
	return worst
}

func (s *Snapshot) servingByCheck(a *Alloc, spec *Group, result *CheckResult) Serving {
	if !a.RunsChecksOf(spec, result.Task) {
		return Serving{Answer: Yes}
	}
	isSinceStart := result.IsSince(a.CheckedTaskStart(spec, result.Task))
	switch {
	case result.Status == CheckFailure && s.isStandby(a, result):
		return mayBeServing("may be a standby: readiness check " + result.Check + " fails")
	case result.Status == CheckFailure:
		return Serving{Answer: No, Reason: "check " + result.ShownName() + " fails", FailingCheck: result}
	case result.Status == CheckSuccess && isSinceStart:
		return Serving{Answer: Yes}
	case result.Status == CheckSuccess && result.IsConsul:
		return mayBeServing("check " + result.ShownName() + " may not have run since the restart")
	case result.Status == CheckSuccess:
		return notServing("check " + result.ShownName() + " has not run since the restart")
	case isSinceStart && !result.RanAt.IsZero():
		// A client that restarts sets the checks of its running tasks back to pending.
		return mayBeServing("check " + result.ShownName() + " has no result yet")
	}
	return notServing("check " + result.ShownName() + " has not run yet")
}

// isStandby reports whether a failure may be by design. A job marks a check that
// only its leader passes with on_update = "ignore".
func (s *Snapshot) isStandby(a *Alloc, failure *CheckResult) bool {
	if failure.Mode != ReadinessMode {
		return false
	}
	passes := func(r CheckResult) bool { return r.Status == CheckSuccess && r.IsSameCheck(failure) }
	return slices.ContainsFunc(s.JobCheckReadings(a.JobKey()), func(sibling *CheckReading) bool {
		return slices.ContainsFunc(sibling.Results, passes)
	})
}

// CheckedTaskStart is when the task behind a check last started, on the node's
// clock. A group's own check, which names no task, goes by its main tasks.
func (a *Alloc) CheckedTaskStart(spec *Group, task string) time.Time {
	var latest time.Time
	for i := range a.Tasks {
		t := &a.Tasks[i]
		isChecked := t.Name == task || task == "" && spec.roleOf(t.Name).isMain()
		if isChecked && t.StartedAt.After(latest) {
			latest = t.StartedAt
		}
	}
	return latest
}

// RunsChecksOf reports whether the checks of a task count now. Those of a task that
// is meant to exit count only while it runs. An empty name stands for the group.
func (a *Alloc) RunsChecksOf(spec *Group, task string) bool {
	if task == "" || !spec.roleOf(task).IsOneShot() {
		return true
	}
	state, _ := a.Task(task)
	return state.State == TaskRunning
}

// roleOf takes a task that the group lacks for a main one.
func (g *Group) roleOf(task string) Role {
	for i := range g.Tasks {
		if g.Tasks[i].Name == task {
			return g.Tasks[i].Role
		}
	}
	return RoleMain
}

func (r Role) isMain() bool { return !r.IsSidecar() && !r.IsOneShot() }

// ServingCount counts copies by their answer.
type ServingCount struct{ Yes, No, CannotTell int }

// Total is the number of copies counted.
func (c ServingCount) Total() int { return c.Yes + c.No + c.CannotTell }

// CountServing counts the copies of a group, or with an empty name of the whole job.
// It leaves out those that are meant to stop or are terminal, so the total may be
// below the group's count.
func (s *Snapshot) CountServing(job JobKey, group string) ServingCount {
	var count ServingCount
	for _, a := range s.JobAllocs(job) {
		if a.IsMeantToStop() || a.IsTerminal() || group != "" && a.Group != group {
			continue
		}
		switch s.Serving(a).Answer {
		case Yes:
			count.Yes++
		case No:
			count.No++
		case CannotTell:
			count.CannotTell++
		}
	}
	return count
}
