package rules

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// belowCount reports a service with fewer copies running than it asks for. The
// job's status says nothing: it reads dead once Nomad has given up.
func (d *diagnosis) belowCount(g *groupState) {
	if g.spec == nil || g.serving >= g.spec.Count || !g.wanted() || g.job.Type != cluster.ServiceJob {
		return
	}
	// Copies that are on their way are what any rollout, drain or scale-up looks like.
	stuck := g.loop != nil || g.pending != nil && g.pending.Severity > Info && d.age(g.pending.Since) >= reportLag
	if !stuck && g.serving+len(g.unstarted) >= g.spec.Count {
		return
	}
	since, gone := d.gaps(g)
	if g.blockage != nil {
		since = earlier(since, g.blockage.finding.Since)
	} else if d.fleeting(BelowCount, since) || g.scheduling && d.age(since) < reportLag || len(gone) == 0 && !stuck && d.justScaled(g) {
		return
	}
	f := d.reportGroup(BelowCount, g, since)
	cause := g.cause()
	g.short, f.harm = f, g.harm()
	if d.rank(f, Warning); g.serving == 0 {
		d.rank(f, Critical)
	}
	f.say(0, "%s has %d running, and its count is %d", g.label(), g.serving, g.spec.Count)
	why := ""
	if len(gone) > 0 {
		why = d.explainGone(f, g, gone, cause == nil)
	}
	switch deployment := g.deployment; {
	case cause != nil:
		why = cause.Rule.Title()
		f.symptomOf(cause, 1)
	case g.halted():
		why = "deployment " + string(deployment.Status)
		f.say(1, "its deployment is %s, so Nomad places and reschedules nothing of this version", deployment.Status)
		f.Fix = d.haltedFix(g.job, deployment, f.Fix)
		f.explainedBy(findingID(DeploymentStuck, g.key.Path()))
	case g.queued != nil:
		why = "not scheduled yet"
		f.say(1, "its evaluation %s has waited %s for a scheduler", cluster.ShortID(g.queued.ID), human.Duration(d.age(dueAt(g.queued))))
		f.Fix = lookAtJob(g.key, "find out why the scheduler is behind")
		f.explainedBy(findingID(SchedulerBacklog, wholeCluster))
	case why == "":
		why = "nothing is scheduled"
		f.say(1, "no evaluation is waiting to place the rest")
		f.Fix = evaluateJob(g.key, "have Nomad place them")
	}
	f.Summary = fmt.Sprintf("%s%d of %d run: %s", g.prefix(), g.serving, g.spec.Count, why)
}

// justScaled covers the moment between a new count and its evaluation. Servers
// before 1.6.4 write them apart, and put no time on the count.
func (d *diagnosis) justScaled(g *groupState) bool {
	if len(g.evals) > 0 && g.evals[0].CreateIndex >= g.job.JobModifyIndex {
		return false
	}
	const lookBack = 64
	events := d.snap.Events()
	return slices.ContainsFunc(events[max(0, len(events)-lookBack):], func(e *cluster.Event) bool {
		return e.Subject == g.key.Subject() && d.age(e.Time) < reportLag
	})
}

// gaps finds since when the group has been short, and the last holder of each
// index that nothing holds now.
func (d *diagnosis) gaps(g *groupState) (since time.Time, gone []*cluster.Alloc) {
	changed, held := g.changedAt(), 0
	for slot := range g.slots {
		a := slot[0]
		if a.Index() >= g.spec.Count {
			continue
		}
		held++
		switch {
		case slices.ContainsFunc(slot, d.serving):
		case !a.MeantToStop() && (a.Client == cluster.ClientPending || a.Client == cluster.ClientRunning):
			since = earlier(since, a.Created)
		case a.MeantToStop() && (a.Client == cluster.ClientComplete || !a.Terminal()):
			since = earlier(since, later(a.StoppedAt, changed))
			if a.StoppedAt.After(changed) {
				gone = append(gone, a)
			}
		default:
			since, gone = earlier(since, later(firstCrash(slot), changed)), append(gone, a)
		}
	}
	if held < g.spec.Count || since.IsZero() {
		since = earlier(since, changed)
	}
	return since, gone
}

// firstCrash is when an index last had a copy that lasted. A replacement that
// fails at once must not start the waiting time afresh.
func firstCrash(slot []*cluster.Alloc) time.Time {
	for len(slot) > 1 && diedYoung(slot[0]) && slot[1].Next == slot[0].ID && slot[1].Client == cluster.ClientFailed {
		slot = slot[1:]
	}
	return endedAt(slot[0])
}

func diedYoung(a *cluster.Alloc) bool {
	return a.Client == cluster.ClientFailed && endedAt(a).Sub(a.Created) < longBackoff
}

func (d *diagnosis) serving(a *cluster.Alloc) bool {
	return !a.MeantToStop() && (a.Client == cluster.ClientRunning || a.Client == cluster.ClientPending) && !d.awaitsMainTask(a)
}

// explainGone tells of the copies that have gone, and returns in a few words why
// nothing replaces a failed one.
func (d *diagnosis) explainGone(f *Finding, g *groupState, gone []*cluster.Alloc, unexplained bool) string {
	last := gone[0]
	for _, a := range gone {
		f.pointAt(a)
		if a.Client == cluster.ClientLost || a.Client == cluster.ClientUnknown {
			d.blameNode(f, a)
		}
		if a.Client == cluster.ClientFailed && (last.Client != cluster.ClientFailed || endedAt(a).After(endedAt(last))) {
			last = a
		}
	}
	if last.Stopping() {
		return ""
	}
	f.say(1, "%s %s", last.QualifiedName(), d.fate(last))
	if last.Client == cluster.ClientUnknown && unexplained {
		f.Fix = lookAtNode(last.NodeID, "reconnect "+last.NodeLabel())
		return last.NodeLabel() + " is disconnected"
	}
	if last.Client != cluster.ClientFailed || !unexplained {
		return ""
	}
	d.blameNode(f, last)
	f.Fix = Fix{
		Summary: "cure the crash, then force a reschedule", Command: Command("job eval -force-reschedule", g.key.Namespace, g.key.ID),
		Remedy: Remedy{Kind: ForceReschedule, Job: g.key},
	}
	policy, followup := g.spec.Reschedule, d.snap.Eval(last.FollowupEval)
	used := 0
	for _, at := range last.Reschedules {
		if endedAt(last).Sub(at) < policy.Interval {
			used++
		}
	}
	switch {
	case followup != nil && followup.Status == cluster.EvalPending && followup.WaitUntil.After(d.now):
		left := human.Duration(followup.WaitUntil.Sub(d.now))
		f.say(2, "its reschedule is delayed: Nomad tries again in %s", left)
		return "reschedule in " + left
	case !policy.Unlimited && policy.Attempts == 0:
		f.say(2, "its reschedule policy allows no attempts, so Nomad will not replace it")
		failure, _ := last.LastFailure()
		f.Fix = readLogs(last, failure.Task.Name, "cure the crash, then submit a new version of the job")
		return "rescheduling is off"
	case !policy.Unlimited && used >= policy.Attempts:
		f.say(2, "its reschedule attempts are used up (%d in %s), so Nomad has stopped trying", policy.Attempts, human.Duration(policy.Interval))
		return "reschedules used up"
	}
	if why, ok := last.LastFailure(); ok {
		return why.Summary()
	}
	return "a copy failed"
}
