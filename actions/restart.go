package actions

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// slack is added to the limits that a job sets, for scheduling and reporting.
const slack = time.Minute

// defaultHealthyDeadline is Nomad's, for a group that sets none.
const defaultHealthyDeadline = 5 * time.Minute

func (r Restart) draft(p *planner) {
	r.Mode, r.Batch, r.Settle = cmp.Or(r.Mode, Replace), cmp.Or(r.Batch, 1), cmp.Or(r.Settle, DefaultSettle)
	allocs, subject := r.choose(p)
	how := "by replacement"
	if r.Mode == InPlace {
		how = "in place"
	}
	p.title("restart", "Restart %s %s", subject, how)
	switch {
	case r.Mode != Replace && r.Mode != InPlace:
		p.refuse("%q is no way to restart: use %s or %s", r.Mode, Replace, InPlace)
	case r.Batch < 1:
		p.refuse("a batch needs at least 1 allocation")
	}
	allocs = slices.DeleteFunc(allocs, func(a *cluster.Alloc) bool {
		why := unrestartable(p.snap, a, r.Mode)
		if why == "" && p.spec(a) == nil {
			why = "drover has not read its tasks"
		}
		if why != "" {
			p.leaveOut(Target(a.Subject()), "%s", why)
		}
		return why != ""
	})
	if len(allocs) == 0 {
		p.refuseLeftOut("restart", "nothing of "+subject+" is running")
	}
	if p.Refusal != nil {
		return
	}
	if r.Mode == Replace {
		checkScheduler(p)
		checkReturn(p, allocs)
	}
	if len(allocs) > r.Batch {
		p.expect("%s restart %d at a time. The next begin once those are healthy, and the first failure halts the rest.",
			human.Count(len(allocs), "allocation"), r.Batch)
	}
	running := map[string]int{}
	for batch := range slices.Chunk(allocs, r.Batch) {
		for _, a := range batch {
			p.target(Target(a.Subject()))
			for _, why := range obstacles(p.snap, a, r.Mode) {
				p.object("%s", why)
			}
			if r.Mode == Replace {
				r.replace(p, a)
			} else {
				r.inPlace(p, a)
			}
		}
		warnOfGaps(p, batch, r.Mode, running)
		p.nextBatch()
	}
}

func (r Restart) choose(p *planner) (allocs []*cluster.Alloc, subject string) {
	if len(r.Allocs) > 0 {
		allocs = p.allocs(r.Allocs)
		return allocs, nameAllocs(allocs)
	}
	subject = r.Job.String()
	if r.Group != "" {
		subject = "group " + r.Group + " of " + subject
	}
	job := p.job(r.Job)
	switch {
	case job == nil:
	case job.Parent():
		p.refuse("%s only launches other jobs: restart one of those", r.Job)
	case job.Stop:
		p.refuse("%s is stopped", r.Job)
	case r.Group != "" && job.Spec != nil && job.Group(r.Group) == nil:
		var names []string
		for _, g := range job.Spec.Groups {
			names = append(names, g.Name)
		}
		p.refuse("%s has no group %s; it has %s", r.Job, r.Group, listOf(names))
	}
	for _, a := range p.snap.JobAllocs(r.Job) {
		if (r.Group == "" || a.Group == r.Group) && !a.MeantToStop() && !a.Terminal() {
			allocs = append(allocs, a)
		}
	}
	return allocs, subject
}

// unrestartable says why an allocation cannot be restarted at all.
func unrestartable(snap *cluster.Snapshot, a *cluster.Alloc, mode Mode) string {
	job, node := snap.Job(a.Job()), snap.Node(a.NodeID)
	switch {
	case a.Terminal():
		return "it is " + string(a.Client)
	case a.MeantToStop() || a.Migrate:
		return "it is already meant to stop"
	case a.Client != cluster.ClientRunning:
		return "it is " + string(a.Client) + ", not running"
	case job == nil || job.Stop:
		return "its job is stopped"
	case node != nil && node.Status != cluster.NodeReady:
		return "its node " + node.Name + " is " + string(node.Status)
	case mode == InPlace:
		return ""
	case job.Type == cluster.SysbatchJob:
		return "Nomad never replaces a stopped sysbatch allocation; restart it in place"
	case job.Type == cluster.SystemJob && node != nil && !node.Schedulable():
		return "its node " + node.Name + " takes no new work, so it would not come back; restart it in place"
	}
	return ""
}

// obstacles are the reasons against a restart that an operator may override.
// Their words hold nothing that changes, so that the executor can tell a new
// obstacle from one that was accepted.
func obstacles(snap *cluster.Snapshot, a *cluster.Alloc, mode Mode) []string {
	var found []string
	job, d := snap.Job(a.Job()), snap.LatestDeployment(a.Job())
	if d != nil && d.Active() {
		found = append(found, sentence("deployment %s of %s has not ended, and a restart would disturb it", cluster.ShortID(d.ID), a.Job()))
	}
	if mode == InPlace {
		return found
	}
	if d != nil && d.Status == cluster.DeploymentFailed && (job.Spec == nil || job.Spec.Version == d.JobVersion) {
		found = append(found, sentence("the deployment of version %d of %s failed, and replacements would run that version", d.JobVersion, a.Job()))
	}
	// A system job is blocked on some other node; its own room is freed for it.
	if !job.Type.PerNode() && blocked(snap, a.Job()) {
		found = append(found, sentence("%s already has work that cannot be placed, so a stopped copy may not come back", a.Job()))
	}
	if node := snap.Node(a.NodeID); node != nil && !node.Schedulable() {
		found = append(found, sentence("%s takes no new work, so a replacement must find room elsewhere", node.Name))
	}
	return found
}

func blocked(snap *cluster.Snapshot, job cluster.JobKey) bool {
	return slices.ContainsFunc(snap.JobEvals(job), func(e *cluster.Eval) bool { return e.Status == cluster.EvalBlocked })
}

func (r Restart) replace(p *planner, a *cluster.Alloc) {
	t, spec, job := Target(a.Subject()), p.spec(a), p.snap.Job(a.Job())
	args := Args{Job: a.JobID, Node: a.NodeID, JobIndex: job.JobModifyIndex}
	p.add(Step{
		Op: OpStopAlloc, Target: t, Args: args, Summary: sentence("stop %s on %s", t, a.NodeName),
		Command: rules.Command("alloc stop", a.Namespace, a.ID),
	})
	if job.Type == cluster.SystemJob {
		p.add(Step{
			Op: OpEvaluate, Target: t, Args: args, Summary: sentence("evaluate %s, so that Nomad replaces it", a.Job()),
			Command: rules.Command("job eval", a.Namespace, a.JobID),
		})
	}
	args.Limit = Duration(rules.LongestStop(spec) + healthyDeadline(job.Group(a.Group)) + r.Settle + slack)
	goal := "be healthy"
	if job.Type != cluster.ServiceJob {
		args.Settle, goal = Duration(r.Settle), "stay up for "+human.Duration(r.Settle)
	}
	p.add(Step{Op: OpAwaitReplacement, Target: t, Args: args, Summary: sentence("wait for its replacement to %s", goal)})

	p.expect("%s stops in this order: %s.", groupName(a), stopOrder(spec))
	p.expect("A replacement starts once the old copy has ended: %s.", startOrder(cmp.Or(job.Group(a.Group), spec)))
	if job.Type == cluster.SystemJob {
		p.expect("Its ports may change, and it starts with an empty disk.")
	} else {
		p.expect("Its node, ports and local disk may change.")
	}
	if job.Type == cluster.BatchJob {
		p.warn("%s is batch work: what it has done is lost, and it runs again from the beginning.", a.Job())
	}
	if job.Spec != nil && job.Spec.Version != a.JobVersion {
		p.warn("A copy of %s runs version %d, but its replacement may run the job's version %d.", groupName(a), a.JobVersion, job.Spec.Version)
	}
	if p.snap.Node(a.NodeID) == nil {
		p.warn("drover cannot read nodes, so it cannot tell whether the freed room can be used again.")
	}
}

func (r Restart) inPlace(p *planner, a *cluster.Alloc) {
	t, spec := Target(a.Subject()), p.spec(a)
	tasks := slices.Concat(stages(spec)...)
	if r.SidecarsFirst {
		slices.Reverse(tasks)
	}
	var order []string
	before := len(p.Steps)
	for _, task := range tasks {
		state, _ := a.Task(task.Name)
		if task.Role.OneShot() || state.State == cluster.TaskDead {
			continue
		}
		if state.State != cluster.TaskRunning {
			p.refuse("task %s of %s is not running, so it cannot be restarted in place; replace the allocation", task.Name, t)
		}
		order = append(order, task.Name)
		p.add(Step{
			Op: OpRestartTask, Target: t, Summary: sentence("restart task %s of %s", labelled(task), t),
			Args:    Args{Job: a.JobID, Node: a.NodeID, Task: task.Name, Restarts: state.Restarts, Limit: Duration(task.KillTimeout + healthyDeadline(spec))},
			Command: rules.Command("alloc restart -task "+cluster.ShellQuote(task.Name), a.Namespace, a.ID),
		})
		if task.ShutdownDelay > 0 {
			p.warn("The shutdown_delay of task %s (%s) is skipped: it is signalled at once.", task.Name, human.Duration(task.ShutdownDelay))
		}
	}
	if len(p.Steps) == before {
		p.refuse("%s has no long-running task to restart", t)
	}
	p.add(Step{
		Op: OpAwaitSettled, Target: t, Summary: sentence("wait for %s to stay up for %s and pass its checks", t, human.Duration(r.Settle)),
		Args: Args{Job: a.JobID, Settle: Duration(r.Settle), Limit: Duration(r.Settle + healthyDeadline(spec))},
	})
	p.expect("%s restarts one task at a time, each back before the next is touched: %s.", groupName(a), strings.Join(order, ", then "))
	p.expect("It keeps its node, ports and disk. Prestart, poststart and poststop tasks do not run.")
	if spec.ShutdownDelay > 0 {
		p.warn("The shutdown_delay of group %s (%s) is skipped.", spec.Name, human.Duration(spec.ShutdownDelay))
	}
	if spec.Services {
		p.warn("The services of group %s stay registered while its tasks are down.", spec.Name)
	}
	if a.JobType.Finite() {
		p.warn("%s is batch work: each restarted task runs again from the beginning.", a.Job())
	}
}

// warnOfGaps names the groups that a batch leaves with nothing running. It
// counts each group's copies once, and keeps the number in running.
func warnOfGaps(p *planner, batch []*cluster.Alloc, mode Mode, running map[string]int) {
	taken := map[string]int{}
	for _, a := range batch {
		taken[groupName(a)]++
	}
	for _, a := range batch {
		if a.JobType.Finite() {
			continue
		}
		copies, counted := running[groupName(a)]
		if !counted {
			copies = len(where(p.snap.JobAllocs(a.Job()), func(o *cluster.Alloc) bool {
				return o.Group == a.Group && o.Client == cluster.ClientRunning && !o.MeantToStop()
			}))
			running[groupName(a)] = copies
		}
		gap := "until its replacement has started"
		if mode == InPlace {
			gap = "while its tasks restart"
		}
		switch {
		case copies == 1:
			p.warn("%s has only one running copy, so there is a gap: it is down %s.", groupName(a), gap)
		case taken[groupName(a)] >= copies:
			p.warn("All %d copies of %s are in one batch, so there is a gap: each is down %s.", copies, groupName(a), gap)
		case a.JobType.PerNode():
			p.warn("There is a gap on each node: its copy of %s is down %s.", groupName(a), gap)
		}
	}
}

func healthyDeadline(g *cluster.Group) time.Duration {
	if g == nil {
		return defaultHealthyDeadline
	}
	return cmp.Or(max(g.Update.HealthyDeadline, g.Migrate.HealthyDeadline), defaultHealthyDeadline)
}
