package fit

import (
	"cmp"
	"slices"

	"drover/cluster"
)

// Add places more copies of a group.
func (s *Simulator) Add(job *cluster.Job, group *cluster.Group, count int) Packing {
	return s.pack(s.nextCopies(job, group, count), nil, nil)
}

// nextCopies gives new copies the lowest indexes that are not in use, as Nomad does.
func (s *Simulator) nextCopies(job *cluster.Job, group *cluster.Group, count int) []Copy {
	isUsed := map[int]bool{}
	for _, r := range s.residentsOfJob(job.Key()) {
		if r.groupName() == group.Name && (r.alloc == nil || !r.alloc.IsMeantToStop()) {
			isUsed[r.index()] = true
		}
	}
	var copies []Copy
	for index := 0; len(copies) < count; index++ {
		if !isUsed[index] {
			copies = append(copies, Copy{Job: job, Group: group, Index: index})
		}
	}
	return copies
}

// Replace ends an allocation of a service or batch job, and places its successor.
func (s *Simulator) Replace(a *cluster.Alloc) Packing {
	s.Release(a)
	c, isRead := s.replacementOf(a)
	if !isRead {
		return Packing{Fits: cluster.CannotTell, Doubts: []Doubt{unreadSpecDoubt(a)}}
	}
	return s.pack([]Copy{c}, nil, nil)
}

func (s *Simulator) replacementOf(a *cluster.Alloc) (c Copy, isRead bool) {
	job := s.snap.Job(a.JobKey())
	group := job.Group(a.Group)
	return Copy{Job: job, Group: group, Index: max(0, a.NameIndex()), Replaces: a}, group != nil
}

func unreadSpecDoubt(a *cluster.Alloc) Doubt {
	return Doubt{Job: a.JobKey(), Group: cluster.Qualify(a.JobID+"."+a.Group, a.Namespace), Unchecked: uncheckedSpec}
}

// Drain closes some nodes and moves their services to the others, after what the drains
// under way are moving. Batch work is awaited, and system work stays behind.
func (s *Simulator) Drain(nodeIDs []string) Packing {
	for _, id := range nodeIDs {
		s.MarkDraining(id)
	}
	services, unread := s.takeWork(nodeIDs, cluster.ServiceJob)
	return s.move(services, unread, nil)
}

// move packs copies after those of the drains under way.
func (s *Simulator) move(copies []Copy, unread []Doubt, later []Copy) Packing {
	earlier, _ := s.takeWork(s.snap.DrainingNodeIDs(), cluster.ServiceJob)
	packing := s.pack(copies, earlier, later)
	packing.Doubts = append(packing.Doubts, unread...)
	packing.setFits()
	return packing
}

// takeWork removes the work of one type from some nodes, and returns what replaces it.
func (s *Simulator) takeWork(nodeIDs []string, jobType cluster.JobType) (copies []Copy, unread []Doubt) {
	for _, id := range nodeIDs {
		node := s.snap.Node(id)
		if node == nil {
			continue
		}
		for _, r := range s.stateOf(node).residents {
			if r.alloc == nil {
				if r.placement.Job.Type == jobType && s.stateOf(node).closed != "" {
					s.unplace(r.placement)
					copies = append(copies, r.placement.Copy)
				}
				continue
			}
			if r.alloc.JobType != jobType || !s.needsReplacement(r.alloc) {
				continue
			}
			s.Release(r.alloc)
			c, isRead := s.replacementOf(r.alloc)
			if isRead {
				copies = append(copies, c)
			} else if doubt := unreadSpecDoubt(r.alloc); !slices.Contains(unread, doubt) {
				unread = append(unread, doubt)
			}
		}
	}
	return copies, unread
}

func (s *Simulator) needsReplacement(a *cluster.Alloc) bool {
	job := s.snap.Job(a.JobKey())
	return job != nil && !job.Stop && !a.IsMeantToStop() && a.NextID == ""
}

// Roll drains nodes in turn, and opens each again before the next. It returns a Packing for
// each. What the later ones find depends on where the simulator put the earlier work, so
// check each node again when its turn comes.
func (s *Simulator) Roll(nodeIDs []string) []Packing {
	packings := make([]Packing, len(nodeIDs))
	for i, id := range nodeIDs {
		packings[i] = s.Drain([]string{id})
		node := s.snap.Node(id)
		if node == nil {
			continue
		}
		for _, r := range s.stateOf(node).residents {
			if r.alloc != nil && r.alloc.JobType != cluster.SystemJob {
				s.Release(r.alloc)
			}
		}
		s.setClosed(node, "")
	}
	return packings
}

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
		var nodeIDs []string
		for _, node := range nodes {
			nodeIDs = append(nodeIDs, node.ID)
			s.setClosed(node, stateLost)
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
	if l.Fits == cluster.Yes && (!snap.Access.AllNamespaces || len(snap.Incomplete()) > 0) {
		l.Fits = cluster.CannotTell
		l.Doubts = append(l.Doubts, Doubt{Unchecked: "work that drover cannot see"})
	}
	isStrandedService := func(e Eviction) bool { return e.Alloc.JobType == cluster.ServiceJob && e.HasRoom == cluster.No }
	switch {
	case slices.ContainsFunc(l.Evictions, isStrandedService):
		l.Fits = cluster.No
	case len(l.Evictions) > 0 && l.Fits == cluster.Yes:
		l.Fits = cluster.CannotTell
		l.Doubts = append(l.Doubts, doubtOf(&l.Evictions[0].For, "which work Nomad evicts for it"))
	}
}

// MaxHeadroom is where Headroom stops counting.
const MaxHeadroom = 10_000

// Headroom is how many more copies of a group fit without evicting anything.
type Headroom struct {
	Sure int
	// Possible includes those for which Unchecked could not be checked.
	Possible  int
	Unchecked string
	// Limit says what keeps one more off each node. It is empty at MaxHeadroom.
	Limit []string
}

// Headroom leaves the simulator as it was.
func (s *Simulator) Headroom(job *cluster.Job, group *cluster.Group) Headroom {
	if !s.snap.Access.CanReadNodes {
		return Headroom{Unchecked: uncheckedNodes}
	}
	var room Headroom
	s.Try(func() {
		// The drains under way have first call on the room.
		earlier, _ := s.takeWork(s.snap.DrainingNodeIDs(), cluster.ServiceJob)
		s.placeAll(&Packing{}, moversOf(earlier, true), fullestFirst, 0)
		copies := s.nextCopies(job, group, MaxHeadroom)
		if limits := s.distinctLimitsOf(job, group); limits != nil && len(limits.properties) > 1 {
			room.Unchecked = "the order in which Nomad meets several distinct_property constraints"
		}
		for i := range copies {
			state, result := s.pickNode(&copies[i], fullestFirst)
			if state == nil {
				room.Limit = s.explain(&copies[i])
				return
			}
			s.place(&copies[i], state)
			room.Unchecked = cmp.Or(room.Unchecked, result.Unchecked)
			room.Possible++
			if room.Unchecked == "" {
				room.Sure++
			}
		}
	})
	return room
}

// Remove takes some nodes away for good, and moves their services to the others.
func (s *Simulator) Remove(nodes []*cluster.Node) {
	var nodeIDs []string
	for _, node := range nodes {
		nodeIDs = append(nodeIDs, node.ID)
		s.setClosed(node, stateLost)
	}
	s.Drain(nodeIDs)
}
