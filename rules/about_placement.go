package rules

import (
	"drover/cluster"
	"drover/fit"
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
	// heldVolume is a volume whose claim keeps the group from being placed, or nil.
	heldVolume *heldVolume
	// nomadsReason is set where Nomad's recorded reason is one that the survey cannot
	// judge, so that a node which seems to have room does not.
	nomadsReason string
}

// hasKnownObstacle reports whether the survey shows why the group fits on no node.
func (b *blockedGroup) hasKnownObstacle() bool {
	return b.survey != nil && !b.survey.HasRoom() && b.nomadsReason == ""
}

// explainIn adds to a finding what keeps the group off each node. See
// fit.Survey.Explain for isKnownClosed.
func (b *blockedGroup) explainIn(f *Finding, depth int, isKnownClosed func(*cluster.Node) bool) {
	if b.heldVolume != nil {
		f.quoteCauses(depth, b.heldVolume.causes)
	}
	var lines []string
	switch {
	case b.nomadsReason != "" && b.survey != nil:
		lines = append([]string{b.nomadsReason}, b.survey.ExplainObstacles()...)
	case b.nomadsReason != "":
		lines = []string{b.nomadsReason}
	case b.survey != nil:
		lines = b.survey.Explain(isKnownClosed)
	}
	for _, line := range append(lines, b.notes...) {
		f.addCause(depth, "%s", line)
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
