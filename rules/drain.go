package rules

import (
	"slices"
	"strings"
	"time"

	"drover/cluster"
)

// DrainStep is where an allocation stands in its node's drain.
type DrainStep uint8

// The steps.
const (
	DrainHeld      DrainStep = iota + 1 // the drainer has not released it
	DrainMoving                         // released or meant to stop, and not yet ended
	DrainAwaited                        // batch work, which is never migrated
	DrainStopsLast                      // a system job or CSI plugin
	DrainStays                          // a system job that the drain ignores
	DrainLost                           // its node fell silent, so nobody knows
	DrainMoved                          // it has ended here
)

func (s DrainStep) String() string {
	switch s {
	case DrainHeld:
		return "held"
	case DrainMoving:
		return "moving"
	case DrainAwaited:
		return "awaited"
	case DrainStopsLast:
		return "stops last"
	case DrainStays:
		return "stays"
	case DrainLost:
		return "lost"
	case DrainMoved:
		return "moved"
	}
	return ""
}

// DrainAlloc is one allocation's part in a drain.
type DrainAlloc struct {
	Alloc *cluster.Alloc
	Step  DrainStep
	// Replacement is the copy that takes over on another node, once it is placed.
	Replacement *cluster.Alloc
}

// DrainProgress is how a node's drain stands.
type DrainProgress struct {
	Allocs []DrainAlloc // in the order of Snapshot.NodeAllocs
	// Done of Total allocations have ended. Those that stay are in neither.
	Done, Total int
	StartedAt   time.Time
	// LastProgress is when an allocation was last released or ended, or else the
	// start.
	LastProgress time.Time
	ForceAt      time.Time // zero without a deadline, and once the drain is over
}

// DrainOf follows the drain that is under way on a node, or else its latest one.
// It is zero for a node that was never drained.
func DrainOf(snap *cluster.Snapshot, node *cluster.Node) DrainProgress {
	p := DrainProgress{StartedAt: node.LastDrain.StartedAt}
	if node.Drain != nil {
		p.StartedAt, p.ForceAt = firstSet(node.Drain.StartedAt, p.StartedAt), node.Drain.ForceAt
	}
	if !node.Draining && node.LastDrain.Status == "" {
		return DrainProgress{}
	}
	p.LastProgress = p.StartedAt
	for _, a := range snap.NodeAllocs(node.ID) {
		if a.Terminal() && endedAt(a).Before(p.StartedAt) || !node.Draining && a.Created.After(drainEnd(node)) {
			continue
		}
		step := drainStep(snap, node, a)
		p.Allocs = append(p.Allocs, DrainAlloc{a, step, replacement(snap, a)})
		if step != DrainStays {
			p.Total++
		}
		if step == DrainMoved {
			p.Done++
			p.LastProgress = later(p.LastProgress, endedAt(a))
		} else if step == DrainMoving && a.MeantToStop() {
			p.LastProgress = later(p.LastProgress, a.StoppedAt)
		}
	}
	return p
}

// drainEnd allows for Nomad rounding the time down to a whole second.
func drainEnd(node *cluster.Node) time.Time { return node.LastDrain.UpdatedAt.Add(time.Second) }

func drainStep(snap *cluster.Snapshot, node *cluster.Node, a *cluster.Alloc) DrainStep {
	switch {
	case a.Ended():
		return DrainMoved
	case a.Client == cluster.ClientLost || a.Client == cluster.ClientUnknown:
		return DrainLost
	case a.MeantToStop() || a.Migrate:
		return DrainMoving
	case !node.Draining, a.JobType == cluster.SystemJob && node.Drain != nil && node.Drain.IgnoreSystemJobs:
		return DrainStays
	case stopsLast(snap, a):
		return DrainStopsLast
	case a.JobType.Finite():
		return DrainAwaited
	}
	return DrainHeld
}

// stopsLast reports whether a drain stops the allocation only as it completes.
func stopsLast(snap *cluster.Snapshot, a *cluster.Alloc) bool {
	if a.JobType == cluster.SystemJob {
		return true
	}
	spec, _ := snap.SpecOf(a)
	return spec != nil && slices.ContainsFunc(spec.Tasks, func(t cluster.TaskSpec) bool { return t.CSIPlugin })
}

// replacement finds the copy that takes over from a. One that was placed from a
// blocked evaluation has no link to it, only the same name.
func replacement(snap *cluster.Snapshot, a *cluster.Alloc) *cluster.Alloc {
	if a.JobType.PerNode() || !a.MeantToStop() && !a.Terminal() {
		return nil
	}
	siblings := snap.JobAllocs(a.Job())
	i, found := slices.BinarySearchFunc(siblings, a, compareSlots)
	if found && siblings[i].CreateIndex > a.CreateIndex {
		return siblings[i]
	}
	return snap.Alloc(a.Next)
}

// compareSlots is the order of Snapshot.JobAllocs, up to the name.
func compareSlots(x, y *cluster.Alloc) int {
	switch {
	case x.Group != y.Group:
		return strings.Compare(x.Group, y.Group)
	case len(x.Name) != len(y.Name):
		return len(x.Name) - len(y.Name)
	}
	return strings.Compare(x.Name, y.Name)
}
