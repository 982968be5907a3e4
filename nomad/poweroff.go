package nomad

import (
	"context"
	"errors"
	"slices"
	"time"

	"drover/cluster"
)

// agentAnswerTimeout is short because a call to a frozen agent hangs for half a minute.
const agentAnswerTimeout = 5 * time.Second

// WhyAgentIsSilent makes a call that only a node's own agent can answer, and is
// empty if it did. It takes node read.
func (c *Client) WhyAgentIsSilent(ctx context.Context, nodeID string) string {
	_, whySilent := c.AskAgent(ctx, nodeID)
	return whySilent
}

// AskAgent is WhyAgentIsSilent, and also returns the answer.
func (c *Client) AskAgent(ctx context.Context, nodeID string) (usage cluster.NodeUsage, whySilent string) {
	callCtx, cancel := context.WithTimeout(ctx, agentAnswerTimeout)
	defer cancel()
	usage, err := c.NodeUsage(callCtx, nodeID)
	switch {
	case err == nil:
		return usage, ""
	case errors.Is(err, ErrNodeUnreachable):
		return usage, ErrNodeUnreachable.Error()
	case callCtx.Err() != nil:
		return usage, "a call to it hangs"
	}
	return usage, err.Error()
}

// PowerOffReading asks a node's agent for an answer, and reads the CSI volumes that the
// given allocations of it use. They must have their Spec. It takes node read and read-job.
func (c *Client) PowerOffReading(ctx context.Context, nodeID string, allocs []*cluster.Alloc) *cluster.PowerOffReading {
	reading := &cluster.PowerOffReading{NodeID: nodeID}
	// Nomad's own list of a node's volumes leaves out those of allocations that have ended.
	isOfNode := func(id string) bool {
		return slices.ContainsFunc(allocs, func(a *cluster.Alloc) bool { return a.ID == id })
	}
	for _, key := range csiVolumesOf(allocs) {
		volume, err := c.CSIVolume(ctx, key)
		switch {
		case isVolumeGone(err):
		case err != nil:
			reading.WhyClaimsUnknown = "cannot read " + cluster.Qualify(key.ID, key.Namespace) + ": " + err.Error()
		case slices.ContainsFunc(slices.Concat(volume.Readers, volume.Writers), isOfNode):
			reading.Claimed = append(reading.Claimed, key)
		}
	}
	reading.WhySilent = c.WhyAgentIsSilent(ctx, nodeID)
	reading.At = c.ServerTime()
	return reading
}

func csiVolumesOf(allocs []*cluster.Alloc) []cluster.VolumeKey {
	var keys []cluster.VolumeKey
	for _, a := range allocs {
		if a.Spec == nil {
			continue
		}
		for _, volume := range a.Spec.Volumes {
			key := cluster.VolumeKey{Namespace: a.Namespace, ID: volume.SourceFor(a.NameIndex())}
			if volume.Type == cluster.VolumeTypeCSI && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func isVolumeGone(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && containsAny(e.Body, "volume not found")
}
