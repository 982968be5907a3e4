package rules

import (
	"strconv"
	"time"

	"drover/cluster"
	"drover/human"
)

// PeriodicSkipped reports a periodic job whose launch is held back by a child
// that has not finished. Nomad records no event for a skip, and collects children
// after some hours, so a missing child alone proves nothing.
const PeriodicSkipped Rule = "periodic-skipped"

var periodicSkippedRule = Definition{
	Rule:  PeriodicSkipped,
	Title: "periodic skipped",
	Wait:  time.Minute,
	// It is no job check, because those of a child run after its parent's.
	newChecks: func(d *diagnosis) checks { return checks{cluster: d.checkPeriodicSkipped} },
}

// maxMissedLaunches is how far missed launches are counted.
const maxMissedLaunches = 100

func (d *diagnosis) checkPeriodicSkipped() {
	for _, job := range d.snap.Jobs() {
		if launchesOnSchedule(job) && job.Spec.Schedule.ProhibitOverlap {
			d.checkMissedLaunches(job)
		}
	}
}

func (d *diagnosis) checkMissedLaunches(job *cluster.Job) {
	var unfinished periodicChild
	var lastLaunchedAt time.Time
	for _, child := range d.periodicChildrenOf(job) {
		lastLaunchedAt = later(lastLaunchedAt, child.launchedAt)
		if child.Status != cluster.JobDead && !child.Stop {
			unfinished = child
		}
	}
	if unfinished.Job == nil {
		return
	}
	due := nextLaunch(job.Spec.Schedule, lastLaunchedAt)
	if d.age(due) < time.Second {
		return
	}
	missed := d.missedLaunchesText(job.Spec.Schedule, due)
	f := d.reportJob(PeriodicSkipped, job.Key(), due)
	d.setSeverityAfterWait(f, Warning)
	f.Summary = missed + " missed: a child still runs"
	f.addCause(0, "%s has missed %s, the first %s: prohibit_overlap is set", job.Key(), missed, d.agoText(due))
	f.Fix = Fix{
		Summary:   "cure or stop the child " + unfinished.ID,
		Command:   NomadCommand("job stop", unfinished.Namespace, unfinished.ID),
		LosesWork: true,
		Remedy:    Remedy{Kind: StopChildJob, Job: unfinished.Key()},
	}
	state := "is still pending"
	for _, a := range d.snap.JobAllocs(unfinished.Key()) {
		f.addAlloc(a)
		if a.IsLive() {
			state = "is still running"
		}
	}
	f.addCause(1, "its child %s, launched %s, %s", unfinished.ID, d.agoText(unfinished.launchedAt), state)
	if cause := d.firstGroupCause(unfinished.Job); cause != nil {
		f.Summary = missed + " missed: a child is stuck"
		f.quoteCauses(2, cause.Causes)
		f.foldUnder(cause.ID)
	}
}

// missedLaunchesText counts the launches from the first that was missed: "3 launches".
func (d *diagnosis) missedLaunchesText(schedule *cluster.Schedule, first time.Time) string {
	missed := 0
	for at := first; !at.IsZero() && !at.After(d.now); at = nextLaunch(schedule, at) {
		missed++
		if missed == maxMissedLaunches {
			return strconv.Itoa(missed) + "+ launches"
		}
	}
	return strconv.Itoa(missed) + human.Plural(missed, " launch", " launches")
}

// firstGroupCause finds why one of a job's groups lacks healthy copies, or returns nil.
func (d *diagnosis) firstGroupCause(job *cluster.Job) *Finding {
	if job.Spec == nil {
		return nil
	}
	for _, group := range job.Spec.Groups {
		if cause := d.groupFindings[groupKey{job: job.Key(), group: group.Name}].cause; cause != nil {
			return cause
		}
	}
	return nil
}
