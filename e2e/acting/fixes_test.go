package acting

import (
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/actions"
	"drover/cluster"
	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

func key(job sandbox.Job) cluster.JobKey {
	return cluster.JobKey{Namespace: cluster.DefaultNamespace, ID: job.Name}
}

func latestDeployment(t *testing.T, c *harness.Cluster, job sandbox.Job, holds func(*api.Deployment) bool) (d *api.Deployment) {
	t.Helper()
	harness.Await(t, "the deployment", func() bool {
		d, _, _ = c.API.Jobs().LatestDeployment(job.Name, nil)
		return d != nil && holds(d)
	})
	return d
}

func TestFixesOfDeployments(t *testing.T) {
	c := startCluster(t, 1)
	d := newOperator(t, c.Addr, "")
	job := sandbox.Job{Name: "web", Edit: func(j *api.Job) { j.TaskGroups[0].Update.Canary = new(1) }}
	c.Deploy(job)
	canary := func(version uint64, release string) *api.Deployment {
		job.Env = map[string]string{"RELEASE": release}
		c.Submit(job)
		return latestDeployment(t, c, job, func(d *api.Deployment) bool { return d.JobVersion == version && d.TaskGroups["app"].HealthyAllocs == 1 })
	}
	status := func(want string) {
		latestDeployment(t, c, job, func(d *api.Deployment) bool { return d.Status == want })
	}

	second := canary(1, "second")
	_, _, err := c.API.Deployments().Pause(second.ID, true, nil)
	harness.Must(t, err)
	d.run(d.fix(rules.ResumeDeployment), actions.Verified)
	status(api.DeploymentStatusRunning)
	promotion := d.fix(rules.PromoteDeployment)
	d.run(promotion, actions.Verified)
	status(api.DeploymentStatusSuccessful)
	expectText(t, d.run(promotion, actions.Halted).Summary, "changed since the plan: it has ended as successful")

	third := canary(2, "third")
	d.run(d.plan(actions.FailDeployment{ID: third.ID}), actions.Verified)
	status(api.DeploymentStatusFailed)

	revert := d.plan(actions.Revert{Job: key(job), Version: new(uint64(1)), From: new(uint64(2))})
	d.run(revert, actions.Verified)
	now, _, err := c.API.Jobs().Info("web", nil)
	harness.Must(t, err)
	expect(t, "the version", *now.Version, 3)
	expect(t, "the release", now.TaskGroups[0].Tasks[0].Env["RELEASE"], "second")
	expectText(t, d.run(revert, actions.Halted).Summary, "web has been updated")
}

func TestFixesOfJobs(t *testing.T) {
	c := startCluster(t, 1)
	scenario(t, c, "force a reschedule", func(t *testing.T, c *harness.Cluster) {
		job := sandbox.Job{
			Name: "flaky", Script: `until [ -e "$SHARED/flaky" ]; do sleep 0.2; done; rm "$SHARED/flaky"; exit 3`, Restart: sandbox.NoRestarts(),
			Reschedule: &api.ReschedulePolicy{Unlimited: new(true), Attempts: new(0), Delay: new(time.Hour), MaxDelay: new(time.Hour)},
		}
		old := deploy(c, job)
		defer stopJobs(c, job)
		openGate(t, c, "flaky")
		awaitStatus(c, job, old.ID, "run", "failed")
		d := newOperator(t, c.Addr, "")
		d.run(d.fix(rules.ForceReschedule), actions.Verified)
		c.AwaitRunning(job, 1)
	})

	scenario(t, c, "evaluate", func(t *testing.T, c *harness.Cluster) {
		job := sandbox.Job{Name: "agent", Type: "system"}
		old := deploy(c, job)
		defer stopJobs(c, job)
		_, err := c.API.Allocations().Stop(&api.Allocation{ID: old.ID}, nil)
		harness.Must(t, err)
		awaitStatus(c, job, old.ID, "stop", "complete")
		d := newOperator(t, c.Addr, "")
		d.run(d.plan(actions.Evaluate{Job: key(job)}), actions.Verified)
		c.AwaitRunning(job, 1)

		huge := sandbox.Job{Name: "huge", MemoryMB: 9000}
		c.Submit(huge)
		defer c.Stop(huge)
		expectText(t, d.run(d.plan(actions.Evaluate{Job: key(huge)}), actions.Halted).Summary, "still cannot be placed: too little memory")
	})

	scenario(t, c, "stop a launch", func(t *testing.T, c *harness.Cluster) {
		c.Submit(sandbox.Job{Name: "nightly", Type: "batch", Edit: func(j *api.Job) { j.ParameterizedJob = &api.ParameterizedJobConfig{} }})
		launch, _, err := c.API.Jobs().Dispatch("nightly", nil, nil, "", nil)
		harness.Must(t, err)
		child := sandbox.Job{Name: launch.DispatchedJobID}
		id := c.AwaitRunning(child, 1)[0].ID
		c.Drover().Run("restart", "nightly", "-yes").Expect(1, "only launches other jobs")
		d := newOperator(t, c.Addr, "")
		d.run(d.plan(actions.StopChild{Job: key(child)}), actions.Verified)
		awaitStatus(c, child, id, "stop", "complete")
		parent, _, err := c.API.Jobs().Info("nightly", nil)
		harness.Must(t, err)
		expect(t, "the parent is stopped", *parent.Stop, false)
	})

	scenario(t, c, "stop the extra of two copies", func(t *testing.T, c *harness.Cluster) {
		// A canary shares its name with the copy that it is to replace.
		job := sandbox.Job{Name: "twice", Edit: func(j *api.Job) { j.TaskGroups[0].Update.Canary = new(1) }}
		keep := deploy(c, job)
		defer stopJobs(c, job)
		job.Env = map[string]string{"RELEASE": "second"}
		c.Submit(job)
		extra := c.AwaitRunning(job, 2)[1]
		d := newOperator(t, c.Addr, "")
		wrongWay := d.plan(actions.StopDuplicate{Alloc: keep.ID, Keep: extra.ID})
		d.run(d.plan(actions.StopDuplicate{Alloc: extra.ID, Keep: keep.ID}), actions.Verified)
		awaitStatus(c, job, extra.ID, "stop", "complete")
		expectText(t, d.run(wrongWay, actions.Halted).Summary, "the copy to be kept is no longer running")
		awaitStatus(c, job, keep.ID, "run", "running")
	})

	scenario(t, c, "resume the broker", func(t *testing.T, c *harness.Cluster) {
		settings := &api.SchedulerConfiguration{SchedulerAlgorithm: api.SchedulerAlgorithmSpread, MemoryOversubscriptionEnabled: true, PauseEvalBroker: true}
		_, _, err := c.API.Operator().SchedulerSetConfiguration(settings, nil)
		harness.Must(t, err)
		job := sandbox.Job{Name: "queued"}
		c.Submit(job)
		d := newOperator(t, c.Addr, "")
		d.run(d.fix(rules.ResumeBroker), actions.Verified)
		c.AwaitRunning(job, 1)
		now, _, err := c.API.Operator().SchedulerGetConfiguration(nil)
		harness.Must(t, err)
		expect(t, "the algorithm", now.SchedulerConfig.SchedulerAlgorithm, api.SchedulerAlgorithmSpread)
		expect(t, "oversubscription", now.SchedulerConfig.MemoryOversubscriptionEnabled, true)
	})
}
