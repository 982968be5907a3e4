package rules

import (
	"cmp"
	"fmt"

	"drover/cluster"
	"drover/human"
)

// checkFailedCopies is the part of below-count that covers the time in which every copy
// has an allocation, and yet the group has not recovered from a failure: a task waits to
// restart, a replacement starts, or a copy has only just come up.
func (d *diagnosis) checkFailedCopies(g *groupState) {
	trouble := g.trouble
	downFor := trouble.example.downUntil(d.now).Sub(trouble.since)
	if downFor < min(reportLag, d.waitOf(BelowCount)) {
		return
	}
	f := d.reportGroup(BelowCount, g, trouble.since)
	trouble.applyTo(f)
	g.found.belowCount = f
	failed := trouble.example.lastFailed
	f.addAlloc(failed)

	count := d.snap.CountServing(g.key, g.name)
	up := min(g.spec.Count, count.Yes+count.CannotTell)
	if trouble.isRecovering() {
		f.addCause(0, "%s is up again, after failures that began %s and lasted %s",
			g.qualifiedName(), d.agoText(trouble.since), human.Duration(downFor))
	} else {
		f.addCause(0, "%s has %d of %d copies up, and has been short since a failure %s",
			g.qualifiedName(), up, g.spec.Count, d.agoText(trouble.since))
	}
	reason := d.explainLastFailure(f, failed)
	f.Summary = fmt.Sprintf("%s%d of %d up: starting after %s", g.summaryPrefix(), up, g.spec.Count, reason)
	f.failure = reason
	f.IsRecovering = trouble.isRecovering()
	if f.IsRecovering {
		proof := d.proofTime(trouble.example.longestRun)
		f.Summary = g.summaryPrefix() + "recovering: up for " + d.ageText(trouble.example.upSince) + " after " + reason
		f.addCause(1, "it counts as recovered once it has served for %s", human.Duration(proof))
	}
	cause := g.found.cause
	switch {
	case cause != nil && cause.Severity > Info:
		f.foldUnder(cause.ID)
	case cause != nil:
		// A replacement's start does not explain the failure before it.
		cause.foldUnder(f.ID)
	}
	if !trouble.isRecovering() {
		g.offerCause(f)
	}
}

// explainLastFailure adds how a copy last failed and the fix, and returns that in a few words.
func (d *diagnosis) explainLastFailure(f *Finding, a *cluster.Alloc) string {
	if isLostOrUnknown(a) {
		f.addCause(1, "%s %s", a.QualifiedName(), d.describeEnd(a))
		f.Fix = jobStatusFix(a.JobKey(), "wait for its replacement")
		f.foldUnder(findingID(NodeDown, a.NodeID))
		return a.NodeLabel() + " went down"
	}
	failure, hasFailure := a.LastFailure()
	if !hasFailure {
		f.addCause(1, "%s %s", a.QualifiedName(), d.describeEnd(a))
		advice := d.adviseOnEndedCopy(a)
		f.Fix = allocStatusFix(a, cmp.Or(advice.change, "read why "+a.ShownName()+" ended"))
		if endedByItself(a) {
			return cmp.Or(advice.summary, "a copy ended by itself")
		}
		return "a failure"
	}
	f.addCause(1, "task %s of %s failed on %s %s: %s",
		failure.Task.Name, a.QualifiedName(), a.NodeLabel(), d.agoText(failure.Event.Time), failure.Detail())
	d.explainFailureSettings(f, 2, a)
	f.Fix = d.failureFix(a, failure)
	if !d.snap.Node(a.NodeID).IsDown() {
		d.foldUnderNodeFault(f, a)
	}
	return d.failureSummary(a, failure)
}
