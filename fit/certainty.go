package fit

import (
	"cmp"
	"slices"

	"drover/cluster"
)

// Nomad takes jobs in no fixed order and samples nodes at random, so it may fail where a
// way to pack everything exists. A copy is sure of a place only if the other copies, put
// wherever they do most harm, cannot use up every node on which it fits. This file proves
// that by counting, and what it cannot prove is a Doubt.

// contest is the copies that want room at the same time.
type contest struct {
	sim    *Simulator
	movers []*mover
	sizes  []amounts // of one copy of each mover
	total  amounts
	// largestFirst has, for each amount, the indexes of the movers.
	largestFirst [len(amounts{})][]int
	// scale turns each amount into a share of all that is free. Any positive scale is sound.
	scale  [len(amounts{})]float64
	weight float64 // of all the copies
	// mayTake is filled on first use: by node, whether each mover could go there.
	mayTake map[*nodeState][]bool
}

// maxMoversToldApart bounds the work of finding which movers could go on which node.
// Beyond it, each is taken to fit on all.
const maxMoversToldApart = 64

// nodeExtremes are the greatest values of any node.
type nodeExtremes struct {
	coreMHz           int
	hasCSIVolumeLimit bool
	free              amounts // the sum over open nodes, before any change
}

func (s *Simulator) findExtremes() *nodeExtremes {
	if s.extremes != nil {
		return s.extremes
	}
	e := &nodeExtremes{}
	for _, node := range s.snap.Nodes() {
		e.coreMHz = max(e.coreMHz, coreMHzOf(node))
		if slices.ContainsFunc(node.CSIPlugins, func(p cluster.NodePlugin) bool { return p.MaxVolumes > 0 }) {
			e.hasCSIVolumeLimit = true
		}
		if node.IsSchedulable() {
			e.free = e.free.plus(s.stateOf(node).free)
		}
	}
	s.extremes = e
	return e
}

// findDoubts lists the movers that are not sure of a place.
func (s *Simulator) findDoubts(movers []*mover) []Doubt {
	c := s.newContest(movers)
	var doubts []Doubt
	for i, m := range movers {
		switch {
		case m.isRival:
		case s.mayPickRefusedNode(m, movers):
			doubts = append(doubts, doubtOf(m.first(), "whether Nomad keeps picking a node whose volume has a single writer"))
		case !c.isSure(i):
			doubts = append(doubts, doubtOf(m.first(), ""))
		}
	}
	return doubts
}

// mayPickRefusedNode reports whether the scheduler could choose a node that the leader
// then refuses. It would choose the same one again.
func (s *Simulator) mayPickRefusedNode(m *mover, movers []*mover) bool {
	c := m.first()
	if len(c.Group.Volumes) == 0 {
		return false
	}
	for _, other := range movers {
		if (other != m || len(m.copies) > 1) && haveMixedClaims(c.Group, other.first().Group) {
			return true
		}
	}
	return slices.ContainsFunc(s.candidatesOf(c).nodes, func(state *nodeState) bool {
		return state.closed == "" && s.checkNode(c, state.node).isRefusedLate
	})
}

// haveMixedClaims reports whether two groups exclude each other from a volume in a way
// that only the leader checks.
func haveMixedClaims(a, b *cluster.Group) bool {
	return anyPair(a.Volumes, b.Volumes, func(x, y cluster.Volume) bool {
		return areExclusive(x, y) && (x.AccessMode != singleWriterMode || y.ReadOnly)
	})
}

func anyPair[T any](xs, ys []T, matches func(x, y T) bool) bool {
	for _, x := range xs {
		if slices.ContainsFunc(ys, func(y T) bool { return matches(x, y) }) {
			return true
		}
	}
	return false
}

func (s *Simulator) newContest(movers []*mover) *contest {
	extremes := s.findExtremes()
	c := &contest{sim: s, movers: movers, mayTake: map[*nodeState][]bool{}}
	for d := range c.scale {
		c.scale[d] = 1 / float64(max(1, extremes.free[d]))
	}
	indexes := make([]int, len(movers))
	for i, m := range movers {
		indexes[i] = i
		size := s.needOf(m.first().Group, extremes.coreMHz)
		c.sizes = append(c.sizes, size)
		c.weight += c.weightOf(size) * float64(len(m.copies))
		for d := range size {
			c.total[d] += size[d] * len(m.copies)
		}
	}
	for d := range c.largestFirst {
		c.largestFirst[d] = slices.SortedFunc(slices.Values(indexes), func(x, y int) int { return cmp.Compare(c.sizes[y][d], c.sizes[x][d]) })
	}
	return c
}

// weightOf is a copy's greatest share of any amount.
func (c *contest) weightOf(size amounts) float64 {
	weight := 0.0
	for d := range size {
		weight = max(weight, float64(size[d])*c.scale[d])
	}
	return weight
}

// otherCopies counts a mover's copies, but for the one whose place is in question.
func (c *contest) otherCopies(index, own int) int {
	if index == own {
		return len(c.movers[index].copies) - 1
	}
	return len(c.movers[index].copies)
}

// isSure reports whether the last copy of a mover finds a node, wherever the others have gone.
func (c *contest) isSure(own int) bool {
	mine := c.movers[own].first()
	limits := c.sim.distinctLimitsOf(mine.Job, mine.Group)
	// A copy that conflicts with this one spoils whole nodes. The others only fill them.
	fillers, spoiled, sharesProperty := c.countRivals(own, limits)
	leastNeed := c.sim.needOf(mine.Group, 0)
	seenValues := map[[2]string]bool{}
	var counts []int
	var weights []float64
	safeNodes := 0
	for _, state := range c.sim.candidatesOf(mine).nodes {
		if !state.free.covers(&leastNeed) || state.closed != "" || !c.isSureOf(mine, state) {
			continue
		}
		if sharesProperty && !takeValues(seenValues, limits, state.node) {
			continue
		}
		count, weight, canFill := c.costToFill(own, state)
		if canFill {
			counts = append(counts, count)
			weights = append(weights, weight)
		} else {
			safeNodes++
		}
		if safeNodes > spoiled || safeNodes+len(counts) > fillers+spoiled {
			return true
		}
	}
	// The conflicts do most harm on the nodes that are hardest to fill.
	left := max(0, len(counts)+safeNodes-spoiled)
	slices.Sort(counts)
	slices.Sort(weights)
	const roundingMargin = 1 + 1e-9
	return sumOf(counts[:left]) > fillers || sumOf(weights[:left]) > (c.weight-c.weightOf(c.sizes[own]))*roundingMargin+1e-12
}

func sumOf[T int | float64](values []T) T {
	var sum T
	for _, value := range values {
		sum += value
	}
	return sum
}

// isSureOf reports whether a copy is known to fit on a node. For a group that has no
// network block, Nomad checks the one of the job's group that it placed before.
func (c *contest) isSureOf(mine *Copy, state *nodeState) bool {
	if c.sim.checkCandidate(mine, state).Fits != cluster.Yes {
		return false
	}
	if mine.Group.NetworkMode != "" || len(mine.Job.Spec.Groups) == 1 {
		return true
	}
	return !slices.ContainsFunc(c.movers, func(other *mover) bool {
		var r Result
		return other.first().Job == mine.Job && !r.checkNetwork(other.first().Group, state.node)
	})
}

// takeValues reports whether a node shares no value of a distinct_property with those
// before it, so that one copy spoils at most one node for each property.
func takeValues(seen map[[2]string]bool, limits *distinctLimits, node *cluster.Node) bool {
	var keys [][2]string
	for _, property := range limits.properties {
		key := [2]string{property.attribute, resolveTarget(property.attribute, node).text}
		if seen[key] {
			return false
		}
		keys = append(keys, key)
	}
	for _, key := range keys {
		seen[key] = true
	}
	return true
}

func (c *contest) countRivals(own int, limits *distinctLimits) (fillers, spoiled int, sharesProperty bool) {
	for i, other := range c.movers {
		copies := c.otherCopies(i, own)
		theirs := other.first()
		counts := func(p propertyLimit) bool { return limits.counts(p.scope, theirs.Job.Key(), theirs.Group.Name) }
		switch {
		case copies == 0:
		case limits != nil && slices.ContainsFunc(limits.properties, counts):
			sharesProperty = true
			spoiled += copies * len(limits.properties)
			// It may also fill a node whose value it does not count towards.
			if slices.ContainsFunc(limits.properties, func(p propertyLimit) bool { return !counts(p) }) {
				spoiled += copies
			}
		case limits != nil && limits.counts(limits.hosts, theirs.Job.Key(), theirs.Group.Name), c.conflict(c.movers[own].first().Group, theirs.Group):
			spoiled += copies
		default:
			fillers += copies
		}
	}
	return fillers, spoiled, sharesProperty
}

// conflict reports whether one copy of b may keep a off a node that has room.
func (c *contest) conflict(a, b *cluster.Group) bool {
	isSameStatic := func(x, y cluster.PortAsk) bool { return x.Number > 0 && x.Number == y.Number }
	competeForVolume := func(x, y cluster.Volume) bool {
		bothCSI := x.Type == cluster.VolumeTypeCSI && y.Type == cluster.VolumeTypeCSI
		return areExclusive(x, y) || (bothCSI && c.sim.extremes.hasCSIVolumeLimit)
	}
	bothUseDevices := len(a.Devices) > 0 && len(b.Devices) > 0
	return bothUseDevices || sharesPorts(b) || anyPair(a.Ports, b.Ports, isSameStatic) || anyPair(a.Volumes, b.Volumes, competeForVolume)
}

// costToFill is the fewest copies, and the least weight, that leave a node too little for a mover.
func (c *contest) costToFill(own int, state *nodeState) (count int, weight float64, canFill bool) {
	need := c.sim.needOf(c.movers[own].first().Group, coreMHzOf(state.node))
	for d := range need {
		gap := max(1, state.free[d]-need[d]+1)
		if need[d] == 0 || gap > c.total[d]-c.sizes[own][d] {
			continue
		}
		// Among many movers counting is slow, and it is needless where the count cannot be the least.
		largest := c.sizes[c.largestFirst[d][0]][d]
		if canFill && len(c.movers) > maxMoversToldApart && gap/largest >= count {
			weight = min(weight, float64(gap)*c.scale[d])
			continue
		}
		copies, isFilled := c.countToFill(own, state, d, gap)
		switch {
		case !isFilled:
		case canFill:
			count = min(count, copies)
			weight = min(weight, float64(gap)*c.scale[d])
		default:
			count = copies
			weight = float64(gap) * c.scale[d]
			canFill = true
		}
	}
	return count, weight, canFill
}

// countToFill counts the largest copies that together take up a gap in one amount.
func (c *contest) countToFill(own int, state *nodeState, d, gap int) (count int, isFilled bool) {
	mayTake := c.moversThatMayTake(state)
	for _, i := range c.largestFirst[d] {
		size := c.sizes[i][d]
		if size == 0 || (mayTake != nil && !mayTake[i]) {
			continue
		}
		copies := min(c.otherCopies(i, own), (gap+size-1)/size)
		count += copies
		gap -= copies * size
		if gap <= 0 {
			return count, true
		}
	}
	return count, false
}

// moversThatMayTake returns nil for all.
func (c *contest) moversThatMayTake(state *nodeState) []bool {
	if len(c.movers) > maxMoversToldApart {
		return nil
	}
	if c.mayTake[state] == nil {
		for _, m := range c.movers {
			result := c.sim.checkNode(m.first(), state.node)
			mayEvict := result.Obstacle.IsShortage() && c.sim.snap.Settings.Preemption.IsEnabledFor(m.first().Job.Type)
			c.mayTake[state] = append(c.mayTake[state], result.Fits != cluster.No || mayEvict)
		}
	}
	return c.mayTake[state]
}
