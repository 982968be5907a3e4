package actions

import (
	"context"
	"errors"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// move is how one allocation's work stands after a drain.
type move struct {
	arrived, hopeless bool
	status            string
}

// leftEarlier finds what a drain has already taken off a node that is not back
// in service. A run that takes over from another must answer for that too.
func leftEarlier(n *cluster.Node, allocs []*cluster.Alloc) []*cluster.Alloc {
	return where(allocs, func(a *cluster.Alloc) bool {
		return !n.Eligible && n.LastDrain.Status != "" && a.Gone() && a.Migrate && !a.Modified.Before(n.LastDrain.StartedAt)
	})
}

func (s *step) awaitMoved(ctx context.Context) error {
	var work []*cluster.Alloc
	named := map[cluster.JobKey]bool{}
	for _, a := range slices.Concat(s.lane.node.allocs(), s.lane.node.left) {
		if name := (cluster.JobKey{Namespace: a.Namespace, ID: a.Name}); !a.JobType.PerNode() && !named[name] {
			named[name], work = true, append(work, a)
		}
	}
	moves := make([]move, len(work))
	err := s.until(ctx, time.Duration(s.Args.Limit), func(ctx context.Context) (bool, error) {
		fresh, read := newReading(s.client), map[cluster.JobKey]bool{}
		for i, a := range work {
			if moves[i].arrived {
				continue
			}
			if key := a.Job(); !read[key] {
				read[key] = true
				if err := errors.Join(fresh.job(ctx, key), fresh.jobAllocs(ctx, key)); err != nil {
					s.judge(RunsElsewhere, cluster.CannotTell, "drover cannot read "+key.String())
					return false, err
				}
			}
			moves[i] = moveOf(fresh.Snapshot(), a)
		}
		return s.judgeMoves(work, moves)
	})
	if errors.Is(err, errOverdue) {
		return failed("not within %s: %s", human.Duration(time.Duration(s.Args.Limit)), s.status().Detail)
	}
	return err
}

func (s *step) judgeMoves(work []*cluster.Alloc, moves []move) (bool, error) {
	var items []Item
	var missing []string
	hope := false
	for i, a := range work {
		items = append(items, Item{Target: Target(a.Subject()), Done: moves[i].arrived, Status: cluster.Clean(moves[i].status)})
		if !moves[i].arrived {
			missing = append(missing, cluster.Qualify(a.Name, a.Namespace)+" "+moves[i].status)
			hope = hope || !moves[i].hopeless
		}
	}
	s.showItems(items)
	if len(missing) == 0 {
		reason := "nothing had to move"
		if len(work) > 0 {
			reason = human.Count(len(work), "allocation") + " moved, finished or no longer wanted"
		}
		s.judge(RunsElsewhere, cluster.Yes, reason)
		s.set(func(st *StepStatus) { st.Detail = "" })
		return true, nil
	}
	s.judge(RunsElsewhere, cluster.No, listOf(missing))
	if !hope {
		return false, failed("%s", listOf(missing))
	}
	s.say("%d of %d run elsewhere", len(work)-len(missing), len(work))
	return false, nil
}

// moveOf follows work by its name, because a copy that was blocked first has no
// link to the one it replaces.
func moveOf(snap *cluster.Snapshot, old *cluster.Alloc) move {
	job := snap.Job(old.Job())
	group := job.Group(old.Group)
	if job == nil || job.Stop || group == nil {
		return move{arrived: true, status: "is no longer wanted"}
	}
	if job.Type.Finite() && old.Client == cluster.ClientComplete && !old.MeantToStop() {
		return move{arrived: true, status: "finished"}
	}
	elsewhere := where(snap.JobAllocs(old.Job()), func(a *cluster.Alloc) bool {
		return a.Group == old.Group && a.NodeID != old.NodeID && !a.MeantToStop() &&
			(!a.Terminal() || job.Type.Finite() && a.Client == cluster.ClientComplete)
	})
	well := func(a *cluster.Alloc) bool {
		if job.Type.Finite() {
			return a.Client == cluster.ClientRunning || a.Client == cluster.ClientComplete
		}
		return a.Client == cluster.ClientRunning && a.Health == cluster.Healthy
	}
	if i := slices.IndexFunc(elsewhere, func(a *cluster.Alloc) bool { return a.Name == old.Name }); i >= 0 {
		switch next := elsewhere[i]; {
		case well(next):
			return move{arrived: true, status: "runs on " + next.NodeName}
		case next.Health == cluster.Unhealthy:
			return move{hopeless: true, status: "is unhealthy on " + next.NodeName + troubleIn(next)}
		default:
			return move{status: "is not healthy yet on " + next.NodeName + troubleIn(next)}
		}
	}
	if len(where(elsewhere, well)) >= group.Count {
		return move{arrived: true, status: "is no longer wanted"}
	}
	evals := snap.JobEvals(old.Job())
	switch {
	case slices.ContainsFunc(evals, awaitsScheduler):
		return move{status: "waits for the scheduler"}
	case blocked(snap, old.Job()):
		return move{hopeless: true, status: "has nowhere to go"}
	case slices.ContainsFunc(evals, (*cluster.Eval).Open):
		return move{status: "waits to be rescheduled"}
	case job.Type.Finite():
		return move{hopeless: true, status: "did not finish, and Nomad does not run it again"}
	}
	return move{hopeless: true, status: "runs nowhere"}
}
