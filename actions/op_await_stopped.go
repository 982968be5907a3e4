package actions

import (
	"context"
	"errors"

	"drover/cluster"
	"drover/human"
)

// The operations that wait for processes to end.
var (
	OpAwaitStopped         = declareOp(operation{name: "await-stopped", onlyWaits: true, run: (*stepRun).awaitJobStopped})
	OpAwaitCanariesStopped = declareOp(operation{name: "await-canaries-stopped", onlyWaits: true, run: (*stepRun).awaitCanariesStopped})
)

func (s *stepRun) awaitJobStopped(ctx context.Context) error {
	return s.awaitEnded(ctx, func(snap *cluster.Snapshot) ([]*cluster.Alloc, error) {
		if !snap.Job(s.jobKey()).Stop {
			return nil, stepFailed("%s has been started again", s.jobKey())
		}
		return snap.JobAllocs(s.jobKey()), nil
	})
}

func (s *stepRun) awaitCanariesStopped(ctx context.Context) error {
	return s.awaitEnded(ctx, func(snap *cluster.Snapshot) ([]*cluster.Alloc, error) {
		return unpromotedCanaries(snap, snap.Deployment(s.Target.ID)), nil
	})
}

// awaitEnded waits until some of a job's allocations, which pick finds in each read, have no process.
func (s *stepRun) awaitEnded(ctx context.Context, pick func(*cluster.Snapshot) ([]*cluster.Alloc, error)) error {
	err := s.pollUntil(ctx, s.timeout(), func(ctx context.Context) (bool, error) {
		snap, err := s.readWholeJob(ctx, s.jobKey())
		if err != nil {
			return false, err
		}
		allocs, err := pick(snap)
		if err != nil {
			return false, err
		}
		left := filter(allocs, func(a *cluster.Alloc) bool { return !a.HasNoProcesses() })
		heardFrom := filter(left, func(a *cluster.Alloc) bool { return !isOutOfTouch(snap, a) })
		switch {
		case len(heardFrom) > 0:
			s.setDetail("%d left; %s is %s", len(heardFrom), allocName(heardFrom[0]), describeStop(snap, heardFrom[0], s.client.ServerTime()))
			return false, nil
		case len(left) > 0:
			return false, lostTouchWith(left)
		}
		s.setDetail("no process is left")
		return true, nil
	})
	if errors.Is(err, errPollTimeout) {
		return stepFailed("not ended within %s: %s", human.Duration(s.timeout()), s.status().Detail)
	}
	return err
}

func lostTouchWith(allocs []*cluster.Alloc) *stepError {
	places := mapSlice(allocs, func(a *cluster.Alloc) string { return allocName(a) + " on " + a.NodeLabel() })
	detail := cleanf("Nomad has lost touch with %s, which may still run", shortList(places))
	return &stepError{state: Unfinished, detail: detail, isUnverified: true}
}

// readWholeJob reads a job, its evaluations and deployments, and then its allocations.
// In that order, what a finished evaluation has placed is among them. It adds the
// nodes of those that are stopping.
func (s *stepRun) readWholeJob(ctx context.Context, key cluster.JobKey) (*cluster.Snapshot, error) {
	fresh := newFreshSnapshot(s.client)
	if err := fresh.readJob(ctx, key); err != nil {
		return nil, err
	}
	if err := fresh.readJobAllocs(ctx, key); err != nil {
		return nil, err
	}
	stopping := filter(fresh.Snapshot().JobAllocs(key), isShuttingDown)
	if err := s.run.guard.reader.readNodes(ctx, fresh, stopping); err != nil {
		return nil, err
	}
	snap := fresh.Snapshot()
	if snap.Job(key) == nil {
		return nil, &stepError{state: Unfinished, detail: cleanf("%s has been purged meanwhile", key), isUnverified: true}
	}
	return snap, s.checkNoneVanished(snap, key)
}

// checkNoneVanished ends the step if the servers have forgotten an allocation that was not seen
// to end. Nomad's collector takes one whose task is in its shutdown_delay.
func (s *stepRun) checkNoneVanished(snap *cluster.Snapshot, key cluster.JobKey) error {
	vanished := filter(s.unended, func(a *cluster.Alloc) bool { return a.JobKey() == key && snap.Alloc(a.ID) == nil })
	if len(vanished) > 0 {
		detail := cleanf("%s vanished from Nomad without being seen to end, and may still run", listAllocs(vanished))
		return &stepError{state: Unfinished, detail: detail, isUnverified: true}
	}
	s.unended = filter(snap.JobAllocs(key), func(a *cluster.Alloc) bool { return !a.HasNoProcesses() && !isOutOfTouch(snap, a) })
	return nil
}

// isOutOfTouch reports whether nobody can say what has become of an allocation. One that
// was told to stop may go on reading running while its node is down.
func isOutOfTouch(snap *cluster.Snapshot, a *cluster.Alloc) bool {
	node := snap.Node(a.NodeID)
	return isLostOrUnknown(a) || node != nil && node.Status != cluster.NodeReady && !a.HasNoProcesses()
}

// stoppingCopies lists the allocations of a job whose end can be waited for.
func stoppingCopies(snap *cluster.Snapshot, key cluster.JobKey) []*cluster.Alloc {
	return filter(snap.JobAllocs(key), func(a *cluster.Alloc) bool { return isShuttingDown(a) && !isOutOfTouch(snap, a) })
}
