package fit

import (
	"slices"

	"drover/cluster"
)

// Add places more copies of a group, after what the drains under way are moving.
func (s *Simulator) Add(job *cluster.Job, group *cluster.Group, count int) Packing {
	var doubts []Doubt
	if unchecked := s.describeDisplaced(job); unchecked != "" && count > 0 {
		doubts = append(doubts, doubtOf(anyCopy(job, group), unchecked))
	}
	return s.move(s.nextCopies(job, group, count), doubts, nil)
}

// describeDisplaced names a copy that a change of count may move, or is empty. Nomad
// checks each of the job's copies against its node again, and replaces those that fail.
func (s *Simulator) describeDisplaced(job *cluster.Job) (unchecked string) {
	for _, r := range s.residentsOfJob(job.Key()) {
		if a := r.alloc; a != nil && !a.IsMeantToStop() && s.mayBeDisplaced(a) {
			return "the room for " + a.QualifiedName() + ", which a new count may move off " + a.NodeLabel()
		}
	}
	return ""
}

func (s *Simulator) mayBeDisplaced(a *cluster.Alloc) (isUnsuited bool) {
	node := s.snap.Node(a.NodeID)
	c, isRead := s.replacementOf(a)
	if !isRead || node == nil || node.Status != cluster.NodeReady || node.Draining {
		return false
	}
	state := s.stateOf(node)
	// Nomad counts the copy's own volumes towards the limit.
	for _, wanted := range c.Group.Volumes {
		if volume := s.snap.CSIVolumeOf(c.Job.Key(), wanted, c.Index); volume != nil && s.isAtVolumeLimit(volume.PluginID, state) {
			return true
		}
	}
	s.Try(func() {
		s.Release(a)
		result := s.checkNode(&c, node)
		isUnsuited = (result.Fits == cluster.No && result.Obstacle != NodeClosed) || s.hasUnevenCollision(c.Group, state)
	})
	return isUnsuited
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
	packing := s.pack([]Copy{c}, nil, nil)
	if KeepsOldVersion(s.snap, a) {
		packing.addDoubt(doubtOf(&c, uncheckedOldSpec))
		packing.setFits()
	}
	return packing
}

func (s *Simulator) replacementOf(a *cluster.Alloc) (c Copy, isRead bool) {
	job := s.snap.Job(a.JobKey())
	group := job.Group(a.Group)
	if group != nil && KeepsOldVersion(s.snap, a) {
		group = groupAsPlaced(a, group)
	}
	return Copy{Job: job, Group: group, Index: max(0, a.NameIndex()), Replaces: a}, group != nil
}

// KeepsOldVersion reports whether Nomad would replace an allocation with one of an older version
// than the job's. It does while the group's canaries are not promoted, even if their deployment has failed.
func KeepsOldVersion(snap *cluster.Snapshot, a *cluster.Alloc) bool {
	job := snap.Job(a.JobKey())
	if job == nil || job.Spec == nil || a.Canary || a.JobVersion >= job.Spec.Version {
		return false
	}
	d := snap.LatestDeployment(job.Key())
	return d != nil && d.JobVersion == job.Spec.Version && slices.ContainsFunc(d.Groups, func(g cluster.DeploymentGroup) bool {
		return g.Name == a.Group && g.AwaitsPromotion()
	})
}

// groupAsPlaced is an allocation's own group, or else the current one with the room that the allocation holds.
func groupAsPlaced(a *cluster.Alloc, current *cluster.Group) *cluster.Group {
	if a.Spec != nil {
		return a.Spec
	}
	if !a.TasksKnown {
		return current
	}
	group := *current
	group.Requested.MemoryMB = a.Resources.MemoryMB
	group.Requested.DiskMB = a.Resources.DiskMB
	// What an allocation holds includes the MHz of its cores.
	if a.Resources.Cores == 0 {
		group.Requested.CPU = a.Resources.CPU
	}
	group.Requested.Cores = a.Resources.Cores
	return &group
}

func unreadSpecDoubt(a *cluster.Alloc) Doubt {
	return Doubt{Job: a.JobKey(), Group: a.JobKey().GroupName(a.Group), Unchecked: uncheckedSpec}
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
func (s *Simulator) move(copies []Copy, doubts []Doubt, later []Copy) Packing {
	earlier, _ := s.takeWork(s.snap.DrainingNodeIDs(), cluster.ServiceJob)
	packing := s.pack(copies, earlier, later)
	packing.Doubts = append(packing.Doubts, doubts...)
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
			doubt := unreadSpecDoubt(r.alloc)
			if isRead {
				copies = append(copies, c)
				doubt.Unchecked = uncheckedOldSpec
			}
			if (!isRead || KeepsOldVersion(s.snap, r.alloc)) && !slices.Contains(unread, doubt) {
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
