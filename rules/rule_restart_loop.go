package rules

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// RestartLoop reports a group whose tasks keep failing, in place or on one node
// after another, or are restarted at a high rate.
const RestartLoop Rule = "restart-loop"

var restartLoopRule = Definition{
	Rule:      RestartLoop,
	Title:     "restart loop",
	infoTitle: "restarted",
	newChecks: func(d *diagnosis) checks { return checks{group: d.checkRestartLoop} },
}

func (d *diagnosis) checkRestartLoop(g *groupState) {
	if g.job != nil && g.job.Stop {
		return
	}
	var loops, recovered []failureLoop
	for _, a := range g.restarted {
		loop, ok := d.loopOf(g, a)
		switch {
		case !ok:
		case d.hasRecovered(loop):
			recovered = append(recovered, loop)
		default:
			loops = append(loops, loop)
		}
	}
	if len(loops) > 0 {
		d.reportLoops(g, loops)
	} else if len(recovered) > 0 {
		d.reportRecoveredLoop(g, recovered[0])
	}
}

func (d *diagnosis) loopOf(g *groupState, a *cluster.Alloc) (failureLoop, bool) {
	if loop, ok := d.restartLoopOf(a); ok {
		return loop, true
	}
	if loop, ok := d.rescheduleLoopOf(g, a); ok {
		return loop, true
	}
	return d.requestedLoopOf(a)
}

func (d *diagnosis) reportLoop(g *groupState, loop failureLoop) *Finding {
	f := d.report(RestartLoop, g.id(), loop.alloc.Subject(), loop.since)
	f.Job = g.key
	f.group = g.name
	return f
}

// reportRecoveredLoop reports a loop that has ended, as info. Any trouble that the group
// still has is the cause of the row.
func (d *diagnosis) reportRecoveredLoop(g *groupState, loop failureLoop) {
	f := d.reportLoop(g, loop)
	f.addAlloc(loop.alloc)
	f.foldUnder(findingID(BelowCount, g.id()))
	f.foldUnder(findingID(CheckFailing, g.id()))
	steadyFor := human.Duration(d.steadyFor(loop.alloc))
	f.Summary = "up for " + steadyFor + " after " + d.explainLoop(f, loop) + ", " + loopCountText(loop)
	f.addCause(0, "it has now run for %s, longer than it did between those restarts", steadyFor)
	f.Fix = allocStatusFix(loop.alloc, "nothing, if you know why it restarted")
}

func (d *diagnosis) reportLoops(g *groupState, loops []failureLoop) {
	first := loops[0]
	f := d.reportLoop(g, first)
	g.found.restartLoop = f
	g.offerCause(f)

	otherCopies := g.runningCount + len(g.unstarted)
	isOnOneNode := true
	for _, loop := range loops {
		f.Since = earlier(f.Since, loop.since)
		f.addAlloc(loop.alloc)
		isOnOneNode = isOnOneNode && loop.alloc.NodeID == first.alloc.NodeID
		if !loop.alloc.IsTerminal() {
			otherCopies--
		}
	}
	switch {
	case first.alloc.JobType.IsBatch():
		f.Severity = Warning
	case otherCopies == 0 && !first.isRequested():
		f.Severity = Critical
		f.harm = harmOutage
	default:
		f.Severity = Warning
		f.harm = harmDegraded
	}
	g.trouble.applyTo(f)
	if isOnOneNode {
		f.NodeID = first.alloc.NodeID
		d.foldUnderNodeFault(f, first.alloc)
	}
	reason := d.explainLoop(f, first)
	f.Summary = reason + ", " + loopCountText(first)
	if len(loops) > 1 {
		total := len(loops) + otherCopies
		names := listTextFunc(loops, func(loop failureLoop) string { return loop.alloc.ShownName() })
		f.Summary = fmt.Sprintf("%s in %d of %d copies", reason, len(loops), total)
		f.addCause(0, "%d of %d copies loop: %s", len(loops), total, names)
	}
	f.failure = reason
	d.noteRecovery(f, g, loops)
	f.mayComeFromSpec = !first.isRequested()
	if good, ok := d.lastGoodVersion(g.job); ok && beganWithCurrentVersion(g, first) {
		f.addCause(0, "it began with version %d; version %d deployed well", g.job.Spec.Version, good)
		f.Fix = revertJobFix(g.job, good)
		if change := d.adviseOnSettings(first.alloc, first.lastFailure).change; change != "" {
			f.Fix.Summary = change + "; or " + f.Fix.Summary
		}
	}
}

// noteRecovery says so if every looping copy has been up for longer than it was between
// its restarts.
func (d *diagnosis) noteRecovery(f *Finding, g *groupState, loops []failureLoop) {
	mayFailAgain := func(loop failureLoop) bool { return d.steadyFor(loop.alloc) <= loop.longestRun+reportLag }
	if g.trouble.downCount > 0 || slices.ContainsFunc(loops, mayFailAgain) {
		return
	}
	first := loops[0]
	f.IsRecovering = true
	f.Summary = "recovering from " + f.Summary
	f.addCause(0, "it has been up for %s, and counts as recovered after %s",
		human.Duration(d.steadyFor(first.alloc)), human.Duration(d.proofTime(first.longestRun)))
}

func loopCountText(loop failureLoop) string {
	switch {
	case loop.isRequested():
		return human.Count(loop.task.Restarts, "restart")
	case loop.reschedules > 0:
		return human.Count(loop.reschedules, "reschedule")
	}
	return human.Count(loop.lastFailure.Task.Restarts, "restart")
}

// explainLoop adds the causes and the fix, and returns the reason in a few words.
func (d *diagnosis) explainLoop(f *Finding, loop failureLoop) string {
	if loop.isRequested() {
		return d.explainRequestedLoop(f, loop)
	}
	a := loop.alloc
	failure := loop.lastFailure
	task := failure.Task.Name
	if loop.reschedules > 0 {
		f.addCause(0, "%s has failed and been rescheduled %s in %s",
			a.QualifiedName(), human.Count(loop.reschedules, "time"), d.ageText(loop.since))
	} else {
		f.addCause(0, "task %s of %s on %s has restarted %s",
			task, a.QualifiedName(), a.NodeLabel(), human.Count(failure.Task.Restarts, "time"))
	}
	f.addCause(1, "it last failed %s: %s", d.agoText(failure.Event.Time), failure.Detail())
	advice := d.adviseOnSettings(loop.failed, failure)
	if advice.cause != "" {
		f.addCause(2, "%s", advice.cause)
	}
	if check := d.snap.Serving(a).FailingCheck; check != nil && failure.Kind == cluster.FailedCheck {
		f.addCause(2, "%s", describeCheck(check))
	}
	if loop.nextTry.Sub(d.now) > time.Minute {
		f.addCause(1, "it is down until the next try, in %s", d.untilText(loop.nextTry))
	}
	spec, _ := d.snap.SpecOf(a)
	if taskSpec, _ := spec.Task(task); taskSpec.Restart.Mode == "delay" {
		f.addCause(1, `its restart mode is "delay", so Nomad will never move it to another node`)
	}
	f.Fix = d.failureFix(loop.failed, failure)
	return d.failureSummary(loop.failed, failure)
}

// rescheduleLoopOf reports whether a is the newest of a chain of replacements that
// keep failing. A chain that Nomad has given up is left to below-count.
func (d *diagnosis) rescheduleLoopOf(g *groupState, a *cluster.Alloc) (failureLoop, bool) {
	reschedules := d.latestReschedules(a)
	if len(reschedules) < loopMinFailures || a.NextID != "" || isLostOrUnknown(a) {
		return failureLoop{}, false
	}
	loop := failureLoop{alloc: a}
	for _, at := range reschedules {
		if d.age(at) <= loopWindow {
			loop.reschedules++
			loop.since = firstNonZero(loop.since, at)
		}
	}
	isGivenUp := a.ClientStatus == cluster.ClientFailed && a.FollowupEvalID == "" && !g.isBeingScheduled
	if loop.reschedules == 0 || isGivenUp {
		return failureLoop{}, false
	}
	failed := a
	if a.ClientStatus != cluster.ClientFailed {
		failed = previousAllocOf(g, a)
	}
	if failed == nil {
		return failureLoop{}, false
	}
	// As the delay between reschedules grows, fewer fall within the window. A new
	// try after a quick failure is then still the loop, and not a recovery.
	if loop.reschedules < loopMinFailures {
		isUnprovenTry := a != failed && a.Health != cluster.Healthy && !a.JobType.IsBatch()
		if !isUnprovenTry || !failedSoonAfterPlacement(failed) {
			return failureLoop{}, false
		}
		loop.reschedules = len(reschedules)
		loop.since = reschedules[0]
	}
	failure, ok := failed.LastFailure()
	loop.failed = failed
	loop.lastFailure = failure
	if ranFor := failure.Event.Time.Sub(failure.Task.StartedAt); ranFor < loopWindow {
		loop.longestRun = ranFor
	}
	return loop, ok
}

// latestReschedules lists those that Nomad has, after those from history that lead up to
// them without a long pause.
func (d *diagnosis) latestReschedules(a *cluster.Alloc) []time.Time {
	all := d.snap.AllReschedules(a)
	first := len(all) - len(a.Reschedules)
	for first > 0 && first < len(all) && all[first].Sub(all[first-1]) <= failureLookback+loopWindow {
		first--
	}
	return all[first:]
}

// previousAllocOf finds the allocation that a replaces, among those of its name.
func previousAllocOf(g *groupState, a *cluster.Alloc) *cluster.Alloc {
	first, _ := slices.BinarySearchFunc(g.allocs, a, compareGroupAndName)
	for _, other := range g.allocs[first:] {
		if other.Name != a.Name {
			break
		}
		if other.NextID == a.ID || other.ID == a.PreviousID {
			return other
		}
	}
	return nil
}

// beganWithCurrentVersion reports whether the failures came with the job's last change.
func beganWithCurrentVersion(g *groupState, loop failureLoop) bool {
	submitted := g.job.Submitted
	isOfCurrentVersion := loop.alloc.JobVersion == g.job.Spec.Version && !loop.alloc.Created.Before(submitted)
	wasScaledSince := !g.changedAt().Equal(submitted)
	return isOfCurrentVersion && !wasScaledSince && loop.since.Sub(submitted) < loopWindow
}
