package overview

import (
	"cmp"
	"maps"
	"slices"

	"drover/cluster"
	"drover/rules"
)

// Node is a node with what its allocations reserve.
type Node struct {
	*cluster.Node
	Reserved           cluster.Resources
	IsReservationKnown bool
	Allocs             int            // that have not ended
	Severity           rules.Severity // of the worst finding about it
}

// NodeState is how a node stands. A greater one is worse.
type NodeState int

// The states of a node.
const (
	NodeReady NodeState = iota
	NodeClosed
	NodeDraining
	NodeTroubled // it has a warning or worse, or is neither ready nor down
	NodeDown
)

// State is the worst that holds.
func (n Node) State() NodeState {
	switch {
	case n.IsDown():
		return NodeDown
	case n.Status != cluster.NodeReady:
		return NodeTroubled
	case n.Draining:
		return NodeDraining
	case !n.Eligible:
		return NodeClosed
	case n.Severity >= rules.Warning:
		return NodeTroubled
	}
	return NodeReady
}

// Load is the greater of the shares of CPU and of memory that are reserved, from 0 to 1.
func (n Node) Load() float64 {
	cpu := float64(n.Reserved.CPU) / float64(max(n.Capacity.CPU, 1))
	memory := float64(n.Reserved.MemoryMB) / float64(max(n.Capacity.MemoryMB, 1))
	return min(max(cpu, memory), 1)
}

func nodesOf(snap *cluster.Snapshot) []Node {
	nodes := make([]Node, len(snap.Nodes()))
	for i, node := range snap.Nodes() {
		n := Node{Node: node, Reserved: snap.ReservedOnNode(node.ID), IsReservationKnown: true}
		for _, a := range snap.NodeAllocs(node.ID) {
			if !a.IsTerminal() {
				n.Allocs++
				n.IsReservationKnown = n.IsReservationKnown && a.TasksKnown
			}
		}
		nodes[i] = n
	}
	return nodes
}

// Pool adds up the nodes of a pool that take work.
type Pool struct {
	Name                string
	Nodes, ClosedNodes  int
	Capacity, Free      cluster.Resources // CPU and memory
	LargestFreeMemoryMB int               // on one node
}

// Pools lists the node pools by name, with the lost nodes counted as closed.
func Pools(snap *cluster.Snapshot, lost []*cluster.Node) []Pool {
	return poolsOf(nodesOf(snap), lost...)
}

func poolsOf(nodes []Node, lost ...*cluster.Node) []Pool {
	pools := map[string]Pool{}
	for _, n := range nodes {
		name := cmp.Or(n.Pool, "default")
		pool := pools[name]
		pool.Name = name
		if n.IsSchedulable() && !slices.Contains(lost, n.Node) {
			pool.add(n)
		} else {
			pool.ClosedNodes++
		}
		pools[name] = pool
	}
	return slices.SortedFunc(maps.Values(pools), func(x, y Pool) int { return cmp.Compare(x.Name, y.Name) })
}

func (p *Pool) add(n Node) {
	freeMemory := max(0, n.Capacity.MemoryMB-n.Reserved.MemoryMB)
	p.Nodes++
	p.Capacity.CPU += n.Capacity.CPU
	p.Capacity.MemoryMB += n.Capacity.MemoryMB
	p.Free.CPU += max(0, n.Capacity.CPU-n.Reserved.CPU)
	p.Free.MemoryMB += freeMemory
	p.LargestFreeMemoryMB = max(p.LargestFreeMemoryMB, freeMemory)
}
