package rules

import (
	"time"

	"drover/cluster"
)

// jobState is a job and what belongs to it, gathered once for all the rules.
type jobState struct {
	key    cluster.JobKey
	job    *cluster.Job // nil where allocations or evaluations have outlived it
	allocs []*cluster.Alloc
	evals  []*cluster.Eval

	// deployment is the latest, if it is of the job's present version.
	deployment *cluster.Deployment
	// blockedEval is the newest evaluation that is blocked or, after a failed
	// deployment, the last that could not place something.
	blockedEval *cluster.Eval
	// queuedEval is the oldest that a scheduler should have taken by now.
	queuedEval *cluster.Eval
	// isBeingScheduled means that an evaluation has only just come due.
	isBeingScheduled bool
	// hasFailingCheck means that a reading of one of its allocations holds a failure.
	hasFailingCheck bool
	// terminalCount is of allocations. It is complete once the job's groups have been visited.
	terminalCount int
}

// wantsAllocs reports whether the job exists, is not stopped, and runs work of its
// own instead of launching children.
func (j *jobState) wantsAllocs() bool { return j.job != nil && !j.job.Stop && !j.job.IsParent() }

// isDeploymentHalted reports whether a failed or paused deployment keeps Nomad
// from placing the job's version.
func (j *jobState) isDeploymentHalted() bool {
	return j.deploymentIs(cluster.DeploymentFailed) || j.deploymentIs(cluster.DeploymentPaused)
}

// awaitsOtherRegions reports whether a multiregion deployment has yet to begin here.
func (j *jobState) awaitsOtherRegions() bool {
	return j.deploymentIs(cluster.DeploymentPending) || j.deploymentIs(cluster.DeploymentInitializing)
}

func (j *jobState) deploymentIs(status cluster.DeploymentStatus) bool {
	return j.deployment != nil && j.deployment.Status == status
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

// groupState is one group's allocations, sorted once for all the rules.
type groupState struct {
	*jobState
	name   string
	spec   *cluster.Group // nil if unread, or no longer in the job
	allocs []*cluster.Alloc

	runningCount    int              // desired run, active, and past the start of their main tasks
	unstarted       []*cluster.Alloc // desired run, active, with a main task that never ran
	restarted       []*cluster.Alloc // desired run, and restarted or rescheduled at some time
	hasRepeatedName bool             // two active allocations have one name
	hasFailures     bool             // an allocation has failed, is lost, or has restarted lately
	trouble         groupTrouble

	stopping         []stoppingAlloc
	stoppingByNextID map[string]*cluster.Alloc // by the ID of their replacement

	found groupFindings
}

// stoppingAlloc is an allocation that is meant to stop and has not.
type stoppingAlloc struct {
	alloc *cluster.Alloc
	stop  Stop
}

// groupKey names a group of a job.
type groupKey struct {
	job   cluster.JobKey
	group string
}

func groupKeyOf(a *cluster.Alloc) groupKey { return groupKey{job: a.JobKey(), group: a.Group} }

// groupFindings is what the rules have found in a group, for later rules to read.
type groupFindings struct {
	// cause best says why the group lacks healthy copies. See offerCause.
	cause *Finding

	blocked       *blockedGroup
	restartLoop   *Finding
	oldestPending *Finding
	checkFailing  *Finding
	belowCount    *Finding
}

// offerCause makes a finding the reason why the group lacks healthy copies,
// unless an earlier rule has given one.
func (g *groupState) offerCause(f *Finding) {
	if g.found.cause == nil {
		g.found.cause = f
	}
}

// id is the key of a finding about the group.
func (g *groupState) id() string { return g.key.Path() + "/" + g.name }

func (g *groupState) qualifiedName() string { return g.key.GroupName(g.name) }

// summaryPrefix starts a summary with the group's name, where the job has several.
func (g *groupState) summaryPrefix() string {
	if g.job != nil && g.job.Spec != nil && len(g.job.Spec.Groups) > 1 {
		return g.name + ": "
	}
	return ""
}

// allocsByName yields the group's allocations of each name, newest first.
func (g *groupState) allocsByName(yield func([]*cluster.Alloc) bool) {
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

// missingCopiesSeverity is the severity of a finding that the group lacks copies.
func (g *groupState) missingCopiesSeverity() Severity {
	if g.runningCount == 0 {
		return Critical
	}
	return Warning
}

// missingCopiesHarm is the harm of a finding that a service's group lacks copies.
func (g *groupState) missingCopiesHarm() harm {
	if g.runningCount == 0 {
		return harmOutage
	}
	return harmDegraded
}
