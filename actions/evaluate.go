package actions

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"drover/cluster"
	"drover/human"
	"drover/nomad"
	"drover/rules"
)

func (e Evaluate) draft(p *planner) {
	if p.title("evaluate", "Evaluate %s", e.Job); e.ForceReschedule {
		p.title("reschedule", "Reschedule the failed allocations of %s", e.Job)
	}
	job := p.job(e.Job)
	if job == nil {
		return
	}
	step := Step{
		Op: OpEvaluate, Target: p.target(Target(e.Job.Subject())), Args: Args{JobIndex: job.JobModifyIndex},
		Summary: sentence("evaluate %s", e.Job), Command: rules.Command("job eval", job.Namespace, job.ID),
	}
	switch failures := reschedulable(job, p.snap.JobAllocs(e.Job)); {
	case job.Parent():
		p.refuse("%s only launches other jobs, and Nomad does not evaluate it", e.Job)
	case !e.ForceReschedule:
		p.expect("The scheduler compares the job with what runs, and places or stops what differs.")
	case job.Stop:
		p.refuse("%s is stopped", e.Job)
	case len(failures) == 0:
		p.refuse("%s has no failed allocation that waits for a replacement, in a group that may be rescheduled", e.Job)
	default:
		step.Op, step.Summary = OpReschedule, sentence("reschedule %s", allocNames(failures))
		step.Command = rules.Command("job eval -force-reschedule", job.Namespace, job.ID)
		p.expect("They are replaced now, whatever the reschedule delay and the limit on attempts.")
		p.warn("Unless the cause is cured, the replacements fail too.")
	}
	p.add(step)
}

func reschedulable(job *cluster.Job, allocs []*cluster.Alloc) []*cluster.Alloc {
	return where(allocs, func(a *cluster.Alloc) bool {
		g := job.Group(a.Group)
		allowed := job.Spec == nil || g != nil && (g.Reschedule.Unlimited || g.Reschedule.Attempts > 0)
		return a.Client == cluster.ClientFailed && a.Next == "" && !a.MeantToStop() && allowed && a.CreateIndex >= job.CreateIndex
	})
}

// sameJob reads the step's job again, and holds it to the spec that was planned for.
func (s *step) sameJob(ctx context.Context) (*cluster.Job, error) {
	job, err := s.client.Job(ctx, s.job())
	if err == nil && job.JobModifyIndex != s.Args.JobIndex {
		return nil, changed("%s has been updated", s.job())
	}
	return job, err
}

func (s *step) evaluate(ctx context.Context) error {
	force := s.Op == OpReschedule
	var failures []*cluster.Alloc
	var newest uint64
	err := s.until(ctx, s.timing.look, func(ctx context.Context) (bool, error) {
		evals, err := s.client.JobEvals(ctx, s.job())
		if err != nil {
			return false, err
		}
		for _, e := range evals {
			newest = max(newest, e.CreateIndex)
		}
		if s.completesAStop() {
			// An evaluation before the stop has been scheduled would find nothing missing.
			a, err := s.client.Alloc(ctx, s.Target.ID)
			return err == nil && a.MeantToStop(), err
		}
		job, err := s.sameJob(ctx)
		if err != nil || !force {
			return true, err
		}
		allocs, err := s.client.JobAllocs(ctx, s.job())
		if failures = reschedulable(job, allocs); err == nil && len(failures) == 0 {
			return false, changed("no failed allocation waits for a replacement any more")
		}
		return true, err
	})
	if errors.Is(err, errOverdue) {
		return changed("the scheduler has not acted on the stop; once it has, run: %s", s.Command)
	} else if err != nil {
		return err
	}
	type options struct{ ForceReschedule bool }
	var reply evalReply
	err = s.send(ctx, call{
		method: http.MethodPut, path: nomad.JobPath(s.job().ID) + "/evaluate", out: &reply,
		body: struct {
			JobID       string
			EvalOptions options
		}{s.job().ID, options{force}},
		took: func(ctx context.Context) (bool, error) {
			evals, err := s.client.JobEvals(ctx, s.job())
			i := slices.IndexFunc(evals, func(e *cluster.Eval) bool {
				return e.ID == reply.EvalID || reply.EvalID == "" && e.CreateIndex > newest && e.TriggeredBy == "job-register"
			})
			if i >= 0 {
				s.lane.evalID = evals[i].ID
			}
			return i >= 0, err
		},
	})
	if err != nil || s.completesAStop() {
		return err
	}
	return s.awaitScheduled(ctx, failures)
}

// awaitScheduled waits for the scheduler's answer to the lane's evaluation.
func (s *step) awaitScheduled(ctx context.Context, toReplace []*cluster.Alloc) error {
	s.say("waiting for the scheduler")
	err := s.until(ctx, slack, func(ctx context.Context) (bool, error) {
		e, err := s.client.Eval(ctx, s.lane.evalID)
		switch {
		case err != nil || e.Status == cluster.EvalPending:
			return false, err
		case e.Status == cluster.EvalFailed:
			return false, failed("the evaluation failed: %s", e.StatusDescription)
		case len(e.Failures) > 0 && (!e.Type.PerNode() || len(e.Failures[0].Exhausted) > 0):
			return false, failed("group %s still cannot be placed: %s", e.Failures[0].Group, placementWords(e.Failures[0]))
		}
		for _, old := range toReplace {
			if a, err := s.client.Alloc(ctx, old.ID); err != nil {
				return false, err
			} else if a.Next == "" && e.Status == cluster.EvalComplete {
				return false, failed("Nomad did not replace %s", Target(a.Subject()))
			} else if a.Next == "" {
				return false, nil
			}
		}
		s.say("the scheduler left nothing unplaced")
		return true, nil
	})
	if errors.Is(err, errOverdue) {
		return failed("the scheduler has not taken it up within %s; the evaluation broker may be paused", human.Duration(slack))
	}
	return err
}
