package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// killedExitCode is what a container reports after SIGKILL.
const killedExitCode = 137

// settingAdvice is what a setting of the job says about a failure. It is zero if no
// setting explains it.
type settingAdvice struct {
	summary string // replaces the failure's own; it may be empty
	cause   string
	change  string // what to change in the job
	// isOutsideJob means that the change is to a node or a server, so that the job as
	// it is will run afterwards.
	isOutsideJob bool
}

// fixBefore puts the cure of a failure before the fix that runs the same version again.
// A change to the job needs no such fix, since Nomad places the new version.
func (s settingAdvice) fixBefore(a *cluster.Alloc, runAgain Fix) Fix {
	switch {
	case s.isOutsideJob:
		runAgain.Summary = s.change + "; then " + runAgain.Summary
	case s.change != "":
		return allocStatusFix(a, s.change)
	default:
		runAgain.Summary = "cure the crash, then " + runAgain.Summary
	}
	return runAgain
}

// failureSummary names a failure in a few words, by the setting behind it if there is one.
func (d *diagnosis) failureSummary(a *cluster.Alloc, failure cluster.Failure) string {
	if summary := d.adviseOnSettings(a, failure).summary; summary != "" {
		return summary
	}
	return failure.Summary()
}

// failureFix is the first step towards curing a failure.
func (d *diagnosis) failureFix(a *cluster.Alloc, failure cluster.Failure) Fix {
	task := failure.Task.Name
	change := d.adviseOnSettings(a, failure).change
	switch {
	case change != "":
		return allocStatusFix(a, change)
	case failure.Kind == cluster.Exited && failure.Event.ExitCode == 0 && failure.Event.Signal == 0:
		return readLogsFix(a, task, "a service's task must keep running: read why "+task+" exits")
	case failure.ProcessRan():
		return readLogsFix(a, task, "read the error log of task "+task)
	}
	return allocStatusFix(a, "correct what keeps task "+task+" from starting")
}

// explainFailureSettings adds the setting behind an allocation's failure, and returns
// the advice on it.
func (d *diagnosis) explainFailureSettings(f *Finding, depth int, a *cluster.Alloc) settingAdvice {
	failure, hasFailed := a.LastFailure()
	if !hasFailed {
		return settingAdvice{}
	}
	advice := d.adviseOnSettings(a, failure)
	if advice.cause != "" {
		f.addCause(depth, "%s", advice.cause)
	}
	return advice
}

func (d *diagnosis) adviseOnSettings(a *cluster.Alloc, failure cluster.Failure) settingAdvice {
	spec, _ := d.snap.SpecOf(a)
	task, isKnown := spec.Task(failure.Task.Name)
	if !isKnown {
		return settingAdvice{}
	}
	event := failure.Event
	hasExited := failure.Kind == cluster.Exited
	switch {
	case failure.Kind == cluster.OutOfMemory:
		return settingAdvice{
			cause:  fmt.Sprintf("task %s went over its limit, %s", task.Name, memoryLimitText(task)),
			change: moreMemoryText(task),
		}
	case hasExited && event.ExitCode == killedExitCode && task.Image != "":
		// Docker reports no signal, and under cgroups v2 may not flag an OOM kill.
		return settingAdvice{
			cause:  "exit 137 is a SIGKILL, most often for lack of memory; its limit is " + memoryLimitText(task),
			change: "if the node's kernel log shows an OOM kill, " + moreMemoryText(task),
		}
	case hasExited && event.ExitCode == 0 && event.Signal == 0 && task.Role.IsSidecar():
		return settingAdvice{
			summary: "sidecar " + task.Name + " exits 0",
			cause: fmt.Sprintf("task %s finishes, but its lifecycle has sidecar = true: Nomad restarts it, "+
				"and stops the other tasks when its attempts are used up", task.Name),
			change: "set sidecar = false in the lifecycle of task " + task.Name + ", if it is meant to run once",
		}
	case failure.Kind == cluster.FailedCheck:
		return d.adviseOnCheckRestart(a, spec, failure)
	case failure.Kind == cluster.FailedToStart && task.Image != "" && strings.Contains(event.Message, "Failed to pull"):
		return settingAdvice{change: "correct the image " + task.Image + " of task " + task.Name + ", or its registry's access"}
	}
	return cmp.Or(adviseOnDependency(failure), adviseOnTemplateFailure(failure), d.adviseOnLeftProcess(a, failure), adviseOnPoststartFailure(task, failure))
}

func memoryLimitText(task cluster.TaskSpec) string {
	if task.MemoryMaxMB > task.MemoryMB {
		return fmt.Sprintf("memory_max = %d", task.MemoryMaxMB)
	}
	return fmt.Sprintf("memory = %d", task.MemoryMB)
}

func moreMemoryText(task cluster.TaskSpec) string {
	return fmt.Sprintf("give task %s more memory than its %d MB", task.Name, max(task.MemoryMB, task.MemoryMaxMB))
}

// adviseOnCheckRestart looks for a restart that came as soon as the grace allowed, so
// that the check never passed.
func (d *diagnosis) adviseOnCheckRestart(a *cluster.Alloc, spec *cluster.Group, failure cluster.Failure) settingAdvice {
	var start time.Time
	for _, e := range failure.Task.Events {
		if e.Type == cluster.TaskStarted && !e.Time.After(failure.Event.Time) {
			start = e.Time
		}
	}
	ranFor := failure.Event.Time.Sub(start)
	if start.IsZero() || ranFor > checkRestartTime(spec)+reportLag {
		return settingAdvice{}
	}
	var restarting cluster.CheckSpec
	for _, service := range spec.Services {
		for _, check := range service.Checks {
			if check.RestartLimit > 0 && (restarting.RestartLimit == 0 || strings.Contains(failure.Event.Message, check.Name)) {
				restarting = check
			}
		}
	}
	if restarting.RestartLimit == 0 {
		return settingAdvice{}
	}
	grace := human.Duration(restarting.RestartGrace)
	advice := settingAdvice{
		summary: "check_restart before its check passes",
		cause: fmt.Sprintf("its check_restart has grace = %q and limit = %d, so Nomad restarted it %s after its start, before check %s had passed",
			grace, restarting.RestartLimit, human.Duration(ranFor), restarting.Name),
		change: "if it needs longer to start, raise the check_restart grace above " + grace + "; otherwise read its logs",
	}
	hasPassedInTime := func(other *cluster.Alloc) bool {
		return other.Group == a.Group && other.JobVersion == a.JobVersion && other.Health == cluster.Healthy
	}
	if verdictGoesByChecks(spec) && slices.ContainsFunc(d.snap.JobAllocs(a.JobKey()), hasPassedInTime) {
		advice.summary = ""
		advice.cause += "; that was time enough for this version before"
		advice.change = "check what it depends on; if it now needs longer to start, raise the check_restart grace above " + grace
	}
	return advice
}

// explainDisconnect adds what the group's disconnect block means for a copy on a silent node.
func explainDisconnect(f *Finding, depth int, policy cluster.DisconnectPolicy) {
	lostAfter := human.Duration(policy.LostAfter)
	switch {
	case policy.IsNeverReplaced && policy.LostAfter > 0:
		f.addCause(depth, "its disconnect block has replace = false and lost_after = %q, so Nomad starts no other copy", lostAfter)
	case policy.IsNeverReplaced:
		f.addCause(depth, "its disconnect block has replace = false, so Nomad starts no other copy")
	case policy.LostAfter > 0:
		f.addCause(depth, "its disconnect block has lost_after = %q: until then it is unknown, and may still run there", lostAfter)
	}
}

// unhealthyReason says in a few words why an allocation is not healthy. It is empty if
// that is unknown.
func (d *diagnosis) unhealthyReason(a *cluster.Alloc) string {
	if failure, ok := d.unhealthyFailure(a); ok {
		return d.failureSummary(a, failure)
	}
	serving := d.snap.Serving(a)
	switch {
	case serving.FailingCheck != nil:
		return checkSummary(serving.FailingCheck)
	case serving.Answer == cluster.Yes && d.wasJudgedUnhealthyInPlace(a):
		return "judged unhealthy after an update in place"
	case a.Health == cluster.Unhealthy && serving.Answer == cluster.Yes:
		return "slower to start than healthy_deadline"
	case d.missedDeadlineByCheck(a):
		return "a check did not pass"
	}
	return ""
}

// explainUnhealthySettings adds the setting that keeps an allocation from being healthy,
// and returns what to change in the job. That is empty if no setting explains it.
func (d *diagnosis) explainUnhealthySettings(f *Finding, a *cluster.Alloc) string {
	if _, hasFailed := d.unhealthyFailure(a); hasFailed {
		return d.explainFailureSettings(f, 2, a).change
	}
	serving := d.snap.Serving(a)
	if serving.FailingCheck != nil {
		return d.explainCheckSettings(f, 2, a, serving.FailingCheck)
	}
	if a.Health != cluster.Unhealthy || serving.Answer != cluster.Yes {
		return ""
	}
	if d.wasJudgedUnhealthyInPlace(a) {
		f.addCause(2, "it serves now, and did not restart for this version: a node can keep the last failure of a check that an update has changed")
		return "submit a version that replaces " + a.ShownName() + ", such as one with a new env value"
	}
	spec, _ := d.snap.SpecOf(a)
	deadline := human.Duration(healthyDeadlineOf(spec))
	f.addCause(2, "it serves now, so healthy_deadline = %q is shorter than its start, and Nomad never revises its verdict", deadline)
	return "raise healthy_deadline above " + deadline
}

// wasJudgedUnhealthyInPlace reports whether a copy's verdict came too long after its start
// to be about that start.
func (d *diagnosis) wasJudgedUnhealthyInPlace(a *cluster.Alloc) bool {
	spec, _ := d.snap.SpecOf(a)
	start := lastStartedAt(a, spec)
	return a.Health == cluster.Unhealthy && !start.IsZero() && a.HealthAt.Sub(start) > healthyDeadlineOf(spec)+minRestartTime
}
