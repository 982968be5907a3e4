package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"drover/cluster"
)

// DeploymentStuck reports a job's latest deployment if it makes no progress, is
// paused, or failed and was left so.
const DeploymentStuck Rule = "deployment-stuck"

var deploymentStuckRule = Definition{
	Rule:      DeploymentStuck,
	Title:     "deployment stuck",
	Wait:      2 * time.Minute,
	infoTitle: "deployment waiting",
	newChecks: func(d *diagnosis) checks { return checks{job: d.checkDeploymentStuck} },
}

func (d *diagnosis) checkDeploymentStuck(j *jobState) {
	switch {
	case j.deploymentIs(cluster.DeploymentRunning):
		d.checkRunningDeployment(j)
	case j.deploymentIs(cluster.DeploymentPaused):
		d.reportPausedDeployment(j)
	case j.deploymentIs(cluster.DeploymentFailed):
		d.checkFailedDeployment(j)
	case j.awaitsOtherRegions():
		d.reportAwaitedRegions(j)
	}
}

func (d *diagnosis) reportDeployment(j *jobState, since time.Time) *Finding {
	f := d.report(DeploymentStuck, j.key.Path(), j.deployment.Subject(), since)
	f.Job = j.key
	return f
}

func (d *diagnosis) reportPausedDeployment(j *jobState) {
	f := d.reportDeployment(j, later(j.deploymentProgressedAt(), j.deployment.Modified))
	progress := healthyCountText(j.deployment)
	f.Summary = "paused at " + progress
	f.addCause(0, "%s is paused, at %s", deploymentName(j.deployment), progress)
	f.Fix = d.haltedDeploymentFix(j, Fix{})
	d.setSeverityAfterWait(f, Warning)
}

// reportAwaitedRegions is info, since the regions before this one may take any time.
func (d *diagnosis) reportAwaitedRegions(j *jobState) {
	f := d.reportDeployment(j, j.deploymentProgressedAt())
	f.Summary = "waits for other regions"
	f.addCause(0, "%s is %s: Nomad places nothing here until it is this region's turn", deploymentName(j.deployment), j.deployment.Status)
	f.Fix = jobStatusFix(j.key, "wait, or look at the job's deployments in its other regions")
}

func (d *diagnosis) checkRunningDeployment(j *jobState) {
	deployment := j.deployment
	// A copy that was slow to start still needs its min_healthy_time from then.
	since := later(j.deploymentProgressedAt(), j.deploymentTaskStartedAt())
	if awaitsManualPromotion(deployment) {
		d.reportAwaitedPromotion(j, since)
		return
	}
	cause := d.deploymentCause(j)
	wait := d.waitOf(DeploymentStuck)
	hasUnhealthy := slices.ContainsFunc(deployment.Groups, func(g cluster.DeploymentGroup) bool { return g.Unhealthy > 0 })
	if !hasUnhealthy && (cause == nil || cause.Rule == StuckPending) {
		// Nothing has gone wrong yet, and a copy must stay up for min_healthy_time
		// before it counts.
		var healthDelay time.Duration
		for _, group := range j.job.Spec.Groups {
			healthDelay = max(healthDelay, group.Update.MinHealthyTime+time.Second)
			if cause == nil {
				wait = max(wait, d.healthWait(DeploymentStuck, group, group.Update.HealthyDeadline))
			}
		}
		if d.age(since) < healthDelay+min(wait, 2*normalStartTime) {
			return
		}
		wait += healthDelay
	}
	f := d.reportDeployment(j, since)
	d.setSeverityAfter(f, Warning, wait)
	d.explainRunningDeployment(f, j, cause)
	d.explainProgressDeadline(f, deployment)
}

// explainRunningDeployment adds the summary, the causes and the fix. cause may be nil.
func (d *diagnosis) explainRunningDeployment(f *Finding, j *jobState, cause *Finding) {
	deployment := j.deployment
	progress := healthyCountText(deployment)
	f.Summary = "stuck at " + progress
	f.addCause(0, "%s has been at %s for %s", deploymentName(deployment), progress, d.ageText(f.Since))
	if cause != nil {
		f.Summary = progress + ": " + cause.Rule.Title()
		lacksCanary := func(g cluster.DeploymentGroup) bool { return len(g.Canaries) < g.DesiredCanaries }
		if slices.ContainsFunc(deployment.Groups, lacksCanary) {
			f.addCause(1, "a canary needs a place of its own, beside the copies that run")
		}
		f.makeSymptomOf(cause)
		return
	}

	// With no version to go back to, failing it would only end Nomad's own retries.
	good, canRevert := d.lastGoodVersion(j.job)
	switch {
	case !canRevert:
		f.Fix = jobStatusFix(j.key, "submit a corrected job")
	case isUndoneByFailing(deployment):
		f.Fix = deploymentFix(FailDeployment, "fail", deployment)
	default:
		f.Fix = revertJobFix(j.job, good)
	}
	if j.queuedEval != nil {
		f.addCause(1, "its evaluation %s waits for a scheduler", cluster.ShortID(j.queuedEval.ID))
		f.foldUnderSchedulerBacklog()
		return
	}
	a := d.explainUnhealthyCopy(f, j)
	if a == nil {
		return
	}
	if reason := d.unhealthyReason(a); reason != "" {
		f.Summary = progress + ": " + reason
	}
	advice := cmp.Or(d.explainUnhealthySettings(f, a), "see why "+a.ShownName()+" is not healthy")
	if canRevert {
		f.Fix.Summary = advice + ", or " + f.Fix.Summary
	} else {
		f.Fix = allocStatusFix(a, advice+", then "+f.Fix.Summary)
	}
}

func (d *diagnosis) explainProgressDeadline(f *Finding, deployment *cluster.Deployment) {
	var deadline time.Time
	outcome := "auto_revert is off"
	for _, group := range deployment.Groups {
		if group.Healthy >= group.Desired {
			continue
		}
		deadline = earlier(deadline, group.RequireProgressBy)
		if group.AutoRevert {
			outcome = "auto_revert then restores the last stable version"
		}
	}
	if deadline.After(d.now) {
		f.addCause(0, "its progress deadline fails it in %s; %s", d.untilText(deadline), outcome)
	}
}

func (d *diagnosis) checkFailedDeployment(j *jobState) {
	deployment := j.deployment
	wanted := 0
	for _, group := range j.job.Spec.Groups {
		wanted += group.Count
	}
	if j.job.Type.RunsOnEveryNode() {
		wanted = desiredCount(deployment)
	}
	running := 0
	hasUnhealthy := false
	for _, a := range j.allocs {
		if a.JobVersion == deployment.JobVersion && !a.Canary && d.countsAsRunning(a) {
			running++
			hasUnhealthy = hasUnhealthy || a.Health == cluster.Unhealthy
		}
	}
	if running >= wanted && !hasUnhealthy {
		return
	}
	f := d.reportDeployment(j, j.deploymentProgressedAt())
	d.explainFailedDeployment(f, j)
	// It is no passing state: Nomad does nothing more for this version.
	f.Severity = Warning
	if running < wanted {
		f.addCause(0, "this version has %d running, of %d wanted", running, wanted)
	}
}

func (d *diagnosis) explainFailedDeployment(f *Finding, j *jobState) {
	deployment := j.deployment
	progress := healthyCountText(deployment)
	f.Summary = fmt.Sprintf("version %d failed at %s", deployment.JobVersion, progress)
	f.addCause(0, "%s failed at %s and was not reverted: %s",
		deploymentName(deployment), progress, cluster.ShortenError(deployment.StatusDescription, cluster.MaxErrorLength))
	if cause := d.deploymentCause(j); cause != nil && cause.Rule != BelowCount {
		f.makeSymptomOf(cause)
		f.Fix = d.haltedDeploymentFix(j, Fix{})
		return
	}
	a := d.explainUnhealthyCopy(f, j)
	if a == nil {
		f.Fix = d.haltedDeploymentFix(j, Fix{})
		return
	}
	if reason := d.unhealthyReason(a); reason != "" {
		f.Summary = fmt.Sprintf("version %d failed: %s", deployment.JobVersion, reason)
	}
	change := d.explainUnhealthySettings(f, a)
	advice := cmp.Or(change, "see why "+a.ShownName()+" was not healthy, then submit a corrected job")
	f.Fix = d.haltedDeploymentFix(j, allocStatusFix(a, advice))
	if change != "" && f.Fix.Remedy.Kind == RevertJob {
		f.Fix.Summary = change + "; or " + f.Fix.Summary
	}
}

// deploymentCause finds why the first of the unfinished groups lacks healthy
// copies, or returns nil.
func (d *diagnosis) deploymentCause(j *jobState) *Finding {
	for _, group := range j.deployment.Groups {
		cause := d.groupFindings[groupKey{job: j.key, group: group.Name}].cause
		// A copy keeps its healthy verdict when its check begins to fail.
		if cause == nil || group.Healthy >= group.Desired && cause.Rule != CheckFailing {
			continue
		}
		if cause.Rule != BelowCount || j.deploymentIs(cluster.DeploymentFailed) {
			return cause
		}
	}
	return nil
}

// explainUnhealthyCopy describes the deployment's newest copy that is not healthy,
// and returns it. It returns nil if there is none.
func (d *diagnosis) explainUnhealthyCopy(f *Finding, j *jobState) *cluster.Alloc {
	var newest *cluster.Alloc
	for _, a := range j.allocs {
		if a.JobVersion != j.deployment.JobVersion || a.Health == cluster.Healthy {
			continue
		}
		if a.IsMeantToStop() && a.Health != cluster.Unhealthy {
			continue
		}
		f.addAlloc(a)
		if newest == nil || a.CreateIndex > newest.CreateIndex {
			newest = a
		}
	}
	if newest == nil {
		return nil
	}
	name := newest.QualifiedName()
	if newest.Canary {
		name = "the canary " + name
	}
	var minHealthyTime time.Duration
	if group := j.job.Group(newest.Group); group != nil {
		minHealthyTime = group.Update.MinHealthyTime
	}
	f.addCause(1, "%s %s", name, d.describeHealth(newest, minHealthyTime))
	if belowCount := d.groupFindings[groupKeyOf(newest)].belowCount; belowCount != nil {
		belowCount.foldUnder(f.ID)
	}
	return newest
}
