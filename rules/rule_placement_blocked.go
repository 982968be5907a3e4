package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/fit"
)

// PlacementBlocked reports a group that fits on no node, so that an evaluation is blocked.
const PlacementBlocked Rule = "placement-blocked"

var placementBlockedRule = Definition{
	Rule:  PlacementBlocked,
	Title: "placement blocked",
	Wait:  time.Minute,
	newChecks: func(d *diagnosis) checks {
		c := &placementBlockedCheck{diagnosis: d}
		return checks{group: c.checkGroup, link: c.foldUnderCauses}
	},
}

type placementBlockedCheck struct {
	*diagnosis
	progressByParent map[cluster.JobKey]batchProgress // made on first use
}

func (c *placementBlockedCheck) checkGroup(g *groupState) {
	if g.blockedEval == nil || !g.wantsAllocs() || g.job.Type.RunsOnEveryNode() {
		return
	}
	if g.job.Spec != nil && g.spec == nil {
		return // the group is no longer in the job
	}
	failedEval := g.lastFailedPlacement()
	failure, hasFailed := failedEval.FailureOf(g.name)
	onlyOtherGroupsFailed := !hasFailed && len(failedEval.Failures) > 0
	missing, outdated := countUnplaced(g, failure)
	if onlyOtherGroupsFailed || missing+outdated == 0 {
		return
	}
	b := &blockedGroup{eval: g.blockedEval, survey: c.surveyNodes(g)}
	b.heldVolume = c.findVolumeThatBlocks(g, b.survey, failure)
	if isBeyondSurvey(g, b.survey, failure) {
		b.nomadsReason = c.describeRecordedFailure(failedEval, failure)
	}
	if isBlockedEvalAbandoned(g.jobState) {
		if !g.isDeploymentHalted() || (!b.hasKnownObstacle() && b.heldVolume == nil) {
			return
		}
		note := fmt.Sprintf("its deployment is %s, so Nomad will not try again when room appears", g.deployment.Status)
		b.notes = append(b.notes, note)
	}
	c.noteRoomHolder(g, b)
	if !b.hasKnownObstacle() && b.nomadsReason == "" {
		b.notes = append(b.notes, c.describeRecordedFailure(failedEval, failure))
	}

	f := c.reportGroup(PlacementBlocked, g, blockedSince(g))
	b.finding = f
	c.placements.blocked = append(c.placements.blocked, b)
	g.found.blocked = b
	g.offerCause(f)

	f.addCause(0, "%s cannot be placed (eval %s)", describeUnplaced(g, missing), cluster.ShortID(b.eval.ID))
	b.explainIn(f, 1, nil)
	summary, fix := c.adviseOnBlocked(g, b, failure)
	f.Summary = g.summaryPrefix() + summary
	f.Fix = fix
	f.mayComeFromSpec = true
	c.setSeverity(f, g, b.survey)
	c.explainOldCopies(f, g)
	c.foldWithSameKey(f, parentOrOwnKey(g.job).Path())
}

func parentOrOwnKey(job *cluster.Job) cluster.JobKey {
	return cluster.JobKey{Namespace: job.Namespace, ID: cmp.Or(job.ParentID, job.ID)}
}

// countUnplaced counts the copies that have no place, and those whose update has
// none. Without the group's spec it takes Nomad's count.
func countUnplaced(g *groupState, failure cluster.PlacementFailure) (missing, outdated int) {
	if g.spec == nil {
		return failure.Unplaced, 0
	}
	placed := 0
	for _, a := range g.allocs {
		if a.IsMeantToStop() || a.ClientStatus == cluster.ClientUnknown {
			continue
		}
		isCurrent := a.JobVersion == g.job.Spec.Version
		switch {
		case !a.IsTerminal() && !isCurrent:
			outdated++
			placed++
		case !a.IsTerminal() && !a.Canary:
			placed++
		case a.ClientStatus == cluster.ClientComplete && g.job.Type.IsBatch() && isCurrent:
			placed++
		}
	}
	return max(0, g.spec.Count-placed), outdated
}

func describeUnplaced(g *groupState, missing int) string {
	switch {
	case missing == 0:
		return "the new version of " + g.qualifiedName()
	case g.spec == nil || g.spec.Count == 1:
		return g.qualifiedName()
	}
	return fmt.Sprintf("%d of %d copies of %s", missing, g.spec.Count, g.qualifiedName())
}

// isBlockedEvalAbandoned reports whether Nomad has stopped waiting for room. It
// forgets a blocked evaluation, but leaves it reading blocked, once a later one has
// nothing that it fails to place.
func isBlockedEvalAbandoned(j *jobState) bool {
	if j.blockedEval.Status != cluster.EvalBlocked {
		return true
	}
	lastFailedIndex := max(j.lastFailedPlacement().ModifyIndex, j.blockedEval.ModifyIndex)
	return slices.ContainsFunc(j.evals, func(e *cluster.Eval) bool {
		return e.Status == cluster.EvalComplete && len(e.Failures) == 0 && e.ModifyIndex > lastFailedIndex
	})
}

// blockedSince finds the first of the unbroken run of failures to place a group.
// Each new evaluation cancels the blocked one and leaves another.
func blockedSince(g *groupState) time.Time {
	lastPlacedIndex := g.job.CreateIndex
	for _, e := range g.evals {
		_, hasFailed := e.FailureOf(g.name)
		if !hasFailed && e.Status == cluster.EvalComplete && e.ModifyIndex < g.blockedEval.CreateIndex {
			lastPlacedIndex = max(lastPlacedIndex, e.ModifyIndex)
		}
	}
	since := g.blockedEval.Created
	for _, e := range g.evals {
		if _, hasFailed := e.FailureOf(g.name); hasFailed && e.ModifyIndex > lastPlacedIndex {
			since = earlier(since, later(e.Created, e.WaitUntil))
		}
	}
	return since
}

// noteRoomHolder looks, on the nodes nearest to having room, for an allocation
// whose end would make enough. Nomad frees nothing until a stop is over.
func (c *placementBlockedCheck) noteRoomHolder(g *groupState, b *blockedGroup) {
	if b.survey == nil || len(b.survey.Sets) == 0 || !b.survey.Sets[0].Obstacle.IsShortage() {
		return
	}
	for _, node := range b.survey.Sets[0].Nodes {
		for _, a := range c.snap.NodeAllocs(node.ID) {
			if !a.IsStopping() || !node.IsSchedulable() {
				continue
			}
			afterStop := fit.NewSimulator(c.snap)
			afterStop.Release(a)
			if afterStop.Check(g.job, g.spec, node).Fits == cluster.No {
				continue
			}
			countdown := StopOf(c.snap, a, c.now).StatusText(c.now)
			b.roomHolder = a
			b.notes = append(b.notes, a.QualifiedName()+" holds that room on "+node.Name+" while it stops: "+countdown)
			return
		}
	}
}

func (c *placementBlockedCheck) setSeverity(f *Finding, g *groupState, survey *fit.Survey) {
	isBatch := g.job.Type.IsBatch()
	if isBatch && c.isWaitingItsTurn(g, survey) {
		f.addCause(0, "other work of this job is advancing, so it may only be waiting its turn")
		return // it stays info
	}
	c.setSeverityAfterWait(f, g.missingCopiesSeverity())
	if !isBatch {
		f.harm = g.missingCopiesHarm()
	}
}

// explainOldCopies adds what became of the copies that held the places before.
func (c *placementBlockedCheck) explainOldCopies(f *Finding, g *groupState) {
	for sameName := range g.allocsByName {
		a := sameName[0]
		runsUnreplaced := a.IsStopping() && a.IsLive() && a.NextID == ""
		switch {
		case isLostOrUnknown(a):
			c.foldUnderNodeFault(f, a)
		case len(f.AllocIDs) > 0:
			continue // one example is enough
		case a.PreemptedBy != "":
			f.addAlloc(a)
			f.addCause(0, "%s lost its place on %s: %s", a.QualifiedName(), a.NodeLabel(), c.stopReason(a))
		case runsUnreplaced && g.spec != nil && a.NameIndex() < g.spec.Count:
			f.addAlloc(a)
			f.addCause(0, "the old copy still runs on %s: if room appears before it ends, two run at once", a.NodeLabel())
		}
	}
}

// foldUnderCauses makes one row of each blocked group and the stop or the node that
// it waits for. It runs last so that a drain, which an operator is watching, is preferred.
func (c *placementBlockedCheck) foldUnderCauses() {
	isReported := func(id string) bool { return c.byID[id] != nil }
	for _, b := range c.placements.blocked {
		if !b.hasKnownObstacle() {
			continue
		}
		f := b.finding
		if b.roomHolder != nil {
			c.foldWithStop(f, b.roomHolder)
		}
		if spare := c.spareNode(b.survey); spare != nil {
			// If the group has a cause already, the ineligible node joins that row.
			ineligible := c.find(NodeIneligible, spare.ID)
			if ineligible != nil && slices.ContainsFunc(f.causeIDs, isReported) {
				ineligible.foldUnder(f.ID)
			}
			f.foldUnder(findingID(NodeIneligible, spare.ID))
		}
		if b.survey.SuitableNodes > 0 {
			continue
		}
		if down := b.survey.FindClosed(string(cluster.NodeDown)); down != nil {
			f.foldUnder(findingID(NodeDown, down.Nodes[0].ID))
		}
		if unhealthy := b.survey.SetWithObstacle(fit.UnhealthyDriver); unhealthy != nil {
			f.foldUnder(findingID(DriverUnhealthy, driverKey(unhealthy.Nodes[0].ID, unhealthy.Detail)))
		}
	}
}

// batchProgressTimeout is how long blocked batch work may go without a sibling
// starting or finishing before it counts as stuck.
const batchProgressTimeout = 10 * time.Minute

// batchProgress is when the work of a job, or of all one parent's children, last moved.
type batchProgress struct {
	lastPlaced   time.Time // of the allocations that have not ended
	lastFinished time.Time
}

func (p *batchProgress) add(allocs []*cluster.Alloc) {
	for _, a := range allocs {
		if a.ClientStatus == cluster.ClientComplete && !a.IsMeantToStop() {
			p.lastFinished = later(p.lastFinished, endedAt(a))
		} else if !a.IsTerminal() {
			p.lastPlaced = later(p.lastPlaced, a.Created)
		}
	}
}

// isWaitingItsTurn reports whether blocked batch work only waits for its siblings.
func (c *placementBlockedCheck) isWaitingItsTurn(g *groupState, survey *fit.Survey) bool {
	if survey != nil {
		hasNoUsableNode := survey.SuitableNodes == 0 && survey.SetWithObstacle(fit.DistinctHosts) == nil && survey.SetWithObstacle(fit.VolumeInUse) == nil
		if hasNoUsableNode || survey.FindTooSmall() != nil {
			return false
		}
	}
	progress := c.batchProgressOf(g.jobState)
	finishedWithin := func(d time.Duration) bool { return !progress.lastFinished.IsZero() && c.age(progress.lastFinished) < d }
	if progress.lastPlaced.IsZero() {
		return finishedWithin(normalStartTime) // the next may be about to start
	}
	return c.age(progress.lastPlaced) < c.grace.Or(batchProgressTimeout) || finishedWithin(batchProgressTimeout)
}

func (c *placementBlockedCheck) batchProgressOf(j *jobState) batchProgress {
	if j.job.ParentID == "" {
		var progress batchProgress
		progress.add(j.allocs)
		return progress
	}
	if c.progressByParent == nil {
		c.progressByParent = map[cluster.JobKey]batchProgress{}
		for _, job := range c.snap.Jobs() {
			if job.ParentID != "" {
				parent := parentOrOwnKey(job)
				progress := c.progressByParent[parent]
				progress.add(c.snap.JobAllocs(job.Key()))
				c.progressByParent[parent] = progress
			}
		}
	}
	return c.progressByParent[parentOrOwnKey(j.job)]
}
