package rules

import (
	"fmt"
	"strings"

	"drover/cluster"
	"drover/fit"
	"drover/human"
)

// adviseOnBlocked sums up why a group is blocked, and finds the easiest way out.
func (d *diagnosis) adviseOnBlocked(g *groupState, b *blockedGroup, failure cluster.PlacementFailure) (summary string, fix Fix) {
	evalStatusFix := func(summary string) Fix {
		return Fix{Summary: summary, Command: NomadCommand("eval status", g.key.Namespace, b.eval.ID)}
	}
	switch {
	case len(failure.Quotas) > 0:
		return "its quota is used up", evalStatusFix("raise the quota, or free some of it")
	case b.heldVolume != nil:
		return b.heldVolume.summary, b.heldVolume.fix
	case hasReason(failure, reasonWriterClaims) && d.areCSIVolumesUnclaimed(g):
		// To release a claim unblocks no evaluation.
		return "blocked, though its volume is free now", evaluateJobFix(g.key, "have Nomad try again")
	case b.nomadsReason != "" || b.survey == nil || len(b.survey.Sets) == 0:
		summary, advice := adviseOnRecordedFailure(g, b.eval, failure)
		return summary, evalStatusFix(advice)
	}
	closest := b.survey.Sets[0]
	if closest.Obstacle == fit.NoObstacle {
		return "blocked, though " + closest.Nodes[0].Name + " has room now", evaluateJobFix(g.key, "have Nomad try again")
	}
	if spare := d.spareNode(b.survey); spare != nil {
		return spare.Name + " has room but is ineligible", makeEligibleFix(spare)
	}
	if a := b.roomHolder; a != nil {
		return "waits for " + a.JobID + " to stop", waitOrKillFix(a, StopOf(d.snap, a, d.now))
	}
	if b.survey.SetWithObstacle(fit.NodeClosed) != nil && !closest.Obstacle.IsShortage() {
		return adviseOnClosedNodes(b.survey)
	}
	summary, advice := adviseOnObstacles(g, b.survey)
	return summary, evalStatusFix(advice)
}

// adviseOnClosedNodes is for a group that fits only on nodes that drain or are not ready.
func adviseOnClosedNodes(survey *fit.Survey) (summary string, fix Fix) {
	first := survey.SetWithObstacle(fit.NodeClosed)
	state := first.Detail
	var nodes []*cluster.Node
	for _, set := range survey.Sets {
		if set.Obstacle != fit.NodeClosed {
			continue
		}
		nodes = append(nodes, set.Nodes...)
		if set != first {
			state += " or " + set.Detail
		}
	}
	names := listTextFunc(nodes, func(n *cluster.Node) string { return n.Name })
	if len(nodes) > 2 {
		names = human.Count(len(nodes), "node")
	}
	summary = "fits only on " + names + ", which " + human.Plural(len(nodes), "is ", "are ") + state
	node := nodes[0]
	if first.Detail == fit.StateDraining {
		return summary, cancelDrainFix(node, "add a node that it may use, or cancel the drain of "+node.Name)
	}
	return summary, nodeStatusFix(node.ID, "bring "+node.Name+" back, or add a node that it may use")
}

// adviseOnObstacles is for the nodes that come closest. It says so where to cure
// their first obstacle is not enough.
func adviseOnObstacles(g *groupState, survey *fit.Survey) (summary, advice string) {
	set := survey.FindTooSmall()
	if set != nil {
		summary = fmt.Sprintf("needs %s, max %d", set.BriefNeedText(), set.LargestTotal)
		advice = "ask for at most " + set.WithUnit(set.LargestTotal) + ", or add a larger node"
	} else {
		set = survey.Sets[0]
		summary, advice = adviseOnObstacle(g, set)
	}
	if len(set.Further) > 0 {
		summary += fmt.Sprintf(" (+%d more)", len(set.Further))
		advice += "; but " + survey.FurtherText(set)
	}
	return summary, advice
}

func adviseOnObstacle(g *groupState, set *fit.NodeSet) (summary, advice string) {
	switch set.Obstacle {
	case fit.PortTaken:
		summary = set.NeedText() + " is taken"
		advice = "free " + set.NeedText() + ", use a dynamic port, or add a node"
	case fit.DistinctHosts:
		summary = "distinct_hosts: no host is left"
		advice = "add a node, lower the count, or drop distinct_hosts"
	case fit.DistinctProperty:
		summary = "distinct_property: no value is left"
		advice = "add a node with another " + set.Detail + ", or lower the count"
	case fit.MissingDriver, fit.UnhealthyDriver:
		summary = "no node has a working " + set.Detail + " driver"
		advice = "install or repair " + set.Detail + " on a node, or change the task's driver"
	case fit.MissingVolume:
		summary = "no node has volume " + set.Detail
		advice = "offer the host volume " + set.Detail + " on a node, or correct its name"
	case fit.MissingDevice:
		summary = "no node has device " + set.Detail
		advice = "add a node with the device " + set.Detail + ", or correct its name"
	case fit.MissingNetwork:
		summary = "no node has network mode " + set.Detail
		advice = "install the CNI plugins and configuration for " + set.Detail + " on a client, or change the mode"
	case fit.MissingHostNetwork:
		summary = "no node has host network " + set.Detail
		advice = "define the host_network " + set.Detail + " on a client, or correct its name"
	case fit.UnusableVolume:
		summary = "cannot have volume " + set.Detail
		advice = "change the volume " + set.Detail + " or the job's volume block: the volume " + set.Why
	case fit.ShortOfAllocs:
		summary = "node_max_allocs is reached"
		advice = "raise node_max_allocs on a client, or add a node"
	case fit.UnmetConstraint:
		return adviseOnConstraint(g.spec, set)
	case fit.MissingPlugin, fit.UnhealthyPlugin:
		summary = "no node has a working plugin " + set.Detail
		advice = "run or repair the CSI plugin " + set.Detail + " on a node that the job may use"
	case fit.VolumeInUse:
		summary = "volume " + set.Detail + " has its one writer"
		advice = "give the job a volume of its own, or stop the writer"
	case fit.WrongPool:
		summary = "no node in pool " + g.job.NodePool
		advice = "correct the job's node_pool, or add a node to it"
	case fit.WrongDatacenter:
		summary = "no node in datacenter " + strings.Join(g.job.Datacenters, ", ")
		advice = "correct the job's datacenters, or add a node there"
	default:
		mostFree := set.FreeOnNodes[0]
		summary = fmt.Sprintf("needs %s, %d free", set.BriefNeedText(), mostFree)
		advice = fmt.Sprintf("free %s on %s, lower the ask, or add a node", set.WithUnit(set.Need-mostFree), set.Nodes[0].Name)
	}
	return summary, advice
}

func adviseOnConstraint(group *cluster.Group, set *fit.NodeSet) (summary, advice string) {
	bare := func(text string) string {
		return human.Truncate(strings.NewReplacer("${", "", "}", "").Replace(text), 60)
	}
	if implied, ok := fit.ImpliedBy(group, set.Constraint); ok {
		return "no node has " + implied.Needs, implied.Advice
	}
	unknown := set.Unknown
	switch {
	case unknown.Nearest != "":
		return "no node has " + bare(unknown.Name), "write " + unknown.Nearest + " in place of " + unknown.Name
	case unknown.Name != "":
		return "no node has " + bare(unknown.Name), "correct the attribute's name, or add a node that has it"
	}
	return "no node has " + bare(set.ConstraintText()), "relax the constraint, or add a node that meets it"
}
