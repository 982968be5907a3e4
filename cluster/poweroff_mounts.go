package cluster

import (
	"slices"
	"time"
)

const (
	// unmountReportDelay is how long the news of an unmount may take. A node sends its
	// events once it has had none for 5 to 10 s.
	unmountReportDelay = 30 * time.Second
	// maxNodeEvents is how many of a node's events Nomad keeps.
	maxNodeEvents = 10
)

// judgeMounts goes by the node's events, because Nomad frees the claim on a CSI volume
// even if the node has failed to unmount it.
func (s *Snapshot) judgeMounts(node *Node, now time.Time) *PowerOffVerdict {
	for _, a := range s.NodeAllocs(node.ID) {
		spec, _ := s.SpecOf(a)
		if spec == nil || !slices.ContainsFunc(a.Tasks, Task.HasStarted) {
			continue
		}
		for _, volume := range spec.Volumes {
			if volume.Type != VolumeTypeCSI {
				continue
			}
			if verdict := judgeMount(node, a, volume.SourceFor(a.NameIndex()), now); verdict != nil {
				return verdict
			}
		}
	}
	return nil
}

func judgeMount(node *Node, a *Alloc, volumeID string, now time.Time) *PowerOffVerdict {
	var endedAt time.Time // on the node's clock, as its events are
	for _, task := range a.Tasks {
		if task.FinishedAt.After(endedAt) {
			endedAt = task.FinishedAt.Truncate(time.Second)
		}
	}
	unmount, wasTried := node.lastUnmount(volumeID, endedAt)
	reportedBy := a.Modified.Add(unmountReportDelay)
	hasEverythingSince := len(node.Events) > 0 && (len(node.Events) < maxNodeEvents || node.Events[0].Time.Before(endedAt))
	doubt := "CSI volume " + Qualify(volumeID, a.Namespace) + " may still be mounted: "
	switch {
	case wasTried && !unmount.HasFailed:
		return nil
	case wasTried:
		return mayBeSafe(BlockedByMount, doubt+"its plugin failed to unmount it, or was stopped first; Nomad tries again while the plugin runs on the node")
	case now.Before(reportedBy):
		verdict := mayBeSafe(BlockedByMount, doubt+"the node has yet to report its unmount")
		verdict.ClearsAt = reportedBy
		return verdict
	case hasEverythingSince:
		return mayBeSafe(BlockedByMount, doubt+"the node has reported no unmount; see whether its plugin runs there")
	}
	return nil
}

// lastUnmount finds the node's last try to unmount a volume since a time.
func (n *Node) lastUnmount(volumeID string, since time.Time) (NodeEvent, bool) {
	for _, e := range slices.Backward(n.Events) {
		if e.Message == "Unmount volume" && e.VolumeID == volumeID && !e.Time.Before(since) {
			return e, true
		}
	}
	return NodeEvent{}, false
}
