package fit

import (
	"cmp"
	"math"
	"slices"

	"drover/cluster"
)

// amounts are the resources that add up, indexed by the constants below.
type amounts [6]int

const (
	amountMemory = iota
	amountCPU
	amountCores
	amountDisk
	amountAllocs
	// amountPorts counts every port as a dynamic one, whatever its number and address,
	// so a node may have more of them free than this says.
	amountPorts
)

// unlimited is the size of a node in a resource that it does not limit, or does not report.
const unlimited = math.MaxInt32

func (a amounts) plus(b amounts) amounts {
	for i := range a {
		a[i] += b[i]
	}
	return a
}

func (a amounts) minus(b amounts) amounts {
	for i := range a {
		a[i] -= b[i]
	}
	return a
}

// covers compares memory, CPU, disk and the number of allocations.
func (a *amounts) covers(need *amounts) bool {
	return a[amountMemory] >= need[amountMemory] && a[amountCPU] >= need[amountCPU] &&
		a[amountDisk] >= need[amountDisk] && a[amountAllocs] >= need[amountAllocs]
}

// amountsOf is what one allocation takes.
func (s *Simulator) amountsOf(r *cluster.Resources) amounts {
	return amounts{
		amountMemory: r.MemoryMB + s.scheduler.adjustment(r.OldSum.MemoryMB),
		amountCPU:    r.CPU + s.scheduler.adjustment(r.OldSum.CPU),
		amountCores:  r.Cores,
		amountDisk:   r.DiskMB,
		amountAllocs: 1,
		amountPorts:  len(r.Ports),
	}
}

// needOf is what a copy of a group would take of a node whose cores have some speed.
func (s *Simulator) needOf(group *cluster.Group, coreMHz int) amounts {
	need := s.amountsOf(&group.Requested)
	need[amountCPU] += need[amountCores] * coreMHz
	need[amountPorts] = len(group.Ports)
	return need
}

func coreMHzOf(node *cluster.Node) int {
	if node.CoreMHz > 0 || node.Capacity.Cores == 0 {
		return node.CoreMHz
	}
	return node.Capacity.CPU / node.Capacity.Cores
}

func capacityOf(node *cluster.Node) amounts {
	if node.Capacity.MemoryMB == 0 {
		return amounts{unlimited, unlimited, unlimited, unlimited, unlimited, unlimited}
	}
	dynamic := dynamicPortsOf(node)
	reserved := 0
	for _, address := range node.Network.Addresses {
		reserved = max(reserved, address.Reserved.CountWithin(dynamic))
	}
	return amounts{
		amountMemory: node.Capacity.MemoryMB,
		amountCPU:    node.Capacity.CPU,
		amountCores:  node.Capacity.Cores,
		amountDisk:   cmp.Or(node.Capacity.DiskMB, unlimited),
		amountAllocs: cmp.Or(node.MaxAllocs, unlimited),
		amountPorts:  dynamic.Size() - reserved,
	}
}

// nodeState is a node as the simulator sees it.
type nodeState struct {
	free      amounts
	closed    string // why it takes no work, or empty if it does
	node      *cluster.Node
	residents []resident
	isPartial bool // some allocation's resources have not been read
	// maySharePorts is false only if no resident has a port with ignore_collision.
	maySharePorts bool
	// evictable has, by a job's priority, what that job could free. It is filled on first use.
	evictable map[int]amounts
}

// resident is what holds room on a node: an allocation, or else a simulated copy.
type resident struct {
	alloc     *cluster.Alloc
	placement *placement
	priority  int // of the allocation's job; set only in a nodeState
}

func (r resident) resources() *cluster.Resources {
	if r.alloc != nil {
		return &r.alloc.Resources
	}
	return &r.placement.resources
}

func (r resident) jobKey() cluster.JobKey {
	if r.alloc != nil {
		return r.alloc.JobKey()
	}
	return r.placement.Job.Key()
}

func (r resident) groupName() string {
	if r.alloc != nil {
		return r.alloc.Group
	}
	return r.placement.Group.Name
}

func (r resident) index() int {
	if r.alloc != nil {
		return r.alloc.NameIndex()
	}
	return r.placement.Index
}

func (r resident) nodeID() string {
	if r.alloc != nil {
		return r.alloc.NodeID
	}
	return r.placement.node.ID
}

// volumesOf lists the volumes that a resident uses.
func (s *Simulator) volumesOf(r resident) []cluster.Volume {
	if r.alloc == nil {
		return r.placement.Group.Volumes
	}
	if spec, _ := s.snap.SpecOf(r.alloc); spec != nil {
		return spec.Volumes
	}
	return nil
}

func (s *Simulator) stateOf(node *cluster.Node) *nodeState {
	if state := s.states[node]; state != nil {
		return state
	}
	allocs := s.snap.NodeAllocs(node.ID)
	state := &nodeState{node: node, free: capacityOf(node), closed: closedStateOf(node), residents: make([]resident, 0, len(allocs))}
	for _, a := range allocs {
		// As in Nomad's scheduler, one that is stopping still counts.
		if !a.IsTerminal() {
			state.add(resident{alloc: a, priority: s.priorityOf(a)}, s.amountsOf(&a.Resources))
			state.isPartial = state.isPartial || !a.TasksKnown
		}
	}
	s.states[node] = state
	return state
}

// closedState is why a node takes no work, or empty. It does not add up the node's allocations.
func (s *Simulator) closedState(node *cluster.Node) string {
	if state := s.states[node]; state != nil {
		return state.closed
	}
	return closedStateOf(node)
}

func closedStateOf(node *cluster.Node) string {
	switch {
	case node.Status != cluster.NodeReady:
		return cmp.Or(string(node.Status), "not ready")
	case node.Draining:
		return StateDraining
	case !node.Eligible:
		return StateIneligible
	}
	return ""
}

// change returns a node's state for writing. Its residents may be appended to or
// replaced, but not overwritten.
func (s *Simulator) change(node *cluster.Node) *nodeState {
	state := s.stateOf(node)
	before := *state
	s.onUndo(func() { *state = before })
	state.evictable = nil
	clear(s.distinct)
	return state
}

func (state *nodeState) add(r resident, held amounts) {
	state.residents = append(state.residents, r)
	state.free = state.free.minus(held)
	state.maySharePorts = state.maySharePorts || slices.ContainsFunc(r.resources().Ports, ignoresCollision)
}

func (s *Simulator) removeResident(node *cluster.Node, matches func(resident) bool) {
	state := s.change(node)
	*state = s.without(state, matches)
}

// without returns a copy of a node's state that lacks some residents.
func (s *Simulator) without(state *nodeState, matches func(resident) bool) nodeState {
	rest := *state
	rest.evictable = nil
	rest.residents = slices.DeleteFunc(slices.Clone(state.residents), matches)
	for _, r := range state.residents {
		if matches(r) {
			rest.free = rest.free.plus(s.amountsOf(r.resources()))
		}
	}
	return rest
}
