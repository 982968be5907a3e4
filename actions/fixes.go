package actions

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"drover/cluster"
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
		return failed("the scheduler has not taken it up within %s; the evaluation broker may be paused", cluster.Span(slack))
	}
	return err
}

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

func (d StopDuplicate) draft(p *planner) {
	pair := p.allocs([]string{d.Alloc, d.Keep})
	p.title("stop-duplicate", "Stop the extra copy %s", nameAllocs(pair[:min(1, len(pair))]))
	if len(pair) < 2 {
		p.refuse("it takes two allocations to make a duplicate")
		return
	}
	extra, keep := pair[0], pair[1]
	if why := notDuplicates(extra, keep); why != "" {
		p.refuse("%s", why)
	}
	t := p.target(Target(extra.Subject()))
	args := Args{Job: extra.JobID, Node: extra.NodeID, Alloc: keep.ID}
	p.add(Step{
		Op: OpStopDuplicate, Target: t, Args: args, Summary: sentence("stop %s on %s", t, extra.NodeName),
		Command: rules.Command("alloc stop", extra.Namespace, extra.ID),
	})
	args.Limit = Duration(rules.LongestStop(p.spec(extra)) + time.Minute)
	p.add(Step{Op: OpAwaitEnd, Target: t, Args: args, Summary: sentence("wait for %s to report that it has ended", extra.NodeName)})
	p.expect("%s on %s goes on running. Nomad places another copy only if the group is then below its count.", Target(keep.Subject()), keep.NodeName)
}

func notDuplicates(extra, keep *cluster.Alloc) string {
	switch {
	case extra.Job() != keep.Job() || extra.Name != keep.Name:
		return "the two are not copies of the same work"
	case extra.MeantToStop() || extra.Terminal():
		return "the extra copy is no longer meant to run"
	case keep.MeantToStop() || keep.Migrate || keep.Client != cluster.ClientRunning:
		return "the copy to be kept is no longer running and meant to"
	}
	return ""
}

func (s *step) stopDuplicate(ctx context.Context) error {
	err := s.check(ctx, func(ctx context.Context) error {
		extra, err := s.client.Alloc(ctx, s.Target.ID)
		if err != nil {
			return err
		}
		keep, err := s.client.Alloc(ctx, s.Args.Alloc)
		if err != nil {
			return err
		}
		if why := notDuplicates(extra, keep); why != "" {
			return changed("%s", why)
		}
		s.lane.story.begin(extra)
		return nil
	})
	if err != nil {
		return err
	}
	return s.sendStop(ctx)
}

// wholeCluster is the target of a call that names nothing.
var wholeCluster = Target{Kind: cluster.KindCluster, Name: "the cluster"}

func (ResumeBroker) draft(p *planner) {
	p.title("resume-broker", "Resume the evaluation broker")
	p.add(Step{
		Op: OpResumeBroker, Target: p.target(wholeCluster), Summary: "resume the evaluation broker",
		Command: rules.Command("operator scheduler set-config -pause-eval-broker=false", ""),
	})
	waiting := 0
	for e := range p.snap.Evals() {
		if awaitsScheduler(e) {
			waiting++
		}
	}
	p.expect("Scheduling starts again in every namespace, with %s waiting. The scheduler's other settings stay.", cluster.Count(waiting, "evaluation"))
	p.warn("Somebody paused it, perhaps to get through an outage.")
}

// resumeBroker sends back every setting as it came, known to drover or not,
// because Nomad replaces the configuration whole.
func (s *step) resumeBroker(ctx context.Context) error {
	const path, paused = "/v1/operator/scheduler/configuration", "PauseEvalBroker"
	var current struct{ SchedulerConfig map[string]json.RawMessage }
	if err := s.check(ctx, func(ctx context.Context) error { return s.client.Get(ctx, path, nil, &current) }); err != nil {
		return err
	}
	config := current.SchedulerConfig
	if string(config[paused]) != "true" {
		return skipped("it is not paused")
	}
	config[paused] = json.RawMessage("false")
	var reply struct{ Updated *bool }
	return s.send(ctx, call{
		method: http.MethodPut, path: path, query: url.Values{"cas": {string(config["ModifyIndex"])}}, body: config, out: &reply,
		took: func(ctx context.Context) (bool, error) {
			if reply.Updated != nil && !*reply.Updated {
				return false, failed("somebody changed the scheduler's settings at the same moment, so Nomad kept theirs")
			}
			still, err := s.client.BrokerPaused(ctx)
			return err == nil && !still, err
		},
	})
}
