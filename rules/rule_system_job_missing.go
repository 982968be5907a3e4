package rules

import (
	"fmt"
	"time"

	"drover/cluster"
	"drover/fit"
	"drover/human"
)

// SystemJobMissing reports the nodes on which a system job should run and does
// not. The job's deployment leaves a full node out, and succeeds.
const SystemJobMissing Rule = "system-job-missing"

var systemJobMissingRule = Definition{
	Rule:       SystemJobMissing,
	Title:      "system job missing",
	Wait:       2 * time.Minute,
	needsNodes: true,
	newChecks: func(d *diagnosis) checks {
		c := &systemJobMissingCheck{diagnosis: d}
		return checks{group: c.checkGroup}
	},
}

type systemJobMissingCheck struct {
	*diagnosis
	coveredNodeIDs map[string]bool // reused for each group
}

// uncoveredNode is a node on which a system job should run and does not.
type uncoveredNode struct {
	node        *cluster.Node
	lastAlloc   *cluster.Alloc // the newest that ran there, or nil
	blockedEval *cluster.Eval  // the one for this node, or nil
	since       time.Time
}

func (c *systemJobMissingCheck) checkGroup(g *groupState) {
	if g.spec == nil || !g.wantsAllocs() || !g.job.Type.RunsOnEveryNode() || g.spec.Count == 0 {
		return
	}
	isSysbatch := g.job.Type.IsBatch()
	if g.awaitsOtherRegions() {
		return
	}
	if isSysbatch && g.blockedEval == nil {
		c.checkSysbatchSuitsNoNode(g)
		return
	}
	uncovered := c.findUncoveredNodes(g)
	if len(uncovered) == 0 {
		c.checkSuitsNoNode(g)
		return
	}
	var since time.Time
	for _, u := range uncovered {
		since = earlier(since, u.since)
	}
	f := c.reportGroup(SystemJobMissing, g, since)
	c.setSeverityAfterWait(f, Warning)
	if !isSysbatch && g.runningCount == 0 {
		f.harm = harmDegraded
	}
	where := human.Count(len(uncovered), "node")
	if len(uncovered) == 1 {
		f.NodeID = uncovered[0].node.ID
		where = uncovered[0].node.Name
	}
	names := listTextFunc(uncovered, func(u uncoveredNode) string { return u.node.Name })
	f.addCause(0, "the %s job %s should run on %s and does not", g.job.Type, g.qualifiedName(), names)
	for i, u := range firstFew(uncovered) {
		reason, fix := c.explainUncoveredNode(f, g, u)
		if i == 0 {
			f.Summary = g.summaryPrefix() + "not on " + where + ": " + reason
			f.Fix = fix
		}
	}
	if g.isDeploymentHalted() {
		f.addCause(0, "its deployment is %s, so Nomad places no more of this version", g.deployment.Status)
		f.Fix = c.haltedDeploymentFix(g.jobState, Fix{})
		f.foldUnder(findingID(DeploymentStuck, g.key.Path()))
	}
	if g.queuedEval != nil {
		f.foldUnderSchedulerBacklog()
	}
}

func (c *systemJobMissingCheck) findUncoveredNodes(g *groupState) []uncoveredNode {
	c.markCoveredNodes(g)
	var lastAllocs map[string]*cluster.Alloc
	var blockedEvals map[string]*cluster.Eval
	var uncovered []uncoveredNode
	for _, node := range c.snap.Nodes() {
		if c.coveredNodeIDs[node.ID] || !node.IsSchedulable() {
			continue
		}
		meetsRequirements := fit.CheckRequirements(g.job, g.spec, node).Fits
		if meetsRequirements == cluster.No {
			continue
		}
		if lastAllocs == nil { // a group that is on all its nodes needs neither map
			lastAllocs = lastStoppedAllocByNodeID(g.allocs)
			blockedEvals = blockedEvalByNodeID(g.evals)
		}
		u := uncoveredNode{
			node:        node,
			lastAlloc:   lastAllocs[node.ID],
			blockedEval: blockedEvals[node.ID],
			since:       later(g.job.Submitted, nodeChangedAt(node)),
		}
		if u.lastAlloc != nil {
			u.since = later(u.since, firstNonZero(u.lastAlloc.StoppedAt, endedAt(u.lastAlloc)))
		}
		if u.blockedEval != nil || (c.isMeantToRunOn(g, u, meetsRequirements) && !c.mayBePlacedSoon(g, u)) {
			uncovered = append(uncovered, u)
		}
	}
	return uncovered
}

// markCoveredNodes fills coveredNodeIDs with the nodes where the group runs or,
// for a sysbatch job, where its present version has run.
func (c *systemJobMissingCheck) markCoveredNodes(g *groupState) {
	if c.coveredNodeIDs == nil {
		c.coveredNodeIDs = make(map[string]bool, len(c.snap.Nodes()))
	}
	clear(c.coveredNodeIDs)
	for _, a := range g.allocs {
		hasRunOnce := g.job.Type.IsBatch() && a.JobVersion == g.job.Spec.Version
		if hasRunOnce || (!a.IsTerminal() && !a.IsMeantToStop()) {
			c.coveredNodeIDs[a.NodeID] = true
		}
	}
}

// isMeantToRunOn is false where Nomad may have left the node out on purpose.
func (c *systemJobMissingCheck) isMeantToRunOn(g *groupState, u uncoveredNode, meetsRequirements cluster.Answer) bool {
	if last := u.lastAlloc; last != nil {
		wasDrainedOff := last.ShouldMigrate && last.JobVersion == g.job.Spec.Version
		if last.ClientStatus == cluster.ClientFailed || wasDrainedOff {
			return true
		}
	}
	if meetsRequirements != cluster.Yes || !u.node.HasDetails || g.job.Type.IsBatch() {
		return false
	}
	awaitsPromotion := g.deploymentIs(cluster.DeploymentRunning) && awaitsManualPromotion(g.deployment)
	return !awaitsPromotion && !c.simulator().HasDistinctProperty(g.job, g.spec)
}

func (c *systemJobMissingCheck) mayBePlacedSoon(g *groupState, u uncoveredNode) bool {
	isEvalExpected := g.isBeingScheduled || u.lastAlloc == nil
	return c.isTooRecent(SystemJobMissing, u.since) || (isEvalExpected && c.age(u.since) < reportLag)
}

// lastStoppedAllocByNodeID has each node's newest allocation that has ended or is meant to stop.
func lastStoppedAllocByNodeID(allocs []*cluster.Alloc) map[string]*cluster.Alloc {
	newest := map[string]*cluster.Alloc{}
	for _, a := range allocs {
		if !a.IsTerminal() && !a.IsMeantToStop() {
			continue
		}
		if other := newest[a.NodeID]; other == nil || a.CreateIndex > other.CreateIndex {
			newest[a.NodeID] = a
		}
	}
	return newest
}

// blockedEvalByNodeID has each node's newest blocked evaluation.
func blockedEvalByNodeID(newestFirst []*cluster.Eval) map[string]*cluster.Eval {
	blocked := map[string]*cluster.Eval{}
	for _, e := range newestFirst {
		if e.Status == cluster.EvalBlocked && blocked[e.NodeID] == nil {
			blocked[e.NodeID] = e
		}
	}
	return blocked
}

// nodeChangedAt is when a node last changed in a way that may have let work in.
func nodeChangedAt(node *cluster.Node) time.Time {
	if len(node.Events) == 0 {
		return node.StatusSince
	}
	return later(node.StatusSince, node.Events[len(node.Events)-1].Time)
}

// explainUncoveredNode adds why the group is not on a node, and returns that in a
// few words, with its fix.
func (c *systemJobMissingCheck) explainUncoveredNode(f *Finding, g *groupState, u uncoveredNode) (reason string, fix Fix) {
	if result := c.simulator().Check(g.job, g.spec, u.node); result.Obstacle.IsShortage() {
		return c.explainShortage(f, u.node, result)
	}
	fix = evaluateJobFix(g.key, "have Nomad place it again")
	eval, recorded := lastFailureOnNode(g, u.node)
	last := u.lastAlloc
	switch {
	case last != nil && last.ClientStatus == cluster.ClientFailed:
		return c.explainFailedCopy(f, last, fix)
	case len(unmodelledReasons(g, recorded)) > 0:
		f.addCause(1, "%s", c.describeRecordedFailure(eval, recorded))
		summary, advice := adviseOnRecordedFailure(g, eval, recorded)
		return summary, jobStatusFix(g.key, advice)
	case u.blockedEval != nil && len(g.lastFailedPlacement().Failures) > 0:
		eval := g.lastFailedPlacement()
		failure, _ := eval.FailureOf(g.name)
		f.addCause(1, "%s", c.describeRecordedFailure(eval, failure))
		return "its placement is blocked", fix
	case last != nil && last.IsTerminal():
		f.addAlloc(last)
		f.addCause(1, "its copy %s, and nothing has placed another", c.describeEnd(last))
		if advice := c.adviseOnEndedCopy(last); advice.cause != "" {
			f.addCause(2, "%s", advice.cause)
			return advice.summary, allocStatusFix(last, advice.change)
		}
		return "it was not replaced", fix
	}
	f.addCause(1, "%s has room, and no evaluation has placed it there", u.node.Name)
	return "it was not placed", fix
}

// explainFailedCopy takes the fix that places the copy again.
func (c *systemJobMissingCheck) explainFailedCopy(f *Finding, a *cluster.Alloc, placeAgain Fix) (reason string, fix Fix) {
	f.addAlloc(a)
	f.addCause(1, "its copy %s; Nomad never reschedules a system job", c.describeEnd(a))
	fix = c.explainFailureSettings(f, 2, a).fixBefore(a, placeAgain)
	if failure, ok := a.LastFailure(); ok {
		return c.failureSummary(a, failure), fix
	}
	return "it failed there", fix
}

// lastFailureOnNode is what the newest finished evaluation that took in a node says of
// the group. The failure is zero if it says nothing.
func lastFailureOnNode(g *groupState, node *cluster.Node) (*cluster.Eval, cluster.PlacementFailure) {
	for _, e := range g.evals {
		if e.Status == cluster.EvalComplete && (e.NodeID == "" || e.NodeID == node.ID) {
			failure, _ := e.FailureOf(g.name)
			return e, failure
		}
	}
	return nil, cluster.PlacementFailure{}
}

func (c *systemJobMissingCheck) explainShortage(f *Finding, node *cluster.Node, result fit.Result) (reason string, fix Fix) {
	if result.Obstacle == fit.PortTaken {
		port := result.NeedText()
		f.addCause(1, "%s %s%s", node.Name, result, c.simulator().PortHolderNote(node, result.Need))
		return port + " is taken", nodeStatusFix(node.ID, "free "+port+" on "+node.Name)
	}
	f.addCause(1, "%s %s", node.Name, result)
	advice := fmt.Sprintf("free %s on %s, or give the job a priority 10 above its neighbours so that it preempts",
		result.WithUnit(result.Need-result.Free), node.Name)
	if result.Need > result.Total {
		advice = fmt.Sprintf("ask for at most %s, or keep the job off %s with a constraint",
			result.WithUnit(result.Total), node.Name)
	}
	return "needs " + result.BriefNeedText(), nodeStatusFix(node.ID, advice)
}
