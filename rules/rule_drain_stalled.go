package rules

import (
	"time"

	"drover/cluster"
	"drover/human"
)

// DrainStalled reports a drain that makes no progress, and what it waits for.
const DrainStalled Rule = "drain-stalled"

var drainStalledRule = Definition{
	Rule:      DrainStalled,
	Title:     "drain stalled",
	Wait:      2 * time.Minute,
	infoTitle: "drain waiting",
	newChecks: func(d *diagnosis) checks {
		c := &drainStalledCheck{diagnosis: d, migrations: map[groupKey]groupMigration{}}
		return checks{node: c.checkNode}
	},
}

type drainStalledCheck struct {
	*diagnosis
	migrations map[groupKey]groupMigration // filled on first use
}

// drainAdvice is what the finding says if one blocker is the most urgent.
type drainAdvice struct {
	summary   string
	fix       Fix
	extraWait time.Duration // time that the job itself asks for, on top of the rule's wait
}

func (c *drainStalledCheck) checkNode(node *cluster.Node) {
	if !node.Draining || node.Status != cluster.NodeReady {
		return
	}
	progress := DrainOf(c.snap, node)
	blockers := c.drainBlockersOf(progress)
	if len(blockers) == 0 {
		c.checkEmptyDrain(node, progress)
		return
	}
	f := c.reportNode(DrainStalled, node, c.stalledSince(progress, blockers))
	f.addCause(0, "%s has drained %d of %d; %s", node.Name, progress.Done, progress.Total, c.describeDeadline(progress))
	advice := c.explainBlocker(f, node, blockers[0])
	c.foldWithBlocker(f, blockers[0], node.LastDrain.StartedAt)
	for i := 1; i < len(blockers); i++ {
		if i < maxNamed {
			c.explainBlocker(f, node, blockers[i])
		}
		c.foldWithBlocker(f, blockers[i], node.LastDrain.StartedAt)
	}
	if len(blockers) > maxNamed {
		f.addCause(1, "and %s", human.Count(len(blockers)-maxNamed, "more group"))
	}
	f.Summary = advice.summary
	f.Fix = advice.fix

	severity := Warning
	if blockers[0].kind() == blockerNoRoom && !progress.ForceAt.IsZero() {
		severity = Critical // the deadline will stop work that has nowhere to go
	}
	c.setSeverityAfter(f, severity, c.waitOf(DrainStalled)+advice.extraWait)
	c.foldMovedWork(f, progress)
}

// stalledSince allows for nodes that drain together: they take turns at a group's
// max_parallel, so a group that is moving off another node is not stuck.
func (c *drainStalledCheck) stalledSince(progress DrainProgress, blockers []*drainBlocker) time.Time {
	var since time.Time
	for _, b := range blockers {
		if b.Step != DrainHeld {
			return progress.LastProgress
		}
		since = earlier(since, later(progress.LastProgress, c.migrationOf(b.Alloc).lastStoppedAt))
	}
	return since
}

func (c *drainStalledCheck) migrationOf(a *cluster.Alloc) groupMigration {
	key := groupKeyOf(a)
	migration, ok := c.migrations[key]
	if !ok {
		migration = newGroupMigration(c.snap, key)
		c.migrations[key] = migration
	}
	return migration
}

// foldWithBlocker makes one row of the drain and the findings about a group that it waits for.
func (c *drainStalledCheck) foldWithBlocker(f *Finding, b *drainBlocker, drainBegan time.Time) {
	f.addAlloc(b.Alloc)
	if b.Step == DrainMoving {
		c.foldWithStop(f, b.Alloc)
	}
	cause := b.findings.cause
	switch {
	case cause == nil || b.Step != DrainHeld && b.kind() != blockerNoRoom:
	case cause.harm != harmNone && b.kind() != blockerNoRoom && cause.Since.Before(drainBegan):
		// The drain did not bring that trouble, which keeps its own row.
		f.foldUnder(cause.ID)
	default:
		cause.foldUnder(f.ID)
	}
}

// foldMovedWork folds under a drain the findings about the work that it has moved.
func (c *drainStalledCheck) foldMovedWork(f *Finding, progress DrainProgress) {
	for _, drained := range progress.Allocs {
		a := drained.Alloc
		if a.ShouldMigrate {
			if blocked := c.groupFindings[groupKeyOf(a)].blocked; blocked != nil {
				blocked.finding.foldUnder(f.ID)
			}
		}
		if drained.Step != DrainMoving {
			continue
		}
		if stop := c.find(Stopping, a.ID); stop != nil {
			stop.foldUnder(f.ID)
		}
		if pending := c.find(StuckPending, a.NextID); pending != nil {
			pending.foldUnder(f.ID)
		}
	}
}

func (c *drainStalledCheck) describeDeadline(progress DrainProgress) string {
	switch {
	case progress.ForceAt.IsZero():
		return "there is no deadline"
	case progress.ForceAt.After(c.now):
		return "the deadline stops the rest in " + c.untilText(progress.ForceAt)
	}
	return "its deadline passed " + c.agoText(progress.ForceAt)
}

// explainBlocker adds why a group has not left the node, down to the root cause.
func (c *drainStalledCheck) explainBlocker(f *Finding, node *cluster.Node, b *drainBlocker) drainAdvice {
	a := b.Alloc
	job := a.JobKey().String()
	switch {
	case b.Step == DrainAwaitsBatch:
		f.addCause(1, "%s is batch work that has run for %s: Nomad never migrates it, and waits for it to finish",
			a.QualifiedName(), c.ageText(startedAt(a)))
		return drainAdvice{summary: "waits for batch job " + job, fix: Fix{
			Summary:   "wait for " + job + ", or shorten the deadline, which kills it",
			Command:   changeDeadlineCommand(node, time.Minute),
			LosesWork: true,
		}}
	case b.Step == DrainHeld:
		return c.explainHeld(f, node, b)
	case !a.IsMeantToStop():
		f.addCause(1, "%s is marked for migration, but no scheduler has stopped it yet", a.QualifiedName())
		f.foldUnderSchedulerBacklog()
		return drainAdvice{summary: job + " waits for the scheduler", fix: evaluateJobFix(a.JobKey(), "have Nomad move "+job)}
	}
	c.explainByStop(f, a, 1)
	if b.kind() == blockerNoRoom {
		return c.explainNoRoom(f, node, b, 1)
	}
	return drainAdvice{summary: job + " is slow to stop", fix: waitOrKillFix(a, StopOf(c.snap, a, c.now))}
}

func (c *drainStalledCheck) explainNoRoom(f *Finding, node *cluster.Node, b *drainBlocker, depth int) drainAdvice {
	blocked := b.findings.blocked
	job := b.Alloc.JobKey().String()
	f.addCause(depth, "a replacement for %s cannot be placed (eval %s)",
		b.Alloc.JobKey().GroupName(b.Alloc.Group), cluster.ShortID(blocked.eval.ID))
	blocked.explainIn(f, depth+1, func(other *cluster.Node) bool { return other.ID == node.ID })
	fix := blocked.finding.Fix
	orCancel := cancelDrainFix(node, fix.Summary+"; or cancel the drain")
	if fix.Remedy.Kind == NoRemedy && fix.Command != orCancel.Command {
		fix = orCancel
	}
	return drainAdvice{summary: job + " has nowhere to go", fix: fix}
}

// explainHeld explains an allocation that the drainer will not migrate. It migrates
// one only while more than count less max_parallel have a health verdict.
func (c *drainStalledCheck) explainHeld(f *Finding, node *cluster.Node, b *drainBlocker) drainAdvice {
	a := b.Alloc
	job := a.JobKey().String()
	unexplained := func(extraWait time.Duration) drainAdvice {
		fix := jobStatusFix(a.JobKey(), "look at the health of "+job)
		return drainAdvice{summary: job + " has not moved", fix: fix, extraWait: extraWait}
	}
	spec := c.snap.Job(a.JobKey()).Group(a.Group)
	if spec == nil {
		f.addCause(1, "%s is not marked for migration yet", a.QualifiedName())
		return unexplained(0)
	}
	policy := spec.Migrate
	migration := c.migrationOf(a)
	f.addCause(1, "%s waits: max_parallel is %d and %d of %d %s healthy", a.QualifiedName(),
		policy.MaxParallel, migration.healthy, spec.Count, human.Plural(migration.healthy, "is", "are"))
	switch {
	case policy.MaxParallel == 0:
		fix := jobStatusFix(a.JobKey(), "raise migrate.max_parallel in "+job+", or wait for the deadline")
		return drainAdvice{summary: job + " may never migrate", fix: fix}
	case b.kind() == blockerNoRoom:
		return c.explainNoRoom(f, node, b, 2)
	case b.findings.cause != nil:
		f.quoteCauses(2, b.findings.cause.Causes)
		return drainAdvice{summary: job + ": " + b.findings.cause.Summary, fix: b.findings.cause.Fix}
	case migration.healthy > spec.Count-policy.MaxParallel:
		fix := nodeStatusFix(node.ID, "wait; if nothing moves, read the leading server's log")
		return drainAdvice{summary: job + " is next to move", fix: fix, extraWait: reportLag}
	case migration.awaitingHealth != nil:
		return c.explainAwaitedHealth(f, migration.awaitingHealth, spec)
	}
	return unexplained(policy.MinHealthyTime)
}

// explainAwaitedHealth explains a replacement that has no health verdict yet.
func (c *drainStalledCheck) explainAwaitedHealth(f *Finding, awaited *cluster.Alloc, spec *cluster.Group) drainAdvice {
	job := awaited.JobKey().String()
	policy := spec.Migrate
	f.addCause(2, "%s %s", awaited.QualifiedName(), c.describeHealth(awaited, policy.MinHealthyTime))
	f.addAlloc(awaited)
	advice := drainAdvice{
		summary:   job + " waits for a healthy copy",
		fix:       allocStatusFix(awaited, "see why "+awaited.ShownName()+" is not healthy"),
		extraWait: policy.MinHealthyTime + c.healthWait(DrainStalled, spec, policy.HealthyDeadline) - c.waitOf(DrainStalled),
	}
	if check := c.snap.Serving(awaited).FailingCheck; check != nil {
		advice.summary = job + ": a new copy's " + checkSummary(check)
		f.addCause(3, "at its migrate.healthy_deadline of %s Nomad moves the next copy, healthy or not", human.Duration(policy.HealthyDeadline))
	}
	return advice
}

// checkEmptyDrain reports a drain with nothing left to wait for. Nomad's drainer
// misses the end of some allocations.
func (c *drainStalledCheck) checkEmptyDrain(node *cluster.Node, progress DrainProgress) {
	if c.isTooRecent(DrainStalled, progress.LastProgress) || len(c.snap.Loading) > 0 {
		return
	}
	f := c.reportNode(DrainStalled, node, progress.LastProgress)
	if !c.snap.Access.AllNamespaces {
		f.Summary = "waits for work this token cannot see"
		f.addCause(0, "%s is still draining, and nothing in the namespaces that this token can read holds it", node.Name)
		f.Fix = nodeStatusFix(node.ID, "look with a token that reads every namespace")
		return
	}
	c.setSeverityAfterWait(f, Warning)
	f.Summary = "nothing is left, yet it does not end"
	f.addCause(0, "%s has nothing left to move, yet Nomad still calls it draining; %s",
		node.Name, c.describeDeadline(progress))
	f.addCause(1, "Nomad misses the end of an allocation that was already stopping when the drain began, or of a sysbatch or purged job")
	f.Fix = newDrainDeadlineFix(node)
}

// newDrainDeadlineFix sends the drain again, with a deadline that differs from the
// present one and falls no sooner.
func newDrainDeadlineFix(node *cluster.Node) Fix {
	deadline := DistantDeadline
	if node.Drain != nil && node.Drain.Deadline > 0 {
		deadline = node.Drain.Deadline + time.Minute
	}
	return Fix{
		Summary: "send a new deadline, which completes the drain",
		Command: changeDeadlineCommand(node, deadline),
		Remedy:  Remedy{Kind: ResendDrainDeadline, NodeID: node.ID},
	}
}
