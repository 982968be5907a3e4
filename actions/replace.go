package actions

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/nomad"
)

// evalReply is the part of an answer that names the evaluation it caused.
type evalReply struct{ EvalID string }

// restartable reads an allocation, its job and its node again, and holds them
// to what the plan required.
func (s *step) restartable(ctx context.Context, mode Mode) (a *cluster.Alloc, err error) {
	err = s.check(ctx, func(ctx context.Context) (err error) {
		if a, err = s.client.Alloc(ctx, s.Target.ID); err != nil {
			return err
		}
		fresh := newReading(s.client)
		if err := fresh.job(ctx, a.Job()); err != nil {
			return err
		}
		if err := fresh.node(ctx, a.NodeID); err != nil && !nomad.IsDenied(err) {
			return err
		}
		snap := fresh.Snapshot()
		if why := unrestartable(snap, a, mode); why != "" {
			return changed("%s", why)
		}
		if mode == Replace && snap.Job(a.Job()).JobModifyIndex != s.Args.JobIndex {
			return changed("%s has been updated", a.Job())
		}
		for _, why := range obstacles(snap, a, mode) {
			if !s.accepted(why) {
				return changed("%s", why)
			}
		}
		return nil
	})
	return a, err
}

func (s *step) stopAlloc(ctx context.Context) error {
	a, err := s.restartable(ctx, Replace)
	if err != nil {
		return err
	}
	s.lane.story.begin(a)
	s.lane.stopIndex = a.ModifyIndex
	err = s.sendStop(ctx)
	if s.lane.stopped = s.sent; err == nil {
		s.say("Nomad is stopping it")
	}
	return err
}

func (s *step) sendStop(ctx context.Context) error {
	var reply evalReply
	err := s.send(ctx, call{
		method: http.MethodPut, path: "/v1/allocation/" + s.Target.ID + "/stop", out: &reply,
		took: func(ctx context.Context) (bool, error) {
			a, err := s.client.Alloc(ctx, s.Target.ID)
			return err == nil && (a.MeantToStop() || a.Migrate), err
		},
	})
	s.lane.evalID = reply.EvalID
	return err
}

// replacement follows a stopped allocation to its successor.
type replacement struct {
	*step
	old     *cluster.Alloc
	nextID  string
	upSince time.Time
}

func (s *step) awaitReplacement(ctx context.Context) error {
	r := &replacement{step: s}
	err := s.until(ctx, time.Duration(s.Args.Limit), r.look)
	if errors.Is(err, errOverdue) {
		return failed("not healthy within %s: %s", human.Duration(time.Duration(s.Args.Limit)), s.status().Detail)
	}
	if err != nil || r.old.Spec == nil {
		return err
	}
	var order [][]string
	for _, stage := range stages(r.old.Spec)[:stagePoststop] {
		var names []string
		for _, t := range slices.DeleteFunc(stage, finishesEarly) {
			names = append(names, t.Name)
		}
		order = append(order, names)
	}
	return s.judgeOrder(order)
}

func (r *replacement) look(ctx context.Context) (bool, error) {
	if r.old == nil || !r.old.Ended() || r.nextID == "" {
		old, err := r.client.Alloc(ctx, r.Target.ID)
		if err != nil {
			return false, err
		}
		r.old = old
		r.record(old)
	}
	if r.old.Client == cluster.ClientLost || r.old.Client == cluster.ClientUnknown {
		return false, failed("Nomad lost track of the old copy on %s, which may still run", r.old.NodeName)
	}
	if r.nextID == "" {
		if err := r.findSuccessor(ctx); err != nil || r.nextID == "" {
			return false, err
		}
	}
	next, err := r.client.Alloc(ctx, r.nextID)
	if err != nil {
		return false, err
	}
	r.record(next)
	return r.judgeSuccessor(next)
}

// findSuccessor reads the evaluation before the allocations, so that a finished
// evaluation and no successor really mean that none is coming.
func (r *replacement) findSuccessor(ctx context.Context) error {
	if r.nextID = r.old.Next; r.nextID != "" {
		return nil
	}
	evals, err := r.client.JobEvals(ctx, r.job())
	if err != nil {
		return err
	}
	allocs, err := r.client.JobAllocs(ctx, r.job())
	if err != nil {
		return err
	}
	for _, a := range allocs {
		here := a.NodeID == r.old.NodeID || !r.old.JobType.PerNode()
		if a.Name == r.old.Name && a.CreateIndex > r.lane.stopIndex && r.old.MeantToStop() && here {
			r.nextID = a.ID
			return nil
		}
	}
	r.say("waiting for the scheduler")
	if !r.old.MeantToStop() || slices.ContainsFunc(evals, awaitsScheduler) {
		return nil
	}
	for _, e := range evals {
		mine := e.ID == r.lane.evalID || e.Status == cluster.EvalBlocked
		if i := slices.IndexFunc(e.Failures, func(f cluster.PlacementFailure) bool { return f.Group == r.old.Group }); mine && i >= 0 {
			return failed("it is stopped and has no successor: %s", placementWords(e.Failures[i]))
		}
	}
	// Some versions free a system allocation's place only once it has ended.
	if !r.old.Ended() {
		r.say("no replacement yet; the old copy is %s", r.stopWords(r.old))
		return nil
	}
	return failed("it is stopped, and Nomad has placed no successor")
}

func awaitsScheduler(e *cluster.Eval) bool {
	return e.Status == cluster.EvalPending && e.WaitUntil.IsZero()
}

func (r *replacement) judgeSuccessor(next *cluster.Alloc) (bool, error) {
	name := "its replacement " + cluster.ShortID(next.ID) + " on " + next.NodeName
	settle := time.Duration(r.Args.Settle)
	switch {
	case next.Client == cluster.ClientComplete && next.JobType.Finite() && !next.MeantToStop():
		r.say("%s has run to its end", name)
		return r.old.Ended(), nil
	case next.Terminal() || next.Client == cluster.ClientUnknown:
		return false, failed("%s is %s%s", name, next.Client, troubleIn(next))
	case next.MeantToStop():
		return false, failed("%s has been stopped: %s", name, next.DesiredDescription)
	case next.Health == cluster.Unhealthy:
		return false, failed("%s is unhealthy%s", name, troubleIn(next))
	case settle > 0 && slices.ContainsFunc(next.Tasks, func(t cluster.Task) bool { return t.Restarts > 0 }):
		return false, failed("%s did not stay up%s", name, troubleIn(next))
	case !r.old.Ended():
		r.say("the old copy is %s", r.stopWords(r.old))
	case !mainTasksStarted(next):
		r.say("%s is starting%s", name, troubleIn(next))
	case settle > 0:
		if r.upSince.IsZero() {
			r.upSince = time.Now()
		}
		r.say("%s is running", name)
		return time.Since(r.upSince) >= settle, nil
	case next.Health == cluster.Healthy && next.Client == cluster.ClientRunning:
		r.say("%s is healthy", name)
		return true, nil
	default:
		r.say("%s runs, and is not healthy yet%s", name, troubleIn(next))
	}
	return false, nil
}

func mainTasksStarted(a *cluster.Alloc) bool {
	return a.Client == cluster.ClientRunning && !slices.ContainsFunc(a.Tasks, func(t cluster.Task) bool {
		spec, _ := a.Spec.Task(t.Name)
		return !t.Started() && spec.Role != cluster.RolePoststop
	})
}

// troubleIn quotes the newest task event that tells of trouble, to follow a clause.
func troubleIn(a *cluster.Alloc) string {
	var newest cluster.TaskEvent
	text := ""
	for _, t := range a.Tasks {
		for i, e := range t.Events {
			_, failed := t.FailureAt(i)
			if (failed || e.Type == cluster.TaskTemplate) && e.Time.After(newest.Time) {
				newest, text = e, " (task "+t.Name+": "+e.Message+")"
			}
		}
	}
	return text
}
