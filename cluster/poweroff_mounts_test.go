package cluster

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestVolumeThatMayStillBeMounted(t *testing.T) {
	now := newDrainedNode().now
	registered := NodeEvent{Time: now.Add(-time.Hour), Message: "Node registered"}
	unmount := func(volumeID string, age time.Duration, hasFailed bool) NodeEvent {
		return NodeEvent{Time: now.Add(-age), Message: "Unmount volume", VolumeID: volumeID, HasFailed: hasFailed}
	}
	for name, tc := range map[string]struct {
		endedAgo time.Duration
		events   []NodeEvent
		says     string // empty if it is safe
	}{
		"unmounted":           {time.Second, []NodeEvent{unmount("data", 0, false)}, ""},
		"not reported yet":    {time.Second, []NodeEvent{registered}, "yet to report"},
		"an earlier copy's":   {time.Second, []NodeEvent{unmount("data", time.Minute, false)}, "yet to report"},
		"failed":              {time.Minute, []NodeEvent{unmount("data", time.Second, true)}, "failed to unmount"},
		"failed, then cured":  {time.Minute, []NodeEvent{unmount("data", time.Second, true), unmount("data", 0, false)}, ""},
		"only another volume": {time.Minute, []NodeEvent{registered, unmount("logs", 0, false)}, "reported no unmount"},
		"pushed out":          {time.Minute, slices.Repeat([]NodeEvent{unmount("logs", 0, false)}, maxNodeEvents), ""},
	} {
		d := newDrainedNode()
		d.spec.Volumes = []Volume{{Type: VolumeTypeCSI, Source: "data"}}
		d.old.Modified = now.Add(-tc.endedAgo)
		d.old.Tasks[0].FinishedAt = d.old.Modified
		d.node.Events = tc.events
		got := d.snapshot().SafeToPowerOff("c1", now, NodeNotes{})
		if (got.Safe == Yes) != (tc.says == "") || !strings.Contains(got.Reason, tc.says) {
			t.Errorf("%s: got %s (%s), want %q", name, got.Safe, got.Reason, tc.says)
		}
	}
}
