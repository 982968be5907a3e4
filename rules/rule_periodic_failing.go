package rules

import (
	"slices"
	"strconv"
	"time"

	"drover/cluster"
)

// PeriodicFailing reports a periodic job whose latest launches failed. The parent
// reads running regardless, and each child reads dead, as one that succeeded does.
const PeriodicFailing Rule = "periodic-failing"

var periodicFailingRule = Definition{
	Rule:      PeriodicFailing,
	Title:     "periodic failing",
	newChecks: func(d *diagnosis) checks { return checks{job: d.checkPeriodicFailing} },
}

const (
	// failedLaunchesForWarning is how many launches in a row must fail for a warning.
	failedLaunchesForWarning = 3
	// longLaunchInterval is a time between launches at which one failure is a warning,
	// since the next launch is too far off to count as a retry.
	longLaunchInterval = time.Hour
)

func (d *diagnosis) checkPeriodicFailing(j *jobState) {
	if j.job == nil || !launchesOnSchedule(j.job) {
		return
	}
	failed := d.latestFailedLaunches(j.job)
	if len(failed) == 0 {
		return
	}
	newest := failed[0]
	oldest := failed[len(failed)-1]
	f := d.reportJob(PeriodicFailing, j.key, endedAt(oldest))
	f.Summary = "the last launch failed"
	if len(failed) > 1 {
		f.Summary = "the last " + strconv.Itoa(len(failed)) + " launches failed"
	}
	next := nextLaunch(j.job.Spec.Schedule, endedAt(newest))
	afterNext := nextLaunch(j.job.Spec.Schedule, next)
	isRare := next.IsZero() || next.Sub(endedAt(newest)) >= longLaunchInterval || afterNext.Sub(next) >= longLaunchInterval
	if len(failed) >= failedLaunchesForWarning || isRare && d.age(endedAt(newest)) < oldFailureAge {
		d.setSeverityAfterWait(f, Warning)
	}
	for _, a := range failed {
		f.addAlloc(a)
	}
	f.addCause(0, "the newest, %s, %s", newest.JobID, d.describeEnd(newest))
	if isRare && next.After(d.now) {
		f.addCause(0, "the next launch is in %s", d.untilText(next))
	}
	if newest.HasTimedOut() {
		explainTimeout(f, newest)
		return
	}
	f.Fix = allocStatusFix(newest, "see why it failed")
	failure, hasFailure := newest.LastFailure()
	if hasFailure {
		f.Summary += ": " + failure.Summary()
	}
	if failure.ProcessRan() {
		f.Fix = readLogsFix(newest, failure.Task.Name, "read the log of task "+failure.Task.Name)
	}
}

// latestFailedLaunches has a failed allocation for each launch since the last
// that succeeded, newest first.
func (d *diagnosis) latestFailedLaunches(parent *cluster.Job) []*cluster.Alloc {
	var failed []*cluster.Alloc
	for _, child := range slices.Backward(d.periodicChildrenOf(parent)) {
		if child.Status != cluster.JobDead || child.Stop {
			continue
		}
		allocs := d.failedForGood(child.Job)
		// A launch from before the job was last changed says nothing of it now.
		if len(allocs) == 0 || child.CreateIndex < parent.JobModifyIndex {
			break
		}
		failed = append(failed, allocs[0])
	}
	return failed
}
