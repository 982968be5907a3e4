package rules

import (
	"slices"

	"drover/cluster"
	"drover/fit"
)

// checkSuitsNoNode reports a system job whose requirements no node meets, in any
// state. Nomad completes its evaluation and blocks none.
func (c *systemJobMissingCheck) checkSuitsNoNode(g *groupState) {
	isCurrent := func(a *cluster.Alloc) bool { return a.JobVersion == g.job.Spec.Version }
	runsCurrent := func(a *cluster.Alloc) bool { return a.IsLive() && isCurrent(a) }
	maySuit := func(node *cluster.Node) bool { return fit.CheckRequirements(g.job, g.spec, node).Fits != cluster.No }
	nodes := c.snap.Nodes()
	if len(nodes) == 0 || slices.ContainsFunc(g.allocs, runsCurrent) || slices.ContainsFunc(nodes, maySuit) {
		return
	}
	survey := c.surveyNodes(g)
	if survey == nil || c.isTooRecent(SystemJobMissing, g.job.Submitted) {
		return
	}
	closest := survey.Sets[0]
	hasRun := slices.ContainsFunc(g.allocs, isCurrent)
	// Nomad refuses a job whose pool does not exist, so an empty pool is no mistake in the job.
	if closest.Obstacle == fit.WrongPool || (closest.Obstacle == fit.WrongDatacenter && hasRun) {
		return
	}
	f := c.reportGroup(SystemJobMissing, g, g.job.Submitted)
	summary, advice := adviseOnObstacles(g, survey)
	f.Summary = g.summaryPrefix() + summary
	f.Fix = Fix{Summary: advice, Command: NomadCommand("job inspect", g.key.Namespace, g.key.ID)}
	f.addCause(0, "the %s job %s suits no node, so Nomad places version %d nowhere", g.job.Type, g.qualifiedName(), g.job.Spec.Version)
	for _, line := range survey.Explain(nil) {
		f.addCause(1, "%s", line)
	}
	g.offerCause(f)
	if closest.Obstacle == fit.UnhealthyDriver {
		f.foldUnder(findingID(DriverUnhealthy, driverKey(closest.Nodes[0].ID, closest.Detail)))
	}
	if !isMistake(g.spec, closest) && (hasRun || c.isAskedByOtherJob(g.job, closest)) {
		f.addCause(0, "it has run before or other jobs ask for the same, so such nodes may only be absent for now")
		return // it stays info
	}
	c.setSeverityAfterWait(f, Warning)
	if g.runningCount == 0 && !g.job.Type.IsBatch() {
		f.harm = harmDegraded
	}
}

// checkSysbatchSuitsNoNode reports a version that has run nowhere. The runs of one parent
// are one row, and those from before the parent last changed say nothing of it now.
func (c *systemJobMissingCheck) checkSysbatchSuitsNoNode(g *groupState) {
	if slices.ContainsFunc(g.allocs, func(a *cluster.Alloc) bool { return a.JobVersion == g.job.Spec.Version }) {
		return
	}
	parent := c.snap.Job(cluster.JobKey{Namespace: g.job.Namespace, ID: g.job.ParentID})
	if g.job.ParentID != "" && (parent == nil || parent.Stop || g.job.CreateIndex < parent.JobModifyIndex) {
		return
	}
	c.checkSuitsNoNode(g)
	if f := c.find(SystemJobMissing, g.id()); f != nil && parent != nil {
		c.foldWithSameKey(f, parent.Key().Path())
	}
}

// isSameFamily reports whether the other job is a job's parent, or another run of that.
func isSameFamily(job, other *cluster.Job) bool {
	return job.ParentID != "" && other.Namespace == job.Namespace && (other.ID == job.ParentID || other.ParentID == job.ParentID)
}

// isMistake reports whether a constraint was surely not meant to wait for other nodes.
func isMistake(group *cluster.Group, set *fit.NodeSet) bool {
	_, isImplied := fit.ImpliedBy(group, set.Constraint)
	return isImplied || set.Unknown.Nearest != ""
}

// isAskedByOtherJob reports whether another job names the same datacenter or
// constraint, as the jobs do for which nodes are started on demand.
func (c *systemJobMissingCheck) isAskedByOtherJob(job *cluster.Job, set *fit.NodeSet) bool {
	isOwnDatacenter := func(name string) bool { return slices.Contains(job.Datacenters, name) }
	hasConstraint := func(group *cluster.Group) bool { return slices.Contains(group.Constraints, set.Constraint) }
	return slices.ContainsFunc(c.snap.Jobs(), func(other *cluster.Job) bool {
		switch {
		case other == job || other.Stop || other.Spec == nil || isSameFamily(job, other):
			return false
		case set.Obstacle == fit.WrongDatacenter:
			return !slices.ContainsFunc(other.Datacenters, func(name string) bool { return !isOwnDatacenter(name) })
		}
		return slices.Contains(other.Spec.Constraints, set.Constraint) || slices.ContainsFunc(other.Spec.Groups, hasConstraint)
	})
}
