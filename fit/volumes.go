package fit

import (
	"cmp"
	"slices"

	"drover/cluster"
)

// The access modes of a dynamic host volume that the scheduler treats apart.
const (
	readerMode = "single-node-reader-only"
	writerMode = "single-node-writer"
	// singleWriterMode has one writer. Under writerMode, any number may write.
	singleWriterMode = "single-node-single-writer"
)

// checkVolumeState checks what the snapshot knows of a volume beyond its name.
func (s *Simulator) checkVolumeState(r *Result, c *Copy, wanted cluster.Volume, state *nodeState) bool {
	if wanted.Type == cluster.VolumeTypeCSI {
		return s.checkCSIVolume(r, c, wanted, state)
	}
	if wanted.PerAlloc && c.Index == anyIndex {
		return true // see checkVolume
	}
	if r.Unchecked == uncheckedPerAlloc {
		r.Unchecked = ""
	}
	name := wanted.SourceFor(c.Index)
	offered, isOffered := state.node.HostVolume(name)
	if !isOffered || !allowsWrites(offered, wanted) {
		if !state.node.HasDetails {
			return true // likewise
		}
		r.reject(MissingVolume, name)
		return false
	}
	if wanted.Sticky && !r.checkSticky(c, offered, state.node) {
		return false
	}
	if _, isInUse := s.findWriter(wanted, c.Index, state); isInUse {
		r.reject(VolumeInUse, name)
		return false
	}
	if s.hasExclusiveUser(wanted, state) {
		r.reject(VolumeInUse, name)
		r.isRefusedLate = true
		return false
	}
	return offered.ID == "" || s.checkDynamicVolume(r, c.Job, wanted, offered)
}

// allowsWrites reports whether a volume can be written to, if that is wanted. A dynamic
// volume's capabilities decide that in place of its flag.
func allowsWrites(offered cluster.HostVolume, wanted cluster.Volume) bool {
	return wanted.ReadOnly || !offered.ReadOnly || offered.ID != ""
}

// checkSticky holds a replacement to the volume that the copy before it claimed.
func (r *Result) checkSticky(c *Copy, offered cluster.HostVolume, node *cluster.Node) bool {
	switch {
	case c.Replaces == nil:
		r.Unchecked = cluster.UncheckedStickyClaims
	case c.Replaces.NodeID != node.ID:
		r.rejectVolume(offered.Name, "is sticky, and claimed on "+c.Replaces.NodeLabel())
		return false
	}
	return true
}

func (s *Simulator) checkDynamicVolume(r *Result, job *cluster.Job, wanted cluster.Volume, offered cluster.HostVolume) bool {
	mode := cmp.Or(wanted.AccessMode, writerMode)
	if wanted.AccessMode == "" && wanted.ReadOnly {
		mode = readerMode
	}
	needed := cluster.VolumeCapability{AccessMode: mode, AttachmentMode: cmp.Or(wanted.AttachmentMode, "file-system")}
	volume := cluster.DynamicVolumeTable.Get(s.snap, offered.ID)
	switch {
	case mode == readerMode && !wanted.ReadOnly, mode == writerMode && wanted.ReadOnly:
		r.rejectVolume(offered.Name, "is asked for as "+mode+", which contradicts its read_only")
	case volume != nil && volume.Namespace != job.Namespace:
		r.rejectVolume(offered.Name, "is in namespace "+volume.Namespace)
	case volume == nil || volume.Capabilities == nil:
		r.Unchecked = cmp.Or(r.Unchecked, "dynamic host volumes, which take host-volume-read")
	case !slices.Contains(volume.Capabilities, needed):
		r.rejectVolume(offered.Name, "does not allow "+mode+" as a "+needed.AttachmentMode)
	}
	return r.Obstacle == NoObstacle
}

// HostVolumeWriter finds the allocation that keeps a group from being the single
// writer of a dynamic host volume on a node, or returns nil.
func (s *Simulator) HostVolumeWriter(wanted cluster.Volume, node *cluster.Node) *cluster.Alloc {
	writer, _ := s.findWriter(wanted, anyIndex, s.stateOf(node))
	return writer.alloc
}

func (s *Simulator) findWriter(wanted cluster.Volume, index int, state *nodeState) (resident, bool) {
	if wanted.Type != cluster.VolumeTypeHost || wanted.AccessMode != singleWriterMode {
		return resident{}, false
	}
	name := wanted.SourceFor(index)
	if offered, _ := state.node.HostVolume(name); offered.ID == "" {
		return resident{}, false
	}
	for _, r := range state.residents {
		for _, v := range s.volumesOf(r) {
			if v.Type == cluster.VolumeTypeHost && !v.ReadOnly && v.SourceFor(r.index()) == name {
				return r, true
			}
		}
	}
	return resident{}, false
}

// hasExclusiveUser is the leader's check of a plan, which is stricter than the scheduler's:
// a single writer excludes every other user of the same source, readers too.
func (s *Simulator) hasExclusiveUser(wanted cluster.Volume, state *nodeState) bool {
	excludes := func(other cluster.Volume) bool { return areExclusive(wanted, other) }
	return slices.ContainsFunc(state.residents, func(r resident) bool { return slices.ContainsFunc(s.volumesOf(r), excludes) })
}

func areExclusive(a, b cluster.Volume) bool {
	return a.Source == b.Source && (a.AccessMode == singleWriterMode || b.AccessMode == singleWriterMode)
}
