package rules

import (
	"cmp"
	"slices"
	"time"

	"drover/cluster"
)

// drainBlocker is one group that keeps a drain from completing.
type drainBlocker struct {
	DrainAlloc // the group's allocation on the node that best shows why
	findings   groupFindings
}

// drainBlockerKind is why a drain waits for a group. The lower, the sooner an
// operator must act.
type drainBlockerKind uint8

const (
	blockerNoRoom       drainBlockerKind = iota // its replacement cannot be placed
	blockerUnhealthy                            // it is held, and another rule says why its group lacks healthy copies
	blockerBatch                                // it is batch work, which is left to finish
	blockerMoving                               // it is on its way out
	blockerAwaitingTurn                         // it is held by migrate.max_parallel
)

func (b *drainBlocker) kind() drainBlockerKind {
	switch {
	case b.Step == DrainAwaitsBatch:
		return blockerBatch
	case b.findings.blocked != nil:
		return blockerNoRoom
	case b.Step == DrainMoving:
		return blockerMoving
	case b.findings.cause != nil && b.findings.cause.Severity > Info:
		return blockerUnhealthy
	}
	return blockerAwaitingTurn
}

// drainBlockersOf lists the groups that a drain waits for, the most urgent first.
// System jobs stop last, so they are never among them.
func (d *diagnosis) drainBlockersOf(progress DrainProgress) []*drainBlocker {
	var blockers []*drainBlocker
	var current *drainBlocker
	for _, drained := range progress.Allocs {
		delaysDrain := drained.Step == DrainHeld || drained.Step == DrainMoving || drained.Step == DrainAwaitsBatch
		if !delaysDrain || d.snap.StopsLastInDrain(drained.Alloc) {
			continue
		}
		key := groupKeyOf(drained.Alloc)
		if current == nil || groupKeyOf(current.Alloc) != key {
			current = &drainBlocker{DrainAlloc: drained, findings: d.groupFindings[key]}
			blockers = append(blockers, current)
		} else if current.isBetterShownBy(drained) {
			current.DrainAlloc = drained
		}
	}
	slices.SortStableFunc(blockers, func(a, b *drainBlocker) int { return cmp.Compare(a.kind(), b.kind()) })
	return blockers
}

// isBetterShownBy prefers the copy that is on its way out, since the rest of its
// group wait for it. If the group has nowhere to go, it prefers one that is held.
func (b *drainBlocker) isBetterShownBy(other DrainAlloc) bool {
	if b.kind() == blockerNoRoom {
		return other.Step == DrainHeld
	}
	return other.Step == DrainMoving && b.Step == DrainHeld
}

// groupMigration is a group as Nomad's drainer sees it.
type groupMigration struct {
	healthy        int            // copies with a health verdict: the drainer counts unhealthy ones too
	awaitingHealth *cluster.Alloc // the newest without one
	lastStoppedAt  time.Time      // when a drain last stopped a copy, on any node
}

func newGroupMigration(snap *cluster.Snapshot, key groupKey) groupMigration {
	var m groupMigration
	for _, a := range snap.JobAllocs(key.job) {
		if a.Group != key.group {
			continue
		}
		switch {
		case a.ShouldMigrate:
			m.lastStoppedAt = later(m.lastStoppedAt, a.StoppedAt)
		case a.IsTerminal() || a.IsMeantToStop():
			continue
		case a.Health != cluster.HealthUnset:
			m.healthy++
		case m.awaitingHealth == nil || a.CreateIndex > m.awaitingHealth.CreateIndex:
			m.awaitingHealth = a
		}
	}
	return m
}
