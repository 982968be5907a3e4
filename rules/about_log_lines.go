package rules

import (
	"slices"
	"strings"

	"drover/cluster"
)

// quoteLogLines adds to each finding about a failed task the line of its log that tells
// most, and points a fix that reads the log at the stream that has the line.
func (d *diagnosis) quoteLogLines() {
	for _, f := range d.findings {
		if d.readsDisabledLog(f.Fix) {
			f.Fix.readEventsInstead(d.snap.Alloc(f.Fix.logOf.allocID).Namespace, f.Fix.logOf)
			continue
		}
		a, key := LoggingTaskOf(d.snap, f)
		if a == nil {
			continue
		}
		// It may be the log of another copy that fails in the same way.
		log := cluster.TaskLogTable.Get(d.snap, key)
		if log == nil {
			continue
		}
		isReadByFix := f.Fix.logOf.task == key.Task
		// The last line of a task that still runs is as likely to be routine.
		if key.Failure != "" || log.IsError || isReadByFix {
			f.addCause(0, "%s", DescribeLog(log))
		}
		if !isReadByFix {
			continue
		}
		namespace := log.Key.Job.Namespace
		if log.Line != "" {
			f.Fix.Command = LogsCommand(namespace, log.AllocID, log.Key.Task, log.Stream)
			continue
		}
		f.Fix.readEventsInstead(namespace, allocTask{allocID: log.AllocID, task: log.Key.Task})
	}
}

func (d *diagnosis) readsDisabledLog(fix Fix) bool {
	a := d.snap.Alloc(fix.logOf.allocID)
	if a == nil {
		return false
	}
	group, _ := d.snap.SpecOf(a)
	task, _ := group.Task(fix.logOf.task)
	return task.LogsDisabled
}

// readEventsInstead changes a fix that would read a log that is empty or does not exist.
func (f *Fix) readEventsInstead(namespace string, of allocTask) {
	f.Command = NomadCommand("alloc status", namespace, of.allocID)
	if strings.HasPrefix(f.Summary, "read ") {
		f.Summary = "look at the events and the command of task " + of.task
	}
}

const logCausePrefix = "log of task "

// QuotesLog reports whether it is the cause that quotes a log.
func (c Cause) QuotesLog() bool { return c.Depth == 0 && strings.HasPrefix(c.Text, logCausePrefix) }

// DescribeLog is the cause that quotes a log.
func DescribeLog(log *cluster.TaskLog) string {
	start := logCausePrefix + cluster.Clean(log.Key.Task)
	switch {
	case log.IsCollected:
		return start + ": gone, since Nomad has garbage-collected it"
	case log.Line == "":
		return start + ": it wrote nothing to stdout or stderr"
	}
	return start + " (" + string(log.Stream) + "): " + log.Line
}

// LoggingTaskOf finds the task whose log may explain a finding: one that failed, the one
// that the fix reads, or one that fails its check. The allocation is nil if there is none.
func LoggingTaskOf(snap *cluster.Snapshot, f *Finding) (*cluster.Alloc, cluster.TaskLogKey) {
	if a, failure, ok := failureBehind(snap, f); ok {
		return a, cluster.TaskLogKeyOf(a, failure)
	}
	a := snap.Alloc(f.Fix.logOf.allocID)
	task := f.Fix.logOf.task
	if a == nil && f.Rule == CheckFailing && len(f.AllocIDs) > 0 {
		a = snap.Alloc(f.AllocIDs[0])
	}
	if a == nil {
		return nil, cluster.TaskLogKey{}
	}
	if task == "" {
		task = snap.MostRelevantTask(a)
	}
	return a, cluster.TaskLogKey{Job: a.JobKey(), Group: a.Group, Task: task}
}

// rulesAboutFailures are those whose findings a failed task's output may explain.
var rulesAboutFailures = []Rule{
	RestartLoop, BelowCount, DeploymentStuck, SystemJobMissing, BatchFailed, PeriodicFailing, CheckFailing, DrainStalled,
}

// failureBehind finds the failure that a finding is about, if the task ran and so may have a log.
func failureBehind(snap *cluster.Snapshot, f *Finding) (*cluster.Alloc, cluster.Failure, bool) {
	var ids []string
	if f.Fix.logOf.allocID != "" {
		ids = append(ids, f.Fix.logOf.allocID)
	}
	if slices.Contains(rulesAboutFailures, f.Rule) {
		ids = append(ids, f.AllocIDs...)
	}
	for _, id := range ids {
		a := snap.Alloc(id)
		if a == nil {
			continue
		}
		failure, ok := a.LastFailure()
		// In a loop of reschedules, the newest try may not have failed yet.
		if !ok && f.Rule == RestartLoop && len(a.Reschedules) > 0 {
			if previous := snap.Predecessor(a); previous != nil {
				a = previous
				failure, ok = a.LastFailure()
			}
		}
		isDown := failure.Task.State == cluster.TaskPending || failure.Task.Failed
		hasRecovered := !isDown && failure.Event.Time.Before(f.Since.Add(-reportLag))
		if ok && failure.ProcessRan() && !hasRecovered {
			return a, failure, true
		}
	}
	return nil, cluster.Failure{}, false
}
