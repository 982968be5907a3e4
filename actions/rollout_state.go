package actions

import (
	"slices"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// describeEnd says how an allocation went wrong.
func describeEnd(a *cluster.Alloc) string {
	state := string(a.ClientStatus)
	switch {
	case a.ClientStatus == cluster.ClientFailed:
		return cleanf("%s failed on %s%s", Target(a.Subject()), a.NodeLabel(), troubleSuffix(a))
	case a.HasTimedOut():
		state = "past its max_run_duration"
	case a.Health == cluster.Unhealthy:
		state = "unhealthy"
	case a.ClientStatus == cluster.ClientComplete:
		state = "stopped"
	}
	return cleanf("%s on %s is %s%s", Target(a.Subject()), a.NodeLabel(), state, troubleSuffix(a))
}

// deploymentOf is nil if the version has none.
func deploymentOf(snap *cluster.Snapshot, key cluster.JobKey, version uint64) *cluster.Deployment {
	for _, d := range snap.JobDeployments(key) {
		if d.JobVersion == version && d.BelongsTo(snap.Job(key)) {
			return d
		}
	}
	return nil
}

// awaitsOperator reports whether a deployment's canaries are healthy, and Nomad will not promote them itself.
func awaitsOperator(d *cluster.Deployment) bool {
	isManual := func(g cluster.DeploymentGroup) bool { return g.AwaitsPromotion() && !g.AutoPromote }
	return whyNotPromotable(d) == "" && slices.ContainsFunc(d.Groups, isManual)
}

// whyUnplaced gives the scheduler's reason for leaving copies of a job's current version unplaced, or is empty.
func whyUnplaced(snap *cluster.Snapshot, job *cluster.Job) string {
	if !job.Type.RunsOnEveryNode() && !hasBlockedEval(snap, job.Key()) {
		return ""
	}
	for _, e := range snap.JobEvals(job.Key()) {
		if e.ModifyIndex < job.JobModifyIndex {
			continue
		}
		for _, failure := range e.Failures {
			// A system job is not meant for the nodes that its constraints rule out.
			if !job.Type.RunsOnEveryNode() || len(failure.Exhausted) > 0 {
				return cleanf("a copy of group %s cannot be placed: %s", failure.Group, describePlacementFailure(failure))
			}
		}
		if job.Type.RunsOnEveryNode() && e.Status == cluster.EvalComplete {
			break
		}
	}
	return ""
}

// whyNotReplaced names the failed copies that keep a service below its count for good, or is empty.
func whyNotReplaced(snap *cluster.Snapshot, job *cluster.Job) string {
	if job.Type != cluster.ServiceJob || hasOpenEval(snap, job.Key()) {
		return ""
	}
	hasMoreToPlace := func(g cluster.DeploymentGroup) bool { return g.Placed < g.Desired || g.AwaitsPromotion() }
	if d := activeDeployment(snap, job.Key()); d != nil && slices.ContainsFunc(d.Groups, hasMoreToPlace) {
		return ""
	}
	for _, g := range job.Spec.Groups {
		group := groupKey{job: job.Key(), name: g.Name}
		failed := unreplacedFailures(snap, group)
		live := filter(liveCopies(snap, job.Key()), group.holds)
		if len(failed) > 0 && len(live) < g.Count {
			return cleanf("%s has %d of %s, since Nomad does not replace what has failed (%s); see %s",
				group, len(live), human.Count(g.Count, "copy"), listAllocs(failed), rules.DroverCommand("why", job.Key()))
		}
	}
	return ""
}

// runsNowhere reports whether the scheduler has found no node for a job that is meant for every node.
func runsNowhere(snap *cluster.Snapshot, job *cluster.Job) bool {
	isWanted := slices.ContainsFunc(job.Spec.Groups, func(g *cluster.Group) bool { return g.Count > 0 })
	hasCopy := slices.ContainsFunc(snap.JobAllocs(job.Key()), func(a *cluster.Alloc) bool {
		return isMeantToRun(a) || job.Type.IsBatch() && a.CreateIndex >= job.JobModifyIndex
	})
	return job.Type.RunsOnEveryNode() && isWanted && !hasCopy && !hasOpenEval(snap, job.Key())
}

// whyNotRolledOut says what Nomad has yet to do for a version, or is empty.
func whyNotRolledOut(snap *cluster.Snapshot, job *cluster.Job, version uint64) string {
	key := job.Key()
	copies := liveCopies(snap, key)
	isCurrent := func(a *cluster.Alloc) bool { return a.JobVersion == version }
	started := filter(snap.JobAllocs(key), func(a *cluster.Alloc) bool {
		hasRun := job.Type.IsBatch() && hasCompleted(a) && a.CreateIndex >= job.CreateIndex
		return isCurrent(a) && (hasRun || isMeantToRun(a) && a.ClientStatus == cluster.ClientRunning)
	})
	if slices.ContainsFunc(snap.JobEvals(key), awaitsScheduler) {
		return "waiting for the scheduler"
	}
	if why := whyUnplaced(snap, job); why != "" {
		return why
	}
	for _, g := range job.Spec.Groups {
		group := groupKey{job: key, name: g.Name}
		have := len(filter(started, group.holds))
		want := g.Count
		if job.Type.RunsOnEveryNode() {
			want = max(len(filter(copies, group.holds)), have)
		}
		if have != want {
			return cleanf("%d of %s of %s running at version %d", have, human.Count(want, "copy"), group, version)
		}
	}
	if runsNowhere(snap, job) {
		return "no node runs a copy"
	}
	if old := slices.DeleteFunc(copies, isCurrent); len(old) > 0 {
		return "still at an older version: " + listAllocs(old)
	}
	if stopping := stoppingCopies(snap, key); len(stopping) > 0 {
		return "still stopping: " + listAllocs(stopping)
	}
	if d := deploymentOf(snap, key, version); d != nil && d.IsActive() {
		return cleanf("its deployment is %s", d.Status)
	}
	return ""
}
