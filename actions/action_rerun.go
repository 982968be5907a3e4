package actions

import (
	"flag"
	"slices"

	"drover/cluster"
	"drover/rules"
)

// Rerun runs a finished batch job or dispatched run again, or launches a periodic job now.
type Rerun struct {
	Job    cluster.JobKey
	Detach bool // ends once the run has started, not once it has completed
}

var rerunAction = declare(declaration[Rerun]{
	name:    "rerun",
	targets: oneJob,
	command: &Command{
		Summary:    "Run a finished batch job again, or launch a periodic job now",
		AnywayHelp: "launch beside a run under way, despite prohibit_overlap",
	},
	menu: "Run the batch job again, or launch it now",
	options: []option[Rerun]{{
		flag: "detach", help: "end once the run has started, not once it has completed",
		value:  func(r *Rerun) flag.Value { return boolField(&r.Detach) },
		editor: &editor[Rerun]{key: "d", label: "detach", help: "Rerun: wait only until the run has started"},
	}},
	setTargets: func(r *Rerun, targets []namedTarget) error {
		r.Job = targets[0].JobKey()
		return nil
	},
	fromSelection: func(s Selection) (r Rerun, whyOff string) {
		r.Job, whyOff = s.selectedJob(whyNotRerunnable)
		return r, whyOff
	},
})

func whyNotRerunnable(snap *cluster.Snapshot, job *cluster.Job) string {
	switch {
	case !job.Type.IsBatch():
		return cleanf("it is a %s job; restart or start it instead", job.Type)
	case job.Parameterized:
		return "it is parameterized, so choose one of its runs" + latestRunNote(snap, job.Key())
	case job.Periodic && job.Stop:
		return "it is stopped; start it first"
	case job.Periodic:
		return ""
	case slices.ContainsFunc(snap.JobAllocs(job.Key()), isNotTerminal) || hasOpenEval(snap, job.Key()):
		return "it has not finished"
	}
	return ""
}

func latestRunNote(snap *cluster.Snapshot, parent cluster.JobKey) string {
	var latest *cluster.Job
	for _, j := range snap.Jobs() {
		if j.Namespace == parent.Namespace && j.ParentID == parent.ID && (latest == nil || j.CreateIndex > latest.CreateIndex) {
			latest = j
		}
	}
	if latest == nil {
		return "; it has none"
	}
	return "; the latest is " + cluster.Clean(latest.Key().String())
}

func (r Rerun) plan(p *planner) {
	p.setTitle("Run %s again", r.Job)
	named := p.findJob(r.Job)
	if named == nil {
		return
	}
	if why := whyNotRerunnable(p.snap, named); why != "" {
		p.refuse("cannot rerun %s: %s", r.Job, why)
		return
	}
	key := r.Job
	if named.ParentID != "" && !named.Periodic {
		key.ID = named.ParentID
	}
	job := p.findStoredJob(key)
	if job == nil {
		return
	}
	t := p.addTarget(Target(key.Subject()))
	switch {
	case job.IsParent() && job.Stop:
		p.refuse("cannot rerun %s: %s is stopped; start it first", r.Job, key)
	case job.Parameterized:
		r.planDispatch(p, job, named)
	case job.Periodic:
		planLaunch(p, job)
	default:
		planResubmission(p, job)
	}
	p.refuseIfBrokerPaused()
	wait := Step{Op: OpAwaitRun, Target: t, Summary: "wait until the run has completed"}
	if r.Detach {
		wait = Step{Op: OpAwaitRunStart, Target: t, Summary: "wait until the run has started"}
	}
	p.addStep(wait)
}

func (r Rerun) planDispatch(p *planner, parent, run *cluster.Job) {
	p.addStep(Step{
		Op: OpDispatch, Target: Target(parent.Key().Subject()), Args: Args{Job: run.ID, JobIndex: parent.JobModifyIndex},
		Summary: cleanf("dispatch %s with the payload and meta of %s", parent.Key(), run.ID),
	})
	p.addConsequence("It is a new run, of the current version of %s. %s stays as it is.", parent.Key(), r.Job)
	p.warn("The work is done again from the beginning, whatever the earlier run got through.")
}

func planLaunch(p *planner, job *cluster.Job) {
	p.setTitle("Launch %s now", job.Key())
	p.addStep(Step{
		Op: OpLaunch, Target: Target(job.Key().Subject()), Args: Args{JobIndex: job.JobModifyIndex},
		Summary: cleanf("launch %s", job.Key()),
		Command: rules.NomadCommand("job periodic force", job.Namespace, job.ID),
	})
	p.addConsequence("It is a new run, of the job's current version. The schedule stays as it is.")
	if job.Spec == nil || job.Spec.Schedule == nil {
		return
	}
	if !job.Spec.Schedule.Enabled {
		p.refuse("the periodic block of %s is disabled, and Nomad does not launch it", job.Key())
	}
	for _, run := range runsUnderWay(p.snap.Jobs(), job.Key()) {
		if job.Spec.Schedule.ProhibitOverlap {
			p.refuseUnlessAnyway("%s", overlapRisk(run))
		} else {
			p.warn("It runs beside %s, which has not finished.", run)
		}
	}
}

// overlapRisk is drover's own guard: a forced launch ignores prohibit_overlap.
func overlapRisk(run string) string {
	return run + " has not finished, and the job sets prohibit_overlap"
}

// planResubmission makes a new version of the same spec. Nomad runs finished work
// again only for a new version, and makes none of a job that is submitted unchanged.
func planResubmission(p *planner, job *cluster.Job) {
	if !job.Stop && job.Type == cluster.BatchJob {
		p.addStopStep(job)
	}
	p.addStartStep(job)
	p.addConsequence("The job gets a new version, which is what makes Nomad run it again.")
	p.warn("Every copy runs again from the beginning, also those that completed.")
}
