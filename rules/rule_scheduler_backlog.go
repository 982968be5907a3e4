package rules

import (
	"time"

	"drover/human"
)

// SchedulerBacklog reports that nothing is being scheduled, or not fast enough.
const SchedulerBacklog Rule = "scheduler-backlog"

// redeliveryDelay is how long the leader waits for a scheduler that has taken an
// evaluation. A server that restarts can take one with it, even just after it has gone.
const redeliveryDelay = time.Minute

var schedulerBacklogRule = Definition{
	Rule:  SchedulerBacklog,
	Title: "scheduler backlog",
	Wait:  redeliveryDelay + 30*time.Second,
	newChecks: func(d *diagnosis) checks {
		c := &schedulerBacklogCheck{diagnosis: d, countByTrigger: map[string]int{}, countByJob: map[string]int{}}
		return checks{job: c.countQueued, cluster: c.checkTotal}
	},
}

// schedulerBacklogCheck counts the evaluations that wait for a scheduler.
type schedulerBacklogCheck struct {
	*diagnosis
	count          int
	oldest         time.Time
	countByTrigger map[string]int
	countByJob     map[string]int
}

func (c *schedulerBacklogCheck) countQueued(j *jobState) {
	if j.queuedEval == nil {
		return
	}
	for _, e := range j.evals {
		if c.isQueued(e) {
			c.count++
			c.oldest = earlier(c.oldest, evalDueAt(e))
			c.countByTrigger[e.TriggeredBy]++
			c.countByJob[j.key.String()]++
		}
	}
}

func (c *schedulerBacklogCheck) checkTotal() {
	isPaused := c.snap.Settings.BrokerPaused
	if c.count == 0 && !isPaused {
		return
	}
	f := c.reportCluster(SchedulerBacklog, c.oldest)
	f.harm = harmCluster
	waiting := human.Count(c.count, "evaluation") + human.Plural(c.count, " waits", " wait")
	if isPaused {
		// Nomad does not record when it was paused, so there is nothing to wait out.
		f.Severity = Critical
		f.Summary = "the evaluation broker is paused"
		f.addCause(0, "the evaluation broker is paused, so nothing is scheduled, moved or replaced")
		f.Fix = Fix{
			Summary: "resume the broker",
			Command: NomadCommand("operator scheduler set-config -pause-eval-broker=false", ""),
			Remedy:  Remedy{Kind: ResumeBroker},
		}
	} else {
		c.setSeverityAfterWait(f, Warning)
		f.Summary = waiting + ", up to " + c.ageText(c.oldest)
		f.Fix = Fix{
			Summary: "calm what floods the scheduler, and check the servers' load",
			Command: NomadCommand("eval list -status pending", "*"),
		}
	}
	if c.count > 0 {
		f.addCause(0, "%s for a scheduler, the oldest for %s", waiting, c.ageText(c.oldest))
		f.addCause(1, "mostly triggered by %s, for %s", namesByCount(c.countByTrigger)[0], topCountsText(c.countByJob))
	}
	if f.IsWithinWait {
		f.addCause(1, "if a server has just restarted, Nomad hands out again after %s what its schedulers held", human.Duration(redeliveryDelay))
	}
}
