package fit

import (
	"cmp"
	"maps"
	"slices"

	"drover/cluster"
)

func (s *Simulator) checkCSIVolume(r *Result, c *Copy, wanted cluster.Volume, state *nodeState) bool {
	volume := s.snap.CSIVolumeOf(c.Job.Key(), wanted, max(0, c.Index))
	if volume == nil || !state.node.HasDetails {
		r.Unchecked = cluster.UncheckedCSIVolumes
		return true
	}
	plugin, isListed := state.node.CSINodePlugin(volume.PluginID)
	isExactVolume := !wanted.PerAlloc || c.Index != anyIndex
	switch {
	case !isListed:
		r.reject(MissingPlugin, volume.PluginID)
	case !plugin.Healthy:
		r.reject(UnhealthyPlugin, volume.PluginID)
	case volume.ControllerRequired && s.hasHealthyController(volume.PluginID) == cluster.No:
		r.rejectVolume(volume.ID, "has no healthy controller of its plugin "+volume.PluginID)
	case s.isAtVolumeLimit(volume.PluginID, state):
		r.rejectVolume(volume.ID, "is one more than its plugin "+volume.PluginID+" can mount")
	case isExactVolume && !s.isInTopology(plugin.Topology, volume.Topologies):
		r.rejectVolume(volume.ID, "is in another topology")
	case c.Index == anyIndex:
		// Whether a claim is in the way depends on which copy asks.
	default:
		if r.Unchecked == cluster.UncheckedCSIVolumes && s.areCSIVolumesRead(c) {
			r.Unchecked = ""
		}
		s.checkCSIClaims(r, c, wanted, volume)
	}
	return r.Obstacle == NoObstacle
}

func (s *Simulator) areCSIVolumesRead(c *Copy) bool {
	return !slices.ContainsFunc(c.Group.Volumes, func(wanted cluster.Volume) bool {
		return wanted.Type == cluster.VolumeTypeCSI && s.snap.CSIVolumeOf(c.Job.Key(), wanted, c.Index) == nil
	})
}

func (s *Simulator) hasHealthyController(pluginID string) cluster.Answer {
	if answer, ok := s.controllers[pluginID]; ok {
		return answer
	}
	isController := func(p cluster.NodePlugin) bool { return p.ID == pluginID && p.IsController && p.Healthy }
	answer := cluster.No
	for _, node := range s.snap.Nodes() {
		if slices.ContainsFunc(node.CSIPlugins, isController) {
			answer = cluster.Yes
			break
		}
		if !node.HasDetails {
			answer = cluster.CannotTell
		}
	}
	s.controllers[pluginID] = answer
	return answer
}

func (s *Simulator) isAtVolumeLimit(pluginID string, state *nodeState) bool {
	plugin, _ := state.node.CSINodePlugin(pluginID)
	return plugin.MaxVolumes > 0 && s.countMountedVolumes(pluginID, state) >= plugin.MaxVolumes
}

func (s *Simulator) countMountedVolumes(pluginID string, state *nodeState) int {
	users := slices.Clone(state.residents)
	// Nomad counts one that has failed or finished, for as long as it is meant to run.
	for _, a := range s.snap.NodeAllocs(state.node.ID) {
		if a.IsTerminal() && !a.IsMeantToStop() {
			users = append(users, resident{alloc: a})
		}
	}
	mounted := map[*cluster.CSIVolume]bool{}
	for _, r := range users {
		for _, used := range s.volumesOf(r) {
			if volume := s.snap.CSIVolumeOf(r.jobKey(), used, r.index()); volume != nil && volume.PluginID == pluginID {
				mounted[volume] = true
			}
		}
	}
	return len(mounted)
}

func (s *Simulator) isInTopology(node cluster.Labels, volume []cluster.Labels) bool {
	return len(volume) == 0 || slices.ContainsFunc(volume, func(segments cluster.Labels) bool {
		if !s.scheduler.acceptsNarrowerTopology {
			return maps.Equal(node, segments)
		}
		for key, value := range segments {
			if node[key] != value {
				return false
			}
		}
		return len(node) > 0
	})
}

// The access modes of a CSI volume that allow writing.
const (
	csiOneWriterMode   = "multi-node-single-writer"
	csiManyWritersMode = "multi-node-multi-writer"
)

func isCSIWriteMode(mode string) bool {
	return mode == writerMode || mode == csiOneWriterMode || mode == csiManyWritersMode
}

// checkCSIClaims also rejects a second copy of the same job on a volume that allows one
// claim. Nomad would place that copy, but it could never start.
func (s *Simulator) checkCSIClaims(r *Result, c *Copy, wanted cluster.Volume, volume *cluster.CSIVolume) {
	const uncheckedClaims = "the claims on CSI volumes"
	mode := cmp.Or(volume.AccessMode, wanted.AccessMode)
	hasOneClaim := mode == writerMode || mode == readerMode || (mode == csiOneWriterMode && !wanted.ReadOnly)
	canWrite := func(capability cluster.VolumeCapability) bool { return isCSIWriteMode(capability.AccessMode) }
	switch {
	case hasOneClaim && s.hasCSIUser(c.Job.Key(), volume, mode == csiOneWriterMode):
		r.rejectVolume(volume.ID, "is "+mode+", and another copy has it")
	case wanted.ReadOnly:
	case !isCSIWriteMode(mode), volume.HasClaims && !slices.ContainsFunc(volume.Capabilities, canWrite):
		r.rejectVolume(volume.ID, "cannot be written to")
	case hasOneClaim && volume.HasClaims && slices.ContainsFunc(volume.Writers, s.isOfOtherJob(c.Job.Key())):
		r.rejectVolume(volume.ID, "is "+mode+", and another job has it")
	case volume.HasClaims:
	case volume.AccessMode == "" && c.Replaces == nil:
		r.Unchecked = uncheckedClaims
	case hasOneClaim && volume.WriterCount > 0 && (c.Replaces == nil || !c.Replaces.IsLive()):
		// A copy that runs has the one claim itself.
		r.Unchecked = uncheckedClaims
	}
}

func (s *Simulator) isOfOtherJob(job cluster.JobKey) func(allocID string) bool {
	return func(allocID string) bool {
		a := s.snap.Alloc(allocID)
		return a == nil || a.JobKey() != job
	}
}

// hasCSIUser reports whether a copy of a job that is to stay uses a volume.
func (s *Simulator) hasCSIUser(job cluster.JobKey, volume *cluster.CSIVolume, onlyWriters bool) bool {
	for _, r := range s.residentsOfJob(job) {
		if r.alloc != nil && r.alloc.IsMeantToStop() {
			continue
		}
		for _, used := range s.volumesOf(r) {
			if s.snap.CSIVolumeOf(job, used, r.index()) == volume && (!onlyWriters || !used.ReadOnly) {
				return true
			}
		}
	}
	return false
}
