package rules

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// RestartLoop reports a group whose tasks keep failing, in place or on one node
// after another.
const RestartLoop Rule = "restart-loop"

var restartLoopRule = Definition{
	Rule:      RestartLoop,
	Title:     "restart loop",
	newChecks: func(d *diagnosis) checks { return checks{group: d.checkRestartLoop} },
}

func (d *diagnosis) checkRestartLoop(g *groupState) {
	if g.job != nil && g.job.Stop {
		return
	}
	var loops []failureLoop
	for _, a := range g.restarted {
		if loop, ok := d.restartLoopOf(a); ok {
			loops = append(loops, loop)
		} else if loop, ok := d.rescheduleLoopOf(g, a); ok {
			loops = append(loops, loop)
		}
	}
	if len(loops) > 0 {
		d.reportLoops(g, loops)
	}
}

func (d *diagnosis) reportLoops(g *groupState, loops []failureLoop) {
	first := loops[0]
	f := d.report(RestartLoop, g.id(), first.alloc.Subject(), first.since)
	f.Job = g.key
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
	case otherCopies == 0:
		f.Severity = Critical
		f.harm = harmOutage
	default:
		f.Severity = Warning
		f.harm = harmDegraded
	}
	if isOnOneNode {
		f.NodeID = first.alloc.NodeID
		d.foldUnderNodeFault(f, first.alloc)
	}
	d.explainLoop(f, first)
	if len(loops) > 1 {
		total := len(loops) + otherCopies
		names := listTextFunc(loops, func(loop failureLoop) string { return loop.alloc.Name })
		f.Summary = fmt.Sprintf("%s in %d of %d copies", first.lastFailure.Summary(), len(loops), total)
		f.addCause(0, "%d of %d copies loop: %s", len(loops), total, names)
	}
	if good, ok := d.lastGoodVersion(g.job); ok && beganWithCurrentVersion(g, first) {
		f.addCause(0, "it began with version %d; version %d deployed well", g.job.Spec.Version, good)
		f.Fix = revertJobFix(g.job, good)
	}
}

func (d *diagnosis) explainLoop(f *Finding, loop failureLoop) {
	a := loop.alloc
	failure := loop.lastFailure
	task := failure.Task.Name
	spec, _ := d.snap.SpecOf(a)
	taskSpec, _ := spec.Task(task)
	if loop.reschedules > 0 {
		f.Summary = failure.Summary() + ", " + human.Count(loop.reschedules, "reschedule")
		f.addCause(0, "%s has failed and been rescheduled %s in %s",
			a.QualifiedName(), human.Count(loop.reschedules, "time"), d.ageText(loop.since))
	} else {
		f.Summary = failure.Summary() + ", " + human.Count(failure.Task.Restarts, "restart")
		f.addCause(0, "task %s of %s on %s has restarted %s",
			task, a.QualifiedName(), a.NodeLabel(), human.Count(failure.Task.Restarts, "time"))
	}
	f.addCause(1, "it last failed %s: %s", d.agoText(failure.Event.Time), failure.Detail())
	if loop.nextTry.Sub(d.now) > time.Minute {
		f.addCause(1, "it is down until the next try, in %s", d.untilText(loop.nextTry))
	}
	if taskSpec.Restart.Mode == "delay" {
		f.addCause(1, `its restart mode is "delay", so Nomad will never move it to another node`)
	}
	switch {
	case failure.Kind == cluster.OutOfMemory:
		limitMB := max(taskSpec.MemoryMB, taskSpec.MemoryMaxMB)
		f.Fix = allocStatusFix(a, fmt.Sprintf("give task %s more memory than its %d MB", task, limitMB))
	case failure.Kind == cluster.Exited && failure.Event.ExitCode == 0 && failure.Event.Signal == 0:
		f.Fix = readLogsFix(a, task, "a service's task must keep running: read why "+task+" exits")
	case failure.ProcessRan():
		f.Fix = readLogsFix(a, task, "read the error log of task "+task)
	default:
		f.Fix = allocStatusFix(a, "correct what keeps task "+task+" from starting")
	}
}

// rescheduleLoopOf reports whether a is the newest of a chain of replacements that
// keep failing. A chain that Nomad has given up is left to below-count.
func (d *diagnosis) rescheduleLoopOf(g *groupState, a *cluster.Alloc) (failureLoop, bool) {
	if len(a.Reschedules) < loopMinFailures || a.NextID != "" || isLostOrUnknown(a) {
		return failureLoop{}, false
	}
	loop := failureLoop{alloc: a}
	for _, at := range a.Reschedules {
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
		loop.reschedules = len(a.Reschedules)
		loop.since = a.Reschedules[0]
	}
	failure, ok := failed.LastFailure()
	loop.lastFailure = failure
	return loop, ok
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
