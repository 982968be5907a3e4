package rules

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
)

// awaitsManualPromotion goes by the counts: Nomad's description speaks of
// promotion before any canary exists.
func awaitsManualPromotion(deployment *cluster.Deployment) bool {
	isManual := false
	for _, group := range deployment.Groups {
		if !group.AwaitsPromotion() {
			continue
		}
		if group.Healthy < group.DesiredCanaries {
			return false
		}
		isManual = isManual || !group.AutoPromote
	}
	return isManual
}

// isUndoneByFailing reports whether the old copies are all there after nomad deployment
// fail. Without auto_revert that holds only while nothing but canaries has been placed.
func isUndoneByFailing(deployment *cluster.Deployment) bool {
	reverts := func(g cluster.DeploymentGroup) bool { return g.AutoRevert }
	hasReplacedCopies := func(g cluster.DeploymentGroup) bool { return !g.AwaitsPromotion() && g.Healthy < g.Desired }
	return slices.ContainsFunc(deployment.Groups, reverts) || !slices.ContainsFunc(deployment.Groups, hasReplacedCopies)
}

// lastGoodVersion finds the newest earlier version that is known to have worked, unless
// a revert to it would change nothing. The job may be nil.
func (d *diagnosis) lastGoodVersion(job *cluster.Job) (version uint64, found bool) {
	if job == nil || job.Spec == nil {
		return 0, false
	}
	version, found = d.lastVersionThatWorked(job)
	return version, found && !d.isSameJobAt(job.Key(), version, job.Spec.Version)
}

func (d *diagnosis) lastVersionThatWorked(job *cluster.Job) (version uint64, found bool) {
	for _, deployment := range d.snap.JobDeployments(job.Key()) {
		isEarlier := deployment.BelongsTo(job) && deployment.JobVersion < job.Spec.Version
		if isEarlier && deployment.Status == cluster.DeploymentSuccessful {
			return deployment.JobVersion, true
		}
	}
	// Nomad collects a deployment an hour after its allocations have gone.
	for _, a := range d.snap.JobAllocs(job.Key()) {
		isEarlier := a.CreateIndex > job.CreateIndex && a.JobVersion < job.Spec.Version
		if isEarlier && a.Health == cluster.Healthy && a.ClientStatus != cluster.ClientFailed {
			version = max(version, a.JobVersion)
			found = true
		}
	}
	return version, found
}

// haltedDeploymentFix resumes a paused deployment, or reverts a failed one. With
// no version to revert to it returns fallback, if that is set.
func (d *diagnosis) haltedDeploymentFix(j *jobState, fallback Fix) Fix {
	if j.deploymentIs(cluster.DeploymentPaused) {
		return deploymentFix(ResumeDeployment, "resume", j.deployment)
	}
	if good, ok := d.lastGoodVersion(j.job); ok {
		return revertJobFix(j.job, good)
	}
	if fallback.Summary != "" {
		return fallback
	}
	return jobStatusFix(j.key, "submit a new version of the job")
}

// deploymentProgressedAt is when the job's deployment last placed a copy or saw
// one turn healthy. Replacing a copy that failed is no progress.
func (j *jobState) deploymentProgressedAt() time.Time {
	at := firstNonZero(j.deployment.Created, j.changedAt())
	for _, group := range j.deployment.Groups {
		if !group.RequireProgressBy.IsZero() {
			at = later(at, group.RequireProgressBy.Add(-group.ProgressDeadline))
		}
	}
	for _, a := range j.allocs {
		if a.JobVersion != j.deployment.JobVersion {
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

// deploymentTaskStartedAt is the latest time at which a task of the job's
// deployment started for the first time.
func (j *jobState) deploymentTaskStartedAt() time.Time {
	var at time.Time
	for _, a := range j.allocs {
		if a.JobVersion != j.deployment.JobVersion || len(a.Reschedules) > 0 || a.IsTerminal() || a.IsMeantToStop() {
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

func deploymentName(deployment *cluster.Deployment) string {
	return fmt.Sprintf("the deployment of %s version %d (%s)",
		deployment.JobKey(), deployment.JobVersion, cluster.ShortID(deployment.ID))
}

// healthyCountText writes a deployment's progress: "1 of 3 healthy".
func healthyCountText(deployment *cluster.Deployment) string {
	healthy := 0
	for _, group := range deployment.Groups {
		healthy += group.Healthy
	}
	return fmt.Sprintf("%d of %d healthy", healthy, desiredCount(deployment))
}

func desiredCount(deployment *cluster.Deployment) int {
	desired := 0
	for _, group := range deployment.Groups {
		desired += group.Desired
	}
	return desired
}
