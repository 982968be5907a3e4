package actions

import (
	"drover/cluster"
	"drover/rules"
)

// StopDuplicate stops one of two copies that are both meant to run.
type StopDuplicate struct{ Alloc, Keep string }

var stopDuplicateAction = declare(declaration[StopDuplicate]{name: "stop-duplicate"})

func (d StopDuplicate) plan(p *planner) {
	pair := p.findAllocs(d.Alloc, d.Keep)
	p.setTitle("Stop the extra copy %s", nameOrCountAllocs(pair[:min(1, len(pair))]))
	if len(pair) < 2 {
		p.refuse("it takes two allocations to make a duplicate")
		return
	}
	extra := pair[0]
	keep := pair[1]
	if why := whyNotDuplicates(extra, keep); why != "" {
		p.refuse("%s", why)
	}
	t := p.addTarget(Target(extra.Subject()))
	args := Args{Job: extra.JobID, Node: extra.NodeID, Alloc: keep.ID}
	p.addStep(Step{
		Op: OpStopDuplicate, Target: t, Args: args,
		Summary: cleanf("stop %s on %s", t, extra.NodeName),
		Command: rules.NomadCommand("alloc stop", extra.Namespace, extra.ID),
	})
	args.Timeout = Duration(rules.LongestStop(p.groupSpec(extra)) + waitMargin)
	p.addStep(Step{
		Op: OpAwaitEnd, Target: t, Args: args,
		Summary: cleanf("wait for %s to report that it has ended", extra.NodeName),
	})
	p.addConsequence("%s on %s goes on running. Nomad places another copy only if the group is then below its count.",
		Target(keep.Subject()), keep.NodeName)
}

func whyNotDuplicates(extra, keep *cluster.Alloc) string {
	switch {
	case extra.JobKey() != keep.JobKey() || extra.Name != keep.Name:
		return "the two are not copies of the same work"
	case !isMeantToRun(extra):
		return "the extra copy is no longer meant to run"
	case keep.IsMeantToStop() || keep.ShouldMigrate || keep.ClientStatus != cluster.ClientRunning:
		return "the copy to be kept is no longer running and meant to"
	}
	return ""
}
