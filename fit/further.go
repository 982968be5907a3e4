package fit

import (
	"slices"

	"drover/cluster"
	"drover/human"
)

// allObstacles lists everything but the node's state that keeps a group off a node,
// in the order of checkNode, which stops at the first.
func (s *Simulator) allObstacles(c *Copy, node *cluster.Node) []Result {
	job := c.Job
	group := c.Group
	state := s.stateOf(node)
	var obstacles []Result
	var r Result
	keepUnless := func(passed bool) {
		isSame := func(other Result) bool { return isSameObstacle(group, other, r) }
		if !passed && !slices.ContainsFunc(obstacles, isSame) {
			obstacles = append(obstacles, r)
		}
		r = Result{}
	}
	checkEach := func(constraints []cluster.Constraint) {
		for i := range constraints {
			keepUnless(r.checkConstraints(constraints[i:i+1], node))
		}
	}
	keepUnless(r.checkDatacenter(job, node))
	keepUnless(r.checkPool(job, node))
	if job.Spec != nil {
		checkEach(job.Spec.Constraints)
	}
	checkEach(group.Constraints)
	for i := range group.Tasks {
		checkEach(group.Tasks[i].Constraints)
		keepUnless(r.checkDriver(group.Tasks[i].Driver, node))
	}
	for _, volume := range group.Volumes {
		keepUnless(r.checkVolume(volume, node))
	}
	for i := range group.Devices {
		keepUnless(r.checkDevice(group.Devices, i, node))
	}
	keepUnless(r.checkNetworkMode(group, node))
	for _, port := range group.Ports {
		keepUnless(r.checkHostNetwork(port, node))
	}
	for _, volume := range group.Volumes {
		keepUnless(s.checkVolumeState(&r, c, volume, state))
	}
	keepUnless(r.checkDistinct(s.distinctLimitsOf(job, group), state))
	s.forEachShortage(group, state, func(shortage Result) bool {
		obstacles = append(obstacles, shortage)
		return true
	})
	return obstacles
}

// isSameObstacle takes the constraints that Nomad added for one block as one.
func isSameObstacle(group *cluster.Group, a, b Result) bool {
	if a.Obstacle != b.Obstacle || a.Detail != b.Detail {
		return false
	}
	if a.Constraint == b.Constraint {
		return true
	}
	impliedA, isImplied := ImpliedBy(group, a.Constraint)
	impliedB, _ := ImpliedBy(group, b.Constraint)
	return isImplied && impliedA == impliedB
}

// noteFurtherObstacles makes a node the set's closest if it has fewer obstacles than any before.
func (s *Survey) noteFurtherObstacles(set *NodeSet, node *cluster.Node) {
	if set.Closest != nil && len(set.Further) == 0 {
		return
	}
	further := slices.DeleteFunc(s.sim.allObstacles(s.copy, node), set.isFor)
	if set.Closest == nil || len(further) < len(set.Further) {
		set.Closest = node
		set.Further = further
	}
}

// FurtherText says what else keeps the group off the set's closest node: "c1 also
// lacks the driver qemu". It is empty if nothing does.
func (s *Survey) FurtherText(set *NodeSet) string {
	if len(set.Further) == 0 {
		return ""
	}
	phrases := make([]string, len(set.Further))
	for i, r := range set.Further {
		phrases[i] = r.rawText()
		if implied, ok := ImpliedBy(s.group, r.Constraint); ok {
			phrases[i] = "lacks " + implied.Needs + " (for " + implied.Block + ")"
		} else if r.Obstacle.IsShortage() && r.Obstacle != PortTaken && r.Obstacle != ShortOfAllocs {
			phrases[i] = "has only " + r.WithUnit(r.Free) + " free for " + r.NeedText()
		}
	}
	return set.Closest.Name + " also " + human.List(phrases, len(phrases))
}
