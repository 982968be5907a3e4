package actions

import (
	"context"
	"net/http"
	"slices"

	"drover/cluster"
	"drover/nomad"
)

// The operations that write a new version of a job.
var (
	OpRevert  = declareOp(operation{name: "revert-job", permission: submitJobOr("revert-job"), run: (*stepRun).revertJob})
	OpStopJob = declareOp(operation{name: "stop-job", permission: submitJobOr("deregister-job"), run: (*stepRun).stopJob})
	OpScale   = declareOp(operation{
		name: "scale-job", permission: submitJobOr("scale-job"), run: (*stepRun).scaleJob,
		stops: &stopping{copies: allocsStoppedByScaling},
	})
	OpStartJob = declareOp(operation{
		name: "start-job", permission: submitJobOr("register-job"), run: (*stepRun).startJob, completesStop: true,
	})
)

// nextVersionProbe looks for the version that a write makes of a job. Nomad has no guard
// for a stop, nor in 1.4 for a scaling, so it also tells if another write came between.
func (s *stepRun) nextVersionProbe(before *cluster.Job, isOurs func(*nomad.StoredJob) bool) probe {
	return func(ctx context.Context) (bool, error) {
		versions, err := s.client.StoredVersions(ctx, before.Key())
		if err != nil {
			return false, err
		}
		newer := filter(versions, func(v *nomad.StoredJob) bool { return v.Spec.Version > before.Spec.Version })
		switch {
		case !slices.ContainsFunc(newer, isOurs):
			return false, nil
		case !isOurs(newer[len(newer)-1]):
			return false, stepFailed("it was done, but someone else changed %s at the same moment, to version %d",
				before.Key(), before.Spec.Version+1)
		}
		return true, nil
	}
}

func (s *stepRun) revertJob(ctx context.Context) error {
	versions, err := s.recheckVersions(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(versions, func(v *nomad.StoredJob) bool { return v.Spec.Version == s.Args.Version })
	if i < 0 {
		return targetChanged("Nomad no longer keeps version %d", s.Args.Version)
	}
	job := versions[0].Job
	// A newer Nomad may fill in defaults that the old version lacked, so a reply is proof enough.
	isOurs := func(v *nomad.StoredJob) bool { return s.wasAnswered || len(v.ChangesTo(versions[i], false)) == 0 }
	return s.send(ctx, writeCall{
		method:     http.MethodPut,
		path:       nomad.JobPath(job.ID) + "/revert",
		body:       map[string]any{"JobID": job.ID, "JobVersion": s.Args.Version, "EnforcePriorVersion": job.Spec.Version},
		tookEffect: s.nextVersionProbe(job, isOurs),
	})
}

func (s *stepRun) stopJob(ctx context.Context) error {
	job, err := s.recheckJob(ctx)
	if err != nil {
		return err
	}
	err = s.send(ctx, writeCall{
		method:     http.MethodDelete,
		path:       nomad.JobPath(s.Target.ID),
		tookEffect: s.nextVersionProbe(job, func(v *nomad.StoredJob) bool { return v.Stop }),
	})
	s.memory.wasStopped = s.wasSent
	return err
}

func (s *stepRun) scaleJob(ctx context.Context) error {
	job, err := s.recheckJob(ctx)
	if err != nil {
		return err
	}
	body := map[string]any{
		"Count": *s.Args.Count, "Target": map[string]string{"Group": s.Args.Group},
		"Message": s.run.plan.Message, "JobModifyIndex": job.JobModifyIndex,
	}
	return s.send(ctx, writeCall{
		method: http.MethodPut,
		path:   nomad.JobPath(job.ID) + "/scale",
		body:   body,
		// Nomad 1.4 ignores the index, and the guard's reads take time.
		lastCheck: func(ctx context.Context) error {
			_, err := s.readUnchangedJob(ctx)
			return err
		},
		tookEffect: s.nextVersionProbe(job, func(v *nomad.StoredJob) bool {
			group := v.Group(s.Args.Group)
			return group != nil && group.Count == *s.Args.Count
		}),
	})
}

func (s *stepRun) startJob(ctx context.Context) error {
	versions, err := s.recheckVersions(ctx)
	if err != nil {
		return err
	}
	job := versions[0].Job
	body, err := s.client.StartRequest(ctx, versions)
	if err != nil {
		return err
	}
	return s.send(ctx, writeCall{
		method:     http.MethodPut,
		path:       "/v1/jobs",
		body:       body,
		tookEffect: s.nextVersionProbe(job, func(v *nomad.StoredJob) bool { return !v.Stop }),
	})
}

// recheckVersions is recheckJob for all the job's versions, newest first. It allows for a stop by this run.
func (s *stepRun) recheckVersions(ctx context.Context) ([]*nomad.StoredJob, error) {
	var versions []*nomad.StoredJob
	err := s.recheck(ctx, func(ctx context.Context) error {
		var err error
		versions, err = s.client.StoredVersions(ctx, s.jobKey())
		if err != nil {
			return err
		}
		planned := versions[0]
		if s.memory.wasStopped && planned.Stop && len(versions) > 1 {
			planned = versions[1]
		}
		if planned.JobModifyIndex != s.Args.JobIndex {
			return targetChanged("%s has been updated", s.jobKey())
		}
		return nil
	})
	return versions, err
}
