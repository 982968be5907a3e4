package actions

import (
	"context"
	"errors"
	"slices"

	"drover/cluster"
	"drover/human"
)

// OpAwaitMoved waits until the work of a drained node runs elsewhere.
var OpAwaitMoved = declareOp(operation{
	name: "await-moved", onlyWaits: true, verifiesDrain: true, run: (*stepRun).awaitMoved,
})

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

func (s *stepRun) awaitMoved(ctx context.Context) error {
	work := s.memory.node.drainedWork()
	moves := make([]move, len(work))
	err := s.pollUntil(ctx, s.timeout(), func(ctx context.Context) (bool, error) {
		fresh := newFreshSnapshot(s.client)
		isRead := map[cluster.JobKey]bool{}
		for i, a := range work {
			if moves[i].state == moveDone {
				continue
			}
			if key := a.JobKey(); !isRead[key] {
				isRead[key] = true
				if err := errors.Join(fresh.readJob(ctx, key), fresh.readJobAllocs(ctx, key)); err != nil {
					s.setVerdict(RunsElsewhere, cluster.CannotTell, "drover cannot read "+key.String())
					return false, err
				}
			}
			moves[i] = moveOf(fresh.Snapshot(), a)
		}
		return s.reportMoves(work, moves)
	})
	if errors.Is(err, errPollTimeout) {
		return stepFailed("not within %s: %s", human.Duration(s.timeout()), s.status().Detail)
	}
	return err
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
	hasFinished := func(a *cluster.Alloc) bool { return isBatch && a.ClientStatus == cluster.ClientComplete }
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
		case isWorking(next):
			return move{state: moveDone, status: "runs on " + next.NodeName}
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
