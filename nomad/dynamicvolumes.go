package nomad

import (
	"context"
	"net/url"

	"drover/cluster"
)

// DynamicVolumes lists the dynamic host volumes of every readable namespace, without
// their capabilities. It takes host-volume-read, and Nomad 1.10.
func (c *Client) DynamicVolumes(ctx context.Context) ([]*cluster.DynamicVolume, error) {
	query := InNamespace("*")
	query.Set("type", "host")
	return readSlice(ctx, c, "/v1/volumes", query, newWireDecoder[wireDynamicVolume, cluster.DynamicVolume]())
}

// DynamicVolume reads a dynamic host volume with its capabilities.
func (c *Client) DynamicVolume(ctx context.Context, namespace, id string) (*cluster.DynamicVolume, error) {
	path := "/v1/volume/host/" + url.PathEscape(id)
	return readObject(ctx, c, path, InNamespace(namespace), newWireDecoder[wireDynamicVolume, cluster.DynamicVolume]())
}

// wireDynamicVolume is a volume's stub or the whole volume.
type wireDynamicVolume struct {
	ID, Namespace         string
	RequestedCapabilities []cluster.VolumeCapability
	ModifyIndex           uint64
}

func (w *wireDynamicVolume) IsValid() bool { return w.ID != "" }

func (w *wireDynamicVolume) ToRecord(names *interner) *cluster.DynamicVolume {
	return &cluster.DynamicVolume{
		ID:           w.ID,
		Namespace:    intern(names, w.Namespace),
		Capabilities: w.RequestedCapabilities,
		ModifyIndex:  w.ModifyIndex,
	}
}
