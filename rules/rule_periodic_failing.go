package rules

import (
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
	f := d.reportJob(PeriodicFailing, j.key, oldest.endedAt())
	f.Summary = "the last launch failed"
	if len(failed) > 1 {
		f.Summary = "the last " + strconv.Itoa(len(failed)) + " launches failed"
	}
	next := nextLaunch(j.job.Spec.Schedule, newest.endedAt())
	afterNext := nextLaunch(j.job.Spec.Schedule, next)
	isRare := next.IsZero() || next.Sub(newest.endedAt()) >= longLaunchInterval || afterNext.Sub(next) >= longLaunchInterval
	if len(failed) >= failedLaunchesForWarning || isRare && d.age(newest.endedAt()) < oldFailureAge {
		d.setSeverityAfterWait(f, Warning)
	}
	for _, l := range failed {
		if l.failed != nil {
			f.addAlloc(l.failed)
		}
	}
	if newest.collected != nil {
		d.explainCollectedLaunch(f, j.key, newest.collected)
	} else {
		f.addCause(0, "the newest, %s, %s", newest.failed.JobID, d.describeEnd(newest.failed))
	}
	if isRare && next.After(d.now) {
		f.addCause(0, "the next launch is in %s", d.untilText(next))
	}
	if newest.failed != nil {
		explainFailedLaunch(f, newest.failed)
	}
}

func explainFailedLaunch(f *Finding, a *cluster.Alloc) {
	if a.HasTimedOut() {
		explainTimeout(f, a)
		return
	}
	f.Fix = allocStatusFix(a, "see why it failed")
	failure, hasFailure := a.LastFailure()
	if hasFailure {
		f.Summary += ": " + failure.Summary()
	}
	if failure.ProcessRan() {
		f.Fix = readLogsFix(a, failure.Task.Name, "read the log of task "+failure.Task.Name)
	}
}

func (d *diagnosis) explainCollectedLaunch(f *Finding, parent cluster.JobKey, l *cluster.CollectedLaunch) {
	if l.Failure != "" {
		f.Summary += ": " + l.Failure
	}
	f.addCause(0, "the newest, %s, failed %s; Nomad has collected it, with its logs", l.JobID, d.agoText(l.EndedAt))
	f.Fix = jobStatusFix(parent, "watch its next launch")
}
