package fit

import (
	"slices"

	"drover/cluster"
)

// singleWriterMode is the access mode under which a dynamic host volume has one
// writer. Under single-node-writer, any number may write.
const singleWriterMode = "single-node-single-writer"

// checkVolumeState checks what the snapshot knows of a volume that a node could offer:
// its CSI plugin, or whether another allocation writes to it. A CSI volume's claims,
// topology and limits are not checked, and nor are sticky claims.
func (s *Simulator) checkVolumeState(r *Result, job *cluster.Job, wanted cluster.Volume, node *cluster.Node) bool {
	if wanted.Sticky {
		r.Unchecked = cluster.UncheckedStickyClaims
	}
	if s.HostVolumeWriter(wanted, node) != nil {
		r.reject(VolumeInUse, wanted.Source)
		return false
	}
	volume := s.snap.CSIVolumeOf(job.Key(), wanted, 0)
	if volume == nil || !node.HasDetails {
		return true
	}
	plugin, isListed := node.CSINodePlugin(volume.PluginID)
	switch {
	case !isListed:
		r.reject(MissingPlugin, volume.PluginID)
	case !plugin.Healthy:
		r.reject(UnhealthyPlugin, volume.PluginID)
	}
	return plugin.Healthy
}

// HostVolumeWriter finds the allocation that keeps a group from being the single
// writer of a dynamic host volume on a node, or returns nil.
func (s *Simulator) HostVolumeWriter(wanted cluster.Volume, node *cluster.Node) *cluster.Alloc {
	if wanted.Type != cluster.VolumeTypeHost || wanted.AccessMode != singleWriterMode || wanted.PerAlloc {
		return nil
	}
	if offered, _ := node.HostVolume(wanted.Source); offered.ID == "" {
		return nil
	}
	writesToIt := func(v cluster.Volume) bool {
		return v.Type == cluster.VolumeTypeHost && v.Source == wanted.Source && !v.ReadOnly && !v.PerAlloc
	}
	for _, a := range s.snap.NodeAllocs(node.ID) {
		if a.IsTerminal() || s.released[a.ID] {
			continue
		}
		if spec, _ := s.snap.SpecOf(a); spec != nil && slices.ContainsFunc(spec.Volumes, writesToIt) {
			return a
		}
	}
	return nil
}
