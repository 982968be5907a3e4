package nomad

import (
	"context"
	"maps"
	"net/url"
	"slices"

	"drover/cluster"
)

// CSIVolumes lists the CSI volumes of every readable namespace, without their
// claims. It takes list-jobs.
func (c *Client) CSIVolumes(ctx context.Context) ([]*cluster.CSIVolume, error) {
	query := InNamespace("*")
	query.Set("type", "csi")
	return readSlice(ctx, c, "/v1/volumes", query, newWireDecoder[wireCSIVolume, cluster.CSIVolume]())
}

// CSIVolume reads a CSI volume with its claims. It takes read-job.
func (c *Client) CSIVolume(ctx context.Context, key cluster.VolumeKey) (*cluster.CSIVolume, error) {
	path := "/v1/volume/csi/" + url.PathEscape(key.ID)
	volume, err := readObject(ctx, c, path, InNamespace(key.Namespace), newWireDecoder[wireCSIVolume, cluster.CSIVolume]())
	if err != nil {
		return nil, err
	}
	volume.HasClaims = true
	return volume, nil
}

// wireCSIVolume is a volume's stub or the whole volume.
type wireCSIVolume struct {
	Namespace, ID, PluginID, AccessMode string
	ControllerRequired                  bool
	CurrentWriters                      int // only in a stub
	Topologies                          []*wireTopology
	RequestedCapabilities               []cluster.VolumeCapability
	ReadAllocs, WriteAllocs             map[string]struct{}
	ModifyIndex                         uint64
}

func (w *wireCSIVolume) IsValid() bool { return w.ID != "" }

func (w *wireCSIVolume) ToRecord(names *interner) *cluster.CSIVolume {
	return &cluster.CSIVolume{
		Namespace:          intern(names, w.Namespace),
		ID:                 w.ID,
		PluginID:           intern(names, w.PluginID),
		ControllerRequired: w.ControllerRequired,
		AccessMode:         intern(names, w.AccessMode),
		WriterCount:        max(w.CurrentWriters, len(w.WriteAllocs)),
		Topologies:         topologySegments(w.Topologies),
		Capabilities:       w.RequestedCapabilities,
		Readers:            slices.Sorted(maps.Keys(w.ReadAllocs)),
		Writers:            slices.Sorted(maps.Keys(w.WriteAllocs)),
		ModifyIndex:        w.ModifyIndex,
	}
}

// StickyClaims reads a job's claims on sticky host volumes. It takes host-volume-read,
// and Nomad 1.10.
func (c *Client) StickyClaims(ctx context.Context, job cluster.JobKey) (*cluster.StickyClaims, error) {
	var rows []struct{ ID, JobID, TaskGroupName, VolumeID, VolumeName string }
	query := InNamespace(job.Namespace)
	query.Set("job_id", job.ID)
	if err := c.Get(ctx, "/v1/volumes/claims", query, &rows); err != nil {
		return nil, err
	}
	claims := &cluster.StickyClaims{Job: job}
	for _, row := range rows {
		if row.JobID == job.ID {
			claim := cluster.StickyClaim{ID: row.ID, Group: row.TaskGroupName, VolumeID: row.VolumeID, VolumeName: row.VolumeName}
			claims.Claims = append(claims.Claims, claim)
		}
	}
	return claims, nil
}
