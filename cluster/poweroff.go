package cluster

import (
	"slices"

	"drover/human"
)

// PowerOffVerdict is drover's own verdict on whether a node's machine may be
// switched off. Nomad calls a drain complete while processes still run, so the verdict
// rests on client statuses.
type PowerOffVerdict struct {
	Safe      Answer
	Reason    string   // completes "not safe to power off: " and its like
	Remaining []*Alloc // that may still have a process
}

// SafeToPowerOff judges a node.
func (s *Snapshot) SafeToPowerOff(nodeID string) PowerOffVerdict {
	var remaining []*Alloc
	unreported := 0 // those of which their node says nothing
	for _, a := range s.NodeAllocs(nodeID) {
		if a.HasNoProcesses() {
			continue
		}
		remaining = append(remaining, a)
		if a.ClientStatus != ClientRunning && a.ClientStatus != ClientPending && a.ClientStatus != ClientFailed {
			unreported++
		}
	}
	running := len(remaining) - unreported
	verdict := func(safe Answer, reason string) PowerOffVerdict {
		return PowerOffVerdict{Safe: safe, Reason: reason, Remaining: remaining}
	}
	node := s.Node(nodeID)
	switch {
	case !s.Connection.IsCurrent():
		return verdict(CannotTell, "the data is stale")
	case !s.Access.CanReadNodes:
		return verdict(CannotTell, "this token cannot read nodes")
	case node == nil:
		return verdict(CannotTell, "Nomad does not know the node")
	case node.Status != NodeReady:
		return verdict(CannotTell, "the node is "+string(node.Status)+", so nothing reports what runs there")
	case running == 1:
		return verdict(No, "1 allocation still runs here")
	case running > 1:
		return verdict(No, human.Count(running, "allocation")+" still run here")
	case unreported > 0:
		return verdict(CannotTell, "Nomad lost track of "+human.Count(unreported, "allocation")+" here")
	case node.Draining:
		return verdict(No, "Nomad has not ended the drain")
	case node.Eligible:
		return verdict(No, "the node is eligible, so work may arrive at any moment")
	case !s.Access.AllNamespaces:
		return verdict(CannotTell, "this token cannot read every namespace")
	case slices.ContainsFunc(s.ghostAllocs, func(g GhostAlloc) bool { return g.Alloc.NodeID == nodeID }):
		return verdict(CannotTell, "an allocation here vanished without being seen to end")
	}
	return verdict(Yes, "nothing runs here and nothing can be placed here")
}
