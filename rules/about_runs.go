package rules

import (
	"slices"
	"strings"

	"drover/cluster"
)

// childrenOf lists the jobs that a periodic or parameterized job has launched, by ID.
func (d *diagnosis) childrenOf(parent *cluster.Job) []*cluster.Job {
	var children []*cluster.Job
	for _, job := range jobsUnder(d.snap, parent) {
		if job.Namespace == parent.Namespace && job.ParentID == parent.ID {
			children = append(children, job)
		}
	}
	return children
}

// jobsUnder lists the jobs of any namespace whose IDs begin with the parent's and a slash.
func jobsUnder(snap *cluster.Snapshot, parent *cluster.Job) []*cluster.Job {
	jobs := snap.Jobs()
	compareID := func(j *cluster.Job, id string) int { return strings.Compare(j.ID, id) }
	first, _ := slices.BinarySearchFunc(jobs, parent.ID+"/", compareID)
	end, _ := slices.BinarySearchFunc(jobs, parent.ID+"0", compareID) // "0" is the character after "/"
	return jobs[first:end]
}

// failedForGood lists the allocations of a batch job's present version that failed and
// that Nomad will not replace. The one that failed last comes first.
func (d *diagnosis) failedForGood(job *cluster.Job) []*cluster.Alloc {
	var failed []*cluster.Alloc
	allocs := d.snap.JobAllocs(job.Key())
	for i, a := range allocs {
		hasFailed := a.ClientStatus == cluster.ClientFailed || a.HasTimedOut()
		if !hasFailed || a.NextID != "" || a.NextUnknown || a.IsMeantToStop() {
			continue
		}
		if !hasNewerTry(job, allocs[:i], a) && !a.FailedBeforeVersion(job, endedAt(a)) && !d.mayBeRescheduled(job, a) {
			failed = append(failed, a)
		}
	}
	slices.SortStableFunc(failed, compareLastEndedFirst)
	return failed
}

// hasNewerTry takes the allocations that come before a in its job. Those of a sysbatch
// job have one name, and differ by node.
func hasNewerTry(job *cluster.Job, before []*cluster.Alloc, a *cluster.Alloc) bool {
	for _, other := range slices.Backward(before) {
		if other.Name != a.Name {
			return false
		}
		if job.Type != cluster.SysbatchJob || other.NodeID == a.NodeID {
			return true
		}
	}
	return false
}

// mayBeRescheduled reports whether a failed batch allocation may yet be tried again.
func (d *diagnosis) mayBeRescheduled(job *cluster.Job, a *cluster.Alloc) bool {
	if job.Type == cluster.SysbatchJob || a.HasTimedOut() {
		return false
	}
	hasOpenEval := slices.ContainsFunc(d.snap.JobEvals(job.Key()), (*cluster.Eval).IsOpen)
	isOver := job.Status == cluster.JobDead && !hasOpenEval
	group := job.Group(a.Group)
	if group == nil {
		return !isOver
	}
	policy := group.Reschedule
	attemptsUsed := 0
	for _, at := range a.Reschedules {
		if endedAt(a).Sub(at) < policy.Interval {
			attemptsUsed++
		}
	}
	if !policy.Unlimited && attemptsUsed >= policy.Attempts && a.FollowupEvalID == "" {
		return false
	}
	// A job reads dead for a moment between a failure and the evaluation that follows it.
	return !isOver || d.age(a.Modified) < reportLag
}
