package rules

import (
	"time"

	"drover/cluster"
	"drover/human"
)

// StopOverdue reports an allocation that Nomad should have killed by now.
const StopOverdue Rule = "stop-overdue"

var stopOverdueRule = Definition{
	Rule:      StopOverdue,
	Title:     "stop overdue",
	Wait:      30 * time.Second,
	newChecks: func(d *diagnosis) checks { return checks{group: d.checkStopOverdue} },
}

func (d *diagnosis) checkStopOverdue(g *groupState) {
	for _, s := range g.stopping {
		if !g.isStopOverdue(s) {
			continue
		}
		a := s.alloc
		f := d.reportAlloc(StopOverdue, a, s.stop.PhaseEnds)
		d.addStopRequestCause(f, a, s.stop)
		d.explainOverdue(f, a, s.stop)
		if !a.IsLive() {
			f.addCause(1, "none of its tasks ever started")
		}
		severity := Warning
		if waiter := d.whatWaitsForStop(a); waiter != "" {
			severity = Critical
			f.addCause(1, "%s waits for it", waiter)
		}
		d.setSeverityAfterWaitForClient(f, severity, a)
		d.foldUnderNodeFault(f, a)
		f.foldUnder(findingID(DuplicateAlloc, duplicateKey(a)))
		d.foldWithSameKey(f, g.id())
	}
}

// explainOverdue adds the summary, the phase in which the stop hangs, and the fix.
func (d *diagnosis) explainOverdue(f *Finding, a *cluster.Alloc, stop Stop) {
	node := a.NodeLabel()
	overrun := d.age(stop.PhaseEnds)
	switch stop.Phase {
	case StopPoststop:
		f.Summary = "poststop task " + stop.Task + " does not end"
		f.addCause(1, "its poststop task %s has run for %s, and Nomad sets that no limit",
			stop.Task, human.Duration(poststopLimit+overrun))
		f.Fix = killAllocFix(a, stop, "read the log of task "+stop.Task+", then kill it")
	case StopUnreported:
		f.Summary = "the client on " + node + " has not reacted"
		f.addCause(1, "the client on %s should have begun to kill it %s ago and has said nothing, "+
			"so its kill_timeout of %s has not started", node, human.Duration(overrun), human.Duration(stop.KillTimeout))
		f.Fix = nodeStatusFix(a.NodeID, "read the Nomad client's log on "+node+", and restart the client if it hangs")
		d.foldByUnresponsiveClient(f)
	default:
		f.Summary = stop.StatusText(d.now) + " on " + node
		f.addCause(1, "task %s is %s past its kill_timeout of %s: the kill had no effect, so its executor or driver may hang",
			stop.Task, human.Duration(overrun), human.Duration(stop.KillTimeout))
		advice := "kill it; if that hangs, inspect the task and its executor on " + node + " and restart the client"
		f.Fix = killAllocFix(a, stop, advice)
	}
}
