package actions

import (
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/nomad"
	"drover/rules"
)

// Stop stops a job, and waits until its processes have ended. Nomad keeps the job.
type Stop struct{ Job cluster.JobKey }

var stopAction = declare(declaration[Stop]{
	name:    "stop",
	targets: oneJob,
	command: &Command{
		Summary:    "Stop a job, and wait until its processes have ended",
		AnywayHelp: "stop though the evaluation broker is paused",
	},
	menu: "Stop the job and all its copies",
	setTargets: func(r *Stop, targets []namedTarget) error {
		r.Job = targets[0].JobKey()
		return nil
	},
	fromSelection: func(s Selection) (r Stop, whyOff string) {
		r.Job, whyOff = s.selectedJob(func(_ *cluster.Snapshot, job *cluster.Job) string {
			if job.Stop {
				return "it is stopped already"
			}
			return ""
		})
		return r, whyOff
	},
})

func (r Stop) plan(p *planner) {
	p.setTitle("Stop %s", r.Job)
	job := p.findStoredJob(r.Job)
	if job == nil {
		return
	}
	t := p.addTarget(Target(r.Job.Subject()))
	if job.Stop {
		p.leaveOut(t, "it is stopped already")
	} else {
		p.addStopStep(job)
		r.describe(p, job)
	}
	if job.IsParent() {
		return
	}
	allocs := p.snap.JobAllocs(r.Job)
	for _, a := range filter(allocs, func(a *cluster.Alloc) bool { return isOutOfTouch(p.snap, a) }) {
		p.warn("Nomad has lost touch with %s, so drover cannot tell whether %s still runs there.", a.NodeLabel(), allocName(a))
	}
	p.addStep(Step{
		Op: OpAwaitStopped, Target: t, Args: Args{Timeout: p.stopTimeout(allocs)},
		Summary: "wait until its processes have ended",
	})
}

// stopTimeout is how long some allocations may take to end.
func (p *planner) stopTimeout(allocs []*cluster.Alloc) Duration {
	var longest time.Duration
	for _, a := range allocs {
		if spec, _ := p.snap.SpecOf(a); spec != nil && !a.HasNoProcesses() {
			longest = max(longest, rules.LongestStop(spec))
		}
	}
	return Duration(longest + waitMargin)
}

func (p *planner) addStopStep(job *cluster.Job) {
	if why := nomad.WhyJobCannotBeStopped(job.ID); why != "" {
		p.refuse("cannot stop %s: %s", job.Key(), why)
	}
	p.addStep(Step{
		Op: OpStopJob, Target: Target(job.Key().Subject()), Args: Args{JobIndex: job.JobModifyIndex},
		Summary: cleanf("stop %s", job.Key()),
		Command: rules.NomadCommand("job stop", job.Namespace, job.ID),
	})
}

func (r Stop) describe(p *planner, job *cluster.Job) {
	copies := liveCopies(p.snap, r.Job)
	switch {
	case job.IsParent():
		p.addConsequence("It launches no more runs.")
		if runs := runsUnderWay(p.snap.Jobs(), r.Job); len(runs) > 0 {
			p.warn("Runs under way go on: %s.", shortList(runs))
		}
	case len(copies) == 0:
		p.addConsequence("Nothing of it runs now, and Nomad places no more.")
	case job.Type.IsBatch():
		p.warn("%s is batch work: what it has done is lost.", r.Job)
	default:
		p.warn("%s is down until it is started again.", r.Job)
	}
	if len(copies) > 0 {
		p.refuseIfBrokerPaused()
		p.requireTyping(job.ID, "This stops every copy of %s.", r.Job)
	}
	for _, group := range groupsOf(copies) {
		if spec := job.Group(group.name); spec != nil {
			count := human.Count(len(filter(copies, group.holds)), "copy")
			p.addConsequence("%s stops (%s, together), in this order: %s.", group, count, describeStopOrder(spec))
			if slices.ContainsFunc(spec.Tasks, func(t cluster.TaskSpec) bool { return t.CSIPlugin }) {
				p.warn("It is a CSI plugin: without it, its volumes cannot be mounted or released.")
			}
		}
	}
	if d := activeDeployment(p.snap, r.Job); d != nil {
		p.warn("Its deployment of version %d is cancelled, and a start would run that version.", d.JobVersion)
	}
	if job.ParentID == "" {
		p.addConsequence("Nomad keeps the job for 4 hours by default. Until then, to undo this, run %s", rules.DroverCommand("start", r.Job))
	}
}

// runsUnderWay names the launches and dispatched runs of a job that have not ended.
func runsUnderWay(jobs []*cluster.Job, parent cluster.JobKey) []string {
	runs := filter(jobs, func(j *cluster.Job) bool {
		return j.Namespace == parent.Namespace && j.ParentID == parent.ID && j.Status != cluster.JobDead
	})
	return mapSlice(runs, func(j *cluster.Job) string { return j.ID })
}
