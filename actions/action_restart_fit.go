package actions

import (
	"strings"

	"drover/cluster"
	"drover/fit"
)

// noReturnReason is the part of a refusal by which a run knows that it was overridden.
const noReturnReason = "would not come back"

// replacementFit is whether a stopped copy could be placed again.
type replacementFit struct {
	fits      cluster.Answer
	why       string // for No the obstacles, and for CannotTell what was not checked
	evictions []*cluster.Alloc
}

// simulateReplacement leaves the replacement in the simulator. Nomad leaves work running
// when its node stops meeting a constraint or loses a driver or a volume, so that it runs
// now proves nothing.
func simulateReplacement(sim *fit.Simulator, snap *cluster.Snapshot, a *cluster.Alloc) replacementFit {
	job := snap.Job(a.JobKey())
	node := snap.Node(a.NodeID)
	group := job.Group(a.Group)
	if node == nil || group == nil {
		return replacementFit{fits: cluster.CannotTell}
	}
	if job.Type.RunsOnEveryNode() {
		sim.Release(a)
		result := sim.Check(job, group, node)
		sim.Place(job, group, node)
		if result.Fits == cluster.No {
			return replacementFit{fits: cluster.No, why: node.Name + " " + result.String()}
		}
		return replacementFit{fits: result.Fits, why: result.Unchecked}
	}
	sim.MaxExplained = 1
	packing := sim.Replace(a)
	result := replacementFit{fits: packing.Fits}
	result.evictions = mapSlice(packing.Evictions, func(e fit.Eviction) *cluster.Alloc { return e.Alloc })
	switch {
	case len(packing.Stranded) > 0:
		result.why = strings.Join(packing.Stranded[0].Explanation, "; ")
	case len(packing.Doubts) > 0:
		result.why = packing.Doubts[0].Unchecked
	}
	return result
}

// checkReplacementsFit refuses to replace a copy that could not be placed again.
func checkReplacementsFit(p *planner, allocs []*cluster.Alloc) {
	sim := fit.NewSimulator(p.snap)
	isGroupRefused := map[groupKey]bool{}
	for _, a := range allocs {
		if isGroupRefused[groupOf(a)] {
			continue
		}
		switch result := simulateReplacement(sim, p.snap, a); {
		case result.fits == cluster.No:
			isGroupRefused[groupOf(a)] = true
			p.refuseUnlessAnyway("%s %s: %s", allocName(a), noReturnReason, result.why)
		case len(result.evictions) > 0:
			p.warn("To place the replacement of %s, Nomad may evict %s.", allocName(a), listAllocs(result.evictions))
		case result.fits == cluster.CannotTell && result.why != "":
			p.warn("drover cannot tell whether a copy of %s can be placed again: it could not check %s.", groupName(a), result.why)
		}
	}
}

// recheckReplacementFits holds a stop back while its copy has nowhere to come back.
func (s *stepRun) recheckReplacementFits() error {
	snap := s.run.executor.latestSnapshot()
	if snap == nil || !snap.Connection.IsCurrent() || s.wasOverridden(noReturnReason) {
		return nil
	}
	a := snap.Alloc(s.Target.ID)
	if a == nil {
		return nil
	}
	if result := simulateReplacement(fit.NewSimulator(snap), snap, a); result.fits == cluster.No {
		return planOutgrown(s.timing.mirrorLag, "it %s: %s", noReturnReason, result.why)
	}
	return nil
}
