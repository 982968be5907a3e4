package rules

import (
	"cmp"
	"slices"
	"time"

	"drover/cluster"
)

// pluginCopy is a task that is meant to run a CSI plugin.
type pluginCopy struct {
	alloc *cluster.Alloc
	task  string
}

// pluginFault is a ready node on which a plugin should work and does not.
type pluginFault struct {
	node  *cluster.Node
	copy  pluginCopy         // zero if no allocation is meant to run it there
	state cluster.NodePlugin // zero if the node has never heard from it
	since time.Time
}

// pluginHealth is what the nodes say of one plugin.
type pluginHealth struct {
	faults []pluginFault
	// isDown means that no volume of it can be mounted anywhere.
	isDown bool
	// lastAlloc is one that ran it on some node, or nil.
	lastAlloc *cluster.Alloc
	// closedNode is one that has had the plugin and now takes no work, or nil.
	closedNode *cluster.Node
	changedAt  time.Time // of the latest change that any node has reported
}

// pluginHealthOf goes by the nodes' own records, which take no plugin:read. It
// returns false while some are unread.
func (d *diagnosis) pluginHealthOf(p *pluginUse) (pluginHealth, bool) {
	var health pluginHealth
	var hasNodePlugin, hasController bool
	for _, node := range d.snap.Nodes() {
		if !node.HasDetails {
			return pluginHealth{}, false
		}
		for _, state := range node.CSIPlugins {
			if state.ID != p.id {
				continue
			}
			health.lastAlloc = cmp.Or(health.lastAlloc, d.snap.Alloc(state.AllocID))
			health.changedAt = later(health.changedAt, state.Updated)
			if !node.IsSchedulable() && (node.IsDown() || !state.Healthy) {
				health.closedNode = node
			}
			switch {
			case node.IsDown():
				health.changedAt = later(health.changedAt, node.StatusSince)
			case state.Healthy && state.IsController:
				hasController = true
			case state.Healthy:
				hasNodePlugin = true
			}
		}
		// A drain stops a node's plugins, and its volumes have gone by then.
		if node.Status == cluster.NodeReady && !node.Draining {
			if fault, isFaulty := p.faultOn(node); isFaulty {
				health.faults = append(health.faults, fault)
			}
		}
	}
	health.isDown = !hasNodePlugin || (p.needsController && !hasController)
	return health, true
}

// faultOn looks at the copies of the plugin on a node, and failing any, at whether
// work there has one of its volumes. An unhealthy record alone is what any stop leaves.
func (p *pluginUse) faultOn(node *cluster.Node) (pluginFault, bool) {
	hasHealthyPart := slices.ContainsFunc(node.CSIPlugins, func(s cluster.NodePlugin) bool { return s.ID == p.id && s.Healthy })
	for _, c := range p.copiesByNodeID[node.ID] {
		hasReported := false
		for _, state := range node.CSIPlugins {
			if state.ID != p.id || state.AllocID != c.alloc.ID {
				continue
			}
			if !state.Healthy {
				return pluginFault{node: node, copy: c, state: state, since: state.Updated}, true
			}
			hasReported = true
		}
		if !hasReported && !hasHealthyPart {
			return pluginFault{node: node, copy: c, since: later(c.alloc.Created, agentStartedAt(node))}, true
		}
	}
	state, isListed := node.CSINodePlugin(p.id)
	if isListed && !state.Healthy && p.usedOnNodeIDs[node.ID] {
		return pluginFault{node: node, state: state, since: state.Updated}, true
	}
	return pluginFault{}, false
}

// agentStartedAt is when a node's agent last started, or later. It then finds its
// drivers anew, and lists no plugin until that has answered.
func agentStartedAt(node *cluster.Node) time.Time {
	var at time.Time
	for _, driver := range node.Drivers {
		at = later(at, driver.Updated)
	}
	return at
}
