package rules

import (
	"time"

	"drover/cluster"
)

// jobState is a job and what belongs to it.
type jobState struct {
	key    cluster.JobKey
	job    *cluster.Job // nil where allocations or evaluations have outlived it
	allocs []*cluster.Alloc
	evals  []*cluster.Eval

	// deployment is the latest, if it is of the job's present version.
	deployment *cluster.Deployment
	// blocked is the newest evaluation that is blocked or, after a failed deployment,
	// the last that could not place something.
	blocked *cluster.Eval
	queued  *cluster.Eval // the oldest that waits for a scheduler
	// scheduling means that an evaluation has only just come due.
	scheduling bool
	ended      int // terminal allocations
}

// wanted reports whether the job is meant to have allocations, and says which.
func (j *jobState) wanted() bool { return j.job != nil && !j.job.Stop && !j.job.Parent() }

// groupState is one group's allocations, sorted once for all the rules.
type groupState struct {
	*jobState
	name   string
	spec   *cluster.Group // nil if unread, or no longer in the job
	allocs []*cluster.Alloc

	serving   int // desired run, live, and past the start of their main tasks
	finished  int // desired run and complete
	twins     bool
	unstarted []*cluster.Alloc // desired run, with a main task that never ran
	stopping  []*cluster.Alloc
	restarted []*cluster.Alloc // desired run, and restarted or rescheduled at some time
	trouble
}

// trouble is what the rules found in a group.
type trouble struct {
	blockage             *blockage
	loop, pending, short *Finding
}

// cause is the finding that best says why the group lacks healthy copies.
func (t *trouble) cause() *Finding {
	switch {
	case t == nil:
		return nil
	case t.blockage != nil:
		return t.blockage.finding
	case t.loop != nil:
		return t.loop
	case t.pending != nil:
		return t.pending
	}
	return t.short
}

type groupKey struct {
	job   cluster.JobKey
	group string
}

func (g *groupState) id() string { return g.key.Path() + "/" + g.name }

// label is job.group, with the namespace unless that is the default one.
func (g *groupState) label() string {
	return cluster.Qualify(g.key.ID+"."+g.name, g.key.Namespace)
}

// prefix starts a summary with the group's name, where the job has several.
func (g *groupState) prefix() string {
	if g.job != nil && g.job.Spec != nil && len(g.job.Spec.Groups) > 1 {
		return g.name + ": "
	}
	return ""
}

// eachJob visits every job, and then what is left of purged ones.
func (d *diagnosis) eachJob(visit func(*jobState)) {
	allocs, evals := 0, 0
	one := func(key cluster.JobKey, job *cluster.Job) {
		j := &d.job
		*j = jobState{key: key, job: job, allocs: d.snap.JobAllocs(key), evals: d.snap.JobEvals(key)}
		allocs, evals = allocs+len(j.allocs), evals+len(j.evals)
		for _, e := range j.evals {
			switch {
			case e.Status == cluster.EvalBlocked && j.blocked == nil:
				j.blocked = e
			case e.Status != cluster.EvalPending:
			case d.noteQueued(e):
				j.queued = e
			case !dueAt(e).After(d.now.Add(reportLag)):
				j.scheduling = true
			}
		}
		d.noteDeployment(j)
		visit(j)
	}
	for _, job := range d.snap.Jobs() {
		one(job.Key(), job)
	}
	var last cluster.JobKey
	purged := func(key cluster.JobKey) bool {
		fresh := key != last
		last = key
		return fresh && d.snap.Job(key) == nil
	}
	if allocs < d.snap.AllocCount() {
		for a := range d.snap.Allocs() {
			if purged(a.Job()) {
				one(a.Job(), nil)
			}
		}
	}
	if evals < d.snap.EvalCount() {
		for e := range d.snap.Evals() {
			if purged(e.Job()) && len(d.snap.JobAllocs(e.Job())) == 0 {
				one(e.Job(), nil)
			}
		}
	}
}

func (d *diagnosis) noteDeployment(j *jobState) {
	if !j.wanted() || j.job.Spec == nil {
		return
	}
	if all := d.snap.JobDeployments(j.key); len(all) > 0 && all[0].JobVersion == j.job.Spec.Version && all[0].BelongsTo(j.job) {
		j.deployment = all[0]
	}
	// Nomad 1.11 cancels the blocked evaluation when the progress deadline fails the
	// deployment, though the work has no more room than before.
	if j.blocked == nil && j.deploymentIs(cluster.DeploymentFailed) && !j.job.Type.PerNode() {
		for _, e := range j.evals {
			if len(e.Failures) > 0 && !e.Modified.Before(j.job.Submitted) {
				j.blocked = e
				break
			}
		}
	}
}

// halted reports whether a deployment keeps Nomad from placing the job's version.
func (j *jobState) halted() bool {
	return j.deploymentIs(cluster.DeploymentFailed) || j.deploymentIs(cluster.DeploymentPaused)
}

func (j *jobState) deploymentIs(status cluster.DeploymentStatus) bool {
	return j.deployment != nil && j.deployment.Status == status
}

// eachGroup visits the groups that have allocations, and then those that only
// the spec or a blocked evaluation names.
func (d *diagnosis) eachGroup(j *jobState, visit func(*groupState)) {
	var buffer [16]string
	seen := buffer[:0]
	one := func(name string, from []*cluster.Alloc) int {
		known := len(seen)
		if seen = addOnce(seen, name); len(seen) == known {
			return 1
		}
		g := &d.group
		*g = groupState{
			jobState: j, name: name, spec: j.job.Group(name),
			unstarted: g.unstarted[:0], stopping: g.stopping[:0], restarted: g.restarted[:0],
		}
		d.sortAllocs(g, from)
		d.noteDrivers(g)
		if visit(g); g.trouble != (trouble{}) {
			found := g.trouble
			put(&d.troubles, groupKey{j.key, name}, &found)
		}
		return len(g.allocs)
	}
	for rest := j.allocs; len(rest) > 0; {
		rest = rest[one(rest[0].Group, rest):]
	}
	switch {
	case !j.wanted():
	case j.job.Spec != nil:
		for _, group := range j.job.Spec.Groups {
			one(group.Name, nil)
		}
	case j.blocked != nil:
		for _, failure := range lastReport(j).Failures {
			one(failure.Group, nil)
		}
	}
}

// sortAllocs takes the group's allocations from the head of a list. It is the
// only code that touches every allocation of a healthy cluster.
func (d *diagnosis) sortAllocs(g *groupState, from []*cluster.Alloc) {
	n, lastLive := 0, ""
	for _, a := range from {
		if a.Group != g.name {
			break
		}
		n++
		active := a.Client == cluster.ClientRunning || a.Client == cluster.ClientPending
		if active {
			g.twins, lastLive = g.twins || a.Name == lastLive, a.Name
		} else if a.Terminal() {
			g.ended++
		}
		if a.Desired != cluster.DesiredRun {
			if a.Stopping() {
				g.stopping = append(g.stopping, a)
			}
			continue
		}
		restarted, unrun := len(a.Reschedules) > 0, len(a.Tasks) == 0
		for i := range a.Tasks {
			t := &a.Tasks[i]
			restarted, unrun = restarted || t.Restarts > 0, unrun || t.StartedAt.IsZero()
		}
		switch {
		case a.Client == cluster.ClientComplete:
			g.finished++
			continue
		case active && unrun && d.awaitsMainTask(a):
			g.unstarted = append(g.unstarted, a)
		case active:
			g.serving++
		}
		if restarted {
			g.restarted = append(g.restarted, a)
		}
	}
	g.allocs = from[:n]
}

// awaitsMainTask reports whether a main task is known never to have started. An
// allocation reads running as soon as a prestart task or a sidecar does.
func (d *diagnosis) awaitsMainTask(a *cluster.Alloc) bool {
	if !a.TasksKnown {
		return false
	}
	if !a.Live() {
		return true
	}
	for i := range a.Tasks {
		if t := &a.Tasks[i]; t.StartedAt.IsZero() && t.State == cluster.TaskPending {
			spec, _ := d.snap.SpecOf(a)
			if task, _ := spec.Task(t.Name); task.Role == cluster.RoleMain {
				return true
			}
		}
	}
	return false
}

// slots yields the group's allocations of each name, newest first.
func (g *groupState) slots(yield func([]*cluster.Alloc) bool) {
	for rest := g.allocs; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Name == rest[0].Name {
			n++
		}
		if !yield(rest[:n]) {
			return
		}
		rest = rest[n:]
	}
}

// changedAt is when somebody last submitted or scaled the job.
func (j *jobState) changedAt() time.Time {
	for _, e := range j.evals {
		if e.TriggeredBy == "job-scaling" {
			return later(e.Created, j.job.Submitted)
		}
	}
	return j.job.Submitted
}
