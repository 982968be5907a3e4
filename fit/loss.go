package fit

import (
	"slices"

	"drover/cluster"
)

// Loss is what would follow if some nodes failed at once.
type Loss struct {
	// Packing is that of their services. It does not fit if it strands an evicted service.
	Packing
	Services int
	// System work ends with its node. Batch work starts again wherever it finds room, or
	// waits. Neither decides whether the loss fits.
	System, Batch []*cluster.Alloc
}

// Lose takes some nodes away, and leaves the simulator as it was.
func (s *Simulator) Lose(nodes []*cluster.Node) Loss {
	var loss Loss
	s.Try(func() {
		nodeIDs := s.markLost(nodes)
		for _, node := range nodes {
			loss.noteUnmoved(s.stateOf(node).residents)
		}
		services, unread := s.takeWork(nodeIDs, cluster.ServiceJob)
		batch, _ := s.takeWork(nodeIDs, cluster.BatchJob)
		loss.Services = len(services)
		isNeverReplaced := func(c Copy) bool { return c.Group.Disconnect.IsNeverReplaced }
		loss.Packing = s.move(slices.DeleteFunc(slices.Clone(services), isNeverReplaced), unread, batch)
		for _, m := range moversOf(services, false) {
			if isNeverReplaced(*m.first()) {
				const reason = "its disconnect block forbids a replacement"
				loss.Stranded = append(loss.Stranded, Stranded{Copy: *m.first(), Count: len(m.copies), IsPinned: true, Reason: reason})
			}
		}
	})
	loss.setVerdict(s.snap)
	return loss
}

func (s *Simulator) markLost(nodes []*cluster.Node) (ids []string) {
	for _, node := range nodes {
		ids = append(ids, node.ID)
		s.setClosed(node, stateLost)
	}
	return ids
}

func (l *Loss) noteUnmoved(residents []resident) {
	for _, r := range residents {
		switch {
		case r.alloc == nil || r.alloc.IsMeantToStop():
		case r.alloc.JobType.RunsOnEveryNode():
			l.System = append(l.System, r.alloc)
		case r.alloc.JobType == cluster.BatchJob:
			l.Batch = append(l.Batch, r.alloc)
		}
	}
}

func (l *Loss) setVerdict(snap *cluster.Snapshot) {
	l.setFits()
	if l.Fits == cluster.Yes && !isAllVisible(snap) {
		l.Fits = cluster.CannotTell
		l.Doubts = append(l.Doubts, Doubt{Unchecked: uncheckedWork})
	}
	switch {
	case slices.ContainsFunc(l.Evictions, Eviction.StrandsService):
		l.Fits = cluster.No
	case len(l.Evictions) > 0 && l.Fits == cluster.Yes:
		l.Fits = cluster.CannotTell
		l.Doubts = append(l.Doubts, doubtOf(&l.Evictions[0].For, "which work Nomad evicts for it"))
	}
	if l.Fits == cluster.No {
		l.Doubts = slices.DeleteFunc(l.Doubts, Doubt.isAboutOrder)
	}
}

func isAllVisible(snap *cluster.Snapshot) bool {
	return snap.Access.AllNamespaces && len(snap.Incomplete()) == 0
}
