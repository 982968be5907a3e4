package actions

import (
	"drover/cluster"
	"drover/rules"
)

// Evaluate has the scheduler look at a job again.
type Evaluate struct {
	Job cluster.JobKey
	// ForceReschedule also replaces failed allocations now, whatever the delay
	// and the limit on attempts.
	ForceReschedule bool
}

var evaluateAction = declare(declaration[Evaluate]{name: "evaluate"})

func (e Evaluate) plan(p *planner) {
	if e.ForceReschedule {
		p.Action = "reschedule"
		p.setTitle("Reschedule the failed allocations of %s", e.Job)
	} else {
		p.setTitle("Evaluate %s", e.Job)
	}
	job := p.findJob(e.Job)
	if job == nil {
		return
	}
	step := Step{
		Op: OpEvaluate, Target: p.addTarget(Target(e.Job.Subject())), Args: Args{JobIndex: job.JobModifyIndex},
		Summary: cleanf("evaluate %s", e.Job),
		Command: rules.NomadCommand("job eval", job.Namespace, job.ID),
	}
	failed := reschedulableAllocs(job, p.snap.JobAllocs(e.Job))
	switch {
	case job.IsParent():
		p.refuse("%s only launches other jobs, and Nomad does not evaluate it", e.Job)
	case !e.ForceReschedule:
		p.addConsequence("The scheduler compares the job with what runs, and places or stops what differs.")
	case job.Stop:
		p.refuse("%s is stopped", e.Job)
	case len(failed) == 0:
		p.refuse("%s has no failed allocation that waits for a replacement, in a group that may be rescheduled", e.Job)
	default:
		step.Op = OpReschedule
		step.Summary = cleanf("reschedule %s", listAllocs(failed))
		step.Command = rules.NomadCommand("job eval -force-reschedule", job.Namespace, job.ID)
		p.addConsequence("They are replaced now, whatever the reschedule delay and the limit on attempts.")
		p.warn("Unless the cause is cured, the replacements fail too.")
	}
	p.addStep(step)
}

// reschedulableAllocs keeps the failed allocations that a forced reschedule replaces.
func reschedulableAllocs(job *cluster.Job, allocs []*cluster.Alloc) []*cluster.Alloc {
	return filter(allocs, func(a *cluster.Alloc) bool {
		group := job.Group(a.Group)
		isAllowed := job.Spec == nil || group != nil && (group.Reschedule.Unlimited || group.Reschedule.Attempts > 0)
		awaitsReplacement := a.ClientStatus == cluster.ClientFailed && a.NextID == "" && !a.IsMeantToStop()
		return awaitsReplacement && isAllowed && a.CreateIndex >= job.CreateIndex
	})
}
