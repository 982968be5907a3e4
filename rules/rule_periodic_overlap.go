package rules

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
)

// PeriodicOverlap reports launches of a periodic job that run at once though it has
// prohibit_overlap. Nomad applies that setting only to a launch by the clock.
const PeriodicOverlap Rule = "periodic-overlap"

var periodicOverlapRule = Definition{
	Rule:      PeriodicOverlap,
	Title:     "periodic overlap",
	Wait:      30 * time.Second,
	newChecks: func(d *diagnosis) checks { return checks{job: d.checkPeriodicOverlap} },
}

func (d *diagnosis) checkPeriodicOverlap(j *jobState) {
	if j.job == nil || !launchesOnSchedule(j.job) || !j.job.Spec.Schedule.ProhibitOverlap {
		return
	}
	var running []*cluster.Alloc // one of each launch, the oldest first
	for _, child := range d.periodicChildrenOf(j.job) {
		allocs := d.snap.JobAllocs(child.Key())
		if i := slices.IndexFunc(allocs, d.countsAsRunning); i >= 0 && !child.Stop {
			running = append(running, allocs[i])
		}
	}
	if len(running) < 2 {
		return
	}
	f := d.reportJob(PeriodicOverlap, j.key, later(startedAt(running[0]), startedAt(running[1])))
	d.setSeverityAfterWait(f, Warning)
	f.Summary = fmt.Sprintf("%d launches run at once, despite prohibit_overlap", len(running))
	f.addCause(0, "%s has prohibit_overlap, which Nomad does not apply to a forced launch", j.key)
	for _, a := range firstFew(running) {
		f.addAlloc(a)
		f.addCause(1, "%s has run on %s for %s", a.JobID, a.NodeLabel(), d.ageText(startedAt(a)))
	}
	newest := running[len(running)-1].JobKey()
	f.Fix = Fix{
		Summary:   "unless they may run together, stop the newest launch",
		Command:   NomadCommand("job stop", newest.Namespace, newest.ID),
		LosesWork: true,
		Remedy:    Remedy{Kind: StopChildJob, Job: newest},
	}
}
