package rules

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

const (
	loopCount  = 3
	loopWindow = 10 * time.Minute
	// loopMemory is how far back failures count towards a loop that is still on.
	loopMemory = time.Hour
	// longBackoff is a wait between restarts that amounts to being down.
	longBackoff = 2 * time.Minute
)

// loop is one allocation's run of failures.
type loop struct {
	alloc    *cluster.Alloc
	task     cluster.Task
	why      cluster.Failure
	since    time.Time
	nextTry  time.Time // of a task that waits to be restarted
	replaced int       // reschedules, if that is how it loops
}

// restartLoop reports a group whose tasks keep failing, in place or on one node
// after another.
func (d *diagnosis) restartLoop(g *groupState) {
	var loops []loop
	for _, a := range g.restarted {
		if l, ok := d.loopOf(a); ok {
			loops = append(loops, l)
		} else if l, ok := d.rescheduleLoopOf(g, a); ok {
			loops = append(loops, l)
		}
	}
	if len(loops) == 0 || g.job != nil && g.job.Stop {
		return
	}
	first := loops[0]
	f := d.report(RestartLoop, g.id(), first.alloc.Subject(), first.since)
	f.Job, g.loop = g.key, f
	active, oneNode := 0, true
	for _, l := range loops {
		f.Since, oneNode = earlier(f.Since, l.since), oneNode && l.alloc.NodeID == first.alloc.NodeID
		f.pointAt(l.alloc)
		if !l.alloc.Terminal() {
			active++
		}
	}
	others := g.serving + len(g.unstarted) - active
	if f.Severity, f.harm = Warning, harmDegraded; first.alloc.JobType.Finite() {
		f.harm = harmNone
	} else if others == 0 {
		f.Severity, f.harm = Critical, harmOutage
	}
	if oneNode {
		f.NodeID = first.alloc.NodeID
		d.blameNode(f, first.alloc)
	}
	d.explainLoop(f, first)
	if len(loops) > 1 {
		f.Summary = fmt.Sprintf("%s in %d of %d copies", first.why.Summary(), len(loops), len(loops)+others)
		f.say(0, "%d of %d copies loop: %s", len(loops), len(loops)+others, listOf(len(loops), func(i int) string { return loops[i].alloc.Name }))
	}
	if good, ok := d.lastGoodVersion(g.job); ok && first.alloc.JobVersion == g.job.Spec.Version && d.beganWithVersion(g, first) {
		f.say(0, "it began with version %d; version %d deployed well", g.job.Spec.Version, good)
		f.Fix = revertJob(g.job, good)
	}
}

func (d *diagnosis) explainLoop(f *Finding, l loop) {
	a := l.alloc
	spec, _ := d.snap.SpecOf(a)
	task, _ := spec.Task(l.task.Name)
	if l.replaced > 0 {
		f.Summary = l.why.Summary() + ", " + human.Count(l.replaced, "reschedule")
		f.say(0, "%s has failed and been rescheduled %s in %s", a.QualifiedName(), human.Count(l.replaced, "time"), human.Duration(d.age(l.since)))
	} else {
		f.Summary = l.why.Summary() + ", " + human.Count(l.task.Restarts, "restart")
		f.say(0, "task %s of %s on %s has restarted %s", l.task.Name, a.QualifiedName(), a.NodeLabel(), human.Count(l.task.Restarts, "time"))
	}
	f.say(1, "it last failed %s: %s", d.ago(l.why.Event.Time), l.why.Detail())
	if l.nextTry.Sub(d.now) > time.Minute {
		f.say(1, "it is down until the next try, in %s", human.Duration(l.nextTry.Sub(d.now)))
	}
	if task.Restart.Mode == "delay" {
		f.say(1, `its restart mode is "delay", so Nomad will never move it to another node`)
	}
	switch {
	case l.why.Kind == cluster.OutOfMemory:
		f.Fix = lookAtAlloc(a, fmt.Sprintf("give task %s more memory than its %d MB", l.task.Name, max(task.MemoryMB, task.MemoryMaxMB)))
	case l.why.Kind == cluster.Exited && l.why.Event.ExitCode == 0 && l.why.Event.Signal == 0:
		f.Fix = readLogs(a, l.task.Name, "a service's task must keep running: read why "+l.task.Name+" exits")
	case l.why.ProcessRan():
		f.Fix = readLogs(a, l.task.Name, "read the error log of task "+l.task.Name)
	default:
		f.Fix = lookAtAlloc(a, "correct what keeps task "+l.task.Name+" from starting")
	}
}

// loopOf finds a task that keeps failing. Restarts is a lifetime total and counts
// requested restarts too, so only the events can tell.
func (d *diagnosis) loopOf(a *cluster.Alloc) (loop, bool) {
	if a.Client != cluster.ClientRunning && a.Client != cluster.ClientPending {
		return loop{}, false
	}
	for i := range a.Tasks {
		t := &a.Tasks[i]
		if t.Restarts == 0 || t.State == cluster.TaskDead || t.State == cluster.TaskRunning && (t.Restarts < loopCount || d.age(t.LastRestart) > loopWindow) {
			continue
		}
		l := loop{alloc: a, task: *t}
		failures, others := d.countFailures(&l)
		// Ten events hold fewer than three restarts when each takes four or more.
		overflowed := len(t.Events) >= keptTaskEvents && others == 0 && failures >= loopCount-1
		down := t.State == cluster.TaskPending && l.nextTry.After(d.now)
		recent := down || d.age(l.why.Event.Time) <= loopWindow+longBackoff && d.age(t.LastRestart) <= loopWindow
		if failures > 0 && recent && t.Restarts >= loopCount && (failures >= loopCount || overflowed) ||
			failures > 0 && down && l.nextTry.Sub(l.why.Event.Time) >= longBackoff {
			// Where Nomad has dropped the early events, the loop is older than they show.
			if pace := l.why.Event.Time.Sub(l.since) / time.Duration(max(1, failures-1)); overflowed && l.why.Event.Time.Sub(a.Created) <= 2*pace*time.Duration(t.Restarts) {
				l.since = a.Created
			}
			return l, true
		}
	}
	return loop{}, false
}

// countFailures counts the recent restarts that followed a failure, and the rest.
func (d *diagnosis) countFailures(l *loop) (failures, others int) {
	signalled := false
	for i, e := range l.task.Events {
		switch e.Type {
		case cluster.TaskStarted:
			signalled = false
			l.nextTry = time.Time{}
		case cluster.TaskRestartSignaled:
			signalled = true
		case cluster.TaskRestarting:
			cause, failed := l.task.RestartCause(i)
			nextTry := e.Time.Add(e.Delay)
			if signalled && !failed || d.age(nextTry) > loopMemory {
				others++
			} else if failed {
				failures++
				l.why = cause
				l.since = firstSet(l.since, cause.Event.Time)
				l.nextTry = nextTry
			}
		}
	}
	return failures, others
}

// rescheduleLoopOf looks at the newest of a chain of replacements. A chain that
// Nomad has given up is below-count's.
func (d *diagnosis) rescheduleLoopOf(g *groupState, a *cluster.Alloc) (loop, bool) {
	l := loop{alloc: a}
	for _, at := range a.Reschedules {
		if d.age(at) <= loopWindow {
			l.replaced, l.since = l.replaced+1, firstSet(l.since, at)
		}
	}
	if l.replaced == 0 || len(a.Reschedules) < loopCount || a.Next != "" || a.Client == cluster.ClientLost || a.Client == cluster.ClientUnknown {
		return loop{}, false
	}
	failed := a
	if a.Client != cluster.ClientFailed {
		failed = previousOf(g, a)
	} else if a.FollowupEval == "" && !g.scheduling {
		return loop{}, false
	}
	if failed == nil {
		return loop{}, false
	}
	// As the delay between reschedules grows, the next try is all that shows of a
	// loop, and it must not pass for a recovery.
	if l.replaced < loopCount {
		if a == failed || a.Health == cluster.Healthy || a.JobType.Finite() || !diedYoung(failed) {
			return loop{}, false
		}
		l.replaced, l.since = len(a.Reschedules), a.Reschedules[0]
	}
	why, ok := failed.LastFailure()
	l.task.Name = why.Task.Name
	l.why = why
	return l, ok
}

// previousOf finds the allocation that a replaces, among those of its name.
func previousOf(g *groupState, a *cluster.Alloc) *cluster.Alloc {
	first, _ := slices.BinarySearchFunc(g.allocs, a, compareSlots)
	for _, other := range g.allocs[first:] {
		if other.Name != a.Name {
			break
		}
		if other.Next == a.ID || other.ID == a.Previous {
			return other
		}
	}
	return nil
}

// beganWithVersion reports whether the failures came with the job's last change.
func (d *diagnosis) beganWithVersion(g *groupState, l loop) bool {
	return !l.alloc.Created.Before(g.job.Submitted) && l.since.Sub(g.job.Submitted) < loopWindow && g.changedAt().Equal(g.job.Submitted)
}

// lastGoodVersion finds the newest earlier version that is known to have worked.
func (d *diagnosis) lastGoodVersion(job *cluster.Job) (uint64, bool) {
	if job == nil || job.Spec == nil {
		return 0, false
	}
	for _, deployment := range d.snap.JobDeployments(job.Key()) {
		if deployment.BelongsTo(job) && deployment.Status == cluster.DeploymentSuccessful && deployment.JobVersion < job.Spec.Version {
			return deployment.JobVersion, true
		}
	}
	// Nomad collects a deployment an hour after its allocations have gone.
	var good uint64
	found := false
	for _, a := range d.snap.JobAllocs(job.Key()) {
		if a.Health == cluster.Healthy && a.Client != cluster.ClientFailed && a.JobVersion < job.Spec.Version && a.CreateIndex > job.CreateIndex {
			good, found = max(good, a.JobVersion), true
		}
	}
	return good, found
}
