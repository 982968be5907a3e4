package rules

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// deploymentStuck reports a job's latest deployment if it makes no progress, is
// paused, or failed and was left so.
func (d *diagnosis) deploymentStuck(j *jobState) {
	deployment := j.deployment
	if deployment == nil {
		return
	}
	switch deployment.Status {
	case cluster.DeploymentRunning:
		d.deploymentRunning(j, deployment)
	case cluster.DeploymentPaused:
		f := d.reportDeployment(j, deployment, later(lastAdvance(j, deployment), deployment.Modified))
		f.Summary = "paused at " + tally(deployment)
		f.say(0, "%s is paused, at %s", deploymentName(deployment), tally(deployment))
		f.Fix = d.haltedFix(j.job, deployment, Fix{})
		d.rank(f, Warning)
	case cluster.DeploymentFailed:
		d.deploymentFailed(j, deployment)
	default:
	}
}

func (d *diagnosis) reportDeployment(j *jobState, deployment *cluster.Deployment, since time.Time) *Finding {
	f := d.report(DeploymentStuck, j.key.Path(), deployment.Subject(), since)
	f.Job = j.key
	return f
}

func (d *diagnosis) deploymentRunning(j *jobState, deployment *cluster.Deployment) {
	since := later(lastAdvance(j, deployment), lastFirstStart(j, deployment))
	if awaitsPromotion(deployment) {
		f := d.reportDeployment(j, deployment, since)
		f.Summary = "healthy canaries await promotion"
		f.say(0, "%s waits to be promoted by hand: each canary is healthy", deploymentName(deployment))
		f.Fix = deploymentFix(PromoteDeployment, "promote", deployment)
		return
	}
	cause := d.deploymentCause(j, deployment)
	// A copy must stay up for min_healthy_time before it counts.
	settle := time.Duration(0)
	unhealthy := slices.ContainsFunc(deployment.Groups, func(g cluster.DeploymentGroup) bool { return g.Unhealthy > 0 })
	if !unhealthy && (cause == nil || cause.Rule == StuckPending) {
		for _, group := range j.job.Spec.Groups {
			settle = max(settle, group.Update.MinHealthyTime+time.Second)
		}
		if d.age(since) < settle+min(d.wait(DeploymentStuck), 2*ordinaryStart) {
			return
		}
	}
	f := d.reportDeployment(j, deployment, since)
	d.rankAfter(f, Warning, d.wait(DeploymentStuck)+settle)
	f.Summary = "stuck at " + tally(deployment)
	f.say(0, "%s has been at %s for %s", deploymentName(deployment), tally(deployment), human.Duration(d.age(since)))
	// With no version to go back to, failing it would only end Nomad's own retries.
	_, revertible := d.lastGoodVersion(j.job)
	if f.Fix = lookAtJob(j.key, "submit a corrected job"); revertible {
		f.Fix = deploymentFix(FailDeployment, "fail", deployment)
	}
	if cause != nil {
		f.Summary = tally(deployment) + ": " + cause.Rule.Title()
		if slices.ContainsFunc(deployment.Groups, func(g cluster.DeploymentGroup) bool { return len(g.Canaries) < g.DesiredCanaries }) {
			f.say(1, "a canary needs a place of its own, beside the copies that run")
		}
		f.symptomOf(cause, 1)
	} else if j.queued != nil {
		f.say(1, "its evaluation %s waits for a scheduler", cluster.ShortID(j.queued.ID))
		f.explainedBy(findingID(SchedulerBacklog, wholeCluster))
	} else if a := d.explainHealth(f, j, deployment); a != nil {
		if why, ok := a.LastFailure(); ok && why.Current(d.now) {
			f.Summary = tally(deployment) + ": " + why.Summary()
		}
		if look := "see why " + a.Name + " is not healthy"; revertible {
			f.Fix.Summary = look + ", or " + f.Fix.Summary
		} else {
			f.Fix = lookAtAlloc(a, look+", then "+f.Fix.Summary)
		}
	}
	d.explainDeadline(f, deployment)
}

func (d *diagnosis) deploymentFailed(j *jobState, deployment *cluster.Deployment) {
	wanted, running, unhealthy := 0, 0, 0
	for _, group := range j.job.Spec.Groups {
		wanted += group.Count
	}
	if j.job.Type.PerNode() {
		_, wanted = counts(deployment)
	}
	for _, a := range j.allocs {
		if a.JobVersion == deployment.JobVersion && !a.MeantToStop() && !a.Canary && d.serving(a) {
			if running++; a.Health == cluster.Unhealthy {
				unhealthy++
			}
		}
	}
	if running >= wanted && unhealthy == 0 {
		return
	}
	f := d.reportDeployment(j, deployment, lastAdvance(j, deployment))
	f.Summary = fmt.Sprintf("version %d failed at %s", deployment.JobVersion, tally(deployment))
	f.say(0, "%s failed at %s and was not reverted: %s", deploymentName(deployment), tally(deployment), human.Truncate(deployment.StatusDescription, 160))
	look := lookAtJob(j.key, "submit a new version of the job")
	if cause := d.deploymentCause(j, deployment); cause != nil && cause.Rule != BelowCount {
		f.symptomOf(cause, 1)
	} else if a := d.explainHealth(f, j, deployment); a != nil {
		if why, ok := a.LastFailure(); ok && a.Client == cluster.ClientFailed {
			f.Summary = fmt.Sprintf("version %d failed: %s", deployment.JobVersion, why.Summary())
		}
		look = lookAtAlloc(a, "see why "+a.Name+" was not healthy, then submit a corrected job")
	}
	f.Fix = d.haltedFix(j.job, deployment, look)
	// A verdict is final, so copies that all run by now may well have recovered.
	if running < wanted {
		d.rank(f, Warning)
		f.say(0, "this version has %d running, of %d wanted", running, wanted)
	}
}

// lastAdvance is when a deployment last placed a copy or saw one turn healthy.
// Replacing a copy that failed is no advance.
func lastAdvance(j *jobState, deployment *cluster.Deployment) time.Time {
	at := firstSet(deployment.Created, j.changedAt())
	for _, group := range deployment.Groups {
		if !group.RequireProgressBy.IsZero() {
			at = later(at, group.RequireProgressBy.Add(-group.ProgressDeadline))
		}
	}
	for _, a := range j.allocs {
		if a.JobVersion != deployment.JobVersion {
			continue
		}
		if len(a.Reschedules) == 0 {
			at = later(at, a.Created)
		}
		if a.Health == cluster.Healthy {
			at = later(at, a.HealthAt)
		}
	}
	return at
}

// lastFirstStart is when a task of the deployment last ran for the first time. A
// copy that was held up for long still needs its min_healthy_time from then.
func lastFirstStart(j *jobState, deployment *cluster.Deployment) (at time.Time) {
	for _, a := range j.allocs {
		if a.JobVersion != deployment.JobVersion || len(a.Reschedules) > 0 || a.Terminal() || a.MeantToStop() {
			continue
		}
		for i := range a.Tasks {
			if t := &a.Tasks[i]; t.Restarts == 0 {
				at = later(at, t.StartedAt)
			}
		}
	}
	return at
}

// awaitsPromotion goes by the counts: Nomad's description speaks of promotion
// before any canary exists.
func awaitsPromotion(deployment *cluster.Deployment) bool {
	manual := false
	for _, group := range deployment.Groups {
		if group.AwaitsPromotion() {
			if group.Healthy < group.DesiredCanaries {
				return false
			}
			manual = manual || !group.AutoPromote
		}
	}
	return manual
}

func (d *diagnosis) deploymentCause(j *jobState, deployment *cluster.Deployment) *Finding {
	for _, group := range deployment.Groups {
		cause := d.troubles[groupKey{j.key, group.Name}].cause()
		if cause != nil && group.Healthy < group.Desired && (cause.Rule != BelowCount || deployment.Status == cluster.DeploymentFailed) {
			return cause
		}
	}
	return nil
}

// explainHealth tells of the newest copy that is not healthy, and returns it.
func (d *diagnosis) explainHealth(f *Finding, j *jobState, deployment *cluster.Deployment) *cluster.Alloc {
	var worst *cluster.Alloc
	for _, a := range j.allocs {
		if a.JobVersion == deployment.JobVersion && a.Health != cluster.Healthy && (a.Health == cluster.Unhealthy || !a.MeantToStop()) {
			if f.pointAt(a); worst == nil || a.CreateIndex > worst.CreateIndex {
				worst = a
			}
		}
	}
	if worst != nil {
		name, settle := worst.QualifiedName(), time.Duration(0)
		if worst.Canary {
			name = "the canary " + name
		}
		if group := j.job.Group(worst.Group); group != nil {
			settle = group.Update.MinHealthyTime
		}
		f.say(1, "%s %s", name, d.healthState(worst, settle))
		if short := d.troubles[groupKey{j.key, worst.Group}]; short != nil && short.short != nil {
			short.short.explainedBy(f.ID)
		}
	}
	return worst
}

// healthState says why an allocation does not count as healthy.
func (d *diagnosis) healthState(a *cluster.Alloc, minHealthy time.Duration) string {
	if a.Client == cluster.ClientFailed || a.Client == cluster.ClientLost {
		return d.fate(a)
	}
	for _, t := range a.Tasks {
		if verdict, ok := t.Last(cluster.TaskUnhealthy); ok {
			return "is unhealthy on " + a.NodeLabel() + ": " + human.Truncate(verdict.Message, 160)
		}
		l := loop{task: t}
		if failures, _ := d.countFailures(&l); failures > 0 {
			return fmt.Sprintf("is not healthy on %s: task %s failed %s with %s", a.NodeLabel(), t.Name, d.ago(l.why.Event.Time), l.why.Detail())
		}
	}
	switch {
	case a.Health == cluster.Unhealthy:
		return "is unhealthy on " + a.NodeLabel()
	case !a.Live():
		return "has not started on " + a.NodeLabel()
	case d.age(startedAt(a)) <= minHealthy:
		return "has run on " + a.NodeLabel() + " for " + human.Duration(d.age(startedAt(a))) + " of its min_healthy_time of " + human.Duration(minHealthy)
	}
	return "has run on " + a.NodeLabel() + " for " + human.Duration(d.age(startedAt(a))) + " and is not healthy yet: if it has a health check, that may be failing"
}

func (d *diagnosis) explainDeadline(f *Finding, deployment *cluster.Deployment) {
	var deadline time.Time
	reverts := false
	for _, group := range deployment.Groups {
		if group.Healthy < group.Desired {
			deadline, reverts = earlier(deadline, group.RequireProgressBy), reverts || group.AutoRevert
		}
	}
	then := "auto_revert is off"
	if reverts {
		then = "auto_revert then restores the last stable version"
	}
	if deadline.After(d.now) {
		f.say(0, "its progress deadline fails it in %s; %s", human.Duration(deadline.Sub(d.now)), then)
	}
}

// haltedFix gets a paused or failed deployment out of the way.
func (d *diagnosis) haltedFix(job *cluster.Job, deployment *cluster.Deployment, otherwise Fix) Fix {
	if deployment.Status == cluster.DeploymentPaused {
		return deploymentFix(ResumeDeployment, "resume", deployment)
	}
	if good, ok := d.lastGoodVersion(job); ok {
		return revertJob(job, good)
	}
	if otherwise.Summary == "" {
		return lookAtJob(job.Key(), "submit a new version of the job")
	}
	return otherwise
}

func deploymentFix(kind RemedyKind, verb string, deployment *cluster.Deployment) Fix {
	return Fix{
		Summary: verb + " the deployment", Command: Command("deployment "+verb, deployment.Namespace, deployment.ID),
		Remedy: Remedy{Kind: kind, Job: deployment.Job(), DeploymentID: deployment.ID},
	}
}

func deploymentName(deployment *cluster.Deployment) string {
	return fmt.Sprintf("the deployment of %s version %d (%s)", deployment.Job(), deployment.JobVersion, cluster.ShortID(deployment.ID))
}

func tally(deployment *cluster.Deployment) string {
	healthy, desired := counts(deployment)
	return fmt.Sprintf("%d of %d healthy", healthy, desired)
}

func counts(deployment *cluster.Deployment) (healthy, desired int) {
	for _, group := range deployment.Groups {
		healthy, desired = healthy+group.Healthy, desired+group.Desired
	}
	return healthy, desired
}
