package actions

import (
	"context"
	"errors"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/nomad"
)

const (
	// maxWaitForTime is how long a run waits for a doubt that only time can remove.
	maxWaitForTime = time.Minute
	// maxWaitForClaim is how long a node gets to unmount a CSI volume, and its plugin to detach it.
	maxWaitForClaim = 5 * time.Minute
)

// judgeNode reads the step's node, and gives the verdict on powering it off.
func (s *stepRun) judgeNode(ctx context.Context) (*cluster.Snapshot, cluster.PowerOffVerdict, error) {
	snap, err := s.readNodeAndAllocs(ctx)
	if err == nil && needsMoreReads(s.powerOffVerdict(snap)) {
		snap, err = s.readForLastVerdict(ctx, snap)
	}
	if err != nil {
		if ctx.Err() == nil || errors.Is(ctx.Err(), context.DeadlineExceeded) {
			s.setVerdict(SafeToPowerOff, cluster.CannotTell, describeNodeReadError(err))
		}
		return nil, cluster.PowerOffVerdict{}, err
	}
	verdict := s.powerOffVerdict(snap)
	s.setVerdict(SafeToPowerOff, verdict.Safe, verdict.Reason)
	s.nodeMemory().judgedAt = time.Now()
	return snap, verdict, nil
}

func needsMoreReads(verdict cluster.PowerOffVerdict) bool {
	return verdict.NeedsReading() || verdict.Blocker == cluster.BlockedByDisk
}

// readForLastVerdict reads what only matters once a node is closed and empty. That may
// take a while, so it reads the node and its allocations again at the end.
func (s *stepRun) readForLastVerdict(ctx context.Context, earlier *cluster.Snapshot) (*cluster.Snapshot, error) {
	memory := s.nodeMemory()
	allocs := slices.Clone(earlier.NodeAllocs(s.Target.ID))
	fresh := newFreshSnapshot(s.client)
	for _, a := range allocs {
		// A replacement that has started stays past the copying of the disk.
		if next := memory.startedSuccessors[a.ID]; next != nil {
			fresh.PutAlloc(next)
			continue
		}
		if err := fresh.readDiskSuccessor(ctx, a); err != nil {
			return nil, err
		}
		if next := fresh.Alloc(a.NextID); next != nil && next.NodeID != a.NodeID && (next.IsLive() || next.IsTerminal()) {
			memory.startedSuccessors[a.ID] = next
		}
	}
	for _, a := range memory.seenAllocs() {
		if earlier.Alloc(a.ID) == nil && !s.isIgnoredSystemAlloc(a) {
			allocs = append(allocs, a) // a claim outlives its allocation's record
		}
	}
	cluster.PowerOffReadingTable.Put(fresh.Builder, s.client.PowerOffReading(ctx, s.Target.ID, allocs))
	// A token that lost a namespace meanwhile would see an empty node too.
	memory.access = nil
	return s.readNodeInto(ctx, fresh)
}

// readDiskSuccessor reads what Snapshot.WhyDiskIsNeeded needs to know of an allocation
// that was read whole.
func (f freshSnapshot) readDiskSuccessor(ctx context.Context, a *cluster.Alloc) error {
	if a.NextID != "" {
		next, err := f.client.Alloc(ctx, a.NextID)
		if err == nil {
			f.PutAlloc(next)
		}
		if nomad.IsGone(err) {
			return nil
		}
		return err
	}
	if a.Spec != nil && !a.Spec.HasStickyDisk || f.Job(a.JobKey()) != nil {
		return nil
	}
	if err := f.readJob(ctx, a.JobKey()); err != nil {
		return err
	}
	siblings, err := f.client.JobAllocs(ctx, a.JobKey())
	for _, sibling := range siblings {
		if f.Alloc(sibling.ID) == nil {
			f.PutAlloc(sibling)
		}
	}
	return err
}

// vanishedAllocs lists what vanished from the step's node, and may still run there.
func (s *stepRun) vanishedAllocs(snap *cluster.Snapshot) []cluster.VanishedAlloc {
	return snap.VanishedAllocs(snap.Node(s.Target.ID), s.client.ServerTime(), s.verdictNotes())
}

// verdictNotes count the system jobs that are left running as ended. The snapshot lacks
// them, and they have not vanished.
func (s *stepRun) verdictNotes() cluster.NodeNotes {
	memory := s.nodeMemory()
	ignored := mapSlice(filter(memory.seenAllocs(), s.isIgnoredSystemAlloc), func(a *cluster.Alloc) string {
		return cluster.ShortID(a.ID)
	})
	return cluster.NodeNotes{Vanished: memory.notes.Vanished, Ended: append(ignored, memory.notes.Ended...)}
}

func describeNodeReadError(err error) string {
	if nomad.IsGone(err) {
		return "Nomad no longer knows the node"
	}
	return "drover cannot read the node: " + err.Error()
}

func (s *stepRun) powerOffVerdict(snap *cluster.Snapshot) cluster.PowerOffVerdict {
	memory := s.nodeMemory()
	verdict := snap.SafeToPowerOff(s.Target.ID, s.client.ServerTime(), s.verdictNotes())
	// A drain is still followed to its end; a wait alone can give up at once.
	if !snap.Access.AllNamespaces && !s.isPartOfDrain() {
		verdict.Safe = cluster.CannotTell
		verdict.Blocker = cluster.BlockedByUnseen
		verdict.Reason = "this token cannot read every namespace"
	}
	ignored := filter(memory.seenAllocs(), s.isIgnoredSystemAlloc)
	if len(ignored) > 0 && verdict.Safe == cluster.Yes {
		verdict.Reason = "nothing runs here but the system jobs that were left out: " + listAllocs(ignored) +
			snap.DataLeftSuffix(s.Target.ID)
	}
	return verdict
}

// checkWorthWaiting ends the step where waiting is unlikely to bring a yes.
func (s *stepRun) checkWorthWaiting(verdict cluster.PowerOffVerdict) error {
	memory := s.nodeMemory()
	if verdict.Blocker != memory.blocker {
		memory.blocker = verdict.Blocker
		memory.blockedSince = time.Now()
	}
	waited := time.Since(memory.blockedSince)
	clearsSoon := !verdict.ClearsAt.IsZero() && verdict.ClearsAt.Sub(s.client.ServerTime()) <= maxWaitForTime
	switch {
	case verdict.Blocker == cluster.BlockedByClaim && waited > maxWaitForClaim:
		return stepFailed("after %s, %s; see whether its plugin runs on the node", human.Duration(maxWaitForClaim), verdict.Reason)
	case verdict.Safe != cluster.CannotTell:
		return nil
	case verdict.Blocker == cluster.BlockedByNoAnswer && waited < s.timing.outageTimeout:
		return nil // an agent takes a moment to find another server
	case verdict.Blocker == cluster.BlockedByReport && waited < s.timing.outageTimeout:
		return nil
	case clearsSoon && len(memory.vanishedAt) == 0:
		return nil
	}
	return cannotTell("%s", verdict.Reason)
}

// cannotTell ends a step whose outcome drover cannot see.
func cannotTell(format string, args ...any) error {
	return &stepError{state: Failed, detail: "cannot tell: " + cleanf(format, args...), isUnverified: true}
}
