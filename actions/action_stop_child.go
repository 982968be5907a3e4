package actions

import "drover/cluster"

// StopChild stops one launch of a periodic or parameterized job.
type StopChild struct{ Job cluster.JobKey }

var stopChildAction = declare(declaration[StopChild]{name: "stop-child"})

func (c StopChild) plan(p *planner) {
	p.setTitle("Stop %s", c.Job)
	job := p.findJob(c.Job)
	if job == nil {
		return
	}
	t := Target(c.Job.Subject())
	switch {
	case job.ParentID == "":
		p.refuse("%s is not a launch of a periodic or parameterized job", c.Job)
	case job.Stop:
		p.leaveOut(t, "it is stopped already")
	default:
		p.addTarget(t)
		p.addStopStep(job)
		p.addConsequence("Its parent, %s, stays as it is.", job.ParentID)
		p.warn("The work of this launch is lost, and it does not run again.")
	}
}
