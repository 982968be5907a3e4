// Package fit works out where Nomad's scheduler could place a task group, and
// what keeps it off the other nodes.
//
// A Simulator checks one node (Check), picks a node (BestNode) or sorts all nodes
// by their obstacle (Survey). It does not know of preemption or quotas, and it
// answers CannotTell where the snapshot lacks something that the scheduler uses.
package fit

import (
	"cmp"
	"slices"

	"drover/cluster"
)

// Simulator answers where work would fit in one snapshot. MarkDraining, Release
// and Place change its own view of the cluster, so a drain's allocations can be
// packed one after another. It belongs to one goroutine.
type Simulator struct {
	snap     *cluster.Snapshot
	draining map[string]bool // node IDs given to MarkDraining
	released map[string]bool // IDs of allocations given to Release
	placed   map[cluster.JobKey][]placement

	// These are filled on first use.
	usage    map[*cluster.Node]*nodeUsage
	distinct map[*cluster.Group]*distinctLimits
}

// nodeUsage is what a node's allocations hold.
type nodeUsage struct {
	used      cluster.Resources
	isPartial bool // some allocation's resources have not been read
}

// placement is an allocation that Place has added.
type placement struct {
	group string
	node  *cluster.Node
}

// NewSimulator starts from the cluster as it is.
func NewSimulator(snap *cluster.Snapshot) *Simulator {
	return &Simulator{
		snap:     snap,
		draining: map[string]bool{},
		released: map[string]bool{},
		placed:   map[cluster.JobKey][]placement{},
		usage:    map[*cluster.Node]*nodeUsage{},
		distinct: map[*cluster.Group]*distinctLimits{},
	}
}

// MarkDraining treats a node as draining from now on.
func (s *Simulator) MarkDraining(nodeID string) { s.draining[nodeID] = true }

// Release treats an allocation as ended from now on.
func (s *Simulator) Release(a *cluster.Alloc) {
	if s.released[a.ID] {
		return
	}
	if node := s.snap.Node(a.NodeID); node != nil && !a.IsTerminal() {
		subtractResources(&s.usageOf(node).used, a.Resources)
	}
	s.released[a.ID] = true
	clear(s.distinct)
}

// Place adds one allocation of a group to a node, whether or not it fits.
func (s *Simulator) Place(job *cluster.Job, group *cluster.Group, node *cluster.Node) {
	usage := s.usageOf(node)
	usage.used = usage.used.Plus(resourcesOn(group.Requested, node))
	s.placed[job.Key()] = append(s.placed[job.Key()], placement{group: group.Name, node: node})
	clear(s.distinct)
}

// Check says whether one more allocation of a group fits on a node. The job or
// the group may be nil, and then it cannot tell.
func (s *Simulator) Check(job *cluster.Job, group *cluster.Group, node *cluster.Node) Result {
	if job == nil || group == nil {
		return Result{Fits: cluster.CannotTell, Unchecked: "the job's spec"}
	}
	return s.checkNode(job, group, s.distinctLimitsOf(job, group), node)
}

func (s *Simulator) checkNode(job *cluster.Job, group *cluster.Group, limits *distinctLimits, node *cluster.Node) Result {
	var result Result
	if !result.checkRequirements(job, group, node) {
		return result
	}
	for _, volume := range group.Volumes {
		if !s.checkVolumeState(&result, job, volume, node) {
			return result
		}
	}
	if !result.checkDistinct(limits, node) {
		return result
	}
	usage := s.usageOf(node)
	switch {
	case node.Capacity.MemoryMB == 0:
		result.Unchecked = "the node's size"
	case usage.isPartial:
		result.Unchecked = "allocations still loading"
	case !s.snap.Access.AllNamespaces:
		result.Unchecked = "namespaces that this token cannot read"
	}
	if node.Capacity.MemoryMB > 0 {
		forEachShortage(&group.Requested, &node.Capacity, &usage.used, func(shortage Result) bool {
			shortage.Unchecked = result.Unchecked
			result = shortage
			return false
		})
	}
	if result.Obstacle != NoObstacle {
		return result
	}
	if state := s.closedState(node); state != "" {
		result.reject(NodeClosed, state)
		return result
	}
	result.accept()
	return result
}

// BestNode finds the fullest node on which a group fits, as Nomad's bin packing
// would, or failing that one on which it may fit. With no such node it returns
// nil and a Result of No, or of CannotTell where nodes or the spec are unread.
func (s *Simulator) BestNode(job *cluster.Job, group *cluster.Group) (*cluster.Node, Result) {
	if job == nil || group == nil {
		return nil, s.Check(job, group, nil)
	}
	if !s.snap.Access.CanReadNodes {
		return nil, Result{Fits: cluster.CannotTell, Unchecked: "nodes, which this token cannot read"}
	}
	limits := s.distinctLimitsOf(job, group)
	var best *cluster.Node
	bestResult := Result{Fits: cluster.No}
	bestFreeMB := 0
	for _, node := range s.snap.Nodes() {
		result := s.checkNode(job, group, limits, node)
		if result.Fits == cluster.No {
			continue
		}
		freeMB := node.Capacity.MemoryMB - s.usageOf(node).used.MemoryMB
		isSurer := result.Fits == cluster.Yes && bestResult.Fits != cluster.Yes
		isFuller := result.Fits == bestResult.Fits && freeMB < bestFreeMB
		if best == nil || isSurer || isFuller {
			best = node
			bestResult = result
			bestFreeMB = freeMB
		}
	}
	return best, bestResult
}

// closedState is why a node takes no work, or empty if it does.
func (s *Simulator) closedState(node *cluster.Node) string {
	switch {
	case len(s.draining) > 0 && s.draining[node.ID] && !node.Draining:
		return "to be drained"
	case node.Status != cluster.NodeReady:
		return cmp.Or(string(node.Status), "not ready")
	case node.Draining:
		return StateDraining
	case !node.Eligible:
		return StateIneligible
	}
	return ""
}

func (s *Simulator) usageOf(node *cluster.Node) *nodeUsage {
	if usage := s.usage[node]; usage != nil {
		return usage
	}
	isUnread := func(a *cluster.Alloc) bool { return !a.TasksKnown && !a.IsTerminal() }
	usage := &nodeUsage{
		used:      s.snap.ReservedOnNode(node.ID),
		isPartial: slices.ContainsFunc(s.snap.NodeAllocs(node.ID), isUnread),
	}
	s.usage[node] = usage
	return usage
}
