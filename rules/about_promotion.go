package rules

import (
	"fmt"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// reportAwaitedPromotion reports a deployment whose canaries Nomad has judged healthy,
// and that waits for an operator.
func (d *diagnosis) reportAwaitedPromotion(j *jobState, since time.Time) {
	deployment := j.deployment
	f := d.reportDeployment(j, since)
	canary, serving := d.worstCanary(j)
	if serving.Answer == cluster.No {
		d.explainBadCanary(f, j, canary, serving)
		return
	}
	f.Summary = "healthy canaries await promotion"
	f.addCause(0, "%s waits to be promoted by hand: each canary is healthy", deploymentName(deployment))
	if serving.Answer == cluster.CannotTell {
		f.Summary = "canaries await promotion"
		f.addCause(1, "that is Nomad's verdict, which it never revises; drover cannot tell whether %s serves now: %s",
			canary.QualifiedName(), serving.Reason)
	}
	f.Fix = deploymentFix(PromoteDeployment, "promote", deployment)
	d.explainFailedVersionLeft(f, j)
}

// worstCanary finds a canary that does not serve, or else one that may not. If each
// serves, it returns nil and Yes.
func (d *diagnosis) worstCanary(j *jobState) (*cluster.Alloc, cluster.Serving) {
	var worst *cluster.Alloc
	worstServing := cluster.Serving{Answer: cluster.Yes}
	for _, a := range j.allocs {
		if !a.Canary || a.JobVersion != j.deployment.JobVersion || a.IsMeantToStop() || a.NextID != "" {
			continue
		}
		serving := d.snap.Serving(a)
		if serving.Answer == cluster.No {
			return a, serving
		}
		if serving.Answer == cluster.CannotTell {
			worst = a
			worstServing = serving
		}
	}
	return worst, worstServing
}

func (d *diagnosis) explainBadCanary(f *Finding, j *jobState, canary *cluster.Alloc, serving cluster.Serving) {
	f.addAlloc(canary)
	f.Summary = "a canary does not serve"
	f.addCause(0, "%s waits for an operator, but its canary %s has stopped serving since Nomad's verdict",
		deploymentName(j.deployment), canary.QualifiedName())
	f.Fix = deploymentFix(FailDeployment, "fail", j.deployment)
	if check := serving.FailingCheck; check != nil {
		f.Summary = "a canary's " + checkSummary(check)
		f.addCause(1, "%s", describeCheck(check))
	} else if _, hasFailed := d.unhealthyFailure(canary); hasFailed {
		f.addCause(1, "it %s", d.describeHealth(canary, 0))
		f.Severity = Warning
	} else {
		f.addCause(1, "%s", serving.Reason)
	}
	if cause := d.groupFindings[groupKeyOf(canary)].cause; cause != nil {
		f.foldUnder(cause.ID)
	}
}

// explainFailedVersionLeft ranks a wait for promotion above info while copies of the
// version that failed before it still run. An automatic rollback has canaries too.
func (d *diagnosis) explainFailedVersionLeft(f *Finding, j *jobState) {
	deployments := d.snap.JobDeployments(j.key)
	if len(deployments) < 2 || deployments[1].Status != cluster.DeploymentFailed || !deployments[1].BelongsTo(j.job) {
		return
	}
	failed := deployments[1]
	left := 0
	for _, a := range j.allocs {
		if a.JobVersion == failed.JobVersion && d.countsAsRunning(a) {
			f.addAlloc(a)
			left++
		}
	}
	if left == 0 {
		return
	}
	stillRun := fmt.Sprintf("%d %s of version %d still %s",
		left, human.Plural(left, "copy", "copies"), failed.JobVersion, human.Plural(left, "runs", "run"))
	if strings.Contains(failed.StatusDescription, "rolling back") {
		f.Severity = Warning
		f.Summary = "its rollback awaits promotion; " + stillRun
		f.addCause(0, "it is the automatic rollback of version %d: %s",
			failed.JobVersion, cluster.ShortenError(failed.StatusDescription, cluster.MaxErrorLength))
		f.addCause(1, "its update block has canaries and auto_promote = false, so the rollback waits too, and %s", stillRun)
		f.Fix.Summary = "promote the deployment, which completes the rollback"
		return
	}
	d.setSeverityAfterWait(f, Warning)
	f.addCause(0, "the deployment before it failed, and %s until this one is promoted", stillRun)
}
