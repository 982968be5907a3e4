package fit

import "drover/cluster"

// shortages are the obstacles of the amounts that a node must have free, in their order.
var shortages = [...]Obstacle{
	amountMemory: ShortOfMemory,
	amountCPU:    ShortOfCPU,
	amountCores:  ShortOfCores,
	amountDisk:   ShortOfDisk,
	amountAllocs: ShortOfAllocs,
}

// forEachShortage calls yield for each resource of which the node has too little,
// until yield returns false. Of devices and of ports it gives only the first.
func (s *Simulator) forEachShortage(group *cluster.Group, state *nodeState, yield func(Result) bool) {
	if state.node.Capacity.MemoryMB == 0 {
		return
	}
	need := s.needOf(group, coreMHzOf(state.node))
	if need[amountCores] > state.node.Capacity.Cores {
		need[amountCPU] = s.needOf(group, 0)[amountCPU] // cores that it lacks have no MHz
	}
	for i, obstacle := range shortages {
		if need[i] == 0 || need[i] <= state.free[i] {
			continue
		}
		total := capacityOf(state.node)[i]
		if !yield(Result{Fits: cluster.No, Obstacle: obstacle, Need: need[i], Free: max(0, state.free[i]), Total: total}) {
			return
		}
	}
	if _, shortage := assignDevices(group.Devices, state); shortage != nil && !yield(*shortage) {
		return
	}
	if _, shortage := s.assignPorts(group.Ports, state); shortage != nil {
		yield(*shortage)
	}
}
