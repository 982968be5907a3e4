package rules

import (
	"iter"
	"slices"
	"strings"
	"time"

	"drover/cluster"
)

// RunResult is how a run of batch work stands. Nomad calls its job dead, however it ended.
type RunResult string

// The results.
const (
	RunWaiting   RunResult = "waiting"
	RunRunning   RunResult = "running"
	RunRetrying  RunResult = "retrying"
	RunSucceeded RunResult = "ok"
	RunFailed    RunResult = "failed"
	RunLost      RunResult = "lost"
	RunStopped   RunResult = "stopped"
	RunEnded     RunResult = "ended" // Nomad has no allocation that would tell how
)

// Run is a batch job, or one launch of a periodic or parameterized job.
type Run struct {
	Job    *cluster.Job
	Result RunResult
	// Since is when it came to its result. It may be zero.
	Since time.Time
	// Failed is the allocation that failed last, if the run has failed or is retrying.
	Failed *cluster.Alloc
}

// Runs is the latest work of a batch, periodic or parameterized job.
type Runs struct {
	LastEnded    *Run // nil if Nomad has none on record
	NewestActive *Run // nil unless ActiveCount is above zero
	ActiveCount  int
}

// RunsOf reads the allocations of two runs at most, however many the job has.
func RunsOf(snap *cluster.Snapshot, job *cluster.Job, now time.Time) Runs {
	var runs Runs
	var ended, active *cluster.Job
	for run := range RunJobsOf(snap, job) {
		if run.Status == cluster.JobDead {
			ended = newerJob(ended, run)
		} else {
			active = newerJob(active, run)
			runs.ActiveCount++
		}
	}
	d := &diagnosis{snap: snap, now: now}
	if ended != nil {
		runs.LastEnded = d.judgeRun(ended)
	}
	if active != nil {
		runs.NewestActive = d.judgeRun(active)
	}
	return runs
}

func newerJob(known, other *cluster.Job) *cluster.Job {
	if known == nil || other.CreateIndex >= known.CreateIndex {
		return other
	}
	return known
}

// RunJobsOf yields the runs that a job has launched, by ID, or else the job itself. A job that
// is both parameterized and periodic launches periodic jobs, whose runs count as its own.
func RunJobsOf(snap *cluster.Snapshot, job *cluster.Job) iter.Seq[*cluster.Job] {
	return func(yield func(*cluster.Job) bool) {
		if !job.IsParent() {
			yield(job)
			return
		}
		dispatchPrefix := job.ID + "/dispatch-"
		for _, run := range jobsUnder(snap, job) {
			isOwn := run.ParentID == job.ID || job.Periodic && strings.HasPrefix(run.ParentID, dispatchPrefix)
			if isOwn && run.Namespace == job.Namespace && !run.IsParent() && !yield(run) {
				return
			}
		}
	}
}

func (d *diagnosis) judgeRun(job *cluster.Job) *Run {
	if failed := d.failedForGood(job); len(failed) > 0 {
		return &Run{Job: job, Result: RunFailed, Since: endedAt(failed[0]), Failed: failed[0]}
	}
	run := &Run{Job: job, Result: RunEnded}
	// The allocation whose result comes first here decides that of the run.
	order := []RunResult{RunRunning, RunRetrying, RunWaiting, RunLost, RunFailed, RunStopped, RunSucceeded, RunEnded}
	for _, a := range d.latestTries(job) {
		result, since := d.judgeTry(job, a)
		rank := slices.Index(order, result) - slices.Index(order, run.Result)
		if rank < 0 || rank == 0 && since.After(run.Since) {
			run.Result = result
			run.Since = since
			run.Failed = nil
			if a.ClientStatus == cluster.ClientFailed {
				run.Failed = a
			}
		}
	}
	isOver := job.Status == cluster.JobDead && !slices.ContainsFunc(d.snap.JobEvals(job.Key()), (*cluster.Eval).IsOpen)
	switch {
	case run.Result == RunEnded && job.Stop:
		run.Result = RunStopped
	case (run.Result == RunEnded || run.Result == RunSucceeded) && !isOver && !job.Stop:
		// Some of its work has yet to be placed.
		run.Result = RunWaiting
		run.Since = later(run.Since, job.Submitted)
	}
	return run
}

// latestTries leaves out the allocations that were tried again, and those that ended under an older version of the job.
func (d *diagnosis) latestTries(job *cluster.Job) []*cluster.Alloc {
	allocs := d.snap.JobAllocs(job.Key())
	var newestVersion uint64
	for _, a := range allocs {
		newestVersion = max(newestVersion, a.JobVersion)
	}
	var latest []*cluster.Alloc
	for i, a := range allocs {
		isOutdated := a.JobVersion < newestVersion || a.CreateIndex < job.CreateIndex
		if !a.IsTerminal() || !isOutdated && a.NextID == "" && !hasNewerTry(job, allocs[:i], a) {
			latest = append(latest, a)
		}
	}
	return latest
}

func (d *diagnosis) judgeTry(job *cluster.Job, a *cluster.Alloc) (result RunResult, since time.Time) {
	switch {
	case isLostOrUnknown(a):
		return RunLost, a.Modified
	case a.IsLive():
		return RunRunning, startedAt(a)
	case !a.IsTerminal():
		return RunWaiting, a.Created
	case a.ClientStatus == cluster.ClientFailed && !job.Stop && d.mayBeRescheduled(job, a):
		return RunRetrying, endedAt(a)
	case a.ClientStatus == cluster.ClientFailed || a.HasTimedOut():
		return RunFailed, endedAt(a)
	case a.IsMeantToStop():
		return RunStopped, endedAt(a)
	}
	return RunSucceeded, endedAt(a)
}
