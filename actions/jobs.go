package actions

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"drover/cluster"
	"drover/nomad"
	"drover/rules"
)

func (r Revert) draft(p *planner) {
	p.title("revert", "Revert %s to version %d", r.Job, r.Version)
	job := p.job(r.Job)
	if job == nil {
		return
	}
	p.wants.revert = &r
	switch old := p.facts.version; {
	case job.Spec != nil && job.Spec.Version != r.From:
		p.refuse("%s is at version %d now, not %d", r.Job, job.Spec.Version, r.From)
	case r.Version >= r.From:
		p.refuse("version %d is not earlier than version %d", r.Version, r.From)
	case p.facts.read && old == nil:
		p.refuse("Nomad no longer keeps version %d of %s", r.Version, r.Job)
	case old != nil && old.Stop:
		p.refuse("version %d of %s is a stopped one, so reverting to it would stop the job", r.Version, r.Job)
	case old != nil && !old.Stable:
		p.warn("Version %d was never marked stable.", r.Version)
	}
	p.add(Step{
		Op: OpRevert, Target: p.target(Target(r.Job.Subject())), Args: Args{Version: r.Version, JobIndex: job.JobModifyIndex},
		Summary: sentence("submit version %d of %s as its version %d", r.Version, r.Job, r.From+1),
		Command: rules.Command("job revert", job.Namespace, job.ID, strconv.FormatUint(r.Version, 10)),
	})
	p.expect("Nomad rolls it out as the job's update block says. drover does not wait for that.")
	p.warn("Everything goes back to that version, its counts included.")
}

type jobVersion struct {
	Version      uint64
	Stable, Stop bool
}

func readVersion(ctx context.Context, client *nomad.Client, r Revert) (*jobVersion, error) {
	var reply struct{ Versions []jobVersion }
	err := client.Get(ctx, nomad.JobPath(r.Job.ID)+"/versions", nomad.InNamespace(r.Job.Namespace), &reply)
	if i := slices.IndexFunc(reply.Versions, func(v jobVersion) bool { return v.Version == r.Version }); i >= 0 {
		return &reply.Versions[i], nil
	}
	return nil, err
}

func (s *step) revert(ctx context.Context) error {
	var job *cluster.Job
	err := s.check(ctx, func(ctx context.Context) (err error) {
		job, err = s.sameJob(ctx)
		return err
	})
	if err != nil {
		return err
	}
	return s.send(ctx, call{
		method: http.MethodPut, path: nomad.JobPath(job.ID) + "/revert",
		body: struct {
			JobID                           string
			JobVersion, EnforcePriorVersion uint64
		}{job.ID, s.Args.Version, job.Spec.Version},
		took: func(ctx context.Context) (bool, error) {
			now, err := s.client.Job(ctx, s.job())
			return err == nil && now.Spec.Version > job.Spec.Version, err
		},
	})
}

func (c StopChild) draft(p *planner) {
	p.title("stop-child", "Stop %s", c.Job)
	job := p.job(c.Job)
	if job == nil {
		return
	}
	switch t := Target(c.Job.Subject()); {
	case job.ParentID == "":
		p.refuse("%s is not a launch of a periodic or parameterized job", c.Job)
	case job.Stop:
		p.leaveOut(t, "it is stopped already")
	default:
		p.add(Step{
			Op: OpStopJob, Target: p.target(t), Args: Args{JobIndex: job.JobModifyIndex},
			Summary: sentence("stop %s", c.Job), Command: rules.Command("job stop", job.Namespace, job.ID),
		})
		p.expect("Its parent, %s, stays as it is.", job.ParentID)
		p.warn("The work of this launch is lost, and it does not run again.")
	}
}

func (s *step) stopJob(ctx context.Context) error {
	err := s.check(ctx, func(ctx context.Context) error {
		_, err := s.sameJob(ctx)
		return err
	})
	if err != nil {
		return err
	}
	return s.send(ctx, call{
		method: http.MethodDelete, path: nomad.JobPath(s.Target.ID),
		took: func(ctx context.Context) (bool, error) {
			job, err := s.client.Job(ctx, s.job())
			return err == nil && job.Stop, err
		},
	})
}
