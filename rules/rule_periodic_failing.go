package rules

import (
	"slices"
	"strconv"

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

// failedLaunchesForWarning is how many launches in a row must fail for a warning.
const failedLaunchesForWarning = 3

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
	if len(failed) >= failedLaunchesForWarning {
		d.setSeverityAfterWait(f, Warning)
	}
	f.addAlloc(newest)
	f.addCause(0, "the newest, %s, %s", newest.JobID, d.describeEnd(newest))
	f.Fix = allocStatusFix(newest, "see why it failed")
	if failure, ok := newest.LastFailure(); ok {
		f.Summary += ": " + failure.Summary()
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
		allocs := d.snap.JobAllocs(child.Key())
		i := slices.IndexFunc(allocs, hasFailedForGood)
		// A launch from before the job was last changed says nothing of it now.
		if i < 0 || child.CreateIndex < parent.JobModifyIndex {
			break
		}
		failed = append(failed, allocs[i])
	}
	return failed
}

func hasFailedForGood(a *cluster.Alloc) bool {
	mayBeReplaced := a.NextID != "" || a.NextUnknown || a.FollowupEvalID != ""
	return a.ClientStatus == cluster.ClientFailed && !mayBeReplaced && !a.IsMeantToStop()
}
