package nomad

import (
	"context"

	"drover/cluster"
)

// Allocs forwards to AllocKind.List.
func (c *Client) Allocs(ctx context.Context, light bool, each func(*cluster.Alloc)) (uint64, error) {
	if light {
		return AllocKind.List(ctx, c, LightList, each)
	}
	return AllocKind.List(ctx, c, FullList, each)
}

// Nodes forwards to NodeKind.List.
func (c *Client) Nodes(ctx context.Context, each func(*cluster.Node)) (uint64, error) {
	return NodeKind.List(ctx, c, FullList, each)
}

// Jobs forwards to JobKind.List.
func (c *Client) Jobs(ctx context.Context, each func(*cluster.Job)) (uint64, error) {
	return JobKind.List(ctx, c, FullList, each)
}
