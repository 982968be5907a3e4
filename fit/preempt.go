package fit

import (
	"cmp"
	"math"
	"slices"

	"drover/cluster"
)

// minPriorityGap is how much lower a job's priority must be for Nomad to evict its work.
const minPriorityGap = 10

// uncheckedEvictions is for a node on which Nomad's choice of victims is not known to make room.
const uncheckedEvictions = "whether what Nomad evicts makes enough room"

// preemption is a node on which a copy fits once others are evicted.
type preemption struct {
	state     *nodeState
	victims   []*cluster.Alloc
	unchecked string
}

// findPreemption prefers the node whose victims have the lowest priority, of the
// first few that would do. It returns nil if there is none.
func (s *Simulator) findPreemption(c *Copy) *preemption {
	const maxCompared = 12
	leastNeed := s.needOf(c.Group, 0)
	var options []*preemption
	for _, state := range s.candidatesOf(c).nodes {
		if state.closed != "" {
			continue
		}
		evictable := s.evictableOn(state, c.Job.Priority)
		possible := state.free.plus(evictable)
		if evictable[amountAllocs] == 0 || !possible.covers(&leastNeed) {
			continue
		}
		if option := s.preemptOn(c, state); option != nil {
			options = append(options, option)
		}
		if len(options) == maxCompared {
			break
		}
	}
	if len(options) == 0 {
		return nil
	}
	best := slices.MinFunc(options, func(x, y *preemption) int {
		return cmp.Or(cmp.Compare(len(x.unchecked), len(y.unchecked)), cmp.Compare(s.sumOfPriorities(x), s.sumOfPriorities(y)))
	})
	if s.mayEvictTooLittle(c) {
		best.unchecked = uncheckedEvictions
	}
	return best
}

// mayEvictTooLittle is for a node that has a copy of the same job. Nomad takes that copy's
// room to be free when it chooses victims, and its leader then rejects the plan.
func (s *Simulator) mayEvictTooLittle(c *Copy) bool {
	limits := s.distinctLimitsOf(c.Job, c.Group)
	return slices.ContainsFunc(s.residentsOfJob(c.Job.Key()), func(r resident) bool {
		node := s.snap.Node(r.nodeID())
		if node == nil || (limits != nil && limits.counts(limits.hosts, r.jobKey(), r.groupName())) {
			return false
		}
		state := s.stateOf(node)
		return state.closed == "" && s.evictableOn(state, c.Job.Priority)[amountAllocs] > 0
	})
}

func (s *Simulator) sumOfPriorities(p *preemption) int {
	sum := 0
	for _, a := range p.victims {
		sum += s.priorityOf(a)
	}
	return sum
}

// priorityOf puts an allocation whose job is unread out of any job's reach.
func (s *Simulator) priorityOf(a *cluster.Alloc) int {
	if job := s.snap.Job(a.JobKey()); job != nil {
		return job.Priority
	}
	return unlimited
}

func (r resident) isEvictableBy(priority int) bool {
	return r.alloc != nil && priority-r.priority >= minPriorityGap
}

func (s *Simulator) evictableOn(state *nodeState, priority int) amounts {
	sum, isKnown := state.evictable[priority]
	if isKnown {
		return sum
	}
	for _, r := range state.residents {
		if r.isEvictableBy(priority) {
			sum = sum.plus(s.amountsOf(r.resources()))
		}
	}
	if state.evictable == nil {
		state.evictable = map[int]amounts{}
	}
	state.evictable[priority] = sum
	return sum
}

// preemptOn chooses victims in Nomad's order: for ports, for devices, and then for
// the rest. It evicts nothing for cores.
func (s *Simulator) preemptOn(c *Copy, state *nodeState) *preemption {
	var result Result
	if !result.checkRequirements(c.Job, c.Group, state.node) || !s.checkFeasible(&result, c, state) {
		return nil
	}
	p := &preemption{state: state}
	isVictim := func(r resident) bool { return slices.Contains(p.victims, r.alloc) }
	if _, shortage := s.assignPorts(c.Group.Ports, state); shortage != nil {
		p.evictForPorts(c)
	}
	rest := s.without(state, isVictim)
	for len(c.Group.Devices) > 0 {
		holders := slices.DeleteFunc(rest.byPriority(c.Job.Priority), func(r resident) bool { return !holdsDeviceFor(r, c.Group.Devices) })
		if _, shortage := assignDevices(c.Group.Devices, &rest); shortage == nil || len(holders) == 0 {
			break
		}
		p.victims = append(p.victims, holders[0].alloc)
		p.unchecked = uncheckedEvictions // Nomad before 1.11.5 may fail to use the freed device
		rest = s.without(state, isVictim)
	}
	need := s.needOf(c.Group, coreMHzOf(state.node))
	if need[amountCores] > 0 && need[amountCores] > rest.free[amountCores] {
		return nil
	}
	p.victims = append(p.victims, s.evictForAmounts(need, &rest, c.Job.Priority)...)
	rest = s.without(state, isVictim)
	if len(p.victims) == 0 || !s.checkRoom(&result, c, &rest) {
		return nil
	}
	s.noteLookalike(&result, c, state)
	p.unchecked = cmp.Or(result.Unchecked, p.unchecked)
	return p
}

// evictForPorts takes every holder of one of the static ports, on any address.
func (p *preemption) evictForPorts(c *Copy) {
	for _, ask := range c.Group.Ports {
		holders := 0
		for _, r := range p.state.residents {
			hasNumber := func(held cluster.Port) bool { return held.Number == ask.Number }
			if ask.Number == 0 || !slices.ContainsFunc(r.resources().Ports, hasNumber) {
				continue
			}
			holders++
			// Nomad evicts only one holder of each number, and none that has it as a dynamic port.
			if holders > 1 || !r.isEvictableBy(c.Job.Priority) || dynamicPortsOf(p.state.node).Contains(ask.Number) {
				p.unchecked = uncheckedEvictions
			}
			if r.isEvictableBy(c.Job.Priority) && !slices.Contains(p.victims, r.alloc) {
				p.victims = append(p.victims, r.alloc)
			}
		}
	}
}

// byPriority lists what a job may evict from a node, lowest priority first.
func (state *nodeState) byPriority(priority int) []resident {
	evictable := slices.DeleteFunc(slices.Clone(state.residents), func(r resident) bool { return !r.isEvictableBy(priority) })
	slices.SortStableFunc(evictable, func(x, y resident) int { return cmp.Compare(x.priority, y.priority) })
	return evictable
}

// evictForAmounts takes, of the lowest priority, the allocation nearest in size to what
// is still needed, until there is enough. It then spares those that it can do without.
func (s *Simulator) evictForAmounts(need amounts, state *nodeState, priority int) []*cluster.Alloc {
	left := state.byPriority(priority)
	var chosen []*cluster.Alloc
	free := state.free
	stillNeeded := need
	for !free.covers(&need) && len(left) > 0 {
		nearest := slices.MinFunc(left, func(x, y resident) int {
			if x.priority != y.priority {
				return cmp.Compare(x.priority, y.priority)
			}
			return cmp.Compare(s.distance(stillNeeded, x.alloc), s.distance(stillNeeded, y.alloc))
		})
		left = slices.DeleteFunc(left, func(r resident) bool { return r == nearest })
		chosen = append(chosen, nearest.alloc)
		free = free.plus(s.amountsOf(nearest.resources()))
		stillNeeded = stillNeeded.minus(s.amountsOf(nearest.resources()))
	}
	slices.SortStableFunc(chosen, func(x, y *cluster.Alloc) int { return cmp.Compare(s.distance(need, y), s.distance(need, x)) })
	free = state.free
	for i, a := range chosen {
		free = free.plus(s.amountsOf(&a.Resources))
		if free.covers(&need) {
			return chosen[:i+1]
		}
	}
	return chosen
}

// distance is how unlike a need an allocation is in size.
func (s *Simulator) distance(need amounts, a *cluster.Alloc) float64 {
	held := s.amountsOf(&a.Resources)
	distance := 0.0
	for _, i := range []int{amountMemory, amountCPU, amountDisk} {
		if need[i] > 0 {
			distance = math.Hypot(distance, float64(need[i]-held[i])/float64(need[i]))
		}
	}
	return distance
}
