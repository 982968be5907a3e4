package cluster

import (
	"slices"
	"time"

	"drover/human"
)

// PowerOffVerdict is drover's own verdict on whether a node's machine may be
// switched off. Nomad calls a drain complete while processes still run, so the verdict
// rests on what the node has reported.
type PowerOffVerdict struct {
	Safe    Answer
	Reason  string // completes "not safe to power off: " and its like
	Blocker PowerOffBlocker
	// ClearsAt is when time alone removes the blocker, or zero.
	ClearsAt  time.Time
	Remaining []*Alloc // that may still have a process
}

// PowerOffBlocker is the first thing that keeps a verdict from being yes.
type PowerOffBlocker uint8

// The blockers.
const (
	NoBlocker         PowerOffBlocker = iota
	BlockedByUnseen                   // the node, or some of its work, is out of sight
	BlockedByReport                   // the node is back, and has yet to say what became of its work
	BlockedByWork                     // something runs there, or may be placed there
	BlockedByVanished                 // an allocation left the servers alive
	BlockedByDriver                   // a task may live on behind its driver
	BlockedByDisk                     // another node has yet to copy a disk
	BlockedByUnasked                  // all that is missing is a recent PowerOffReading
	BlockedByNoAnswer                 // the agent, or a volume, could not be read
	BlockedByClaim                    // a CSI volume has not been released
	BlockedByMount                    // a CSI volume has been released, and not seen to be unmounted
)

// PowerOffReading is what the servers' lists do not tell of a closed and empty node.
type PowerOffReading struct {
	NodeID string
	At     time.Time // on the servers' clock
	// WhySilent is set if its agent did not answer. A node stays ready for a while
	// after its agent has died.
	WhySilent string
	// Claimed are the CSI volumes on which its allocations still have a claim. A node
	// unmounts a volume only after it has reported the allocation ended.
	Claimed          []VolumeKey
	WhyClaimsUnknown string
}

// PowerOffReadingTable holds the readings by node ID.
var PowerOffReadingTable = &Table[string, PowerOffReading]{
	Key:     func(r *PowerOffReading) string { return r.NodeID },
	field:   func(s *Snapshot) *tableData[string, PowerOffReading] { return &s.readings.powerOff },
	compare: func(x, y *PowerOffReading) int { return human.CompareNames(x.NodeID, y.NodeID) },
}

// maxPowerOffReadingAge is how long a reading may stand in for a new one.
const maxPowerOffReadingAge = time.Minute

// NeedsReading reports whether the verdict rests on a PowerOffReading, or only lacks one.
func (v PowerOffVerdict) NeedsReading() bool {
	return v.Safe == Yes || slices.Contains([]PowerOffBlocker{BlockedByUnasked, BlockedByNoAnswer, BlockedByClaim, BlockedByMount}, v.Blocker)
}

func notSafe(blocker PowerOffBlocker, reason string) *PowerOffVerdict {
	return &PowerOffVerdict{Safe: No, Blocker: blocker, Reason: reason}
}

func mayBeSafe(blocker PowerOffBlocker, reason string) *PowerOffVerdict {
	return &PowerOffVerdict{Safe: CannotTell, Blocker: blocker, Reason: reason}
}

// SafeToPowerOff is the one verdict on a node, at a time on the servers' clock. The
// notes add what the caller has seen there earlier, and may be empty.
func (s *Snapshot) SafeToPowerOff(nodeID string, now time.Time, notes NodeNotes) PowerOffVerdict {
	node := s.Node(nodeID)
	remaining := slices.DeleteFunc(slices.Clone(s.NodeAllocs(nodeID)), (*Alloc).HasNoProcesses)
	tests := []func() *PowerOffVerdict{
		func() *PowerOffVerdict { return s.judgeVisibility(node) },
		func() *PowerOffVerdict { return s.judgeWork(node, remaining) },
		func() *PowerOffVerdict { return judgeVanished(s.VanishedAllocs(node, now, notes), now) },
		func() *PowerOffVerdict { return s.judgeDrivers(node, now) },
		func() *PowerOffVerdict { return s.judgeDisks(node) },
		func() *PowerOffVerdict { return judgeReading(PowerOffReadingTable.Get(s, nodeID), now) },
		func() *PowerOffVerdict { return s.judgeMounts(node, now) },
	}
	for _, test := range tests {
		if verdict := test(); verdict != nil {
			verdict.Remaining = remaining
			return *verdict
		}
	}
	return PowerOffVerdict{Safe: Yes, Reason: "nothing runs here and nothing can be placed here" + s.DataLeftSuffix(nodeID)}
}

func (s *Snapshot) judgeVisibility(node *Node) *PowerOffVerdict {
	switch {
	case !s.Connection.IsCurrent():
		return mayBeSafe(BlockedByUnseen, "the data is stale")
	case !s.Access.CanReadNodes:
		return mayBeSafe(BlockedByUnseen, "this token cannot read nodes")
	case node == nil:
		return mayBeSafe(BlockedByUnseen, "Nomad does not know the node")
	case node.Status == NodeInitializing:
		return mayBeSafe(BlockedByReport, "the node is initializing, and has yet to report what runs there")
	case node.Status != NodeReady:
		return mayBeSafe(BlockedByUnseen, "the node is "+string(node.Status)+", so nothing reports what runs there")
	}
	return nil
}

func (s *Snapshot) judgeWork(node *Node, remaining []*Alloc) *PowerOffVerdict {
	running := 0
	for _, a := range remaining {
		if a.ClientStatus == ClientRunning || a.ClientStatus == ClientPending || a.HasEnded() {
			running++
		}
	}
	switch {
	case running == 1:
		return notSafe(BlockedByWork, "1 allocation still runs here")
	case running > 1:
		return notSafe(BlockedByWork, human.Count(running, "allocation")+" still run here")
	case len(remaining) > 0:
		return mayBeSafe(BlockedByReport, "Nomad lost track of "+human.Count(len(remaining), "allocation")+" here")
	case node.Draining:
		return notSafe(BlockedByWork, "Nomad has not ended the drain")
	case node.Eligible:
		return notSafe(BlockedByWork, "the node is eligible, so work may arrive at any moment")
	case !s.Access.AllNamespaces:
		return mayBeSafe(BlockedByUnseen, "this token cannot read every namespace")
	}
	return nil
}

func judgeVanished(vanished []VanishedAlloc, now time.Time) *PowerOffVerdict {
	if len(vanished) == 0 {
		return nil
	}
	verdict := mayBeSafe(BlockedByVanished, vanished[0].Describe(now))
	verdict.ClearsAt = vanished[0].EndsBy
	return verdict
}

func (s *Snapshot) judgeDisks(node *Node) *PowerOffVerdict {
	for _, a := range s.NodeAllocs(node.ID) {
		if why := s.WhyDiskIsAwaited(a); why != "" {
			return notSafe(BlockedByDisk, "the disk of "+a.QualifiedName()+" is still here: "+why)
		}
	}
	return nil
}

func judgeReading(reading *PowerOffReading, now time.Time) *PowerOffVerdict {
	switch {
	case reading == nil || now.Sub(reading.At) > maxPowerOffReadingAge:
		return mayBeSafe(BlockedByUnasked, "its agent has not been asked yet")
	case reading.WhySilent != "":
		return mayBeSafe(BlockedByNoAnswer, "its agent does not answer: "+reading.WhySilent)
	case len(reading.Claimed) > 0:
		volume := reading.Claimed[0]
		return notSafe(BlockedByClaim, "CSI volume "+Qualify(volume.ID, volume.Namespace)+" is still claimed here, and may be mounted")
	case reading.WhyClaimsUnknown != "":
		return mayBeSafe(BlockedByNoAnswer, "a CSI volume may still be mounted: "+reading.WhyClaimsUnknown)
	}
	return nil
}
