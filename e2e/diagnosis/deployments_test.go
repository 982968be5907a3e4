package diagnosis_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

func TestDeploymentsAndSchedules(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	s.runInNamespace("canary waits", canaryAwaitsPromotion)
	s.runInNamespace("canary has no host", canaryHasNoHost)
	s.runInNamespace("paused", pausedDeployment)
	s.runInNamespace("failed", failedDeployment)
	s.runInNamespace("failed unplaced", unplacedDeploymentFails)
	s.runInNamespace("periodic", childHoldsBackLaunches)
	s.runInNamespace("periodic-failing", everyLaunchFails)
}

func withCanary(g *api.TaskGroup) { g.Update.Canary = new(1) }

func canaryAwaitsPromotion(s *scene) {
	job := s.job(slowToStop("search"))
	job.Edit = editGroup(withCanary)
	s.Deploy(job)
	job.Script = ""
	s.Submit(job)
	f := s.awaitFinding(rules.DeploymentStuck, "await promotion", `"severity":"info"`)
	s.applyFix(f, "nomad deployment promote")
	// The promoted canary shares its name with the old copy until that has gone.
	s.awaitFinding(rules.Stopping, "search")
	s.awaitClear(rules.DeploymentStuck, rules.DuplicateAlloc)
}

func canaryHasNoHost(s *scene) {
	job := s.job(sandbox.Job{Name: "proxy", Edit: func(job *api.Job) {
		withCanary(job.TaskGroups[0])
		job.Constrain(api.NewConstraint("", "distinct_hosts", "true"))
	}})
	s.Deploy(job)
	job.Env = map[string]string{"RELEASE": "2"}
	s.Submit(job)
	s.awaitOnlyProblem(rules.PlacementBlocked, symptoms(rules.DeploymentStuck), "new version", "distinct_hosts")
	s.awaitFinding(rules.DeploymentStuck, "canary", "distinct_hosts")
	job.Edit = nil
	s.Submit(job)
	s.awaitClear(rules.PlacementBlocked, rules.DeploymentStuck)
}

func pausedDeployment(s *scene) {
	job := s.job(sandbox.Job{Name: "billing", Template: `{{ with nomadVar "nomad/jobs/billing" }}{{ .KEY }}{{ end }}`})
	// Nomad completes even a paused deployment once its copies are healthy.
	job.Edit = editGroup(func(g *api.TaskGroup) { g.Update.MinHealthyTime = new(time.Hour) })
	s.Submit(job)
	pending := s.awaitFinding(rules.StuckPending, "template")
	deployment, _, err := s.API.Jobs().LatestDeployment(job.Name, sandbox.QueryOptions(s.Context(), s.namespace))
	harness.Must(s.t, err)
	s.shell("nomad deployment pause -namespace " + s.namespace + " " + deployment.ID)
	s.applyFix(pending, "nomad var put")
	f := s.awaitOnlyProblem(rules.DeploymentStuck, nil, "billing", "paused")
	f.Fix.Command = strings.Replace(f.Fix.Command, " resume ", " resume -detach ", 1)
	s.applyFix(f, "nomad deployment resume")
	s.awaitClear(rules.DeploymentStuck)
}

func failedDeployment(s *scene) {
	job := s.job(sandbox.Job{Name: "checkout", Restart: sandbox.NoRestarts(), Edit: editGroup(func(g *api.TaskGroup) {
		g.Update.ProgressDeadline = new(time.Duration(0))
	})})
	s.Deploy(job)
	job.Script = sandbox.CrashScript(0, 9, "bad flag")
	s.Submit(job)
	f := s.awaitOnlyProblem(rules.DeploymentStuck, symptoms(rules.BelowCount), "checkout", "version 1", "failed", "exit 9")
	if f.Severity != rules.Critical {
		s.t.Errorf("nothing runs, yet the finding is %s", f.Severity)
	}
	s.applyFix(f, "nomad job revert")
	s.awaitClear(rules.DeploymentStuck, rules.BelowCount)
}

// The lack of room stays the cause after the deployment has given up on it.
func unplacedDeploymentFails(s *scene) {
	job := s.job(sandbox.Job{Name: "cache", MemoryMB: 9000})
	s.Submit(job)
	s.AwaitBlocked(job)
	s.shell("nomad deployment fail -namespace " + s.namespace + " " + s.awaitFinding(rules.DeploymentStuck).Subject.ID + " || true")
	s.awaitFinding(rules.PlacementBlocked, "its deployment is failed")
	s.awaitOnlyProblem(rules.PlacementBlocked, symptoms(rules.BelowCount, rules.DeploymentStuck), "9000 MB of memory")
	s.Stop(job)
	s.awaitClear(rules.PlacementBlocked)
}

func childHoldsBackLaunches(s *scene) {
	s.Submit(s.job(sandbox.Job{
		Name: "report", Type: "batch", Script: "[ -e $SHARED/report-cured ] || exec sleep 86400",
		Edit: func(job *api.Job) {
			job.Periodic = &api.PeriodicConfig{Spec: new("*/3 * * * * * *"), ProhibitOverlap: new(true), TimeZone: new("Asia/Kolkata")}
		},
	}))
	f := s.awaitOnlyProblem(rules.PeriodicSkipped, nil, "report", "prohibit_overlap", "report/periodic-", "still running")
	s.touch("report-cured")
	s.applyFix(f, "nomad job stop")
	s.awaitClear(rules.PeriodicSkipped)
}

func everyLaunchFails(s *scene) {
	job := s.job(sandbox.Job{
		Name: "backup", Type: "batch", Script: "[ -e $SHARED/backup-cured ] || exit 7",
		Restart: sandbox.NoRestarts(), Reschedule: sandbox.NoRescheduling(),
		Edit: func(job *api.Job) { job.Periodic = &api.PeriodicConfig{Spec: new("*/3 * * * * * *")} },
	})
	s.Submit(job)
	s.awaitFinding(rules.PeriodicFailing, "backup", "launches failed", "exit 7")
	s.touch("backup-cured")
	s.awaitClear(rules.PeriodicFailing)
	s.Stop(job)
}
