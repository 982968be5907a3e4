package actions

import (
	"cmp"
	"slices"
	"strings"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

func (r Restart) plan(p *planner) {
	r.Mode = cmp.Or(r.Mode, Replace)
	r.Batch = max(r.Batch, 1)
	r.Settle = cmp.Or(r.Settle, DefaultSettle)
	allocs, name := r.findAllocs(p)
	if r.Mode == Replace {
		p.setTitle("Restart %s by replacement", name)
	} else {
		p.setTitle("Restart %s in place", name)
	}
	allocs = r.keepRestartable(p, allocs)
	if len(allocs) == 0 {
		p.refuseAllLeftOut("restart", "nothing of "+name+" is running")
	}
	if p.Refusal != nil {
		return
	}
	if r.Mode == Replace {
		p.refuseIfBrokerPaused()
		checkReplacementsFit(p, allocs)
	}
	batches := r.splitIntoBatches(p, allocs)
	if len(batches) > 1 {
		p.addConsequence("%s restart %d at a time. The next begin once those are healthy, "+
			"and the first failure halts the rest.", human.Count(len(allocs), "allocation"), r.Batch)
	}
	runningCopies := map[string]int{}
	for _, batch := range batches {
		for _, a := range batch {
			p.addTarget(Target(a.Subject()))
			for _, risk := range restartRisks(p.snap, a, r.Mode) {
				p.refuseUnlessAnyway("%s", risk)
			}
			if p.serving(a).isSilent {
				p.refuseUnlessAnyway("%s", silentNodeRisk(a))
			}
			if r.Mode == Replace {
				r.addReplaceSteps(p, a)
				describeReplacement(p, a)
			} else {
				r.addInPlaceSteps(p, a)
			}
		}
		warnOfDowntime(p, batch, r.Mode, runningCopies)
		p.nextBatch()
	}
}

// splitIntoBatches puts the copies that do not serve first, in batches of their own.
func (r Restart) splitIntoBatches(p *planner, allocs []*cluster.Alloc) [][]*cluster.Alloc {
	byAnswer := map[cluster.Answer][]*cluster.Alloc{}
	for _, a := range allocs {
		answer := p.serving(a).Answer
		byAnswer[answer] = append(byAnswer[answer], a)
	}
	if n := len(byAnswer[cluster.Yes]); n > 0 && n < len(allocs) {
		p.addConsequence("The copies that do not serve go first.")
	}
	var batches [][]*cluster.Alloc
	for _, answer := range []cluster.Answer{cluster.No, cluster.CannotTell, cluster.Yes} {
		batches = slices.AppendSeq(batches, slices.Chunk(byAnswer[answer], r.Batch))
	}
	return batches
}

// findAllocs lists what the request covers, and names it for the title.
func (r Restart) findAllocs(p *planner) (allocs []*cluster.Alloc, name string) {
	if len(r.Allocs) > 0 {
		allocs = p.findAllocs(r.Allocs...)
		return allocs, nameOrCountAllocs(allocs)
	}
	name = r.Job.String()
	if r.Group != "" {
		name = "group " + r.Group + " of " + name
	}
	job := p.findJob(r.Job)
	switch {
	case job == nil:
	case job.IsParent():
		p.refuse("%s only launches other jobs: restart one of those", r.Job)
	case job.Stop:
		p.refuse("%s is stopped", r.Job)
	case r.Group != "" && job.Spec != nil && job.Group(r.Group) == nil:
		groups := mapSlice(job.Spec.Groups, func(g *cluster.Group) string { return g.Name })
		p.refuse("%s has no group %s; it has %s", r.Job, r.Group, shortList(groups))
	}
	allocs = filter(p.snap.JobAllocs(r.Job), func(a *cluster.Alloc) bool {
		return (r.Group == "" || a.Group == r.Group) && isMeantToRun(a)
	})
	return allocs, name
}

// keepRestartable lists the others as left out.
func (r Restart) keepRestartable(p *planner, allocs []*cluster.Alloc) []*cluster.Alloc {
	var kept []*cluster.Alloc
	for _, a := range allocs {
		why := whyNotRestartable(p.snap, a, r.Mode)
		if why == "" && p.groupSpec(a) == nil {
			why = "drover has not read its tasks"
		}
		if why != "" {
			p.leaveOut(Target(a.Subject()), "%s", why)
			continue
		}
		kept = append(kept, a)
	}
	return kept
}

func (r Restart) addReplaceSteps(p *planner, a *cluster.Alloc) {
	t := Target(a.Subject())
	job := p.snap.Job(a.JobKey())
	args := Args{Job: a.JobID, Group: a.Group, Node: a.NodeID, JobIndex: job.JobModifyIndex}
	p.addStep(Step{
		Op: OpStopAlloc, Target: t, Args: args,
		Summary: cleanf("stop %s on %s", t, a.NodeName),
		Command: rules.NomadCommand("alloc stop", a.Namespace, a.ID),
	})
	if job.Type == cluster.SystemJob {
		p.addStep(Step{
			Op: OpEvaluate, Target: t, Args: args,
			Summary: cleanf("evaluate %s, so that Nomad replaces it", a.JobKey()),
			Command: rules.NomadCommand("job eval", a.Namespace, a.JobID),
		})
	}
	args.Timeout = Duration(rules.LongestStop(p.groupSpec(a)) + healthyDeadline(job.Group(a.Group)) + r.Settle + waitMargin)
	goal := "be healthy"
	if job.Type != cluster.ServiceJob {
		args.Settle = Duration(r.Settle)
		goal = "stay up for " + human.ExactDuration(r.Settle)
	}
	p.addStep(Step{Op: OpAwaitReplacement, Target: t, Args: args, Summary: "wait for its replacement to " + goal})
}

func describeReplacement(p *planner, a *cluster.Alloc) {
	spec := p.groupSpec(a)
	job := p.snap.Job(a.JobKey())
	p.addConsequence("%s stops in this order: %s.", groupName(a), describeStopOrder(spec))
	newSpec := cmp.Or(job.Group(a.Group), spec)
	p.addConsequence("A replacement starts once the old copy has ended: %s.", describeStartOrder(newSpec))
	if job.Type == cluster.SystemJob {
		p.addConsequence("Its ports may change, and it starts with an empty disk.")
	} else {
		p.addConsequence("Its node, ports and local disk may change.")
	}
	if job.Type == cluster.BatchJob {
		p.warn("%s is batch work: what it has done is lost, and it runs again from the beginning.", a.JobKey())
	}
	if job.Spec != nil && job.Spec.Version != a.JobVersion {
		p.warn("A copy of %s runs version %d, but its replacement may run the job's version %d.",
			groupName(a), a.JobVersion, job.Spec.Version)
	}
	if p.snap.Node(a.NodeID) == nil {
		p.warn("drover cannot read nodes, so it cannot tell whether the freed room can be used again.")
	}
}

func (r Restart) addInPlaceSteps(p *planner, a *cluster.Alloc) {
	t := Target(a.Subject())
	spec := p.groupSpec(a)
	tasks := slices.Concat(tasksByStopStage(spec)...)
	if r.SidecarsFirst {
		slices.Reverse(tasks)
	}
	var order []string
	for _, task := range tasks {
		state, _ := a.Task(task.Name)
		if task.Role.IsOneShot() || state.State == cluster.TaskDead {
			continue
		}
		if state.State != cluster.TaskRunning {
			p.refuse("task %s of %s is not running, so it cannot be restarted in place; replace the allocation",
				task.Name, t)
		}
		order = append(order, task.Name)
		timeout := Duration(task.KillTimeout + healthyDeadline(spec))
		p.addStep(Step{
			Op: OpRestartTask, Target: t,
			Args:    Args{Job: a.JobID, Group: a.Group, Node: a.NodeID, Task: task.Name, Restarts: state.Restarts, Timeout: timeout},
			Summary: cleanf("restart task %s of %s", nameWithRole(task), t),
			Command: rules.NomadCommand("alloc restart -task "+cluster.ShellQuote(task.Name), a.Namespace, a.ID),
		})
		if task.ShutdownDelay > 0 {
			p.warn("The shutdown_delay of task %s (%s) is skipped: it is signalled at once.",
				task.Name, human.ExactDuration(task.ShutdownDelay))
		}
	}
	if len(order) == 0 {
		p.refuse("%s has no long-running task to restart", t)
	}
	p.addStep(Step{
		Op: OpAwaitSettled, Target: t,
		Args:    Args{Job: a.JobID, Settle: Duration(r.Settle), Timeout: Duration(r.Settle + checkLag(spec) + healthyDeadline(spec))},
		Summary: cleanf("wait for %s to stay up for %s and pass its checks", t, human.ExactDuration(r.Settle)),
	})
	p.addConsequence("%s restarts one task at a time, each back before the next is touched: %s.",
		groupName(a), strings.Join(order, ", then "))
	p.addConsequence("It keeps its node, ports and disk. Prestart, poststart and poststop tasks do not run.")
	if spec.ShutdownDelay > 0 {
		p.warn("The shutdown_delay of group %s (%s) is skipped.", spec.Name, human.ExactDuration(spec.ShutdownDelay))
	}
	if spec.HasServices {
		p.warn("The services of group %s stay registered while its tasks are down.", spec.Name)
	}
	if a.JobType.IsBatch() {
		p.warn("%s is batch work: each restarted task runs again from the beginning.", a.JobKey())
	}
}
