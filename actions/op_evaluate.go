package actions

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"drover/cluster"
	"drover/human"
	"drover/nomad"
)

// The operations that have the scheduler look at a job.
var (
	OpEvaluate = declareOp(operation{
		name: "evaluate", permission: submitJobOr("evaluate-job"), completesStop: true, run: (*stepRun).evaluate,
	})
	OpReschedule = declareOp(operation{
		name: "force-reschedule", permission: submitJobOr("evaluate-job"), run: (*stepRun).forceReschedule,
	})
)

// evalOptions is Nomad's EvalOptions.
type evalOptions struct{ ForceReschedule bool }

func (s *stepRun) evaluate(ctx context.Context) error {
	if s.completesStop() {
		// An evaluation before the stop has been scheduled would find nothing missing.
		return s.sendEvaluation(ctx, evalOptions{}, s.allocProbe((*cluster.Alloc).IsMeantToStop))
	}
	err := s.sendEvaluation(ctx, evalOptions{}, func(ctx context.Context) (bool, error) {
		_, err := s.readUnchangedJob(ctx)
		return true, err
	})
	if err != nil {
		return err
	}
	return s.awaitScheduled(ctx, nil)
}

func (s *stepRun) forceReschedule(ctx context.Context) error {
	var failed []*cluster.Alloc
	err := s.sendEvaluation(ctx, evalOptions{ForceReschedule: true}, func(ctx context.Context) (bool, error) {
		job, err := s.readUnchangedJob(ctx)
		if err != nil {
			return false, err
		}
		allocs, err := s.client.JobAllocs(ctx, s.jobKey())
		if err != nil {
			return false, err
		}
		failed = reschedulableAllocs(job, allocs)
		if len(failed) == 0 {
			return false, targetChanged("no failed allocation waits for a replacement any more")
		}
		return true, nil
	})
	if err != nil {
		return err
	}
	return s.awaitScheduled(ctx, failed)
}

// sendEvaluation creates an evaluation once isReady holds, and remembers its ID.
func (s *stepRun) sendEvaluation(ctx context.Context, options evalOptions, isReady probe) error {
	job := s.jobKey()
	var newestIndex uint64 // by which the new evaluation is known if no answer comes
	err := s.pollUntil(ctx, s.timing.effectTimeout, func(ctx context.Context) (bool, error) {
		evals, err := s.client.JobEvals(ctx, job)
		if err != nil {
			return false, err
		}
		for _, e := range evals {
			newestIndex = max(newestIndex, e.CreateIndex)
		}
		return isReady(ctx)
	})
	if errors.Is(err, errPollTimeout) {
		return targetChanged("the scheduler has not acted on the stop; once it has, run: %s", s.Command)
	}
	if err != nil {
		return err
	}
	var reply evalReply
	isOurs := func(e *cluster.Eval) bool {
		if reply.EvalID != "" {
			return e.ID == reply.EvalID
		}
		return e.CreateIndex > newestIndex && e.TriggeredBy == "job-register"
	}
	return s.send(ctx, writeCall{
		method: http.MethodPut,
		path:   nomad.JobPath(job.ID) + "/evaluate",
		body:   map[string]any{"JobID": job.ID, "EvalOptions": options},
		reply:  &reply,
		tookEffect: func(ctx context.Context) (bool, error) {
			evals, err := s.client.JobEvals(ctx, job)
			i := slices.IndexFunc(evals, isOurs)
			if i >= 0 {
				s.memory.evalID = evals[i].ID
			}
			return i >= 0, err
		},
	})
}

// awaitScheduled waits for the scheduler's answer to the evaluation in memory.evalID.
func (s *stepRun) awaitScheduled(ctx context.Context, toReplace []*cluster.Alloc) error {
	s.setDetail("waiting for the scheduler")
	err := s.pollUntil(ctx, waitMargin, func(ctx context.Context) (bool, error) {
		e, err := s.client.Eval(ctx, s.memory.evalID)
		switch {
		case err != nil || e.Status == cluster.EvalPending:
			return false, err
		case e.Status == cluster.EvalFailed:
			return false, stepFailed("the evaluation failed: %s", e.StatusDescription)
		case len(e.Failures) > 0 && (!e.Type.RunsOnEveryNode() || len(e.Failures[0].Exhausted) > 0):
			failure := e.Failures[0]
			return false, stepFailed("group %s still cannot be placed: %s", failure.Group, describePlacementFailure(failure))
		}
		for _, old := range toReplace {
			a, err := s.client.Alloc(ctx, old.ID)
			switch {
			case err != nil:
				return false, err
			case a.NextID == "" && e.Status == cluster.EvalComplete:
				return false, stepFailed("Nomad did not replace %s", Target(a.Subject()))
			case a.NextID == "":
				return false, nil
			}
		}
		s.setDetail("the scheduler left nothing unplaced")
		return true, nil
	})
	if errors.Is(err, errPollTimeout) {
		const format = "the scheduler has not taken it up within %s; the evaluation broker may be paused"
		return stepFailed(format, human.Duration(waitMargin))
	}
	return err
}
