package nomad

import (
	"context"
	"slices"
)

// Regions is what an agent knows of its federation.
type Regions struct {
	Names []string // sorted
	// Own is the agent's region. It is empty if the token may not read the servers, and
	// Names then lacks any region that is down.
	Own string
}

// Regions lists the federated regions. One that is down leaves /v1/regions, but stays
// in the gossip pool, which takes node:read.
func (c *Client) Regions(ctx context.Context) (Regions, error) {
	var regions Regions
	if err := c.getStale(ctx, "/v1/regions", &regions.Names); err != nil {
		return Regions{}, err
	}
	var gossip agentMembersReply
	err := c.getStale(ctx, "/v1/agent/members", &gossip)
	if err != nil && !isDeclined(err) {
		return Regions{}, err
	}
	regions.Own = gossip.ServerRegion
	regions.Names = append(regions.Names, gossip.regions()...)
	slices.Sort(regions.Names)
	regions.Names = slices.Compact(regions.Names)
	return regions, nil
}
