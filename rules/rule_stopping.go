package rules

import (
	"drover/cluster"
)

// Stopping reports an allocation that is meant to stop and is within its time.
const Stopping Rule = "stopping"

var stoppingRule = Definition{
	Rule:      Stopping,
	Title:     "stopping",
	newChecks: func(d *diagnosis) checks { return checks{group: d.checkStopping} },
}

func (d *diagnosis) checkStopping(g *groupState) {
	for _, s := range g.stopping {
		if g.isStopOverdue(s) {
			continue
		}
		a := s.alloc
		f := d.reportAlloc(Stopping, a, s.stop.Since)
		d.addStopRequestCause(f, a, s.stop)
		if predecessor := g.stoppingPredecessor(a); predecessor != nil {
			f.Summary = "never started; waits for the old copy"
			f.addCause(1, "it never started, and ends once the copy that it was to replace does")
			f.Fix = Fix{Summary: "wait for the older copy to end"}
			f.foldUnder(findingID(StopOverdue, predecessor.ID))
			f.foldUnder(findingID(Stopping, predecessor.ID))
		} else {
			d.explainStopInProgress(f, a, s.stop)
		}
		f.foldUnder(findingID(DuplicateAlloc, duplicateKey(a)))
		d.foldWithSameKey(f, g.id())
	}
}

func (d *diagnosis) explainStopInProgress(f *Finding, a *cluster.Alloc, stop Stop) {
	f.Summary = stop.StatusText(d.now)
	f.addCause(1, "%s", d.describeStopPhase(stop))
	f.Fix = Fix{Summary: "wait: " + f.Summary}
	if stop.Phase == StopPulling {
		f.Fix = awaitPullFix(a)
	}
	if waiter := d.whatWaitsForStop(a); waiter != "" {
		f.addCause(1, "%s waits for it", waiter)
		f.Fix = waitOrKillFix(a, stop)
	}
}
