package overview

import (
	"cmp"
	"slices"

	"drover/cluster"
	"drover/fit"
)

// maxLossesTried bounds the work on a large cluster, where trying every node takes seconds.
const maxLossesTried = 20

// Losses says of the fullest nodes whether the others could take the services of each.
type Losses struct {
	Tried, Ready        int      // nodes
	NotAbsorbed, Unsure []string // their names
}

// TryLosses takes each node away by itself.
func TryLosses(snap *cluster.Snapshot) Losses {
	nodes := slices.DeleteFunc(nodesOf(snap), func(n Node) bool { return n.Status != cluster.NodeReady })
	slices.SortStableFunc(nodes, func(a, b Node) int { return cmp.Compare(b.Reserved.MemoryMB, a.Reserved.MemoryMB) })
	losses := Losses{Tried: min(len(nodes), maxLossesTried), Ready: len(nodes)}
	simulator := fit.NewSimulator(snap)
	for _, n := range nodes[:losses.Tried] {
		switch simulator.Lose([]*cluster.Node{n.Node}).Fits {
		case cluster.No:
			losses.NotAbsorbed = append(losses.NotAbsorbed, n.Name)
		case cluster.CannotTell:
			losses.Unsure = append(losses.Unsure, n.Name)
		case cluster.Yes:
		}
	}
	slices.Sort(losses.NotAbsorbed)
	slices.Sort(losses.Unsure)
	return losses
}
