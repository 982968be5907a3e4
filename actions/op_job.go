package actions

import (
	"context"
	"net/http"

	"drover/cluster"
	"drover/nomad"
)

// The operations that write a new version of a job.
var (
	OpRevert  = declareOp(operation{name: "revert-job", permission: submitJobOr("revert-job"), run: (*stepRun).revertJob})
	OpStopJob = declareOp(operation{name: "stop-job", permission: submitJobOr("deregister-job"), run: (*stepRun).stopJob})
)

func (s *stepRun) revertJob(ctx context.Context) error {
	job, err := s.recheckJob(ctx)
	if err != nil {
		return err
	}
	return s.send(ctx, writeCall{
		method:     http.MethodPut,
		path:       nomad.JobPath(job.ID) + "/revert",
		body:       map[string]any{"JobID": job.ID, "JobVersion": s.Args.Version, "EnforcePriorVersion": job.Spec.Version},
		tookEffect: s.jobProbe(func(now *cluster.Job) bool { return now.Spec.Version > job.Spec.Version }),
	})
}

func (s *stepRun) stopJob(ctx context.Context) error {
	if _, err := s.recheckJob(ctx); err != nil {
		return err
	}
	return s.send(ctx, writeCall{
		method:     http.MethodDelete,
		path:       nomad.JobPath(s.Target.ID),
		tookEffect: s.jobProbe(func(job *cluster.Job) bool { return job.Stop }),
	})
}
