package rules

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// CheckFailing reports a group in which a copy that should be serving fails a health check.
const CheckFailing Rule = "check-failing"

var checkFailingRule = Definition{
	Rule:      CheckFailing,
	Title:     "check failing",
	Wait:      30 * time.Second,
	hasData:   hasCheckReadings,
	newChecks: func(d *diagnosis) checks { return checks{group: d.checkCheckFailing} },
}

// failingCopy is an allocation, and the check that keeps it from serving.
type failingCopy struct {
	alloc *cluster.Alloc
	check *cluster.CheckResult
}

func (d *diagnosis) checkCheckFailing(g *groupState) {
	if !g.hasFailingCheck || !g.wantsAllocs() {
		return
	}
	var failing, starting []failingCopy
	for _, a := range g.allocs {
		check := d.snap.Serving(a).FailingCheck
		switch {
		case check == nil:
		case !d.isStarting(a, check):
			failing = append(failing, failingCopy{alloc: a, check: check})
		case d.isRestartOrReplacement(a) || d.isStartingWithoutDeployment(g, a):
			starting = append(starting, failingCopy{alloc: a, check: check})
		}
	}
	if len(failing) == 0 {
		d.reportNoneServingYet(g, starting)
		return
	}
	slices.SortStableFunc(failing, func(x, y failingCopy) int { return x.check.FailingSince.Compare(y.check.FailingSince) })
	count := d.snap.CountServing(g.key, g.name)

	f := d.reportGroup(CheckFailing, g, d.failingSince(failing[0]))
	d.rankFailingChecks(f, g, failing, count)
	f.IsSinceFirstLook = !failing[0].check.HasPassed && f.Since.Equal(failing[0].check.FailingSince)
	f.failure = checkSummary(failing[0].check)
	d.explainFailingChecks(f, g, failing, count)
	g.found.checkFailing = f
	cause := g.found.cause
	switch {
	case cause != nil && cause == g.found.restartLoop:
		f.foldUnder(cause.ID)
	case cause == nil || cause.Severity == Info:
		g.found.cause = f
	}
}

// isRestartOrReplacement reports whether this version of the copy has run before.
func (d *diagnosis) isRestartOrReplacement(a *cluster.Alloc) bool {
	if slices.ContainsFunc(a.Tasks, func(t cluster.Task) bool { return t.Restarts > 0 }) {
		return true
	}
	return d.earlierRunOf(a) != nil
}

// isStartingWithoutDeployment reports whether a copy starts with no deployment to report on it,
// as one of a job with max_parallel = 0 does.
func (d *diagnosis) isStartingWithoutDeployment(g *groupState, a *cluster.Alloc) bool {
	return !g.deploymentIs(cluster.DeploymentRunning) && d.isStartingAt(a, d.now)
}

// reportNoneServingYet keeps a group from reading as fine while its copies start
// and none of them serves. It is info, since they still have time to pass.
func (d *diagnosis) reportNoneServingYet(g *groupState, starting []failingCopy) {
	if len(starting) == 0 || g.found.cause != nil || g.job.Type.IsBatch() {
		return
	}
	count := d.snap.CountServing(g.key, g.name)
	if count.Yes+count.CannotTell > 0 {
		return
	}
	first := starting[0]
	var startedAt time.Time
	for _, c := range starting {
		startedAt = earlier(startedAt, lastStartedAt(c.alloc, g.spec))
	}
	f := d.reportGroup(CheckFailing, g, startedAt)
	f.IsWithinWait = true
	f.harm = harmOutage
	f.settleTime = d.settleTime()
	for _, c := range starting {
		f.addAlloc(c.alloc)
	}
	f.Summary = fmt.Sprintf("%s0 of %d serve yet: %s", g.summaryPrefix(), count.Total(), checkSummary(first.check))
	started := "started"
	advice := "wait for it to start; if it should have by now, read its logs"
	if d.isRestartOrReplacement(first.alloc) {
		started = "started again"
		advice = "wait for it to start; if it failed before the restart too, check what it depends on"
	}
	f.addCause(0, "%s %s %s, and no copy has passed its checks since", g.qualifiedName(), started, d.agoText(startedAt))
	f.addCause(1, "%s runs on %s, but %s", first.alloc.QualifiedName(), first.alloc.NodeLabel(), describeCheck(first.check))
	f.Fix = allocStatusFix(first.alloc, advice)
	if g.trouble.isOpen() {
		f.foldUnder(findingID(BelowCount, g.id()))
	}
	if g.deploymentIs(cluster.DeploymentRunning) {
		f.foldUnder(findingID(DeploymentStuck, g.key.Path()))
	}
}

// failingSince is the earliest time at which the copy is known to have failed.
func (d *diagnosis) failingSince(c failingCopy) time.Time {
	if c.check.HasPassed || c.alloc.Health != cluster.Unhealthy || d.age(c.alloc.HealthAt) > time.Hour {
		return c.check.FailingSince
	}
	// The verdict came at the deadline, and the check had been failing from the start.
	spec, _ := d.snap.SpecOf(c.alloc)
	return earlier(c.check.FailingSince, earlier(c.alloc.HealthAt, lastStartedAt(c.alloc, spec)))
}

// hasFailedForLong tells a failure from a blip. One that drover did not see begin may
// be of any age, so it counts at once.
func (d *diagnosis) hasFailedForLong(c failingCopy) bool {
	if !c.check.HasPassed {
		return true
	}
	// One bad run stands until the next.
	wait := max(d.waitOf(CheckFailing), d.checkSpecOf(c.alloc, c.check).Interval*3/2)
	return d.age(c.check.FailingSince) >= d.grace.Or(wait)
}

func (d *diagnosis) rankFailingChecks(f *Finding, g *groupState, failing []failingCopy, count cluster.ServingCount) {
	longCount := 0
	f.isAgeUnknown = true
	isOnOneNode := true
	for _, c := range failing {
		f.addAlloc(c.alloc)
		if d.hasFailedForLong(c) {
			longCount++
		}
		f.isAgeUnknown = f.isAgeUnknown && !c.check.HasPassed && c.alloc.Health != cluster.Unhealthy
		isOnOneNode = isOnOneNode && c.alloc.NodeID == failing[0].alloc.NodeID
	}
	if isOnOneNode {
		f.NodeID = failing[0].alloc.NodeID
	}
	isBatch := g.job.Type.IsBatch()
	isOutage := count.Yes+count.CannotTell == 0 && !isBatch
	switch {
	case !isOutage && !slices.ContainsFunc(failing, func(c failingCopy) bool { return !isMaintenance(c.check) }):
		return // an operator took those copies out, and others serve
	case longCount == 0:
		f.IsWithinWait = true
	case isOutage && longCount == len(failing):
		f.Severity = Critical
	default:
		f.Severity = Warning
	}
	if isOutage {
		f.harm = harmOutage
	} else if !isBatch {
		f.harm = harmDegraded
	}
	f.settleTime = d.settleTime()
	if !g.trouble.isRecovering() {
		g.trouble.applyTo(f)
	}
}

func (d *diagnosis) explainFailingChecks(f *Finding, g *groupState, failing []failingCopy, count cluster.ServingCount) {
	first := failing[0]
	wanted := count.Total()
	if g.spec != nil && g.job.Type == cluster.ServiceJob {
		wanted = max(wanted, g.spec.Count)
	}
	share := fmt.Sprintf("%d of %d serve", count.Yes, wanted)
	headline := fmt.Sprintf("%s has %d of %d copies serving", g.qualifiedName(), count.Yes, wanted)
	if count.CannotTell > 0 {
		share = fmt.Sprintf("%d of %d fail", len(failing), wanted)
		headline = fmt.Sprintf("%s has %d of %d copies known to be serving; drover cannot tell for %d",
			g.qualifiedName(), count.Yes, wanted, count.CannotTell)
	}
	f.Summary = g.summaryPrefix() + share + ": " + checkSummary(first.check)
	f.addCause(0, "%s", headline)

	name := first.alloc.QualifiedName()
	if first.alloc.Canary {
		name = "the canary " + name
	}
	f.addCause(1, "%s runs on %s, but %s", name, first.alloc.NodeLabel(), describeCheck(first.check))
	if first.alloc.Health == cluster.Unhealthy {
		f.addCause(2, "Nomad judged it unhealthy %s", d.agoText(first.alloc.HealthAt))
	} else if !first.check.HasPassed && d.age(first.check.FailingSince) < settleTime {
		f.addCause(2, "it already failed when drover first looked, and nothing records since when")
	}
	change := d.explainCheckSettings(f, 2, first.alloc, first.check)
	if others := failing[1:]; len(others) > 0 {
		names := listTextFunc(others, func(c failingCopy) string { return c.alloc.ShownName() + " on " + c.alloc.NodeLabel() })
		f.addCause(1, "%s %s a check too", names, human.Plural(len(others), "fails", "fail"))
	}
	node := first.alloc.NodeLabel()
	switch {
	case isMaintenance(first.check):
		f.Fix = allocStatusFix(first.alloc, "end Consul's maintenance mode on "+node+" when the work there is done")
	case first.check.IsImplicit && first.check.Check == consulAgentCheck:
		f.Fix = nodeStatusFix(first.alloc.NodeID, "start Consul's agent on "+node+", or mend its route to the other agents")
	default:
		f.mayComeFromSpec = true
		f.Fix = d.failingCheckFix(g, first.alloc, len(failing), change)
	}
}

// failingCheckFix takes what to change in the job, if a setting is suspect.
func (d *diagnosis) failingCheckFix(g *groupState, a *cluster.Alloc, failingCount int, change string) Fix {
	isBeingDeployed := g.deployment != nil && g.deployment.Status != cluster.DeploymentSuccessful &&
		a.JobVersion == g.deployment.JobVersion && (a.Health != cluster.Healthy || a.Canary)
	good, canRevert := d.lastGoodVersion(g.job)
	earlierRun := d.earlierRunOf(a)
	var fix Fix
	switch {
	case isBeingDeployed && a.Canary && g.deployment.IsActive() && (isUndoneByFailing(g.deployment) || !canRevert):
		fix = deploymentFix(FailDeployment, "fail", g.deployment)
	case isBeingDeployed && canRevert:
		fix = revertJobFix(g.job, good)
	case change != "":
		return allocStatusFix(a, change)
	case isBeingDeployed && earlierRun != nil && earlierRun.Health == cluster.Healthy:
		return allocStatusFix(a, "the same job has been healthy before: check what it depends on")
	case isBeingDeployed:
		return allocStatusFix(a, "see why its check fails, then submit a corrected job")
	case failingCount > 1:
		return replaceCopyFix(a, "check what the copies depend on; if they hang, replace each, from "+a.ShownName())
	default:
		return replaceCopyFix(a, "read its logs; if it hangs, replace "+a.ShownName())
	}
	if change != "" {
		fix.Summary = change + "; or " + fix.Summary
	}
	return fix
}

// replaceCopyFix stops a copy so that Nomad starts another. Nomad does not replace a
// system job's copy, so that one is restarted.
func replaceCopyFix(a *cluster.Alloc, summary string) Fix {
	if a.JobType.RunsOnEveryNode() {
		command := NomadCommand("alloc restart", a.Namespace, a.ID)
		return Fix{Summary: "read its logs; if it hangs, restart it on " + a.NodeLabel(), Command: command, LosesWork: true}
	}
	return Fix{
		Summary:   summary,
		Command:   NomadCommand("alloc stop -detach", a.Namespace, a.ID),
		LosesWork: true,
		Remedy:    Remedy{Kind: ReplaceAlloc, Job: a.JobKey(), AllocID: a.ID},
	}
}

// hasCheckReadings reports whether the copies that failed, or those that took their
// places, are known to serve or to fail. One that is unread or starting may still be failing.
func hasCheckReadings(snap *cluster.Snapshot, f *Finding) bool {
	if job := snap.Job(f.Job); job == nil || job.Stop {
		return true
	}
	for _, id := range f.AllocIDs {
		failed := snap.Alloc(id)
		if failed == nil {
			continue
		}
		for _, a := range snap.JobAllocs(f.Job) {
			isSameCopy := a.Name == failed.Name && (a.NodeID == failed.NodeID || !a.JobType.RunsOnEveryNode())
			if isSameCopy && !a.IsMeantToStop() && !a.IsTerminal() && !hasCheckVerdict(snap, a, f.Since) {
				return false
			}
		}
	}
	return true
}

// hasCheckVerdict takes the time at which the group's checks began to fail.
func hasCheckVerdict(snap *cluster.Snapshot, a *cluster.Alloc, since time.Time) bool {
	serving := snap.Serving(a)
	switch {
	case serving.FailingCheck != nil:
		spec, _ := snap.SpecOf(a)
		return serving.FailingCheck.HasPassed || a.Health == cluster.Unhealthy || lastStartedAt(a, spec).Before(since)
	case serving.Answer == cluster.CannotTell:
		// A failure that is read and does not count is that of a standby.
		reading := cluster.CheckReadingTable.Get(snap, a.ID)
		return reading != nil && reading.WhyUnknown == "" && reading.HasFailure()
	}
	return serving.Answer == cluster.Yes
}
