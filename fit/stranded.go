package fit

import (
	"cmp"
	"slices"

	"drover/cluster"
)

// describeStranded takes the first of some copies that found no node.
func (s *Simulator) describeStranded(c *Copy, count int) Stranded {
	stranded := Stranded{Copy: *c, Count: count}
	nearest, isSuited := s.findNearestMiss(c)
	switch {
	case !isSuited && !slices.ContainsFunc(s.snap.Nodes(), s.isStaying):
		stranded.Reason = "there is no other node"
	case !isSuited:
		stranded.IsPinned = true
		stranded.Reason = s.describePin(c)
	case nearest.Obstacle == NodeClosed:
		stranded.Reason = "fits only on a node that is " + nearest.Detail
	case nearest.Obstacle == PortTaken:
		stranded.Reason = nearest.NeedText() + " is taken"
	case nearest.Obstacle == ShortOfAllocs:
		stranded.Reason = "node_max_allocs is reached"
	case nearest.Obstacle.IsShortage():
		stranded.Reason = "needs " + nearest.NeedText() + ", " + nearest.WithUnit(nearest.Free) + " free"
	case nearest.Obstacle == DistinctHosts:
		stranded.Reason = "distinct_hosts: no host is left"
	case nearest.Obstacle == DistinctProperty:
		stranded.Reason = "distinct_property: no value is left"
	default:
		stranded.Reason = "volume " + nearest.Detail + " " + cmp.Or(nearest.Why, "has its one writer")
	}
	stranded.MayPreempt = isSuited && !s.snap.Settings.Preemption.IsKnown && s.findPreemption(c) != nil
	return stranded
}

// findNearestMiss finds, among the nodes that are not being taken away, the one that comes
// nearest to having room. It looks at the emptiest few of those that suit the copy.
func (s *Simulator) findNearestMiss(c *Copy) (nearest Result, isSuited bool) {
	const maxCompared = 8
	compared := 0
	mostFree := 0
	for _, state := range s.candidatesOf(c).nodes {
		if state.isLeaving() || (compared >= maxCompared && state.free[amountMemory] <= mostFree) {
			continue
		}
		result := s.checkNode(c, state.node)
		if result.Obstacle < VolumeInUse {
			continue
		}
		if !isSuited || isNearer(result, nearest) {
			nearest = result
		}
		isSuited = true
		compared++
		mostFree = max(mostFree, state.free[amountMemory])
	}
	return nearest, isSuited
}

func isNearer(a, b Result) bool {
	if a.Obstacle != b.Obstacle {
		return a.Obstacle > b.Obstacle
	}
	return a.Free > b.Free
}

// describePin names the requirement that the other nodes come nearest to meeting.
func (s *Simulator) describePin(c *Copy) string {
	const maxCompared = 50
	nodes := slices.DeleteFunc(slices.Clone(s.snap.Nodes()), func(n *cluster.Node) bool { return !s.isStaying(n) })
	var nearest Result
	consider := func(state *nodeState) {
		if result := s.checkNode(c, state.node); result.Obstacle > nearest.Obstacle {
			nearest = result
		}
	}
	for i := 0; i < len(nodes); i += len(nodes)/maxCompared + 1 {
		consider(s.stateOf(nodes[i]))
	}
	suited := s.candidatesOf(c).nodes
	if i := slices.IndexFunc(suited, func(state *nodeState) bool { return !state.isLeaving() }); i >= 0 {
		consider(suited[i])
	}
	switch nearest.Obstacle {
	case WrongDatacenter:
		return "no other node is in its datacenters"
	case WrongPool:
		return "no other node is in its pool"
	case UnmetConstraint:
		return "no other node has " + nearest.ConstraintText()
	case UnusableVolume:
		return "its volume " + nearest.Detail + " " + nearest.Why
	}
	return "any other node " + nearest.rawText()
}

func (s *Simulator) isStaying(node *cluster.Node) bool { return !s.stateOf(node).isLeaving() }

// isLeaving reports whether the simulation takes the node away.
func (state *nodeState) isLeaving() bool {
	return state.closed == stateToBeDrained || state.closed == stateLost
}
