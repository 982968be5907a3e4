package rules

import (
	"slices"
	"strings"
	"time"

	"drover/cluster"
)

// downNodes lists the nodes that are down or disconnected, the longest down first.
func (d *diagnosis) downNodes() []*cluster.Node {
	var down []*cluster.Node
	for _, node := range d.snap.Nodes() {
		if node.IsDown() {
			down = append(down, node)
		}
	}
	slices.SortStableFunc(down, func(a, b *cluster.Node) int { return a.StatusSince.Compare(b.StatusSince) })
	return down
}

// foldUnderNodeFault folds a finding about an allocation under its node being
// down, or under a driver of its tasks being unhealthy there.
func (d *diagnosis) foldUnderNodeFault(f *Finding, a *cluster.Alloc) {
	if d.snap.Node(a.NodeID).IsDown() {
		if a.ClientStatus != cluster.ClientFailed {
			f.foldUnder(findingID(NodeDown, a.NodeID))
			d.downNodeSymptoms[a.NodeID] = append(d.downNodeSymptoms[a.NodeID], f)
		}
		return
	}
	if spec, _ := d.snap.SpecOf(a); spec != nil {
		for _, task := range spec.Tasks {
			f.foldUnder(findingID(DriverUnhealthy, driverKey(a.NodeID, task.Driver)))
		}
	}
}

// ineligibleCause is what made a node ineligible. The lower, the safer it is to undo.
type ineligibleCause uint8

const (
	ineligibleByOperator ineligibleCause = iota
	ineligibleByDrain
	ineligibleByPlanRejections
)

// ineligibility is why and since when a node is ineligible.
type ineligibility struct {
	cause ineligibleCause
	since time.Time
}

func ineligibilityOf(node *cluster.Node) ineligibility {
	var latest ineligibility
	if node.LastDrain.Status != "" {
		latest = ineligibility{cause: ineligibleByDrain, since: node.LastDrain.UpdatedAt}
	}
	for _, e := range node.Events {
		if !strings.Contains(e.Message, "marked as ineligible") || e.Time.Before(latest.since) {
			continue
		}
		latest = ineligibility{cause: ineligibleByOperator, since: e.Time}
		if strings.Contains(e.Message, "plan rejections") {
			latest.cause = ineligibleByPlanRejections
		}
	}
	latest.since = firstNonZero(latest.since, node.StatusSince)
	return latest
}

// isSaferToUndo compares by cause, and then prefers the older: a node that was
// drained a moment ago is probably about to be switched off.
func (i ineligibility) isSaferToUndo(other ineligibility) bool {
	if i.cause != other.cause {
		return i.cause < other.cause
	}
	return i.since.Before(other.since)
}
