package rules

import (
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// DrainEndedEarly reports a node whose drain Nomad calls complete while the work
// that it stopped still runs.
const DrainEndedEarly Rule = "drain-ended-early"

var drainEndedEarlyRule = Definition{
	Rule:  DrainEndedEarly,
	Title: "drain ended early",
	Wait:  30 * time.Second,
	newChecks: func(d *diagnosis) checks {
		c := &drainEndedEarlyCheck{diagnosis: d}
		return checks{group: c.noteStopping, node: c.checkNode}
	},
}

type drainEndedEarlyCheck struct {
	*diagnosis
	isAnythingStopping bool // while it is false, eligible nodes are skipped
}

func (c *drainEndedEarlyCheck) noteStopping(g *groupState) {
	if len(g.stopping) > 0 {
		c.isAnythingStopping = true
	}
}

func (c *drainEndedEarlyCheck) checkNode(node *cluster.Node) {
	if node.Draining || node.LastDrain.Status != cluster.DrainComplete || node.Status != cluster.NodeReady {
		return
	}
	if node.Eligible && !c.isAnythingStopping {
		return
	}
	var ordinary, stoppedLast []*cluster.Alloc
	for _, a := range c.snap.NodeAllocs(node.ID) {
		if !c.outlivesDrain(a, node) {
			continue
		}
		if c.snap.StopsLastInDrain(a) {
			stoppedLast = append(stoppedLast, a)
		} else {
			ordinary = append(ordinary, a)
		}
	}
	completedAt := node.LastDrain.UpdatedAt
	reported := ordinary
	// System jobs only begin to stop as the drain completes, so a while is normal,
	// however short -grace is.
	normalTime := max(c.waitOf(DrainEndedEarly), DrainEndedEarly.definition().Wait)
	if len(reported) == 0 && c.age(completedAt) >= normalTime {
		reported = stoppedLast
	}
	if len(reported) == 0 {
		return
	}

	f := c.reportNode(DrainEndedEarly, node, completedAt)
	c.setSeverityAfterWait(f, Warning)
	f.Summary = reported[0].JobKey().String() + " still runs here"
	if len(reported) > 1 {
		f.Summary = human.Count(len(reported), "allocation") + " still run here"
	}
	deadlineNote := ""
	if lastDrainHitDeadline(node) {
		deadlineNote = ", when its deadline passed"
	}
	f.addCause(0, "Nomad called the drain of %s complete %s%s, but it is not safe to power off",
		node.Name, c.agoText(completedAt), deadlineNote)
	c.explainStillRunning(f, reported)
	c.adviseWaiting(f, node, slices.Concat(reported, stoppedLast))
}

func lastDrainHitDeadline(node *cluster.Node) bool {
	return slices.ContainsFunc(node.Events, func(e cluster.NodeEvent) bool {
		return e.DeadlineReached && !e.Time.Before(node.LastDrain.StartedAt)
	})
}

// outlivesDrain reports whether an allocation that the drain stopped still runs.
// One that was stopped later, on a node that is back in service, does not count.
func (c *drainEndedEarlyCheck) outlivesDrain(a *cluster.Alloc, node *cluster.Node) bool {
	isLeaving := a.ShouldMigrate || a.IsMeantToStop()
	if !isLeaving || !a.IsLive() || wasPlacedAfterDrain(a, node) {
		return false
	}
	if a.ShouldMigrate && !node.Eligible {
		return true
	}
	tolerance := reportLag
	if spec, _ := c.snap.SpecOf(a); spec != nil && !a.StopTimeExact {
		tolerance += spec.ShutdownDelay
	}
	return a.IsMeantToStop() && !a.StoppedAt.After(lastDrainEndedAt(node).Add(tolerance))
}

func (c *drainEndedEarlyCheck) explainStillRunning(f *Finding, allocs []*cluster.Alloc) {
	for _, a := range firstFew(allocs) {
		stop := StopOf(c.snap, a, c.now)
		switch {
		case stop.Phase == NotStopping:
			f.addCause(1, "%s still runs: no scheduler has stopped it yet", a.QualifiedName())
			f.foldUnderSchedulerBacklog()
		case stop.IsOverdue:
			f.addCause(1, "%s still runs: %s", a.QualifiedName(), stop.StatusText(c.now))
		default:
			f.addCause(1, "%s still runs: %s", a.QualifiedName(), c.describeStopPhase(stop))
		}
	}
	if len(allocs) > maxNamed {
		f.addCause(1, "and %d more", len(allocs)-maxNamed)
	}
}

// adviseWaiting sets a fix that says how long the node must stay on, and folds the
// allocations' stops and their pending replacements into the finding's row.
func (c *drainEndedEarlyCheck) adviseWaiting(f *Finding, node *cluster.Node, allocs []*cluster.Alloc) {
	var safeAt time.Time
	isEndKnown := true
	for _, a := range allocs {
		c.foldWithStop(f, a)
		if pending := c.find(StuckPending, a.NextID); pending != nil {
			pending.foldUnder(f.ID)
		}
		endsBy := StopOf(c.snap, a, c.now).EndsBy
		safeAt = later(safeAt, endsBy)
		isEndKnown = isEndKnown && endsBy.After(c.now)
	}
	advice := "keep " + node.Name + " on until they end"
	if isEndKnown {
		advice = "keep " + node.Name + " on for up to " + c.untilText(safeAt) + " more"
	}
	if a := allocs[0]; a.IsStopping() && len(f.AllocIDs) == 1 {
		f.Fix = killAllocFix(a, StopOf(c.snap, a, c.now), advice+", or kill "+a.QualifiedName())
	} else {
		f.Fix = nodeStatusFix(node.ID, advice)
	}
}
