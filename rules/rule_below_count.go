package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// BelowCount reports a service with fewer copies running than it asks for, or whose
// copies have failed and have yet to recover. The job's status says nothing: it reads
// dead once Nomad has given up.
const BelowCount Rule = "below-count"

var belowCountRule = Definition{
	Rule:      BelowCount,
	Title:     "below count",
	Wait:      2 * time.Minute,
	newChecks: func(d *diagnosis) checks { return checks{group: d.checkBelowCount} },
}

func (d *diagnosis) checkBelowCount(g *groupState) {
	if g.spec == nil || !g.wantsAllocs() || g.job.Type != cluster.ServiceJob {
		return
	}
	if g.runningCount < g.spec.Count {
		d.checkMissingCopies(g)
	}
	if g.found.belowCount == nil && g.trouble.isOpen() {
		d.checkFailedCopies(g)
	}
}

func (d *diagnosis) checkMissingCopies(g *groupState) {
	// Copies that are on their way are what any rollout, drain or scale-up looks like.
	hasStuckCopy := d.hasStuckCopy(g)
	if !hasStuckCopy && g.runningCount+len(g.unstarted) >= g.spec.Count {
		return
	}
	since, gone := d.findMissingCopies(g)
	since = earlier(since, g.trouble.since)
	switch {
	case g.found.blocked != nil:
		since = earlier(since, g.found.blocked.finding.Since)
	case d.isTooRecent(BelowCount, since):
		return
	case g.isBeingScheduled && d.age(since) < reportLag:
		return
	case len(gone) == 0 && !hasStuckCopy && (g.awaitsOtherRegions() || d.wasJustScaled(g)):
		return
	}
	f := d.reportGroup(BelowCount, g, since)
	f.harm = g.missingCopiesHarm()
	d.setSeverityAfterWait(f, g.missingCopiesSeverity())
	g.trouble.applyTo(f)
	f.addCause(0, "%s has %d running, and its count is %d", g.qualifiedName(), g.runningCount, g.spec.Count)
	reason := d.explainBelowCount(f, g, gone)
	f.Summary = fmt.Sprintf("%s%d of %d run: %s", g.summaryPrefix(), g.runningCount, g.spec.Count, reason)
	g.found.belowCount = f
	g.offerCause(f)
}

// hasStuckCopy reports whether a copy loops, or has been pending for too long.
func (d *diagnosis) hasStuckCopy(g *groupState) bool {
	if g.found.restartLoop != nil {
		return true
	}
	pending := g.found.oldestPending
	return pending != nil && pending.Severity > Info && d.age(pending.Since) >= reportLag
}

// wasJustScaled covers the moment between a new count and its evaluation. Servers
// before 1.6.4 write them apart, and put no time on the count.
func (d *diagnosis) wasJustScaled(g *groupState) bool {
	if len(g.evals) > 0 && g.evals[0].CreateIndex >= g.job.JobModifyIndex {
		return false
	}
	const maxEventsSearched = 64
	events := d.snap.Events()
	newest := events[max(0, len(events)-maxEventsSearched):]
	return slices.ContainsFunc(newest, func(e *cluster.Event) bool {
		return e.Subject == g.key.Subject() && d.age(e.Time) < reportLag
	})
}

// findMissingCopies finds since when the group has been short, and the last
// allocation of each index that has none now.
func (d *diagnosis) findMissingCopies(g *groupState) (since time.Time, gone []*cluster.Alloc) {
	changedAt := g.changedAt()
	indexesSeen := 0
	for sameName := range g.allocsByName {
		newest := sameName[0]
		if newest.NameIndex() >= g.spec.Count {
			continue
		}
		indexesSeen++
		if slices.ContainsFunc(sameName, d.countsAsRunning) {
			continue
		}
		switch {
		case !newest.IsMeantToStop() && isActive(newest): // it has yet to start
			since = earlier(since, newest.Created)
		case newest.IsMeantToStop() && (newest.ClientStatus == cluster.ClientComplete || !newest.IsTerminal()):
			since = earlier(since, later(newest.StoppedAt, changedAt))
			if newest.StoppedAt.After(changedAt) {
				gone = append(gone, newest)
			}
		default: // it failed, was lost, or ended by itself
			since = earlier(since, later(lastWorkedAt(sameName), changedAt))
			gone = append(gone, newest)
		}
	}
	if indexesSeen < g.spec.Count || since.IsZero() {
		since = earlier(since, changedAt)
	}
	return since, gone
}

// lastWorkedAt is when the last copy of one name that ran for a while ended. A
// replacement that fails at once must not start the waiting time afresh.
func lastWorkedAt(newestFirst []*cluster.Alloc) time.Time {
	a := newestFirst[0]
	for _, previous := range newestFirst[1:] {
		replacesFailure := previous.NextID == a.ID && previous.ClientStatus == cluster.ClientFailed
		if !replacesFailure || !failedSoonAfterPlacement(a) {
			break
		}
		a = previous
	}
	return endedAt(a)
}

// explainBelowCount adds the causes and the fix, and returns the reason in a few words.
func (d *diagnosis) explainBelowCount(f *Finding, g *groupState, gone []*cluster.Alloc) string {
	reason := ""
	if len(gone) > 0 {
		reason = d.explainGoneCopies(f, g, gone)
	}
	switch {
	case g.found.cause != nil:
		f.makeSymptomOf(g.found.cause)
		return g.found.cause.Rule.Title()
	case g.isDeploymentHalted():
		f.addCause(1, "its deployment is %s, so Nomad places and reschedules nothing of this version", g.deployment.Status)
		f.Fix = d.haltedDeploymentFix(g.jobState, f.Fix)
		f.foldUnder(findingID(DeploymentStuck, g.key.Path()))
		return "deployment " + string(g.deployment.Status)
	case g.queuedEval != nil:
		f.addCause(1, "its evaluation %s has waited %s for a scheduler",
			cluster.ShortID(g.queuedEval.ID), d.ageText(evalDueAt(g.queuedEval)))
		f.Fix = jobStatusFix(g.key, "find out why the scheduler is behind")
		f.foldUnderSchedulerBacklog()
		return "not scheduled yet"
	case reason == "":
		f.addCause(1, "no evaluation is waiting to place the rest")
		f.Fix = evaluateJobFix(g.key, "have Nomad place them")
		return "nothing is scheduled"
	}
	return reason
}

// explainGoneCopies describes the copy that failed last, or else the first that
// has gone. It returns in a few words why nothing replaces that copy, if it can
// tell and no other rule has.
func (d *diagnosis) explainGoneCopies(f *Finding, g *groupState, gone []*cluster.Alloc) string {
	example := gone[0]
	for _, a := range gone {
		f.addAlloc(a)
		if isLostOrUnknown(a) {
			d.foldUnderNodeFault(f, a)
		}
		if a.ClientStatus != cluster.ClientFailed {
			continue
		}
		if example.ClientStatus != cluster.ClientFailed || endedAt(a).After(endedAt(example)) {
			example = a
		}
	}
	if example.IsStopping() {
		return ""
	}
	f.addCause(1, "%s %s", example.QualifiedName(), d.describeEnd(example))
	if isLostOrUnknown(example) {
		explainDisconnect(f, 2, g.spec.Disconnect)
	}
	switch {
	case g.found.cause != nil:
		return ""
	case example.ClientStatus == cluster.ClientUnknown:
		f.Fix = nodeStatusFix(example.NodeID, "reconnect "+example.NodeLabel())
		return example.NodeLabel() + " is disconnected"
	case example.ClientStatus == cluster.ClientFailed:
		return d.explainNotRescheduled(f, g, example)
	case endedByItself(example) && g.queuedEval == nil:
		return d.explainEndedCopy(f, example)
	}
	return ""
}

// explainEndedCopy adds why nothing replaces a copy that ended by itself, and returns
// that in a few words.
func (d *diagnosis) explainEndedCopy(f *Finding, a *cluster.Alloc) string {
	advice := d.adviseOnEndedCopy(a)
	f.Fix = evaluateJobFix(a.JobKey(), "have Nomad place it again")
	if advice.cause != "" {
		f.addCause(2, "%s", advice.cause)
		f.Fix = allocStatusFix(a, advice.change)
	}
	f.addCause(2, "Nomad counts that as no failure, and replaces it only at the job's next evaluation")
	return cmp.Or(advice.summary, "a copy ended by itself")
}

// explainNotRescheduled adds why nothing replaces a failed copy, and returns that
// in a few words.
func (d *diagnosis) explainNotRescheduled(f *Finding, g *groupState, failed *cluster.Alloc) string {
	d.foldUnderNodeFault(f, failed)
	advice := d.explainFailureSettings(f, 2, failed)
	f.mayComeFromSpec = true
	f.Fix = advice.fixBefore(failed, forceRescheduleFix(g.key, "force a reschedule"))
	change := advice.change
	policy := g.spec.Reschedule
	attemptsUsed := 0
	for _, at := range failed.Reschedules {
		if endedAt(failed).Sub(at) < policy.Interval {
			attemptsUsed++
		}
	}
	followup := d.snap.Eval(failed.FollowupEvalID)
	failure, hasFailure := failed.LastFailure()
	cause := ""
	if hasFailure {
		cause = d.failureSummary(failed, failure)
	}
	f.failure = cause
	switch {
	case followup != nil && followup.Status == cluster.EvalPending && followup.WaitUntil.After(d.now):
		left := d.untilText(followup.WaitUntil)
		f.addCause(2, "its reschedule is delayed: Nomad tries again in %s", left)
		return joinReasons("reschedule in "+left, cause)
	case !policy.Unlimited && policy.Attempts == 0:
		f.addCause(2, "its reschedule policy allows no attempts, so Nomad will not replace it")
		const resubmit = "cure the crash, then submit a new version of the job"
		f.Fix = allocStatusFix(failed, cmp.Or(change, resubmit))
		if change == "" && failure.ProcessRan() {
			f.Fix = readLogsFix(failed, failure.Task.Name, resubmit)
		}
		return joinReasons("rescheduling is off", cause)
	case !policy.Unlimited && attemptsUsed >= policy.Attempts:
		f.addCause(2, "its reschedule attempts are used up (%d in %s), so Nomad has stopped trying",
			policy.Attempts, human.Duration(policy.Interval))
		return joinReasons("reschedules used up", cause)
	}
	return cmp.Or(cause, "a copy failed")
}

// joinReasons adds the failure, which may be empty, to why nothing replaces the copy.
func joinReasons(notReplaced, failure string) string {
	if failure == "" {
		return notReplaced
	}
	return notReplaced + ", after " + failure
}
