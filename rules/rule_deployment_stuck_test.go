package rules

import (
	"testing"
	"time"

	"drover/cluster"
)

func TestDeploymentStuck(t *testing.T) {
	// rollout has version 1 of web run without a verdict, beside version 0 if it is a canary.
	rollout := func(w *world, status cluster.DeploymentStatus, age time.Duration) (*cluster.Deployment, *cluster.Alloc) {
		w.deploy(w.web, cluster.DeploymentSuccessful, day, 1)
		w.update(w.web, age)
		end(stop(w.web0, age), age)
		fresh := start(w.place(w.web, 0, w.c2, age))
		fresh.Health = cluster.HealthUnset
		return w.deploy(w.web, status, age, 0), fresh
	}
	canary := func(w *world, healthy int) *cluster.Deployment {
		w.update(w.web, hour)
		deployment := w.deploy(w.web, cluster.DeploymentRunning, hour, healthy)
		deployment.Groups[0].DesiredCanaries = 1
		return deployment
	}
	runRuleCases(t, DeploymentStuck, []ruleCase{
		{
			name: "a copy never turns healthy", want: Warning, remedy: FailDeployment,
			setup: func(w *world) {
				deployment, _ := rollout(w, cluster.DeploymentRunning, 4*minute)
				group := &deployment.Groups[0]
				group.ProgressDeadline, group.RequireProgressBy, group.AutoRevert = 10*minute, now.Add(6*minute), true
			},
			contains: words("0 of 1 healthy", "web.app[0] has run on c2 for 4m", "fails it in 6m", "auto_revert then restores"),
			cure:     func(w *world) { w.deployments[1].Status = cluster.DeploymentSuccessful },
		},
		{
			name: "there is no version to go back to", want: Warning, contains: words("submit a corrected job", "nomad alloc status"),
			setup: func(w *world) {
				deployment, fresh := rollout(w, cluster.DeploymentRunning, 4*minute)
				w.deployments, w.allocs = []*cluster.Deployment{deployment}, []*cluster.Alloc{fresh}
			},
		},
		{
			name: "a canary awaits promotion", want: Info, remedy: PromoteDeployment, contains: words("nomad deployment promote -namespace default"),
			setup: func(w *world) {
				canary(w, 1)
				start(w.place(w.web, 0, w.c2, hour)).Canary = true
			},
		},
		{
			name: "a canary has no place", want: Warning, contains: words("canary", "9000 MB"), lacks: words("promot"), rows: "placement-blocked web (deployment-stuck web)",
			setup: func(w *world) {
				canary(w, 0).StatusDescription = "Deployment is running but requires manual promotion"
				group(w.web).Requested.MemoryMB = 9000
				w.block(w.web, hour)
			},
		},
		{
			name: "a rollback awaits promotion", want: Warning, remedy: PromoteDeployment,
			setup: func(w *world) {
				w.deploy(w.web, cluster.DeploymentFailed, hour, 0).StatusDescription = "Deployment marked as failed - rolling back to job version 0"
				canary(w, 1)
				start(w.place(w.web, 0, w.c2, hour)).Canary = true
			},
			contains: words("its rollback awaits promotion; 1 copy of version 0 still runs", "auto_promote = false"),
		},
		{
			name: "out of memory", want: Warning, remedy: RevertJob, contains: words("more memory than its 256 MB; or revert"),
			setup: func(w *world) {
				_, fresh := rollout(w, cluster.DeploymentFailed, hour)
				crash(fresh, hour, 137).Tasks[0].Events[1].OOM = true
			},
		},
		{name: "paused", setup: func(w *world) { rollout(w, cluster.DeploymentPaused, hour) }, want: Warning, remedy: ResumeDeployment},
		{
			name: "failed and left so", want: Warning, remedy: RevertJob, contains: words("version 1 failed: exit 9", "revert web to version 0"), rows: "deployment-stuck web (below-count web)",
			setup: func(w *world) {
				_, fresh := rollout(w, cluster.DeploymentFailed, hour)
				crash(fresh, hour, 9)
			},
			cure: func(w *world) { w.update(w.web, 0) },
		},
		{
			name: "failed, and running without a good verdict", want: Warning, remedy: RevertJob,
			setup: func(w *world) {
				_, fresh := rollout(w, cluster.DeploymentFailed, hour)
				fresh.Health = cluster.Unhealthy
			},
		},
		{name: "not a copy that was held up and has just started", setup: func(w *world) {
			_, fresh := rollout(w, cluster.DeploymentRunning, 7*minute)
			fresh.Tasks[0].StartedAt = ago(time.Second)
		}},
		{name: "a copy that has just started again", want: Warning, remedy: RevertJob, setup: func(w *world) {
			_, fresh := rollout(w, cluster.DeploymentRunning, 7*minute)
			fresh.Tasks[0].StartedAt, fresh.Tasks[0].Restarts = ago(time.Second), 1
		}},
		{name: "only a canary has been placed", want: Warning, remedy: FailDeployment, setup: func(w *world) {
			deployment, fresh := rollout(w, cluster.DeploymentRunning, 7*minute)
			deployment.Groups[0].DesiredCanaries = 1
			fresh.Canary = true
		}},
		{name: "not failed with everything running by now", setup: func(w *world) { rollout(w, cluster.DeploymentFailed, hour) }},
		{name: "not a rollout that advances", setup: func(w *world) {
			_, fresh := rollout(w, cluster.DeploymentRunning, hour)
			fresh.Health, fresh.HealthAt = cluster.Healthy, ago(5*second)
		}},
		{name: "not within min_healthy_time", setup: func(w *world) {
			rollout(w, cluster.DeploymentRunning, 5*minute)
			group(w.web).Update.MinHealthyTime, w.opts.Grace = 10*minute, GraceOf(0)
		}},
		{name: "not cancelled", setup: func(w *world) { rollout(w, cluster.DeploymentCancelled, hour) }},
	})
}
