package rules

import (
	"cmp"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// BatchFailed reports a batch, sysbatch or dispatched run that has failed for good. Its
// job reads dead, as it would after a good run.
const BatchFailed Rule = "batch-failed"

var batchFailedRule = Definition{
	Rule:  BatchFailed,
	Title: "batch failed",
	newChecks: func(d *diagnosis) checks {
		c := &batchFailedChecks{diagnosis: d}
		return checks{job: c.noteFailedRun, cluster: c.reportFailedRuns}
	},
}

// oldFailureAge is when a failed run drops to info.
const oldFailureAge = 24 * time.Hour

type batchFailedChecks struct {
	*diagnosis
	// jobs are those with a failed run, their own or a child's.
	jobs []*cluster.Job
}

func (c *batchFailedChecks) noteFailedRun(j *jobState) {
	if !j.wantsAllocs() || !j.job.Type.IsBatch() || len(c.failedForGood(j.job)) == 0 {
		return
	}
	job := j.job
	if job.ParentID != "" {
		job = c.snap.Job(cluster.JobKey{Namespace: job.Namespace, ID: job.ParentID})
	}
	if job == nil || job.Stop {
		return
	}
	// periodic-failing reports launches by the clock.
	mayLaunchOnSchedule := launchesOnSchedule(job) || job.Periodic && job.Spec == nil
	if !mayLaunchOnSchedule && !slices.Contains(c.jobs, job) {
		c.jobs = append(c.jobs, job)
	}
}

func (c *batchFailedChecks) reportFailedRuns() {
	for _, job := range c.jobs {
		if job.IsParent() {
			c.reportFailedChildren(job)
		} else if failed := c.failedForGood(job); len(failed) > 0 {
			f := c.reportFailedAllocs(job, failed)
			f.Summary = describeFailedShare(job, failed) + f.Summary
		}
	}
}

func (c *batchFailedChecks) reportFailedChildren(parent *cluster.Job) {
	failed := c.failedSinceLastSuccess(parent)
	if len(failed) == 0 {
		return
	}
	f := c.reportFailedAllocs(parent, failed)
	if len(failed) == 1 {
		f.Summary = "a run failed" + f.Summary
		return
	}
	f.Summary = human.Count(len(failed), "run") + " failed" + f.Summary
	f.addCause(0, "no later run with the same meta has succeeded; those that failed are %s",
		listTextFunc(failed, func(a *cluster.Alloc) string { return a.JobID }))
}

// describeFailedShare says how much of a run failed.
func describeFailedShare(job *cluster.Job, failed []*cluster.Alloc) string {
	switch {
	case job.Type == cluster.SysbatchJob && len(failed) == 1:
		return "failed on " + failed[0].NodeLabel()
	case job.Type == cluster.SysbatchJob:
		return human.Count(len(failed), "copy") + " failed"
	case len(failed) > 1:
		return human.Count(len(failed), "copy") + " failed for good"
	}
	return "failed for good"
}

// reportFailedAllocs takes the newest first. It leaves the start of the summary to its caller.
func (c *batchFailedChecks) reportFailedAllocs(job *cluster.Job, failed []*cluster.Alloc) *Finding {
	newest := failed[0]
	f := c.reportJob(BatchFailed, job.Key(), endedAt(newest))
	if c.age(endedAt(newest)) < oldFailureAge {
		f.Severity = Warning
	}
	f.NodeID = newest.NodeID
	for _, a := range failed {
		f.addAlloc(a)
		f.Since = earlier(f.Since, endedAt(a))
		if a.NodeID != newest.NodeID {
			f.NodeID = ""
		}
	}
	f.addCause(0, "%s %s", newest.QualifiedName(), c.describeEnd(newest))
	if newest.HasTimedOut() {
		explainTimeout(f, newest)
		return f
	}
	failure, hasFailure := newest.LastFailure()
	if hasFailure {
		f.Summary = ": " + failure.Summary()
	}
	explainNoRetry(f, job, newest)
	if f.NodeID != "" && failure.Kind == cluster.FailedToStart {
		c.foldUnderNodeFault(f, newest)
	}
	// Other copies may still be on their way to the same end.
	f.foldUnder(findingID(RestartLoop, newest.JobKey().Path()+"/"+newest.Group))
	return f
}

// explainTimeout ends the summary, and sets the fix, for a run that was killed at its max_run_duration.
func explainTimeout(f *Finding, a *cluster.Alloc) {
	f.Summary += ": it ran out of time"
	f.addCause(1, "Nomad calls such a run complete, and does not try it again")
	f.Fix = allocStatusFix(a, "see why it was slow, or raise max_run_duration")
}

// explainNoRetry says why Nomad has given up on an allocation of a job or of its child,
// and how to run it again. Nomad forces a reschedule only where the policy allows any.
func explainNoRetry(f *Finding, job *cluster.Job, a *cluster.Alloc) {
	group := job.Group(a.Group)
	allowsReschedules := len(a.Reschedules) > 0 || group != nil && (group.Reschedule.Attempts > 0 || group.Reschedule.Unlimited)
	switch {
	case job.Type == cluster.SysbatchJob:
		f.addCause(1, "Nomad never reschedules a sysbatch job")
	case allowsReschedules:
		f.addCause(1, "its reschedule attempts are used up, so Nomad will not try again")
		f.Fix = forceRescheduleFix(a.JobKey(), "cure the failure, then run it again if it is safe to repeat")
		return
	case group != nil:
		f.addCause(1, "its reschedule policy allows no attempts, so Nomad will not try again")
	default:
		f.addCause(1, "Nomad will not try again")
	}
	summary := "cure the failure, then submit a new version of the job"
	if job.IsParent() {
		summary = "cure the failure, then launch the job again"
	}
	f.Fix = allocStatusFix(a, summary)
	if failure, _ := a.LastFailure(); failure.ProcessRan() {
		f.Fix = readLogsFix(a, failure.Task.Name, summary)
	}
}

// failedSinceLastSuccess has an allocation for each child that failed, unless a run with
// the same meta was placed later and has succeeded. The one that failed last comes first.
func (c *batchFailedChecks) failedSinceLastSuccess(parent *cluster.Job) []*cluster.Alloc {
	var failed []*cluster.Alloc
	lastSuccessByMeta := map[uint64]uint64{}
	for _, child := range c.childrenOf(parent) {
		// A run from before the job was last changed says nothing of it now.
		if child.Stop || child.CreateIndex < parent.JobModifyIndex {
			continue
		}
		if allocs := c.failedForGood(child); len(allocs) > 0 {
			failed = append(failed, allocs[0])
		} else {
			lastSuccessByMeta[child.MetaHash] = max(lastSuccessByMeta[child.MetaHash], c.successIndex(child))
		}
	}
	failed = slices.DeleteFunc(failed, func(a *cluster.Alloc) bool {
		return a.CreateIndex < lastSuccessByMeta[c.snap.Job(a.JobKey()).MetaHash]
	})
	slices.SortStableFunc(failed, compareLastEndedFirst)
	return failed
}

// successIndex is the index at which a run that succeeded was last placed, or else 0.
func (c *batchFailedChecks) successIndex(job *cluster.Job) uint64 {
	var newest *cluster.Alloc
	for _, a := range c.snap.JobAllocs(job.Key()) {
		if newest == nil || a.CreateIndex > newest.CreateIndex {
			newest = a
		}
	}
	if job.Status != cluster.JobDead || newest == nil || newest.ClientStatus != cluster.ClientComplete || newest.IsMeantToStop() {
		return 0
	}
	return newest.CreateIndex
}

func compareLastEndedFirst(a, b *cluster.Alloc) int {
	return cmp.Or(endedAt(b).Compare(endedAt(a)), cmp.Compare(b.CreateIndex, a.CreateIndex))
}
