package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// hold is one group that keeps a drain from completing.
type hold struct {
	DrainAlloc // the allocation that tells most
	trouble    *trouble
}

// gravity orders holds, the one that an operator must act on first.
func (h *hold) gravity() int {
	switch {
	case h.trouble != nil && h.trouble.blockage != nil && h.Step != DrainAwaited:
		return 0
	case h.Step == DrainHeld && h.trouble.cause() != nil && h.trouble.cause().Severity > Info:
		return 1
	case h.Step == DrainAwaited:
		return 2
	case h.Step == DrainMoving:
		return 3
	}
	return 4
}

// drainStalled reports a drain that makes no progress, and what holds it.
func (d *diagnosis) drainStalled(node *cluster.Node) {
	if !node.Draining || node.Status != cluster.NodeReady {
		return
	}
	progress := DrainOf(d.snap, node)
	holds := d.holdsOf(progress)
	if len(holds) == 0 {
		d.drainIdle(node, progress)
		return
	}
	f := d.reportNode(DrainStalled, node, d.stalledSince(progress, holds))
	f.say(0, "%s has drained %d of %d; %s", node.Name, progress.Done, progress.Total, d.deadlineText(progress))
	severity, settle := Warning, time.Duration(0)
	if holds[0].gravity() == 0 && !progress.ForceAt.IsZero() {
		severity = Critical
	}
	for i, h := range holds {
		if i == 0 {
			f.Summary, f.Fix, settle = d.explainHold(f, node, h)
		} else if i < maxNamed {
			d.explainHold(f, node, h)
		}
		if f.pointAt(h.Alloc); h.Step == DrainMoving {
			d.tieToStop(f, h.Alloc)
		}
		if cause := h.trouble.cause(); cause != nil && (h.Step == DrainHeld || h.gravity() == 0) {
			cause.explainedBy(f.ID)
		}
	}
	if len(holds) > maxNamed {
		f.say(1, "and %s", human.Count(len(holds)-maxNamed, "more group"))
	}
	d.rankAfter(f, severity, d.wait(DrainStalled)+settle)
	d.adoptDrained(f, progress)
}

// stalledSince allows for nodes that drain together: they take turns at a group's
// max_parallel, so a group that is moving off another node is not stuck.
func (d *diagnosis) stalledSince(progress DrainProgress, holds []*hold) time.Time {
	var since time.Time
	for _, h := range holds {
		if h.Step != DrainHeld {
			return progress.LastProgress
		}
		since = earlier(since, later(progress.LastProgress, d.migrationOf(h.Alloc).released))
	}
	return since
}

// holdsOf lists the groups that a drain waits for. System jobs stop last, so
// they are never the cause.
func (d *diagnosis) holdsOf(progress DrainProgress) []*hold {
	var holds []*hold
	for _, part := range progress.Allocs {
		a := part.Alloc
		if part.Step > DrainAwaited || stopsLast(d.snap, a) {
			continue
		}
		if n := len(holds); n == 0 || holds[n-1].Alloc.Job() != a.Job() || holds[n-1].Alloc.Group != a.Group {
			holds = append(holds, &hold{DrainAlloc: part, trouble: d.troubles[groupKey{a.Job(), a.Group}]})
		}
		// The rest of a group wait for the copy that is on its way out, unless that
		// one has nowhere to go.
		h := holds[len(holds)-1]
		if part.Step == DrainMoving && h.Step == DrainHeld && h.gravity() != 0 || part.Step == DrainHeld && h.gravity() == 0 {
			h.DrainAlloc = part
		}
	}
	slices.SortStableFunc(holds, func(a, b *hold) int { return cmp.Compare(a.gravity(), b.gravity()) })
	return holds
}

// adoptDrained folds under a drain the trouble of the work that it has moved.
func (d *diagnosis) adoptDrained(f *Finding, progress DrainProgress) {
	for _, part := range progress.Allocs {
		if t := d.troubles[groupKey{part.Alloc.Job(), part.Alloc.Group}]; part.Alloc.Migrate && t != nil && t.blockage != nil {
			t.blockage.finding.explainedBy(f.ID)
		}
		if part.Step != DrainMoving {
			continue
		}
		if stop := d.find(Stopping, part.Alloc.ID); stop != nil {
			stop.explainedBy(f.ID)
		}
		if pending := d.find(StuckPending, part.Alloc.Next); pending != nil {
			pending.explainedBy(f.ID)
		}
	}
}

func (d *diagnosis) deadlineText(progress DrainProgress) string {
	switch {
	case progress.ForceAt.IsZero():
		return "there is no deadline"
	case progress.ForceAt.After(d.now):
		return "the deadline stops the rest in " + human.Duration(progress.ForceAt.Sub(d.now))
	}
	return "its deadline passed " + d.ago(progress.ForceAt)
}

// explainHold follows one hold down to its root. Patience is time that the job
// itself asks for.
func (d *diagnosis) explainHold(f *Finding, node *cluster.Node, h *hold) (summary string, fix Fix, patience time.Duration) {
	a, job := h.Alloc, h.Alloc.Job().String()
	cancel := Fix{Summary: "cancel the drain", Command: Command("node drain -disable", "", node.ID)}
	switch {
	case h.Step == DrainAwaited:
		f.say(1, "%s is batch work that has run for %s: Nomad never migrates it, and waits for it to finish", a.QualifiedName(), human.Duration(d.age(startedAt(a))))
		return "waits for batch job " + job, Fix{
			Summary: "wait for " + job + ", or shorten the deadline, which kills it", LosesWork: true,
			Command: Command("node drain -enable -deadline 1m", "", node.ID),
		}, 0
	case h.Step == DrainHeld:
		return d.explainHeld(f, node, h, cancel)
	case !a.MeantToStop():
		f.say(1, "%s is released, but no scheduler has stopped it yet", a.QualifiedName())
		f.explainedBy(findingID(SchedulerBacklog, wholeCluster))
		return job + " waits for the scheduler", evaluateJob(a.Job(), "have Nomad move "+job), 0
	}
	stop := StopOf(d.snap, a, d.now)
	d.holdsUp(a, f, 1)
	if h.gravity() == 0 {
		return d.explainNoRoom(f, node, h, 1, cancel)
	}
	return job + " is slow to stop", endNow(a, stop, "wait, or kill "+a.QualifiedName()+" now"), 0
}

func (d *diagnosis) explainNoRoom(f *Finding, node *cluster.Node, h *hold, depth int, cancel Fix) (string, Fix, time.Duration) {
	b, job := h.trouble.blockage, h.Alloc.Job().String()
	f.say(depth, "a replacement for %s cannot be placed (eval %s)", job+"."+h.Alloc.Group, cluster.ShortID(b.eval.ID))
	d.explainBlockage(f, b, depth+1, func(other *cluster.Node) bool { return other.ID == node.ID })
	fix := b.finding.Fix
	if fix.Remedy.Kind == NoRemedy && fix.Command != cancel.Command {
		fix = Fix{Summary: fix.Summary + "; or cancel the drain", Command: cancel.Command}
	}
	return job + " has nowhere to go", fix, 0
}

// explainHeld explains an allocation that the drainer will not release. It lets
// one go only while more than count less max_parallel have a health verdict.
func (d *diagnosis) explainHeld(f *Finding, node *cluster.Node, h *hold, cancel Fix) (string, Fix, time.Duration) {
	a, job := h.Alloc, h.Alloc.Job().String()
	spec := d.snap.Job(a.Job()).Group(a.Group)
	if spec == nil {
		f.say(1, "%s has not been released", a.QualifiedName())
		return job + " has not moved", lookAtJob(a.Job(), "look at the health of "+job), 0
	}
	moves := d.migrationOf(a)
	healthy, awaited := moves.healthy, moves.awaited
	f.say(1, "%s waits: max_parallel is %d and %d of %d %s healthy", a.QualifiedName(), spec.Migrate.MaxParallel, healthy, spec.Count, human.Plural(healthy, "is", "are"))
	switch cause := h.trouble.cause(); {
	case spec.Migrate.MaxParallel == 0:
		return job + " may never migrate", lookAtJob(a.Job(), "raise migrate.max_parallel in "+job+", or wait for the deadline"), 0
	case h.gravity() == 0:
		return d.explainNoRoom(f, node, h, 2, cancel)
	case cause != nil:
		f.quote(2, cause.Causes)
		return job + ": " + cause.Summary, cause.Fix, 0
	case healthy > spec.Count-spec.Migrate.MaxParallel:
		return job + " is next to move", lookAtNode(node.ID, "wait; if nothing moves, read the leading server's log"), reportLag
	case awaited != nil:
		f.say(2, "%s %s", awaited.QualifiedName(), d.healthState(awaited, spec.Migrate.MinHealthyTime))
		f.pointAt(awaited)
		return job + " waits for a healthy copy", lookAtAlloc(awaited, "see why "+awaited.Name+" is not healthy"), spec.Migrate.MinHealthyTime
	}
	return job + " has not moved", lookAtJob(a.Job(), "look at the health of "+job), spec.Migrate.MinHealthyTime
}

// migration is a group as the drainer sees it.
type migration struct {
	healthy  int            // copies with a verdict, for unhealthy counts too
	awaited  *cluster.Alloc // the newest without one
	released time.Time      // when a drain last stopped a copy, on any node
}

func (d *diagnosis) migrationOf(of *cluster.Alloc) migration {
	key := groupKey{of.Job(), of.Group}
	m, known := d.migrations[key]
	if known {
		return m
	}
	for _, a := range d.snap.JobAllocs(of.Job()) {
		switch {
		case a.Group != of.Group:
		case a.Migrate:
			m.released = later(m.released, a.StoppedAt)
		case a.Terminal() || a.MeantToStop():
		case a.Health != cluster.HealthUnset:
			m.healthy++
		case m.awaited == nil || a.CreateIndex > m.awaited.CreateIndex:
			m.awaited = a
		}
	}
	put(&d.migrations, key, m)
	return m
}

// drainIdle reports a drain with nothing left to wait for. Nomad misses the end
// of an allocation that was already stopping when the drain began.
func (d *diagnosis) drainIdle(node *cluster.Node, progress DrainProgress) {
	if d.fleeting(DrainStalled, progress.LastProgress) || len(d.snap.Loading) > 0 {
		return
	}
	f := d.reportNode(DrainStalled, node, progress.LastProgress)
	if !d.snap.Access.AllNamespaces {
		f.Summary = "waits for work this token cannot see"
		f.say(0, "%s is still draining, and nothing in the namespaces that this token can read holds it", node.Name)
		f.Fix = lookAtNode(node.ID, "look with a token that reads every namespace")
		return
	}
	d.rank(f, Warning)
	f.Summary = "nothing is left, yet it does not end"
	f.say(0, "%s has nothing left to move, yet Nomad still calls it draining; %s", node.Name, d.deadlineText(progress))
	f.say(1, "Nomad misses the end of an allocation that was already stopping when the drain began")
	deadline, flags := time.Hour, ""
	if drain := node.Drain; drain != nil {
		if drain.Deadline == deadline {
			deadline += time.Minute
		}
		if drain.IgnoreSystemJobs {
			flags = " -ignore-system"
		}
	}
	f.Fix = Fix{
		Summary: "send a new deadline, which completes the drain", Remedy: Remedy{Kind: NudgeDrain, NodeID: node.ID},
		Command: Command(fmt.Sprintf("node drain -enable -deadline %s%s", human.Duration(deadline), flags), "", node.ID),
	}
}
