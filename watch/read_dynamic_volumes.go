package watch

import (
	"context"
	"slices"
	"strings"
	"time"

	"drover/cluster"
)

// dynamicVolumesTimeout bounds one round. The next goes on with the volumes that are left.
const dynamicVolumesTimeout = time.Second

// readDynamicVolumes reads the dynamic host volumes that jobs could use, each once. Only
// the fit needs them, and it says itself when one is unread.
func (s *session) readDynamicVolumes(ctx context.Context, snap *cluster.Snapshot) {
	askers := namespacesByDynamicVolume(snap)
	if len(askers) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, dynamicVolumesTimeout)
	defer cancel()
	listed, err := s.client.DynamicVolumes(ctx)
	if err != nil {
		return
	}
	volumes := map[string]*cluster.DynamicVolume{}
	for _, volume := range listed {
		if askers[volume.ID] == nil {
			continue
		}
		volumes[volume.ID] = volume
		known := cluster.DynamicVolumeTable.Get(snap, volume.ID)
		if known != nil && known.Capabilities != nil && known.ModifyIndex == volume.ModifyIndex {
			volumes[volume.ID] = known
		} else if ctx.Err() == nil && slices.Contains(askers[volume.ID], volume.Namespace) {
			detailed, err := s.client.DynamicVolume(ctx, volume.Namespace, volume.ID)
			if err == nil {
				volumes[volume.ID] = detailed
			}
		}
	}
	s.post(func() { replaceRecords(s.store, cluster.DynamicVolumeTable, volumes) })
}

// namespacesByDynamicVolume has, by volume ID, the namespaces in which a job asks for its name.
func namespacesByDynamicVolume(snap *cluster.Snapshot) map[string][]string {
	byName := map[string][]string{}
	for _, job := range snap.Jobs() {
		if job.Spec == nil {
			continue
		}
		for _, group := range job.Spec.Groups {
			for _, wanted := range group.Volumes {
				name := withoutAllocIndex(wanted.Source)
				if wanted.Type == cluster.VolumeTypeHost && !slices.Contains(byName[name], job.Namespace) {
					byName[name] = append(byName[name], job.Namespace)
				}
			}
		}
	}
	byID := map[string][]string{}
	for _, node := range snap.Nodes() {
		for _, offered := range node.HostVolumes {
			if namespaces := byName[withoutAllocIndex(offered.Name)]; offered.ID != "" && namespaces != nil {
				byID[offered.ID] = namespaces
			}
		}
	}
	return byID
}

// withoutAllocIndex turns the name of a per_alloc volume, SOURCE[INDEX], into its source.
func withoutAllocIndex(name string) string {
	source, _, _ := strings.Cut(name, "[")
	return source
}
