package actions

import (
	"drover/cluster"
	"drover/rules"
)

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
		p.addStep(Step{
			Op: OpStopJob, Target: p.addTarget(t), Args: Args{JobIndex: job.JobModifyIndex},
			Summary: cleanf("stop %s", c.Job),
			Command: rules.NomadCommand("job stop", job.Namespace, job.ID),
		})
		p.addConsequence("Its parent, %s, stays as it is.", job.ParentID)
		p.warn("The work of this launch is lost, and it does not run again.")
	}
}
