package rules

import (
	"time"

	"drover/cluster"
	"drover/fit"
)

// NodeIneligible reports a ready node that is left closed to new work. Every drain
// ends so, and maintenance takes time, so it is no problem until work needs the node.
const NodeIneligible Rule = "node-ineligible"

var nodeIneligibleRule = Definition{
	Rule:  NodeIneligible,
	Title: "node ineligible",
	Wait:  time.Hour,
	newChecks: func(d *diagnosis) checks {
		c := &nodeIneligibleCheck{diagnosis: d}
		return checks{node: c.checkNode}
	},
}

// neededNodeWait is how long a node may stay ineligible while blocked work would fit.
const neededNodeWait = time.Minute

type nodeIneligibleCheck struct {
	*diagnosis
	blockedByNodeID map[string][]*blockedGroup // made on first use
}

func (c *nodeIneligibleCheck) checkNode(node *cluster.Node) {
	if node.Status != cluster.NodeReady || node.Eligible || node.Draining {
		return
	}
	why := ineligibilityOf(node)
	wouldFit := c.blockedGroupsThatFit(node)
	if len(wouldFit) == 0 && c.age(why.since) < c.waitOf(NodeIneligible) {
		return
	}
	f := c.reportNode(NodeIneligible, node, why.since)
	f.Fix = makeEligibleFix(node)
	when := c.agoText(why.since)
	switch why.cause {
	case ineligibleByDrain:
		f.Summary = "left ineligible by a drain"
		f.addCause(0, "%s is ineligible: its drain ended %s, and nobody has made it eligible since", node.Name, when)
	case ineligibleByPlanRejections:
		f.Summary = "closed after rejected plans"
		f.addCause(0, "%s is ineligible: Nomad closed it %s after it rejected many plans, "+
			"which points to bad state on its client", node.Name, when)
		f.Fix.Summary = "restart or clean the client, then " + f.Fix.Summary
	case ineligibleByOperator:
		f.Summary = "made ineligible by an operator"
		f.addCause(0, "%s is ineligible: an operator made it so %s", node.Name, when)
	}
	if len(wouldFit) == 0 {
		c.foldWithSameKey(f, f.Summary)
		return
	}
	c.explainNeeded(f, wouldFit)
}

// blockedGroupsThatFit lists the blocked groups that would fit on an ineligible
// node. Of groups that share a survey it lists only the first few.
func (c *nodeIneligibleCheck) blockedGroupsThatFit(node *cluster.Node) []*blockedGroup {
	if c.blockedByNodeID != nil {
		return c.blockedByNodeID[node.ID]
	}
	c.blockedByNodeID = map[string][]*blockedGroup{}
	groupsBySurvey := map[*fit.Survey]int{}
	for _, b := range c.placements.blocked {
		ineligible := b.survey.FindClosed(fit.StateIneligible)
		if ineligible == nil || !b.hasKnownObstacle() || groupsBySurvey[b.survey] == maxNamed {
			continue
		}
		groupsBySurvey[b.survey]++
		for _, spare := range ineligible.Nodes {
			c.blockedByNodeID[spare.ID] = append(c.blockedByNodeID[spare.ID], b)
		}
	}
	return c.blockedByNodeID[node.ID]
}

// explainNeeded adds the work that waits for the node, and sets the severity by it.
func (c *nodeIneligibleCheck) explainNeeded(f *Finding, wouldFit []*blockedGroup) {
	first := wouldFit[0]
	f.Summary = first.finding.Job.String() + " is blocked and would fit"
	if len(wouldFit) > 1 {
		f.Summary = "blocked jobs would fit here"
		jobs := listTextFunc(wouldFit, func(b *blockedGroup) string { return b.finding.Job.String() })
		f.addCause(0, "%s would fit on it", jobs)
	}
	f.quoteCauses(0, first.finding.Causes)
	f.IsWithinWait = true
	for _, b := range wouldFit {
		// Batch work that merely waits its turn is no reason to end maintenance.
		isUrgent := b.finding.Severity > Info || b.finding.IsWithinWait
		neededSince := later(f.Since, b.finding.Since)
		if isUrgent && c.age(neededSince) >= c.grace.Or(neededNodeWait) {
			f.Severity = Warning
			f.IsWithinWait = false
		}
	}
	if spare := c.spareNode(first.survey); spare.ID != f.NodeID {
		f.foldUnder(findingID(NodeIneligible, spare.ID))
	}
}
