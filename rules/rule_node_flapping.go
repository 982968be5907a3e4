package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// NodeFlapping reports a node that keeps missing its heartbeats and coming back. Each
// time Nomad replaces its work, and between times it looks healthy.
const NodeFlapping Rule = "node-flapping"

var nodeFlappingRule = Definition{
	Rule:      NodeFlapping,
	Title:     "node flapping",
	Wait:      time.Minute,
	newChecks: func(d *diagnosis) checks { return checks{node: d.checkNodeFlapping} },
}

const (
	// flapWindow is how long an outage counts. Nomad's ten events hold at most five; history has more.
	flapWindow = time.Hour
	// minFlaps is more than a reboot that has to be repeated.
	minFlaps = 3
	// flapQuietTime is the least time that a node must stay up for its finding to calm.
	flapQuietTime = 15 * time.Minute
)

func (d *diagnosis) checkNodeFlapping(node *cluster.Node) {
	outages := d.recentOutages(node)
	if len(outages) < minFlaps {
		return
	}
	last := outages[len(outages)-1]
	f := d.reportNode(NodeFlapping, node, outages[0])
	f.Summary = fmt.Sprintf("fell silent %d times in %s", len(outages), d.ageText(outages[0]))
	f.addCause(0, "%s has missed its heartbeats and come back %d times in %s, last %s",
		node.Name, len(outages), d.ageText(outages[0]), d.agoText(last))
	if lost := d.allocsLostSince(node, outages[0]); len(lost) > 0 {
		var names []string
		for _, a := range lost {
			f.addAlloc(a)
			names = append(names, a.QualifiedName())
		}
		slices.Sort(names)
		f.addCause(1, "that cost %s, which Nomad gave up as lost: %s",
			human.Count(len(lost), "allocation"), listText(slices.Compact(names)))
	}
	f.addCause(1, "its agent may be restarting or starved of CPU or memory, or its route to the servers may drop")
	const investigate = "read its agent's log, and check its load and network"
	f.Fix = nodeStatusFix(node.ID, investigate)
	if d.canCloseNode(node) {
		f.Fix = closeNodeFix(node, investigate)
	}
	// Outages that all fall within the wait are one event.
	isRepeated := last.Sub(outages[0]) >= d.waitOf(NodeFlapping)
	hasCalmed := d.age(last) > max(flapQuietTime, longestGap(outages))
	if node.Eligible && isRepeated && !hasCalmed {
		f.Severity = Warning
	}
	f.foldUnder(findingID(NodeDown, node.ID))
	d.foldIneligibleUnder(f)
	d.foldFlappingTogether(f)
}

// foldFlappingTogether makes one row of several nodes, since the fault is then likelier
// to be in what they share.
func (d *diagnosis) foldFlappingTogether(f *Finding) {
	const key = string(NodeFlapping)
	if first := d.firstByKey[key]; first != nil && first.Summary != severalFlapSummary {
		first.Summary = severalFlapSummary
		first.addCause(0, "other nodes flap too, so look first at the servers and the network")
		first.Fix = serverMembersFix("check the servers' load and the network; a longer heartbeat_grace hides short gaps")
	}
	d.foldAcrossRules(f, key)
}

const severalFlapSummary = "several nodes keep falling silent"

// recentOutages lists when each outage of the last hour began, oldest first. It leaves
// out those of a node that was closed for maintenance.
func (d *diagnosis) recentOutages(node *cluster.Node) []time.Time {
	var outages, reconnections []time.Time
	var isClosed bool
	var previousMiss time.Time // zero once the node has come back
	for _, e := range d.snap.AllNodeEvents(node) {
		switch {
		case e.Message == heartbeatMissedMessage && d.age(e.Time) <= flapWindow:
			if !previousMiss.IsZero() && reconnections == nil {
				reconnections = d.reconnectionTimes(node)
			}
			isBetween := func(t time.Time) bool { return t.After(previousMiss) && t.Before(e.Time) }
			if !isClosed && (previousMiss.IsZero() || slices.ContainsFunc(reconnections, isBetween)) {
				outages = append(outages, e.Time)
			}
			previousMiss = e.Time
		case isReregistration(e):
			previousMiss = time.Time{}
		case containsAnyOf(e.Message, "marked as ineligible", "drain strategy set"):
			isClosed = true
		case strings.Contains(e.Message, "marked as eligible"), e.Message == "Node drain disabled", e.Message == cluster.NodeEventsMissing:
			isClosed = false
		}
	}
	return outages
}

// reconnectionTimes lists when a disconnected node came back. Only its tasks record that.
func (d *diagnosis) reconnectionTimes(node *cluster.Node) []time.Time {
	times := []time.Time{}
	for _, a := range d.snap.NodeAllocs(node.ID) {
		for i := range a.Tasks {
			for _, e := range d.snap.WithEarlierEvents(a, a.Tasks[i]).Events {
				if e.Type == taskReconnected {
					times = append(times, e.Time)
				}
			}
		}
	}
	return times
}

const taskReconnected cluster.TaskEventType = "Reconnected"

// allocsLostSince goes by the description, since a lost allocation reads complete once
// its node has come back and stopped it.
func (d *diagnosis) allocsLostSince(node *cluster.Node, since time.Time) []*cluster.Alloc {
	var lost []*cluster.Alloc
	for _, a := range d.snap.NodeAllocs(node.ID) {
		if strings.Contains(a.DesiredDescription, "is lost since") && !a.Modified.Before(since) {
			lost = append(lost, a)
		}
	}
	return lost
}

func longestGap(times []time.Time) time.Duration {
	var longest time.Duration
	for i := 1; i < len(times); i++ {
		longest = max(longest, times[i].Sub(times[i-1]))
	}
	return longest
}
