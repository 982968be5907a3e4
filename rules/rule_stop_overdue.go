package rules

import (
	"drover/cluster"
	"drover/human"
)

// stopOverdue reports an allocation that Nomad should have killed by now.
func (d *diagnosis) stopOverdue(a *cluster.Alloc, stop Stop) *Finding {
	f := d.reportAlloc(StopOverdue, a, stop.PhaseEnds)
	node, overrun := a.NodeLabel(), human.Duration(d.age(stop.PhaseEnds))
	f.Summary = stop.Countdown(d.now) + " on " + node
	f.say(0, "%s on %s was told to stop %s: %s", a.QualifiedName(), node, d.ago(stop.Since), d.stopReason(a))
	f.Fix = endNow(a, stop, "kill it; if that hangs, inspect the task and its executor on "+node+" and restart the client")
	switch stop.Phase {
	case StopPoststop:
		f.Summary = "poststop task " + stop.Task + " does not end"
		f.say(1, "its poststop task %s has run for %s, and Nomad sets that no limit", stop.Task, human.Duration(d.age(stop.PhaseEnds)+poststopPatience))
		f.Fix.Summary = "read the log of task " + stop.Task + ", then kill it"
	case StopUnreported:
		f.Summary = "the client on " + node + " has not reacted"
		f.say(1, "the client on %s should have begun to kill it %s ago and has said nothing, so its kill_timeout of %s has not started",
			node, overrun, human.Duration(stop.KillTimeout))
		f.Fix = lookAtNode(a.NodeID, "read the Nomad client's log on "+node+", and restart the client if it hangs")
		d.silentClient(f)
	default:
		f.say(1, "task %s is %s past its kill_timeout of %s: the kill had no effect, so its executor or driver may hang",
			stop.Task, overrun, human.Duration(stop.KillTimeout))
	}
	if !a.Live() {
		f.say(1, "none of its tasks ever started")
	}
	severity := Warning
	if waiter := d.stopWaiter(a); waiter != "" {
		severity = Critical
		f.say(1, "%s waits for it", waiter)
	}
	d.rank(f, severity)
	d.blameNode(f, a)
	return f
}
