package actions

import "drover/cluster"

// Promote promotes the canaries of a job's deployment, and waits until the new version serves.
type Promote struct{ Job cluster.JobKey }

// Abort fails a job's deployment.
type Abort struct{ Job cluster.JobKey }

var promoteAction = declare(declaration[Promote]{
	name:    "promote",
	targets: oneJob,
	command: &Command{
		Summary:    "Promote a job's canaries, and wait until the new version serves",
		AnywayHelp: "promote though a canary is not serving",
	},
	menu: "Promote the canaries of the job's deployment",
	setTargets: func(r *Promote, targets []namedTarget) error {
		r.Job = targets[0].JobKey()
		return nil
	},
	fromSelection: func(s Selection) (r Promote, whyOff string) {
		r.Job, whyOff = s.selectedJob(promoteUpdate.whyJobCannotTake)
		return r, whyOff
	},
})

var abortAction = declare(declaration[Abort]{
	name:    "abort",
	targets: oneJob,
	command: &Command{
		Summary:    "Fail a job's deployment, and wait for its canaries or its auto_revert",
		AnywayHelp: "abort though only the canaries serve",
	},
	menu: "Fail the job's deployment",
	setTargets: func(r *Abort, targets []namedTarget) error {
		r.Job = targets[0].JobKey()
		return nil
	},
	fromSelection: func(s Selection) (r Abort, whyOff string) {
		r.Job, whyOff = s.selectedJob(failUpdate.whyJobCannotTake)
		return r, whyOff
	},
})

func (r Promote) plan(p *planner) {
	p.setTitle("Promote the deployment of %s", r.Job)
	if d := p.findActiveDeployment(r.Job); d != nil {
		PromoteDeployment{ID: d.ID}.plan(p)
	}
}

func (r Abort) plan(p *planner) {
	p.setTitle("Fail the deployment of %s", r.Job)
	if d := p.findActiveDeployment(r.Job); d != nil {
		FailDeployment{ID: d.ID}.plan(p)
	}
}

// findActiveDeployment refuses the plan, and returns nil, if the job has none.
func (p *planner) findActiveDeployment(key cluster.JobKey) *cluster.Deployment {
	if p.findJob(key) == nil {
		return nil
	}
	d := p.snap.LatestDeployment(key)
	switch {
	case d == nil:
		p.refuse("%s has no deployment", key)
	case !d.IsActive():
		p.refuse("%s has no deployment under way; that of version %d ended as %s", key, d.JobVersion, d.Status)
	default:
		return d
	}
	return nil
}
