package rules

import (
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// DrainStep is where an allocation stands in its node's drain.
type DrainStep uint8

// The steps.
const (
	DrainHeld        DrainStep = iota + 1 // the drainer has not marked it for migration
	DrainMoving                           // marked for migration or meant to stop, and not yet ended
	DrainAwaitsBatch                      // batch work, which is never migrated
	DrainStopsLast                        // a system job or CSI plugin
	DrainStays                            // a system job that the drain ignores
	DrainLost                             // its node is down or disconnected, so its state is unknown
	DrainMoved                            // it has ended here
)

func (s DrainStep) String() string {
	switch s {
	case DrainHeld:
		return "waits its turn"
	case DrainMoving:
		return "migrating"
	case DrainAwaitsBatch:
		return "runs to its end"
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
	// LastProgress is when an allocation was last told to stop or ended, or else
	// the start.
	LastProgress time.Time
	ForceAt      time.Time // zero without a deadline, and once the drain is over
}

// DrainOf follows the drain that is under way on a node, or else its latest one.
// It is zero for a node that was never drained.
func DrainOf(snap *cluster.Snapshot, node *cluster.Node) DrainProgress {
	if !node.Draining && node.LastDrain.Status == "" {
		return DrainProgress{}
	}
	p := DrainProgress{StartedAt: node.LastDrain.StartedAt}
	if node.Drain != nil {
		p.StartedAt = firstNonZero(node.Drain.StartedAt, p.StartedAt)
		p.ForceAt = node.Drain.ForceAt
	}
	p.LastProgress = p.StartedAt
	for _, a := range snap.NodeAllocs(node.ID) {
		if a.IsTerminal() && endedAt(a).Before(p.StartedAt) {
			continue
		}
		if !node.Draining && wasPlacedAfterDrain(a, node) {
			continue
		}
		step := drainStepOf(snap, node, a)
		p.Allocs = append(p.Allocs, DrainAlloc{Alloc: a, Step: step, Replacement: replacementOf(snap, a)})
		if step != DrainStays {
			p.Total++
		}
		if step == DrainMoved {
			p.Done++
			p.LastProgress = later(p.LastProgress, endedAt(a))
		} else if step == DrainMoving && a.IsMeantToStop() {
			p.LastProgress = later(p.LastProgress, a.StoppedAt)
		}
	}
	return p
}

// lastDrainEndedAt allows for Nomad rounding the time down to a whole second.
func lastDrainEndedAt(node *cluster.Node) time.Time { return node.LastDrain.UpdatedAt.Add(time.Second) }

func wasPlacedAfterDrain(a *cluster.Alloc, node *cluster.Node) bool {
	return a.Created.After(lastDrainEndedAt(node))
}

func drainStepOf(snap *cluster.Snapshot, node *cluster.Node, a *cluster.Alloc) DrainStep {
	switch {
	case a.HasEnded():
		return DrainMoved
	case isLostOrUnknown(a):
		return DrainLost
	case a.IsMeantToStop() || a.ShouldMigrate:
		return DrainMoving
	case !node.Draining:
		return DrainStays
	case a.JobType == cluster.SystemJob && node.Drain != nil && node.Drain.IgnoreSystemJobs:
		return DrainStays
	case snap.StopsLastInDrain(a):
		return DrainStopsLast
	case a.JobType.IsBatch():
		return DrainAwaitsBatch
	}
	return DrainHeld
}

// DistantDeadline stands in for no deadline, where a drain has to be sent with another.
const DistantDeadline = 365 * 24 * time.Hour

// changeDeadlineCommand sets the deadline of a drain under way. Nomad replaces a drain's
// settings whole, so the others are named again. It keeps the metadata if none is sent.
func changeDeadlineCommand(node *cluster.Node, deadline time.Duration) string {
	verb := "node drain -enable -deadline " + human.ExactDuration(deadline)
	if node.Drain != nil && node.Drain.IgnoreSystemJobs {
		verb += " -ignore-system"
	}
	return NomadCommand(verb, "", node.ID)
}

// replacementOf finds the copy that takes over from a. One that was placed from a
// blocked evaluation has no link to it, only the same name.
func replacementOf(snap *cluster.Snapshot, a *cluster.Alloc) *cluster.Alloc {
	isLeaving := a.IsMeantToStop() || a.IsTerminal()
	if a.JobType.RunsOnEveryNode() || !isLeaving {
		return nil
	}
	siblings := snap.JobAllocs(a.JobKey())
	newest, found := slices.BinarySearchFunc(siblings, a, compareGroupAndName)
	if found && siblings[newest].CreateIndex > a.CreateIndex {
		return siblings[newest]
	}
	return snap.Alloc(a.NextID)
}
