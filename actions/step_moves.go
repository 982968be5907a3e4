package actions

import (
	"context"
	"errors"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// moveState is how far the work of one allocation has come after a drain.
type moveState int

const (
	movePending moveState = iota
	moveDone
	moveFailed // waiting will not help
)

// move is how one allocation's work stands after a drain.
type move struct {
	state  moveState
	status string // follows the allocation's name in a sentence
	// successor is set for a service's copy that Nomad calls healthy.
	successor *cluster.Alloc
}

// drainedWork lists one allocation for each name that had to leave the node.
func (m *nodeMemory) drainedWork() []*cluster.Alloc {
	type qualifiedName struct{ namespace, name string }
	var work []*cluster.Alloc
	isListed := map[qualifiedName]bool{}
	for _, a := range slices.Concat(m.seenAllocs(), m.drainedEarlier) {
		name := qualifiedName{namespace: a.Namespace, name: a.Name}
		if !a.JobType.RunsOnEveryNode() && !isListed[name] {
			isListed[name] = true
			work = append(work, a)
		}
	}
	return work
}

// judgeMoves gives the verdict on the work of the step's node. A move that was done at
// an earlier poll is read again now and then, and always once all the others are done.
func (s *stepRun) judgeMoves(ctx context.Context) (allDone bool, err error) {
	memory := s.nodeMemory()
	work := memory.drainedWork()
	isDone := func(a *cluster.Alloc) bool { return memory.moves[a.ID].state == moveDone }
	isOpen := func(a *cluster.Alloc) bool { return !isDone(a) }
	doneEarlier := filter(work, isDone)
	err = s.readMoves(ctx, filter(work, isOpen))
	isRereadDue := time.Since(memory.movesRereadAt) >= s.timing.watchInterval
	if err == nil && (isRereadDue || !slices.ContainsFunc(work, isOpen)) {
		err = s.readMoves(ctx, doneEarlier)
		memory.movesRereadAt = time.Now()
	}
	if err != nil {
		if ctx.Err() == nil {
			s.setVerdict(RunsElsewhere, cluster.CannotTell, "drover cannot read it: "+err.Error())
		}
		return false, err
	}
	return s.reportMoves(work, mapSlice(work, func(a *cluster.Alloc) move { return memory.moves[a.ID] }))
}

// readMoves notes in the node's memory how the work of some of its allocations stands.
func (s *stepRun) readMoves(ctx context.Context, work []*cluster.Alloc) error {
	fresh := newFreshSnapshot(s.client)
	isRead := map[cluster.JobKey]bool{}
	for _, a := range work {
		if key := a.JobKey(); !isRead[key] {
			isRead[key] = true
			jobCtx, cancel := context.WithTimeout(ctx, s.timing.callTimeout)
			err := errors.Join(fresh.readJob(jobCtx, key), fresh.readJobAllocs(jobCtx, key))
			cancel()
			if err != nil {
				return err
			}
		}
	}
	snap := fresh.Snapshot()
	moves := mapSlice(work, func(a *cluster.Alloc) move { return moveOf(snap, a) })
	if err := s.askSuccessors(ctx, moves); err != nil {
		return err
	}
	for i, a := range work {
		s.nodeMemory().moves[a.ID] = moves[i]
	}
	return nil
}

// askSuccessors reopens each move whose successor does not serve. Nomad never takes
// back a verdict on health, and may have been told to ignore checks.
func (s *stepRun) askSuccessors(ctx context.Context, moves []move) error {
	successors := mapSlice(moves, func(m move) *cluster.Alloc { return m.successor })
	copies, err := s.readCopyStates(ctx, filter(successors, func(a *cluster.Alloc) bool { return a != nil }), noSince)
	if err != nil {
		return err
	}
	for i, next := range successors {
		if next == nil {
			continue
		}
		if c := findCopy(copies, next); !c.isServing() {
			moves[i] = move{state: movePending, status: "does not serve on " + next.NodeName + ": " + c.problem()}
		} else if c.unseen != (UnseenHealth{}) {
			moves[i].status += "; drover cannot see its health"
			s.run.warn("drover did not see the health of %s: %s.", groupOf(next), c.unseen)
		}
	}
	return nil
}

// reportMoves gives the verdict, and fails the step once no move can still succeed.
func (s *stepRun) reportMoves(work []*cluster.Alloc, moves []move) (allDone bool, err error) {
	var allocs []AllocProgress
	var missing []string
	for i, a := range work {
		isDone := moves[i].state == moveDone
		allocs = append(allocs, AllocProgress{
			Target: Target(a.Subject()), Done: isDone, StatusText: cluster.Clean(moves[i].status),
		})
		if !isDone {
			missing = append(missing, allocName(a)+" "+moves[i].status)
		}
	}
	s.setAllocProgress(allocs)
	if len(missing) == 0 {
		reason := "nothing had to move"
		if len(work) > 0 {
			reason = human.Count(len(work), "allocation") + " moved, finished or no longer wanted"
		}
		s.setVerdict(RunsElsewhere, cluster.Yes, reason)
		s.updateStatus(func(status *StepStatus) { status.Detail = "" })
		return true, nil
	}
	s.setVerdict(RunsElsewhere, cluster.No, shortList(missing))
	if !slices.ContainsFunc(moves, func(m move) bool { return m.state == movePending }) {
		return false, stepFailed("%s", shortList(missing))
	}
	s.setDetail("%d of %d run elsewhere", len(work)-len(missing), len(work))
	return false, nil
}

// moveOf follows work by its name, because a copy that was blocked first has no
// link to the one it replaces.
func moveOf(snap *cluster.Snapshot, old *cluster.Alloc) move {
	job := snap.Job(old.JobKey())
	group := job.Group(old.Group)
	if job == nil || job.Stop || group == nil {
		return move{state: moveDone, status: "is no longer wanted"}
	}
	isBatch := job.Type.IsBatch()
	hasFinished := func(a *cluster.Alloc) bool {
		return isBatch && a.ClientStatus == cluster.ClientComplete && !a.HasTimedOut()
	}
	if hasFinished(old) && !old.IsMeantToStop() {
		return move{state: moveDone, status: "finished"}
	}
	elsewhere := filter(snap.JobAllocs(old.JobKey()), func(a *cluster.Alloc) bool {
		return a.Group == old.Group && a.NodeID != old.NodeID && !a.IsMeantToStop() && (!a.IsTerminal() || hasFinished(a))
	})
	isWorking := func(a *cluster.Alloc) bool {
		return hasFinished(a) || a.ClientStatus == cluster.ClientRunning && (isBatch || a.Health == cluster.Healthy)
	}
	if i := slices.IndexFunc(elsewhere, func(a *cluster.Alloc) bool { return a.Name == old.Name }); i >= 0 {
		next := elsewhere[i]
		switch {
		case isWorking(next) && isBatch:
			return move{state: moveDone, status: "runs on " + next.NodeName}
		case isWorking(next):
			return move{state: moveDone, status: "runs on " + next.NodeName, successor: next}
		case next.Health == cluster.Unhealthy:
			return move{state: moveFailed, status: "is unhealthy on " + next.NodeName + troubleSuffix(next)}
		}
		return move{state: movePending, status: "is not healthy yet on " + next.NodeName + troubleSuffix(next)}
	}
	switch {
	case len(filter(elsewhere, isWorking)) >= group.Count:
		return move{state: moveDone, status: "is no longer wanted"}
	case slices.ContainsFunc(snap.JobEvals(old.JobKey()), awaitsScheduler):
		return move{state: movePending, status: "waits for the scheduler"}
	case hasBlockedEval(snap, old.JobKey()):
		return move{state: moveFailed, status: "has nowhere to go"}
	case hasOpenEval(snap, old.JobKey()):
		return move{state: movePending, status: "waits to be rescheduled"}
	case isBatch:
		return move{state: moveFailed, status: "did not finish, and Nomad does not run it again"}
	}
	return move{state: moveFailed, status: "runs nowhere"}
}
