package rules

import (
	"fmt"
	"strings"

	"drover/cluster"
	"drover/human"
)

// stops reports each allocation that is meant to stop and has not: as stopping
// within its time, and as stop-overdue after it.
func (d *diagnosis) stops(g *groupState) {
	d.stopsSeen += len(g.stopping)
	var before map[string]*cluster.Alloc
	for _, a := range g.stopping {
		if a.Next != "" {
			put(&before, a.Next, a)
		}
	}
	for _, a := range g.stopping {
		stop := StopOf(d.snap, a, d.now)
		// A copy that never started cannot end before the one it was to replace.
		queued := !a.Live() && before[a.ID] != nil
		var f *Finding
		if stop.Overdue && !queued {
			f = d.stopOverdue(a, stop)
		} else {
			f = d.stopping(a, stop, queued)
		}
		if queued {
			f.explainedBy(findingID(StopOverdue, before[a.ID].ID))
			f.explainedBy(findingID(Stopping, before[a.ID].ID))
		}
		f.explainedBy(findingID(DuplicateAlloc, slotID(a)))
		d.groupWith(f, g.id())
	}
}

func (d *diagnosis) stopping(a *cluster.Alloc, stop Stop, queued bool) *Finding {
	f := d.reportAlloc(Stopping, a, stop.Since)
	f.say(0, "%s on %s was told to stop %s: %s", a.QualifiedName(), a.NodeLabel(), d.ago(stop.Since), d.stopReason(a))
	if queued {
		f.Summary = "never started; waits for the old copy"
		f.say(1, "it never started, and ends once the copy that it was to replace does")
		f.Fix = Fix{Summary: "wait for the older copy to end"}
		return f
	}
	f.Summary = stop.Countdown(d.now)
	f.say(1, "%s", d.stopState(stop))
	f.Fix = Fix{Summary: "wait: " + f.Summary}
	if waiter := d.stopWaiter(a); waiter != "" {
		f.say(1, "%s waits for it", waiter)
		f.Fix = endNow(a, stop, "wait, or kill "+a.QualifiedName()+" now")
	}
	return f
}

// stopState says what a stop within its time is waiting for.
func (d *diagnosis) stopState(stop Stop) string {
	left := human.Duration(stop.PhaseEnds.Sub(d.now))
	switch stop.Phase {
	case StopGroupDelay:
		return fmt.Sprintf("the group's shutdown_delay of %s has %s left; then it gets its signal and a kill_timeout of %s",
			human.Duration(stop.Delay), left, human.Duration(stop.KillTimeout))
	case StopTaskDelay:
		return fmt.Sprintf("the shutdown_delay of %s on task %s has %s left; then it gets its signal and a kill_timeout of %s",
			human.Duration(stop.Delay), stop.Task, left, human.Duration(stop.KillTimeout))
	case StopSignalled:
		state := fmt.Sprintf("task %s has not exited on its signal; its kill_timeout of %s has %s left", stop.Task, human.Duration(stop.KillTimeout), left)
		if rest := stop.EndsBy.Sub(stop.KillAt); rest > 0 {
			state += ", and the tasks after it may take " + human.Duration(rest) + " more"
		}
		return state
	case StopPoststop:
		return "its poststop task " + stop.Task + " still runs, and Nomad sets that no limit"
	default:
		return "its client has yet to report on the stop"
	}
}

// stopReason says why an allocation was stopped. Nomad says "job update" for a
// plain stop and for scaling down too.
func (d *diagnosis) stopReason(a *cluster.Alloc) string {
	job, node := d.snap.Job(a.Job()), d.snap.Node(a.NodeID)
	switch group := job.Group(a.Group); {
	case job == nil && len(d.snap.Loading) == 0:
		return "its job was purged"
	case job != nil && job.Stop:
		return "its job was stopped"
	case a.PreemptedBy != "" || a.Desired == cluster.DesiredEvict:
		if by := d.snap.Alloc(a.PreemptedBy); by != nil {
			return "it was preempted by " + by.QualifiedName()
		}
		return "it was preempted"
	case a.Migrate && node != nil && (node.Draining || !a.Created.After(drainEnd(node)) && !node.Eligible):
		return "its node was drained"
	case a.Migrate && node != nil && a.Created.After(drainEnd(node)):
		return "an operator stopped it"
	case a.Migrate:
		return "a drain or an operator moved it"
	case group != nil && !a.JobType.PerNode() && a.Index() >= group.Count:
		return "its group was scaled down"
	case strings.Contains(a.DesiredDescription, "job update"):
		return "its job was updated"
	case a.DesiredDescription == "":
		return "Nomad gives no reason"
	}
	return human.Truncate(a.DesiredDescription, 120)
}

// stopWaiter names what cannot go on until a stopping allocation ends.
func (d *diagnosis) stopWaiter(a *cluster.Alloc) string {
	if next := d.snap.Alloc(a.Next); next != nil && next.Client == cluster.ClientPending && !next.Live() {
		return "its replacement on " + next.NodeLabel()
	}
	if node := d.snap.Node(a.NodeID); node != nil && node.Draining && a.JobType != cluster.SystemJob {
		return "the drain of " + node.Name
	}
	return ""
}

// findStop finds the finding about an allocation's stop.
func (d *diagnosis) findStop(a *cluster.Alloc) *Finding {
	if f := d.find(StopOverdue, a.ID); f != nil {
		return f
	}
	return d.find(Stopping, a.ID)
}

// holdsUp explains a finding by the stop that it waits for.
func (d *diagnosis) holdsUp(a *cluster.Alloc, f *Finding, depth int) {
	if stop := d.findStop(a); stop != nil {
		f.quote(depth, stop.Causes[:min(2, len(stop.Causes))])
	}
	d.tieToStop(f, a)
}

// tieToStop makes one row of a finding and the stop that it waits for. A stop
// that is overdue is the fault; one within its time is a detail.
func (d *diagnosis) tieToStop(f *Finding, a *cluster.Alloc) {
	f.pointAt(a)
	f.explainedBy(findingID(DuplicateAlloc, slotID(a)))
	f.explainedBy(findingID(StopOverdue, a.ID))
	if stop := d.find(Stopping, a.ID); stop != nil {
		stop.explainedBy(f.ID)
	}
}
