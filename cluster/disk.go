package cluster

import (
	"slices"

	"drover/human"
)

// A replacement takes over an ephemeral disk only after the old copy has ended, and
// starts with an empty one if it cannot. Its own spec decides whether it tries.
// A spec that is unread may do either.

func migratesDisk(spec *Group) bool { return spec == nil || spec.MigratesDisk }

func keepsDisk(spec *Group) bool { return spec == nil || spec.HasStickyDisk }

// WhyDiskIsAwaited says who has yet to copy an allocation's disk from its node, as a
// sentence about the allocation. It is empty if nobody has.
func (s *Snapshot) WhyDiskIsAwaited(a *Alloc) string { return s.whyDiskIsAwaited(a, migratesDisk) }

// WhyDiskIsNeeded says why collecting an allocation would lose data that its job
// means to keep, as a sentence about the allocation. It is empty if it would not.
func (s *Snapshot) WhyDiskIsNeeded(a *Alloc) string {
	if why := s.whyDiskIsAwaited(a, keepsDisk); why != "" {
		return why
	}
	// Nomad does not link a copy that was blocked to this one, so only an operator can move the data.
	spec, _ := s.SpecOf(a)
	if spec != nil && spec.HasStickyDisk && a.ShouldMigrate && s.isAwaitingPlacement(a) {
		return "its replacement has not been placed, and this is the only copy of its disk"
	}
	return ""
}

// whyDiskIsAwaited says who has yet to take over an allocation's disk, or nothing.
func (s *Snapshot) whyDiskIsAwaited(a *Alloc, wantsDisk func(*Group) bool) string {
	next := s.diskSuccessor(a)
	if next == nil {
		if a.ClientStatus != ClientFailed || a.IsMeantToStop() || !s.isAwaitingPlacement(a) {
			return ""
		}
		if spec, _ := s.SpecOf(a); wantsDisk(spec) {
			return "it waits to be rescheduled, and its replacement inherits its disk"
		}
		return ""
	}
	if next.IsTerminal() || next.hasSetUpTasks() {
		return ""
	}
	spec, _ := s.SpecOf(next)
	if wantsDisk(spec) && (next.NodeID == a.NodeID || migratesDisk(spec)) {
		return "its replacement on " + next.NodeLabel() + " has not started, and has yet to copy its disk"
	}
	return ""
}

// diskSuccessor is Successor, or where the list does not say, the next copy of the same name.
func (s *Snapshot) diskSuccessor(a *Alloc) *Alloc {
	next := s.Successor(a)
	if next != nil || !a.NextUnknown {
		return next
	}
	return s.nextOfSameName(a)
}

func (s *Snapshot) nextOfSameName(a *Alloc) *Alloc {
	var next *Alloc
	for _, other := range s.JobAllocs(a.JobKey()) {
		if other.Name == a.Name && other.CreateIndex > a.CreateIndex {
			next = other // the list has the newest first
		}
	}
	return next
}

func (s *Snapshot) isAwaitingPlacement(a *Alloc) bool {
	if a.NextID != "" || !slices.ContainsFunc(s.JobEvals(a.JobKey()), (*Eval).IsOpen) {
		return false
	}
	job := s.Job(a.JobKey())
	return job != nil && !job.Stop && s.nextOfSameName(a) == nil
}

// hasSetUpTasks reports whether the node has begun on the allocation's tasks, which it
// does only after it has dealt with the disk of the one before.
func (a *Alloc) hasSetUpTasks() bool {
	isSetup := func(e TaskEvent) bool {
		return e.Type == TaskSetup || e.Type == TaskDriver || e.Type == TaskTemplate || e.Type == TaskDownloading
	}
	return a.IsLive() || slices.ContainsFunc(a.Tasks, func(t Task) bool {
		return t.Restarts > 0 || slices.ContainsFunc(t.Events, isSetup)
	})
}

// DataTiedToNode names the data of an allocation that does not follow it to another node.
func (s *Snapshot) DataTiedToNode(a *Alloc) []string {
	spec, _ := s.SpecOf(a)
	if spec == nil || a.JobType.RunsOnEveryNode() {
		return nil
	}
	var data []string
	if spec.HasStickyDisk && !spec.MigratesDisk {
		data = append(data, diskName(a))
	}
	for _, volume := range spec.Volumes {
		if volume.Type != VolumeTypeCSI && !volume.ReadOnly {
			data = append(data, "host volume "+volume.SourceFor(a.NameIndex()))
		}
	}
	return data
}

func diskName(a *Alloc) string { return "the sticky disk of " + a.QualifiedName() }

// DataLeftSuffix names the data that the ended work of a node has left there, as
// "; data that stays here: …". It is empty if there is none.
func (s *Snapshot) DataLeftSuffix(nodeID string) string {
	const maxNamed = 5
	var data []string
	for _, a := range s.NodeAllocs(nodeID) {
		next := s.diskSuccessor(a)
		if next != nil && next.NodeID == nodeID {
			continue
		}
		data = append(data, s.DataTiedToNode(a)...)
		wasNotCopied := next == nil && a.NextID == "" && a.ShouldMigrate || next != nil && !next.hasSetUpTasks()
		if spec, _ := s.SpecOf(a); spec != nil && spec.MigratesDisk && wasNotCopied {
			data = append(data, diskName(a))
		}
	}
	if len(data) == 0 {
		return ""
	}
	slices.Sort(data)
	data = slices.Compact(data)
	return "; data that stays here: " + human.List(data[:min(len(data), maxNamed)], len(data))
}
