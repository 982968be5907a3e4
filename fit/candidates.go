package fit

import (
	"fmt"
	"slices"
	"strings"

	"drover/cluster"
)

// candidates sorts the nodes by a group's requirements. Groups that require the same share them.
type candidates struct {
	nodes []*nodeState // those that meet the requirements, or may
	// misleading are those that fail a check which Nomad makes once for each computed
	// class, although the class does not determine it.
	misleading []*nodeState
}

func (s *Simulator) candidatesOf(c *Copy) *candidates {
	if found := s.candidatesByGroup[c.Group]; found != nil {
		return found
	}
	key := requirementsKey(c.Job, c.Group)
	found := s.candidatesByKey[key]
	if found == nil {
		found = &candidates{}
		for _, node := range s.snap.Nodes() {
			result := CheckRequirements(c.Job, c.Group, node)
			if result.Fits != cluster.No {
				found.nodes = append(found.nodes, s.stateOf(node))
			} else if node.ComputedClass != "" && isJudgedByClass(result, c.Group, node) {
				found.misleading = append(found.misleading, s.stateOf(node))
			}
		}
		s.candidatesByKey[key] = found
	}
	s.candidatesByGroup[c.Group] = found
	return found
}

// requirementsKey must cover all that CheckRequirements reads of a job and a group.
func requirementsKey(job *cluster.Job, group *cluster.Group) string {
	var key strings.Builder
	fmt.Fprintf(&key, "%q %q %q %q %q %v %v", job.Datacenters, job.NodePool, group.Constraints,
		group.NetworkMode, group.Unmodelled, group.Volumes, group.Devices)
	if job.Spec != nil {
		fmt.Fprintf(&key, "%q", job.Spec.Constraints)
	}
	for _, port := range group.Ports {
		fmt.Fprintf(&key, "%q", port.HostNetwork)
	}
	for _, task := range group.Tasks {
		fmt.Fprintf(&key, "%q %q", task.Driver, task.Constraints)
	}
	return key.String()
}

// isJudgedByClass takes what CheckRequirements has found against a node.
func isJudgedByClass(r Result, group *cluster.Group, node *cluster.Node) bool {
	if r.Obstacle == MissingVolume {
		// Nomad looks at volumes only after the rest.
		withoutVolumes := *group
		withoutVolumes.Volumes = nil
		r = CheckRequirements(&cluster.Job{}, &withoutVolumes, node)
	}
	return slices.Contains([]Obstacle{MissingDriver, UnhealthyDriver, MissingNetwork, MissingHostNetwork, MissingDevice}, r.Obstacle)
}

// lookalikeOf finds an open node that fails the group and is of the same computed class as
// a candidate. If Nomad tries that one first, it skips the candidate.
func (c *candidates) lookalikeOf(state *nodeState) *cluster.Node {
	for _, other := range c.misleading {
		if other.closed == "" && other.node.ComputedClass == state.node.ComputedClass {
			return other.node
		}
	}
	return nil
}

// checkCandidate is checkNode for a copy that is to be placed.
func (s *Simulator) checkCandidate(c *Copy, state *nodeState) Result {
	// These two are quick, and rule out most nodes for a group that runs on most.
	var quick Result
	if !quick.checkDistinct(s.distinctLimitsOf(c.Job, c.Group), state) {
		return quick
	}
	if _, shortage := s.assignPorts(c.Group.Ports, state); shortage != nil {
		return *shortage
	}
	result := s.checkNode(c, state.node)
	if result.Fits == cluster.Yes {
		s.noteLookalike(&result, c, state)
	}
	return result
}

func (s *Simulator) noteLookalike(r *Result, c *Copy, state *nodeState) {
	if lookalike := s.candidatesOf(c).lookalikeOf(state); lookalike != nil {
		r.Fits = cluster.CannotTell
		r.Unchecked = "whether Nomad skips the nodes that look like " + lookalike.Name + ", where it cannot run"
	}
}

// nodeOrder says which of two nodes with room is preferred.
type nodeOrder int

const (
	fullestFirst  nodeOrder = 1
	emptiestFirst nodeOrder = -1
)

// pickNode prefers a node on which a copy fits to one on which it may.
func (s *Simulator) pickNode(c *Copy, order nodeOrder) (*nodeState, Result) {
	leastNeed := s.needOf(c.Group, 0)
	var best *nodeState
	bestResult := Result{Fits: cluster.No}
	for _, state := range s.candidatesOf(c).nodes {
		if !state.free.covers(&leastNeed) || state.closed != "" {
			continue
		}
		isPreferred := best == nil || int(order)*(state.free[amountMemory]-best.free[amountMemory]) < 0
		if !isPreferred && bestResult.Fits == cluster.Yes {
			continue
		}
		result := s.checkCandidate(c, state)
		isSurer := result.Fits == cluster.Yes && bestResult.Fits != cluster.Yes
		if result.Fits != cluster.No && (best == nil || isSurer || (isPreferred && result.Fits == bestResult.Fits)) {
			best = state
			bestResult = result
		}
	}
	return best, bestResult
}
