package rules

import (
	"strings"
	"time"

	"drover/cluster"
)

// wantedWait is how long a node may stay ineligible while blocked work would fit.
const wantedWait = time.Minute

// closer is who made a node ineligible. The lower, the safer it is to undo.
type closer uint8

const (
	byOperator closer = iota
	byDrain
	byRejections
)

type closing struct {
	by closer
	at time.Time
}

// closingOf finds when and why a node became ineligible.
func closingOf(node *cluster.Node) closing {
	var c closing
	if node.LastDrain.Status != "" {
		c = closing{byDrain, node.LastDrain.UpdatedAt}
	}
	for _, e := range node.Events {
		if strings.Contains(e.Message, "marked as ineligible") && !e.Time.Before(c.at) {
			if c = (closing{byOperator, e.Time}); strings.Contains(e.Message, "plan rejections") {
				c.by = byRejections
			}
		}
	}
	c.at = firstSet(c.at, node.StatusSince)
	return c
}

// nodeIneligible reports a ready node that is left closed. Every drain ends so,
// and maintenance takes time, so it is no problem until work needs the node.
func (d *diagnosis) nodeIneligible(node *cluster.Node) {
	if node.Status != cluster.NodeReady || node.Eligible || node.Draining {
		return
	}
	why, wanters := closingOf(node), d.wantersOf(node)
	if len(wanters) == 0 && d.age(why.at) < d.wait(NodeIneligible) {
		return
	}
	f := d.reportNode(NodeIneligible, node, why.at)
	f.Fix = makeEligible(node)
	switch why.by {
	case byDrain:
		f.Summary = "left ineligible by a drain"
		f.say(0, "%s is ineligible: its drain ended %s, and nobody has made it eligible since", node.Name, d.ago(why.at))
	case byRejections:
		f.Summary = "closed after rejected plans"
		f.say(0, "%s is ineligible: Nomad closed it %s after it rejected many plans, which points to bad state on its client", node.Name, d.ago(why.at))
		f.Fix.Summary = "restart or clean the client, then " + f.Fix.Summary
	case byOperator:
		f.Summary = "made ineligible by an operator"
		f.say(0, "%s is ineligible: an operator made it so %s", node.Name, d.ago(why.at))
	}
	if len(wanters) == 0 {
		d.groupWith(f, f.Summary)
		return
	}
	d.explainWanted(f, wanters)
}

func (d *diagnosis) explainWanted(f *Finding, wanters []*blockage) {
	first := wanters[0]
	f.Summary = first.finding.Job.String() + " is blocked and would fit"
	if len(wanters) > 1 {
		f.Summary = "blocked jobs would fit here"
		f.say(0, "%s would fit on it", listOf(len(wanters), func(i int) string { return wanters[i].finding.Job.String() }))
	}
	f.quote(0, first.finding.Causes)
	f.Waiting = true
	for _, b := range wanters {
		// Batch work that merely waits its turn is no reason to end maintenance.
		urgent := b.finding.Severity > Info || b.finding.Waiting
		if urgent && d.age(later(f.Since, b.finding.Since)) >= d.grace.Or(wantedWait) {
			f.Severity, f.Waiting = Warning, false
		}
	}
	if spare := d.spareNode(first.survey); spare.ID != f.NodeID {
		f.explainedBy(findingID(NodeIneligible, spare.ID))
	}
}
