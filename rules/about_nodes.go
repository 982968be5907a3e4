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
	since := make(map[*cluster.Node]time.Time, len(down))
	for _, node := range down {
		since[node] = d.downSince(node)
	}
	slices.SortStableFunc(down, func(a, b *cluster.Node) int { return since[a].Compare(since[b]) })
	return down
}

// heartbeatMissedMessage is the node event for a missed heartbeat. A down node gets one,
// and a disconnected node another each time that a heartbeat is due.
const heartbeatMissedMessage = "Node heartbeat missed"

// downSince is when a node went down or disconnected. Each further miss moves a
// disconnected node's StatusSince, so its unknown allocations give the time.
func (d *diagnosis) downSince(node *cluster.Node) time.Time {
	since := node.StatusSince
	for _, a := range d.snap.NodeAllocs(node.ID) {
		if a.ClientStatus == cluster.ClientUnknown {
			since = earlier(since, a.Modified)
		}
	}
	return since
}

func isReregistration(e cluster.NodeEvent) bool {
	return containsAnyOf(e.Message, "reregistered", "re-registered")
}

// clientBackSince is when an allocation's client last came back from being down or disconnected, or zero.
func (d *diagnosis) clientBackSince(a *cluster.Alloc) time.Time {
	var since time.Time
	if node := d.snap.Node(a.NodeID); node != nil {
		for _, e := range node.Events {
			if isReregistration(e) {
				since = later(since, e.Time)
			}
		}
	}
	for _, t := range a.Tasks {
		if e, ok := t.LastEvent(taskReconnected); ok {
			since = later(since, e.Time)
		}
	}
	return since
}

// setSeverityAfterWaitForClient is setSeverityAfterWait for what an allocation's client
// should end. A client that was away could not, so its wait runs from its return.
func (d *diagnosis) setSeverityAfterWaitForClient(f *Finding, severity Severity, a *cluster.Alloc) {
	untilReturn := later(f.Since, d.clientBackSince(a)).Sub(f.Since)
	d.setSeverityAfter(f, severity, untilReturn+d.waitOf(f.Rule))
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
