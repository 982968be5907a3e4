package actions

import (
	"drover/cluster"
	"drover/human"
	"drover/nomad"
	"drover/rules"
)

// Start runs a stopped job again, and waits until its copies serve.
type Start struct{ Job cluster.JobKey }

var startAction = declare(declaration[Start]{
	name:    "start",
	targets: oneJob,
	command: &Command{
		Summary:    "Start a stopped job, and wait until its copies serve",
		AnywayHelp: "start though the copies would not fit",
	},
	menu: "Start the stopped job",
	setTargets: func(r *Start, targets []namedTarget) error {
		r.Job = targets[0].JobKey()
		return nil
	},
	fromSelection: func(s Selection) (r Start, whyOff string) {
		r.Job, whyOff = s.selectedJob(whyNotStartable)
		return r, whyOff
	},
})

func whyNotStartable(_ *cluster.Snapshot, job *cluster.Job) string {
	switch {
	case job.ParentID != "":
		return cleanf("it is one run of %s; rerun it instead", job.ParentID)
	case job.Stop:
		return ""
	case job.Type.IsBatch() && job.Status == cluster.JobDead:
		return "it has finished, and is not stopped; rerun it instead"
	}
	return "it is not stopped"
}

func (r Start) plan(p *planner) {
	p.setTitle("Start %s", r.Job)
	job := p.findStoredJob(r.Job)
	if job == nil || job.Spec == nil {
		return
	}
	t := p.addTarget(Target(r.Job.Subject()))
	wait := "wait until its copies serve"
	if job.Type.IsBatch() {
		wait = "wait until its copies have started"
	}
	why := whyNotStartable(p.snap, job)
	switch {
	case why != "" && job.Type.IsBatch():
		p.refuse("cannot start %s: %s", r.Job, why)
		return
	case why != "":
		p.leaveOut(t, "%s", why)
		p.addRolloutWait(job, job.Spec.Version, wait)
		return
	}
	p.addStartStep(job)
	p.addRolloutWait(job, job.Spec.Version+1, wait)
	if job.IsParent() {
		p.addConsequence("It launches runs again.")
		return
	}
	for _, g := range job.Spec.Groups {
		group := groupKey{job: r.Job, name: g.Name}
		switch {
		case g.Count == 0:
			p.warn("%s has a count of 0, so none of it starts.", group)
		case job.Type.RunsOnEveryNode():
			p.addConsequence("%s starts on each node that suits it.", group)
		default:
			p.addConsequence("%s starts with %s.", group, human.Count(g.Count, "copy"))
		}
	}
	if job.Type.IsBatch() {
		p.warn("%s is batch work: it runs again from the beginning.", r.Job)
	}
	if stopping := filter(p.snap.JobAllocs(r.Job), isShuttingDown); len(stopping) > 0 {
		p.warn("New copies may run beside those that are still stopping: %s.", listAllocs(stopping))
	}
	p.refuseIfBrokerPaused()
	p.checkJobFits(job)
}

func (p *planner) addStartStep(job *cluster.Job) {
	step := Step{
		Op: OpStartJob, Target: Target(job.Key().Subject()), Args: Args{JobIndex: job.JobModifyIndex},
		Summary: cleanf("submit %s again, as it was before the stop", job.Key()),
		Command: rules.NomadCommand("job start", job.Namespace, job.ID),
	}
	if job.Type == cluster.SysbatchJob && !job.IsParent() {
		step.Summary = cleanf("submit %s again, with a new value in its meta key %s", job.Key(), nomad.RerunMetaKey)
		step.Command = ""
	}
	p.addStep(step)
}
