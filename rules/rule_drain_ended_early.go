package rules

import (
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// drainEndedEarly reports a node whose drain Nomad calls complete while the work
// that it stopped still runs.
func (d *diagnosis) drainEndedEarly(node *cluster.Node) {
	if node.Draining || node.LastDrain.Status != cluster.DrainComplete || node.Status != cluster.NodeReady || d.stopsSeen == 0 && node.Eligible {
		return
	}
	var left, system []*cluster.Alloc
	for _, a := range d.snap.NodeAllocs(node.ID) {
		switch {
		case !d.outlivesDrain(node, a):
		case stopsLast(d.snap, a):
			system = append(system, a)
		default:
			left = append(left, a)
		}
	}
	ended, wait := node.LastDrain.UpdatedAt, d.wait(DrainEndedEarly)
	// System jobs only begin to stop as the drain completes, so a while is normal.
	if len(left) == 0 {
		about, _ := DrainEndedEarly.About()
		if left = system; len(left) == 0 || d.age(ended) < max(wait, about.Wait) {
			return
		}
	}
	f := d.reportNode(DrainEndedEarly, node, ended)
	d.rank(f, Warning)
	f.Summary = left[0].Job().String() + " still runs here"
	if len(left) > 1 {
		f.Summary = human.Count(len(left), "allocation") + " still run here"
	}
	how := ""
	if slices.ContainsFunc(node.Events, func(e cluster.NodeEvent) bool { return e.DeadlineReached && !e.Time.Before(node.LastDrain.StartedAt) }) {
		how = ", when its deadline passed"
	}
	f.say(0, "Nomad called the drain of %s complete %s%s, but it is not safe to power off", node.Name, d.ago(ended), how)
	d.explainLeftovers(f, node, left, slices.Concat(left, system))
}

func (d *diagnosis) explainLeftovers(f *Finding, node *cluster.Node, named, all []*cluster.Alloc) {
	for _, a := range named[:min(len(named), maxNamed)] {
		switch stop := StopOf(d.snap, a, d.now); {
		case stop.Phase == NotStopping:
			f.say(1, "%s still runs: no scheduler has stopped it yet", a.QualifiedName())
			f.explainedBy(findingID(SchedulerBacklog, wholeCluster))
		case stop.Overdue:
			f.say(1, "%s still runs: %s", a.QualifiedName(), stop.Countdown(d.now))
		default:
			f.say(1, "%s still runs: %s", a.QualifiedName(), d.stopState(stop))
		}
	}
	if len(named) > maxNamed {
		f.say(1, "and %d more", len(named)-maxNamed)
	}
	var safeAt time.Time
	bounded := true
	for _, a := range all {
		d.tieToStop(f, a)
		stop := StopOf(d.snap, a, d.now)
		safeAt, bounded = later(safeAt, stop.EndsBy), bounded && stop.EndsBy.After(d.now)
		if pending := d.find(StuckPending, a.Next); pending != nil {
			pending.explainedBy(f.ID)
		}
	}
	f.Fix = lookAtNode(node.ID, "keep "+node.Name+" on until they end")
	if bounded {
		f.Fix.Summary = "keep " + node.Name + " on for up to " + human.Duration(safeAt.Sub(d.now)) + " more"
	}
	if a := all[0]; a.Stopping() && len(f.Allocs) == 1 {
		f.Fix = endNow(a, StopOf(d.snap, a, d.now), f.Fix.Summary+", or kill "+a.QualifiedName())
	}
}

// outlivesDrain tells a stop that the drain began from a later one on a node
// that is back in service.
func (d *diagnosis) outlivesDrain(node *cluster.Node, a *cluster.Alloc) bool {
	if !a.Migrate && !a.MeantToStop() || !a.Live() || a.Created.After(drainEnd(node)) {
		return false
	}
	if a.Migrate && !node.Eligible {
		return true
	}
	slack := reportLag
	if spec, _ := d.snap.SpecOf(a); spec != nil && !a.StopExact {
		slack += spec.ShutdownDelay
	}
	return a.MeantToStop() && !a.StoppedAt.After(drainEnd(node).Add(slack))
}
