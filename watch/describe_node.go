package watch

import (
	"drover/cluster"
	"drover/human"
)

func nodeEvent(n *cluster.Node, text string) cluster.Event {
	return cluster.Event{Subject: n.Subject(), NodeID: n.ID, NodeName: n.Name, Text: text}
}

func describeNodeChange(old, n *cluster.Node) cluster.Event {
	if old == nil {
		return nodeEvent(n, "joined the cluster")
	}
	var changes changeList
	if n.Status != old.Status {
		changes.add(string(n.Status))
		changes.hasProblem = n.IsDown()
	}
	switch {
	case n.Draining != old.Draining || !n.LastDrain.StartedAt.Equal(old.LastDrain.StartedAt):
		changes.add(drainText(n))
	case n.Drain != nil && old.Drain != nil && !n.Drain.ForceAt.Equal(old.Drain.ForceAt):
		changes.add("drain changed" + deadlineText(n.Drain))
	case n.Eligible && !old.Eligible:
		changes.add("made eligible")
	case !n.Eligible && old.Eligible:
		changes.add("made ineligible")
	}
	for _, driver := range n.Drivers {
		before, ok := old.Driver(driver.Name)
		if !ok || before.Healthy == driver.Healthy {
			continue
		}
		if driver.Healthy {
			changes.add("driver " + driver.Name + " healthy")
		} else {
			changes.addProblem("driver " + driver.Name + " unhealthy" + colonPrefixed(driver.Description))
		}
	}
	event := nodeEvent(n, changes.text())
	event.IsProblem = changes.hasProblem
	return event
}

func drainText(n *cluster.Node) string {
	switch {
	case n.Draining:
		return "drain started" + deadlineText(n.Drain) + colonPrefixed(n.LastDrain.Meta[cluster.DrainMessageKey])
	case n.LastDrain.Status == cluster.DrainCanceled:
		return "drain cancelled"
	}
	return "Nomad calls the drain complete"
}

func deadlineText(d *cluster.Drain) string {
	switch {
	case d == nil:
		return ""
	case d.Deadline < 0:
		return ", forced"
	case d.Deadline == 0:
		return ", no deadline"
	}
	return ", deadline " + human.Duration(d.Deadline)
}
