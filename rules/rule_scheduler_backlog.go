package rules

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"drover/cluster"
	"drover/human"
)

const wholeCluster = "cluster"

var clusterSubject = cluster.Subject{Kind: cluster.KindCluster, ID: wholeCluster, Name: wholeCluster}

// backlog is the evaluations that wait for a scheduler.
type backlog struct {
	count    int
	oldest   time.Time
	triggers map[string]int
	jobs     map[string]int
}

// dueAt is when an evaluation could first have run. A delayed reschedule is
// pending by design, and so, for some minutes, is the retry of one that failed.
func dueAt(e *cluster.Eval) time.Time {
	if e.TriggeredBy == "failed-follow-up" {
		return e.Created.Add(6 * time.Minute)
	}
	return later(e.Created, e.WaitUntil)
}

// noteQueued counts a pending evaluation if a scheduler should have taken it.
func (d *diagnosis) noteQueued(e *cluster.Eval) bool {
	due, b := dueAt(e), &d.backlog
	if (d.age(due) < time.Second || d.fleeting(SchedulerBacklog, due)) && (!d.snap.Settings.BrokerPaused || due.After(d.now)) {
		return false
	}
	b.count, b.oldest = b.count+1, earlier(b.oldest, due)
	put(&b.triggers, e.TriggeredBy, b.triggers[e.TriggeredBy]+1)
	put(&b.jobs, e.Job().String(), b.jobs[e.Job().String()]+1)
	return true
}

// schedulerBacklog reports that nothing is being scheduled, or not fast enough.
func (d *diagnosis) schedulerBacklog() {
	b, paused := &d.backlog, d.snap.Settings.BrokerPaused
	if b.count == 0 && !paused {
		return
	}
	f := d.report(SchedulerBacklog, wholeCluster, clusterSubject, b.oldest)
	f.harm = harmCluster
	waiting := human.Count(b.count, "evaluation") + human.Plural(b.count, " waits", " wait")
	if paused {
		// Nomad does not record when it was paused, so there is nothing to wait out.
		f.Severity, f.Summary = Critical, "the evaluation broker is paused"
		f.say(0, "the evaluation broker is paused, so nothing is scheduled, moved or replaced")
		f.Fix = Fix{
			Summary: "resume the broker", Remedy: Remedy{Kind: ResumeBroker},
			Command: Command("operator scheduler set-config -pause-eval-broker=false", ""),
		}
	} else {
		d.rank(f, Warning)
		f.Summary = waiting + ", up to " + human.Duration(d.age(b.oldest))
		f.Fix = Fix{Summary: "calm what floods the scheduler, and check the servers' load", Command: Command("eval list -status pending", "*")}
	}
	if b.count > 0 {
		f.say(0, "%s for a scheduler, the oldest for %s", waiting, human.Duration(d.age(b.oldest)))
		f.say(1, "mostly triggered by %s, for %s", leaders(b.triggers)[0], listOfLeaders(b.jobs))
	}
}

// leaders orders names by their counts, the greatest first.
func leaders(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
}

func listOfLeaders(counts map[string]int) string {
	names := leaders(counts)
	return listOf(len(names), func(i int) string { return names[i] + " (" + strconv.Itoa(counts[names[i]]) + ")" })
}
