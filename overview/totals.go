package overview

import "drover/cluster"

// Totals are the few figures of a moment that graphs are drawn from. They cover every namespace.
type Totals struct {
	Critical, Warnings         int // findings
	Wanted, Serving, Unknown   int // copies of services, as in Copies
	Nodes, OpenNodes           int // an open one takes work
	CPU, ReservedCPU           int // MHz, of the open nodes
	MemoryMB, ReservedMemoryMB int
}

// TotalsOf leaves the counts of findings to its caller.
func TotalsOf(snap *cluster.Snapshot) Totals {
	var t Totals
	for _, service := range servicesOf(snap.WithScope("")) {
		t.Wanted += service.Wanted
		t.Serving += service.Serving
		t.Unknown += service.Unknown
	}
	for _, pool := range Pools(snap, nil) {
		t.Nodes += pool.Nodes + pool.ClosedNodes
		t.OpenNodes += pool.Nodes
		t.CPU += pool.Capacity.CPU
		t.ReservedCPU += pool.Capacity.CPU - pool.Free.CPU
		t.MemoryMB += pool.Capacity.MemoryMB
		t.ReservedMemoryMB += pool.Capacity.MemoryMB - pool.Free.MemoryMB
	}
	return t
}
