package rules

import (
	"slices"

	"drover/cluster"
)

// forEachJob visits every job, and then what is left of purged ones.
func (d *diagnosis) forEachJob(visit func(*jobState)) {
	allocsSeen := 0
	evalsSeen := 0
	visitJob := func(key cluster.JobKey, job *cluster.Job) {
		j := d.loadJob(key, job)
		allocsSeen += len(j.allocs)
		evalsSeen += len(j.evals)
		visit(j)
	}
	for _, job := range d.snap.Jobs() {
		visitJob(job.Key(), job)
	}

	// A snapshot yields the allocations of one job together, and its evaluations too.
	var previous cluster.JobKey
	if allocsSeen < d.snap.AllocCount() {
		for a := range d.snap.Allocs() {
			key := a.JobKey()
			if key != previous && d.snap.Job(key) == nil {
				visitJob(key, nil)
			}
			previous = key
		}
	}
	if evalsSeen < d.snap.EvalCount() {
		for e := range d.snap.Evals() {
			key := e.JobKey()
			if key != previous && d.snap.Job(key) == nil && len(d.snap.JobAllocs(key)) == 0 {
				visitJob(key, nil)
			}
			previous = key
		}
	}
}

// loadJob fills d.job.
func (d *diagnosis) loadJob(key cluster.JobKey, job *cluster.Job) *jobState {
	j := &d.job
	*j = jobState{key: key, job: job, allocs: d.snap.JobAllocs(key), evals: d.snap.JobEvals(key)}
	for _, e := range j.evals { // newest first
		switch {
		case e.Status == cluster.EvalBlocked && j.blockedEval == nil:
			j.blockedEval = e
		case d.isQueued(e):
			j.queuedEval = e
		case e.Status == cluster.EvalPending && !evalDueAt(e).After(d.now.Add(reportLag)):
			j.isBeingScheduled = true
		}
	}
	if j.wantsAllocs() && j.job.Spec != nil {
		d.loadDeployment(j)
	}
	j.hasFailingCheck = slices.ContainsFunc(d.snap.JobCheckReadings(key), (*cluster.CheckReading).HasFailure)
	return j
}

func (d *diagnosis) loadDeployment(j *jobState) {
	deployments := d.snap.JobDeployments(j.key)
	if len(deployments) == 0 {
		return
	}
	latest := deployments[0]
	if latest.JobVersion != j.job.Spec.Version || !latest.BelongsTo(j.job) {
		return
	}
	j.deployment = latest

	// Nomad 1.11 cancels the blocked evaluation when the progress deadline fails the
	// deployment, though the work has no more room than before.
	if j.blockedEval != nil || latest.Status != cluster.DeploymentFailed || j.job.Type.RunsOnEveryNode() {
		return
	}
	for _, e := range j.evals {
		if len(e.Failures) > 0 && !e.Modified.Before(j.job.Submitted) {
			j.blockedEval = e
			return
		}
	}
}

// forEachGroup visits the groups that have allocations, and then those that only
// the spec or a blocked evaluation names.
func (d *diagnosis) forEachGroup(j *jobState, visit func(*groupState)) {
	visited := make([]string, 0, 16)
	// visitGroup returns how many allocations the group has at the head of a list.
	visitGroup := func(name string, allocs []*cluster.Alloc) int {
		visited = append(visited, name)
		g := d.loadGroup(j, name, allocs)
		visit(g)
		if g.found != (groupFindings{}) {
			d.groupFindings[groupKey{job: j.key, group: name}] = g.found
		}
		return len(g.allocs)
	}
	for rest := j.allocs; len(rest) > 0; {
		n := visitGroup(rest[0].Group, rest)
		rest = rest[n:]
	}
	if !j.wantsAllocs() {
		return
	}
	if j.job.Spec != nil {
		for _, group := range j.job.Spec.Groups {
			if !slices.Contains(visited, group.Name) {
				visitGroup(group.Name, nil)
			}
		}
	} else if j.blockedEval != nil {
		for _, failure := range j.lastFailedPlacement().Failures {
			if !slices.Contains(visited, failure.Group) {
				visitGroup(failure.Group, nil)
			}
		}
	}
}

// loadGroup fills d.group from the group's allocations at the head of a list.
//
// It is the only code that reads every allocation of a healthy cluster, so it
// gathers what lets a check return at once. A new rule may loop over g.allocs
// itself; BenchmarkEvaluate shows what that costs.
func (d *diagnosis) loadGroup(j *jobState, name string, allocs []*cluster.Alloc) *groupState {
	g := &d.group
	*g = groupState{
		jobState:  j,
		name:      name,
		spec:      j.job.Group(name),
		unstarted: g.unstarted[:0],
		restarted: g.restarted[:0],
		stopping:  g.stopping[:0],
	}
	count := 0
	lastActiveName := ""
	for _, a := range allocs {
		if a.Group != name {
			break
		}
		count++
		if isActive(a) {
			if a.Name == lastActiveName {
				g.hasRepeatedName = true
			}
			lastActiveName = a.Name
		} else if a.IsTerminal() {
			j.terminalCount++
		}
		if a.ClientStatus != cluster.ClientRunning || a.DesiredStatus != cluster.DesiredRun {
			g.hasFailures = g.hasFailures || d.mayHaveFailed(a)
		}
		if a.DesiredStatus == cluster.DesiredRun {
			d.addDesiredAlloc(g, a)
		} else if a.IsStopping() {
			d.addStoppingAlloc(g, a)
		}
	}
	g.allocs = allocs[:count]
	g.trouble = d.troubleOf(g)
	return g
}

// mayHaveFailed is a cheap test of whether an allocation's history is worth reading.
func (d *diagnosis) mayHaveFailed(a *cluster.Alloc) bool {
	if a.ClientStatus == cluster.ClientFailed || isLostOrUnknown(a) || endedByItself(a) {
		return true
	}
	for i := range a.Tasks {
		t := &a.Tasks[i]
		if t.Restarts > 0 && (t.State != cluster.TaskRunning || d.age(later(t.LastRestart, t.StartedAt)) < failureLookback) {
			return true
		}
	}
	return false
}

func (d *diagnosis) addDesiredAlloc(g *groupState, a *cluster.Alloc) {
	if a.ClientStatus == cluster.ClientComplete {
		return
	}
	hasRestarted := len(a.Reschedules) > 0
	hasUnstartedTask := len(a.Tasks) == 0
	for i := range a.Tasks {
		t := &a.Tasks[i]
		hasRestarted = hasRestarted || t.Restarts > 0
		hasUnstartedTask = hasUnstartedTask || t.StartedAt.IsZero()
	}
	if hasRestarted {
		g.restarted = append(g.restarted, a)
		g.hasFailures = g.hasFailures || d.mayHaveFailed(a)
	}
	if !isActive(a) {
		return
	}
	if hasUnstartedTask && d.hasUnstartedMainTask(a) {
		g.unstarted = append(g.unstarted, a)
	} else {
		g.runningCount++
	}
}

func (d *diagnosis) addStoppingAlloc(g *groupState, a *cluster.Alloc) {
	g.stopping = append(g.stopping, stoppingAlloc{alloc: a, stop: StopOf(d.snap, a, d.now)})
	if a.NextID == "" {
		return
	}
	if g.stoppingByNextID == nil {
		g.stoppingByNextID = map[string]*cluster.Alloc{}
	}
	g.stoppingByNextID[a.NextID] = a
}
