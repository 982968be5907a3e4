package rules

import (
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a job's time zone must not depend on the operator's machine

	"github.com/hashicorp/cronexpr"

	"drover/cluster"
	"drover/human"
	"drover/memo"
)

// maxMissed is how far missed launches are counted.
const maxMissed = 100

// periodicSkipped reports a periodic job whose launch is held back by a child
// that has not finished. Nomad records no event for a skip, and collects children
// after some hours, so a missing child alone proves nothing.
func (d *diagnosis) periodicSkipped(job *cluster.Job) {
	if !job.Periodic || job.Parameterized || job.Stop || job.Spec == nil {
		return
	}
	schedule := job.Spec.Schedule
	if schedule == nil || !schedule.Enabled || !schedule.ProhibitOverlap {
		return
	}
	child, launched, latest := d.unfinishedChild(job)
	if child == nil {
		return
	}
	due := nextLaunch(schedule, latest)
	if due.IsZero() || due.After(d.now.Add(-time.Second)) {
		return
	}
	missed := 0
	for at := due; !at.IsZero() && !at.After(d.now) && missed < maxMissed; at = nextLaunch(schedule, at) {
		missed++
	}
	count := strconv.Itoa(missed) + human.Plural(missed, " launch", " launches")
	if missed == maxMissed {
		count = strconv.Itoa(missed) + "+ launches"
	}
	f := d.report(PeriodicSkipped, job.Key().Path(), job.Key().Subject(), due)
	d.rank(f, Warning)
	f.Job, f.Summary = job.Key(), count+" missed: a child still runs"
	f.say(0, "%s has missed %s, the first %s: prohibit_overlap is set", job.Key(), count, d.ago(due))
	f.Fix = Fix{
		Summary: "cure or stop the child " + child.ID, Command: Command("job stop", child.Namespace, child.ID), LosesWork: true,
		Remedy: Remedy{Kind: StopChildJob, Job: child.Key()},
	}
	state := "is still pending"
	for _, a := range d.snap.JobAllocs(child.Key()) {
		if f.pointAt(a); a.Live() {
			state = "is still running"
		}
	}
	f.say(1, "its child %s, launched %s, %s", child.ID, d.ago(launched), state)
	if child.Spec == nil {
		return
	}
	for _, group := range child.Spec.Groups {
		if cause := d.troubles[groupKey{child.Key(), group.Name}].cause(); cause != nil {
			f.Summary = count + " missed: a child is stuck"
			f.quote(2, cause.Causes)
			f.explainedBy(cause.ID)
			return
		}
	}
}

// launch is a child of a periodic job.
type launch struct {
	*cluster.Job
	at time.Time
}

// launchesOf lists a periodic job's children, oldest first. A child's ID ends in
// its launch time.
func (d *diagnosis) launchesOf(parent *cluster.Job) (children []launch) {
	jobs, prefix := d.snap.Jobs(), parent.ID+"/periodic-"
	first, _ := slices.BinarySearchFunc(jobs, prefix, func(j *cluster.Job, id string) int { return strings.Compare(j.ID, id) })
	for _, job := range jobs[first:] {
		stamp, ok := strings.CutPrefix(job.ID, prefix)
		if !ok {
			break
		}
		if seconds, err := strconv.ParseInt(stamp, 10, 64); err == nil && job.Namespace == parent.Namespace && job.ParentID == parent.ID {
			children = append(children, launch{job, time.Unix(seconds, 0)})
		}
	}
	return children
}

// unfinishedChild finds a child that holds back launches, when it was launched,
// and the latest launch of all.
func (d *diagnosis) unfinishedChild(parent *cluster.Job) (child *cluster.Job, launched, latest time.Time) {
	for _, l := range d.launchesOf(parent) {
		if latest = later(latest, l.at); l.Status != cluster.JobDead && !l.Stop {
			child, launched = l.Job, l.at
		}
	}
	return child, launched, latest
}

type launchQuery struct {
	cron, zone string
	after      int64
}

var (
	launches memo.Cache[launchQuery, time.Time]
	zones    memo.Cache[string, *time.Location]
	crons    memo.Cache[string, *cronexpr.Expression]
)

// nextLaunch is zero for a schedule that has none, or cannot be read.
func nextLaunch(schedule *cluster.Schedule, after time.Time) time.Time {
	var next time.Time
	for _, cron := range schedule.Crons {
		// An Expression changes as it is used, so it is only used under this lock.
		next = earlier(next, launches.Get(launchQuery{cron, schedule.TimeZone, after.Unix()}, func() time.Time {
			return cronNext(cron, schedule.TimeZone, after)
		}))
	}
	return next
}

func cronNext(cron, zone string, after time.Time) (next time.Time) {
	// cronexpr panics on some input; Nomad guards against that in the same way.
	defer func() {
		if recover() != nil {
			next = time.Time{}
		}
	}()
	location := zones.Get(zone, func() *time.Location {
		loaded, _ := time.LoadLocation(zone)
		return loaded
	})
	expression := crons.Get(cron, func() *cronexpr.Expression {
		parsed, _ := cronexpr.Parse(cron)
		return parsed
	})
	if location == nil || expression == nil {
		return time.Time{}
	}
	return expression.Next(after.In(location))
}
