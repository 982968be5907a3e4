package watch

import "drover/cluster"

func (s *store) putNode(old, n *cluster.Node, from source) {
	fetch := fetchKey{detail: nodeDetails, id: n.ID}
	hadDetails := old != nil && old.HasDetails
	// A list lacks details, so it must not replace the same write's event.
	if hadDetails && old.ModifyIndex == n.ModifyIndex && from != fromFetch && !s.fetches.has(fetch) {
		return
	}
	if !n.HasDetails {
		if hadDetails && old.Status == n.Status && old.Draining == n.Draining {
			n = withDetailsOf(old, n)
		}
		if from != fromFetch {
			s.fetches.add(fetch)
		}
	}
	if s.keepsEarlierEvents && old != nil && !nodeEventLog.beginAlike(old.Events, n.Events) {
		s.keepNodeEvents(s.earlierEvents(n.ID), old, n)
	}
	s.PutNode(n)
	s.addEvent(describeNodeChange(old, n))
}

// withDetailsOf returns a copy of a listed node with the details of its earlier version.
func withDetailsOf(old, listed *cluster.Node) *cluster.Node {
	n := new(*listed)
	n.HasDetails = true
	n.Drain = old.Drain
	n.StatusSince = old.StatusSince
	n.Events = old.Events
	n.Attributes = old.Attributes
	n.Meta = old.Meta
	n.CSIPlugins = old.CSIPlugins
	n.MaxAllocs = old.MaxAllocs
	n.ComputedClass = old.ComputedClass
	return n
}

func (s *store) dropNode(n *cluster.Node) {
	s.RemoveNode(n.ID)
	cluster.EarlierEventsTable.Remove(s.Builder, n.ID)
	if s.Access.CanReadNodes {
		s.addEvent(nodeEvent(n, "removed from the cluster"))
	}
}
