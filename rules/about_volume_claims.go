package rules

import (
	"fmt"
	"slices"

	"drover/cluster"
	"drover/fit"
)

// heldVolume is a volume that work cannot have because of a claim on it.
type heldVolume struct {
	name    string
	summary string
	causes  []Cause
	fix     Fix

	holder   *cluster.Alloc // nil for a sticky claim, and for an allocation that has been collected
	nodeID   string         // where the claim is; it may be empty
	pluginID string         // of a CSI volume whose claim should have been released
}

func (h *heldVolume) addCause(depth int, format string, args ...any) {
	h.causes = append(h.causes, Cause{Depth: depth, Text: fmt.Sprintf(format, args...)})
}

// findVolumeThatBlocks finds the claim that keeps a group from being placed, or returns nil.
func (d *diagnosis) findVolumeThatBlocks(g *groupState, survey *fit.Survey, failure cluster.PlacementFailure) *heldVolume {
	if g.spec == nil {
		return nil
	}
	for _, wanted := range g.spec.Volumes {
		var held *heldVolume
		switch {
		case wanted.Type == cluster.VolumeTypeCSI && hasReason(failure, reasonWriterClaims):
			held = d.findCSIClaimThatBlocks(g, wanted)
		case wanted.Sticky && survey.HasRoom() && hasReason(failure, reasonHostVolumes):
			held = d.findStickyClaim(g, wanted)
		case survey.SetWithObstacle(fit.VolumeInUse) != nil && survey.SuitableNodes == 0 && survey.SetWithObstacle(fit.NodeClosed) == nil:
			held = d.findHostVolumeWriter(g, wanted, survey.SetWithObstacle(fit.VolumeInUse).Closest)
		}
		if held != nil {
			return held
		}
	}
	return nil
}

func (d *diagnosis) findHostVolumeWriter(g *groupState, wanted cluster.Volume, node *cluster.Node) *heldVolume {
	writer := d.simulator().HostVolumeWriter(wanted, node)
	if writer == nil {
		return nil
	}
	held := &heldVolume{name: wanted.Source, holder: writer, nodeID: node.ID}
	held.addCause(0, "it asks for the host volume %s with access_mode = %q, and %s holds the claim on %s",
		wanted.Source, wanted.AccessMode, writer.QualifiedName(), node.Name)
	d.adviseOnLiveHolder(g, held)
	return held
}

// findCSIClaimThatBlocks leaves out the job's own claims, which the scheduler lets pass.
func (d *diagnosis) findCSIClaimThatBlocks(g *groupState, wanted cluster.Volume) *heldVolume {
	for index := range g.spec.Count {
		volume := d.snap.CSIVolumeOf(g.key, wanted, index)
		if volume == nil {
			continue
		}
		for _, id := range volume.ClaimsThatExclude(wanted.ReadOnly) {
			if holder := d.snap.Alloc(id); holder == nil || holder.JobKey() != g.key {
				return d.describeCSIClaim(g, volume, id)
			}
		}
	}
	return nil
}

// areCSIVolumesUnclaimed reports whether all of a group's CSI volumes are known to have no writer.
func (d *diagnosis) areCSIVolumesUnclaimed(g *groupState) bool {
	return g.spec != nil && !slices.ContainsFunc(g.spec.Volumes, func(wanted cluster.Volume) bool {
		if wanted.Type != cluster.VolumeTypeCSI {
			return false
		}
		volume := d.snap.CSIVolumeOf(g.key, wanted, 0)
		return wanted.PerAlloc || volume == nil || !volume.HasClaims || len(volume.Writers) > 0
	})
}

// findVolumeThatDelays finds the CSI claim that a placed allocation waits for, or returns
// nil. Its client asks for the claim again and again, and reports nothing meanwhile.
func (d *diagnosis) findVolumeThatDelays(g *groupState, a *cluster.Alloc) *heldVolume {
	spec, _ := d.snap.SpecOf(a)
	if spec == nil || hasBegunTaskSetup(a) {
		return nil
	}
	for _, wanted := range spec.Volumes {
		volume := d.snap.CSIVolumeOf(g.key, wanted, a.NameIndex())
		if volume == nil || slices.Contains(volume.Writers, a.ID) || slices.Contains(volume.Readers, a.ID) {
			continue
		}
		for _, id := range volume.ClaimsThatExclude(wanted.ReadOnly) {
			// To wait for the copy that it replaces is what any update does.
			if holder := d.snap.Alloc(id); holder == nil || !holder.IsStopping() || holder.JobKey() != g.key {
				return d.describeCSIClaim(g, volume, id)
			}
		}
	}
	return nil
}

// hasBegunTaskSetup reports whether an allocation is past the mounting of its volumes.
func hasBegunTaskSetup(a *cluster.Alloc) bool {
	return slices.ContainsFunc(a.Tasks, func(t cluster.Task) bool {
		_, hasBegun := t.LastEvent(cluster.TaskSetup)
		return hasBegun || t.HasStarted()
	})
}

func (d *diagnosis) describeCSIClaim(g *groupState, volume *cluster.CSIVolume, holderID string) *heldVolume {
	holder := d.snap.Alloc(holderID)
	held := &heldVolume{name: volume.ID, holder: holder}
	held.addCause(0, "the CSI volume %s is %s, and its claim is taken", volume.ID, volume.AccessMode)
	if holder != nil && !holder.IsTerminal() {
		held.nodeID = holder.NodeID
		held.addCause(1, "%s (%s) holds it on %s", holder.QualifiedName(), cluster.ShortID(holder.ID), holder.NodeLabel())
		d.adviseOnLiveHolder(g, held)
		return held
	}
	held.pluginID = volume.PluginID
	if holder == nil {
		held.summary = "volume " + volume.ID + " has a stale claim"
		held.addCause(1, "the holder, allocation %s, has been garbage collected", cluster.ShortID(holderID))
	} else {
		held.nodeID = holder.NodeID
		held.summary = "volume " + volume.ID + " is stuck on " + holder.NodeLabel()
		held.addCause(1, "the holder, %s (%s), %s", holder.QualifiedName(), cluster.ShortID(holder.ID), d.describeEnd(holder))
	}
	held.addCause(1, "the claim stays until the plugin %s has detached the volume", volume.PluginID)
	held.fix = d.repairDetachFix(volume.PluginID, held.nodeID)
	return held
}

// repairDetachFix points at the plugin, which Nomad asks again and again to detach a
// volume. nomad volume detach makes the same calls, and on Nomad 1.11.3 it fails with
// "Unknown allocation" whatever the plugin's state.
func (d *diagnosis) repairDetachFix(pluginID, nodeID string) Fix {
	const summary = "cure the detach error in the plugin's or its controller's log; Nomad then frees the claim, and the data stays"
	if a := d.snap.Alloc(d.detachingAllocID(pluginID, nodeID)); a != nil {
		spec, _ := d.snap.SpecOf(a)
		for _, task := range a.Tasks {
			if taskSpec, _ := spec.Task(task.Name); taskSpec.CSIPluginID == pluginID {
				return readLogsFix(a, task.Name, summary)
			}
		}
	}
	return Fix{Summary: summary, Command: NomadCommand("plugin status -verbose", "", pluginID)}
}

// detachingAllocID is the copy of a plugin that Nomad asks to detach a volume from a node,
// or empty. That is the healthy controller on the node with the lowest ID, if there is one.
func (d *diagnosis) detachingAllocID(pluginID, nodeID string) string {
	var controllerNodeID, allocID string
	for _, node := range d.snap.Nodes() {
		for _, plugin := range node.CSIPlugins {
			isUsable := plugin.ID == pluginID && plugin.IsController && plugin.Healthy && node.Status == cluster.NodeReady
			if isUsable && (controllerNodeID == "" || node.ID < controllerNodeID) {
				controllerNodeID = node.ID
				allocID = plugin.AllocID
			}
		}
	}
	if node := d.snap.Node(nodeID); allocID == "" && node != nil && !node.IsDown() {
		plugin, _ := node.CSINodePlugin(pluginID)
		return plugin.AllocID
	}
	return allocID
}

// adviseOnLiveHolder sets the summary and the fix where the holder has not ended.
func (d *diagnosis) adviseOnLiveHolder(g *groupState, held *heldVolume) {
	holder := held.holder
	held.summary = "volume " + held.name + " is held by " + holder.JobID
	switch {
	case holder.ClientStatus == cluster.ClientUnknown || d.snap.Node(holder.NodeID).IsDown():
		held.summary = "volume " + held.name + " is held on " + holder.NodeLabel()
		held.addCause(1, "%s does not answer, and the claim stays until the allocation is stopped or lost", holder.NodeLabel())
		held.fix = nodeStatusFix(holder.NodeID, "reconnect "+holder.NodeLabel())
	case holder.IsStopping():
		stop := StopOf(d.snap, holder, d.now)
		held.addCause(1, "the holder is stopping: %s", stop.StatusText(d.now))
		held.fix = waitOrKillFix(holder, stop)
	case holder.JobKey() == g.key:
		held.summary = "volume " + held.name + " is held by another copy"
		held.fix = jobStatusFix(g.key, "run one copy with no canary, or give each a volume of its own with per_alloc = true")
	default:
		held.fix = Fix{
			Summary:   "give " + g.key.ID + " a volume of its own, or stop " + holder.JobID + " if it should no longer have this one",
			Command:   NomadCommand("job stop", holder.Namespace, holder.JobID),
			LosesWork: true,
		}
	}
}
