package diagnosis_test

import (
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

func TestDeploymentsAndSchedules(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: sandbox.Clients(1)})
	s.story("canary waits", canaryAwaitsPromotion)
	s.story("canary has no host", canaryHasNoHost)
	s.story("paused", pausedDeployment)
	s.story("failed", failedDeployment)
	s.story("failed unplaced", unplacedDeploymentFails)
	s.story("periodic", childHoldsBackLaunches)
	s.story("periodic-failing", everyLaunchFails)
}

func withCanary(g *api.TaskGroup) { g.Update.Canary = new(1) }

func canaryAwaitsPromotion(s *scene) {
	job := s.job(slowToStop("search"))
	job.Edit = editGroup(withCanary)
	s.Deploy(job)
	job.Script = ""
	s.Submit(job)
	f := s.see(rules.DeploymentStuck, "await promotion", `"severity":"info"`)
	s.apply(f, "nomad deployment promote")
	// The promoted canary shares its name with the old copy until that has gone.
	s.see(rules.Stopping, "search")
	s.seeClear(rules.DeploymentStuck, rules.DuplicateAlloc)
}

func canaryHasNoHost(s *scene) {
	job := s.job(sandbox.Job{Name: "proxy", Edit: func(job *api.Job) {
		withCanary(job.TaskGroups[0])
		job.Constrain(api.NewConstraint("", "distinct_hosts", "true"))
	}})
	s.Deploy(job)
	job.Env = map[string]string{"RELEASE": "2"}
	s.Submit(job)
	s.seeOnly(rules.PlacementBlocked, symptoms(rules.DeploymentStuck), "new version", "distinct_hosts")
	s.see(rules.DeploymentStuck, "canary", "distinct_hosts")
	job.Edit = nil
	s.Submit(job)
	s.seeClear(rules.PlacementBlocked, rules.DeploymentStuck)
}

func pausedDeployment(s *scene) {
	job := s.job(sandbox.Job{Name: "billing", Template: `{{ with nomadVar "nomad/jobs/billing" }}{{ .KEY }}{{ end }}`})
	s.Submit(job)
	pending := s.see(rules.StuckPending, "template")
	deployment, _, err := s.API.Jobs().LatestDeployment(job.Name, sandbox.Query(s.Context(), s.namespace))
	harness.Must(s.t, err)
	s.shell("nomad deployment pause -namespace " + s.namespace + " " + deployment.ID)
	s.apply(pending, "nomad var put")
	s.apply(s.seeOnly(rules.DeploymentStuck, nil, "billing", "paused"), "nomad deployment resume")
	s.seeClear(rules.DeploymentStuck)
}

func failedDeployment(s *scene) {
	job := s.job(sandbox.Job{Name: "checkout", Restart: sandbox.NoRestarts(), Edit: editGroup(func(g *api.TaskGroup) {
		g.Update.ProgressDeadline = new(time.Duration(0))
	})})
	s.Deploy(job)
	job.Script = sandbox.Crash(0, 9, "bad flag")
	s.Submit(job)
	f := s.seeOnly(rules.DeploymentStuck, symptoms(rules.BelowCount), "checkout", "version 1", "failed", "exit 9")
	if f.Severity != rules.Critical {
		s.t.Errorf("nothing runs, yet the finding is %s", f.Severity)
	}
	s.apply(f, "nomad job revert")
	s.seeClear(rules.DeploymentStuck, rules.BelowCount)
}

// The lack of room stays the cause after the deployment has given up on it.
func unplacedDeploymentFails(s *scene) {
	job := s.job(sandbox.Job{Name: "cache", MemoryMB: 9000})
	s.Submit(job)
	s.AwaitBlocked(job)
	s.shell("nomad deployment fail -namespace " + s.namespace + " " + s.see(rules.DeploymentStuck).Subject.ID + " || true")
	s.see(rules.PlacementBlocked, "its deployment is failed")
	s.seeOnly(rules.PlacementBlocked, symptoms(rules.BelowCount, rules.DeploymentStuck), "9000 MB of memory")
	s.Stop(job)
	s.seeClear(rules.PlacementBlocked)
}

func childHoldsBackLaunches(s *scene) {
	s.Submit(s.job(sandbox.Job{
		Name: "report", Type: "batch", Script: "[ -e $SHARED/report-cured ] || exec sleep 86400",
		Edit: func(job *api.Job) {
			job.Periodic = &api.PeriodicConfig{Spec: new("*/3 * * * * * *"), ProhibitOverlap: new(true), TimeZone: new("Asia/Kolkata")}
		},
	}))
	f := s.seeOnly(rules.PeriodicSkipped, nil, "report", "prohibit_overlap", "report/periodic-", "still running")
	s.touch("report-cured")
	s.apply(f, "nomad job stop")
	s.seeClear(rules.PeriodicSkipped)
}

func everyLaunchFails(s *scene) {
	job := s.job(sandbox.Job{
		Name: "backup", Type: "batch", Script: "[ -e $SHARED/backup-cured ] || exit 7",
		Restart: sandbox.NoRestarts(), Reschedule: sandbox.NoRescheduling(),
		Edit: func(job *api.Job) { job.Periodic = &api.PeriodicConfig{Spec: new("*/3 * * * * * *")} },
	})
	s.Submit(job)
	s.see(rules.PeriodicFailing, "backup", "launches failed", "exit 7")
	s.touch("backup-cured")
	s.seeClear(rules.PeriodicFailing)
	s.Stop(job)
}
