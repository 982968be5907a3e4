package rules

import (
	"fmt"
	"strings"

	"drover/cluster"
	"drover/fit"
	"drover/human"
)

// maxFitChecks bounds the pairs of group and node that one evaluation checks.
// Beyond it, findings quote Nomad's own reason.
const maxFitChecks = 150_000

// placements is what one evaluation knows of work that cannot be placed.
type placements struct {
	blocked []*blockedGroup

	// These are made on first use.
	simulator  *fit.Simulator
	surveys    map[string]*fit.Survey // by Simulator.SurveyKey
	spareNodes map[*fit.Survey]*cluster.Node
	fitChecks  int
}

// blockedGroup is a group that Nomad cannot place.
type blockedGroup struct {
	finding *Finding
	eval    *cluster.Eval
	survey  *fit.Survey // nil where nodes or the spec are unknown
	notes   []string    // what the survey cannot show
	// roomHolder is an allocation that is stopping, and holds the room that is needed.
	roomHolder *cluster.Alloc
}

// hasKnownObstacle reports whether the survey shows why the group fits on no node.
func (b *blockedGroup) hasKnownObstacle() bool { return b.survey != nil && !b.survey.HasRoom() }

// explainIn adds to a finding what keeps the group off each node. See
// fit.Survey.Explain for isKnownClosed.
func (b *blockedGroup) explainIn(f *Finding, depth int, isKnownClosed func(*cluster.Node) bool) {
	if b.survey != nil {
		for _, line := range b.survey.Explain(isKnownClosed) {
			f.addCause(depth, "%s", line)
		}
	}
	for _, note := range b.notes {
		f.addCause(depth, "%s", note)
	}
}

// simulator is shared by all rules, so none may change its view of the cluster.
func (d *diagnosis) simulator() *fit.Simulator {
	p := &d.placements
	if p.simulator == nil {
		p.simulator = fit.NewSimulator(d.snap)
		p.surveys = map[string]*fit.Survey{}
		p.spareNodes = map[*fit.Survey]*cluster.Node{}
	}
	return p.simulator
}

// surveyNodes checks a group on every node, or returns nil if that cannot be done.
// Groups that ask for the same, such as the children of one job, share the result.
func (d *diagnosis) surveyNodes(g *groupState) *fit.Survey {
	nodesMayBeUnread := len(d.snap.Nodes()) == 0 && len(d.snap.Incomplete()) > 0
	if g.spec == nil || !d.snap.Access.CanReadNodes || nodesMayBeUnread {
		return nil
	}
	p := &d.placements
	key := d.simulator().SurveyKey(g.job, g.spec)
	survey := p.surveys[key]
	if survey == nil && p.fitChecks < maxFitChecks {
		survey = d.simulator().Survey(g.job, g.spec)
		p.surveys[key] = survey
		p.fitChecks += len(d.snap.Nodes())
	}
	return survey
}

// spareNode picks, of the ineligible nodes on which a blocked group would fit, the
// safest to make eligible. It returns nil if there is none.
func (d *diagnosis) spareNode(survey *fit.Survey) *cluster.Node {
	candidates := survey.FindClosed(fit.StateIneligible)
	if candidates == nil {
		return nil
	}
	if spare, ok := d.placements.spareNodes[survey]; ok {
		return spare
	}
	spare := candidates.Nodes[0]
	safest := ineligibilityOf(spare)
	for _, node := range candidates.Nodes[1:] {
		if why := ineligibilityOf(node); why.isSaferToUndo(safest) {
			spare = node
			safest = why
		}
	}
	d.placements.spareNodes[survey] = spare
	return spare
}

// adviseOnBlocked sums up why a group is blocked, and finds the easiest way out.
func (d *diagnosis) adviseOnBlocked(g *groupState, b *blockedGroup, failure cluster.PlacementFailure) (summary string, fix Fix) {
	evalStatusFix := func(summary string) Fix {
		return Fix{Summary: summary, Command: NomadCommand("eval status", g.key.Namespace, b.eval.ID)}
	}
	nomadsSummary := func() string { return human.Truncate(placementFailureText(b.eval, failure), 60) }
	if len(failure.Quotas) > 0 {
		return "its quota is used up", evalStatusFix("raise the quota, or free some of it")
	}
	if b.survey == nil || len(b.survey.Sets) == 0 {
		return nomadsSummary(), evalStatusFix("lower the ask, relax the constraint or add capacity")
	}
	closest := b.survey.Sets[0]
	if closest.Obstacle == fit.NoObstacle {
		if closest.Unchecked != "" {
			return nomadsSummary(), evalStatusFix("check " + closest.Unchecked)
		}
		return "blocked, though " + closest.Nodes[0].Name + " has room now", evaluateJobFix(g.key, "have Nomad try again")
	}
	if spare := d.spareNode(b.survey); spare != nil {
		return spare.Name + " has room but is ineligible", makeEligibleFix(spare)
	}
	if a := b.roomHolder; a != nil {
		return "waits for " + a.JobID + " to stop", waitOrKillFix(a, StopOf(d.snap, a, d.now))
	}
	if closed := b.survey.Find(fit.NodeClosed); closed != nil && !closest.Obstacle.IsShortage() {
		node := closed.Nodes[0]
		summary = "fits only on " + node.Name + ", which is " + closed.Detail
		if closed.Detail == fit.StateDraining {
			return summary, cancelDrainFix(node, "add a node that it may use, or cancel the drain of "+node.Name)
		}
		return summary, nodeStatusFix(node.ID, "bring "+node.Name+" back, or add a node that it may use")
	}
	if small := b.survey.FindTooSmall(); small != nil {
		summary = fmt.Sprintf("needs %s, max %d", small.BriefNeedText(), small.LargestTotal)
		return summary, evalStatusFix("ask for at most " + small.WithUnit(small.LargestTotal) + ", or add a larger node")
	}
	summary, advice := adviseOnObstacle(g.job, closest)
	return summary, evalStatusFix(advice)
}

func adviseOnObstacle(job *cluster.Job, set *fit.NodeSet) (summary, advice string) {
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
	case fit.UnmetConstraint:
		constraint := strings.NewReplacer("${", "", "}", "").Replace(set.ConstraintText())
		summary = "no node has " + human.Truncate(constraint, 60)
		advice = "relax the constraint, or add a node that meets it"
	case fit.WrongPool:
		summary = "no node in pool " + job.NodePool
		advice = "correct the job's node_pool, or add a node to it"
	case fit.WrongDatacenter:
		summary = "no node in datacenter " + strings.Join(job.Datacenters, ", ")
		advice = "correct the job's datacenters, or add a node there"
	default:
		mostFree := set.FreeOnNodes[0]
		summary = fmt.Sprintf("needs %s, %d free", set.BriefNeedText(), mostFree)
		advice = fmt.Sprintf("free %s on %s, lower the ask, or add a node", set.WithUnit(set.Need-mostFree), set.Nodes[0].Name)
	}
	return summary, advice
}
