package rules

import (
	"slices"
	"strconv"

	"drover/cluster"
)

// failingLaunches is how many launches in a row must fail for a warning.
const failingLaunches = 3

// periodicFailing reports a periodic job whose latest launches failed. The parent
// reads running regardless, and each child reads dead, as one that succeeded does.
func (d *diagnosis) periodicFailing(job *cluster.Job) {
	if !job.Periodic || job.Parameterized || job.Stop || job.Spec == nil || job.Spec.Schedule == nil || !job.Spec.Schedule.Enabled {
		return
	}
	var failures []*cluster.Alloc // one for each launch, newest first
	for _, child := range slices.Backward(d.launchesOf(job)) {
		if child.Status != cluster.JobDead || child.Stop {
			continue
		}
		allocs := d.snap.JobAllocs(child.Key())
		i := slices.IndexFunc(allocs, func(a *cluster.Alloc) bool {
			return a.Client == cluster.ClientFailed && a.Next == "" && !a.NextUnknown && a.FollowupEval == "" && !a.MeantToStop()
		})
		// A launch from before the job was last changed says nothing of it now.
		if i < 0 || child.CreateIndex < job.JobModifyIndex {
			break
		}
		failures = append(failures, allocs[i])
	}
	if len(failures) == 0 {
		return
	}
	last := failures[0]
	f := d.report(PeriodicFailing, job.Key().Path(), job.Key().Subject(), endedAt(failures[len(failures)-1]))
	f.Job, f.Summary = job.Key(), "the last launch failed"
	if len(failures) > 1 {
		f.Summary = "the last " + strconv.Itoa(len(failures)) + " launches failed"
	}
	if len(failures) >= failingLaunches {
		d.rank(f, Warning)
	}
	f.pointAt(last)
	f.say(0, "the newest, %s, %s", last.JobID, d.fate(last))
	f.Fix = lookAtAlloc(last, "see why it failed")
	if why, ok := last.LastFailure(); ok {
		f.Summary += ": " + why.Summary()
		f.Fix = readLogs(last, why.Task.Name, "read the log of task "+why.Task.Name)
	}
}
