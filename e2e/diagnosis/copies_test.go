package diagnosis_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

func TestCopiesThatDoNotServe(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	s.runInNamespace("outage", outageOpensOnceAndClearsOnce)
	s.runInNamespace("hung copy", runningCopyFailsItsCheck)
	s.runInNamespace("sick canary", canaryFailsItsCheck)
	s.runInNamespace("wrong port", checkAsksAnotherPort)
	s.runInNamespace("rollback", rollbackAwaitsPromotion)
	s.runInNamespace("sidecar", oneShotTaskIsASidecar)
	s.runInNamespace("short grace", graceIsShorterThanTheStart)
}

// checked is a service that answers its check, once it has slept for startDelay.
func checked(name, startDelay string) sandbox.Job {
	return sandbox.Job{Name: name, Service: name, HTTPCheckPath: "/", Script: "sleep " + startDelay + "; " + sandbox.HTTPServerScript}
}

// quickRescheduling has the shortest delay that Nomad allows.
func quickRescheduling() *api.ReschedulePolicy {
	return &api.ReschedulePolicy{Unlimited: new(true), Delay: new(5 * time.Second), DelayFunction: new("constant")}
}

func outageOpensOnceAndClearsOnce(s *scene) {
	s.Deploy(s.job(sandbox.Job{
		Name:       "orders",
		Script:     "until [ -e $SHARED/db-down ] && [ ! -e $SHARED/db-up ]; do sleep 0.1; done; exit 3",
		Restart:    &api.RestartPolicy{Attempts: new(3), Interval: new(time.Hour), Delay: new(time.Second), Mode: new("fail")},
		Reschedule: quickRescheduling(),
	}))
	watcher := s.drover.Start("check", "-watch", "-json", "-grace", "0s", "-ignore", "scheduler-backlog")
	watcher.Await("watching")
	s.touch("db-down")
	watcher.Await(`"severity":"critical"`)
	s.AwaitAllocs(s.job(sandbox.Job{Name: "orders"}), "a failed copy", func(l sandbox.Allocs) bool {
		return slices.ContainsFunc(l, func(a *api.AllocationListStub) bool { return a.ClientStatus == "failed" })
	})
	s.touch("db-up")
	watcher.Await(`"event":"cleared"`)
	watcher.Signal(os.Interrupt)

	var events, ids []string
	for line := range strings.Lines(watcher.Wait().Expect(0).Stdout) {
		var got struct{ Event, ID string }
		harness.Must(s.t, json.Unmarshal([]byte(line), &got))
		if strings.Contains(line, "orders") && got.Event != "updated" {
			events = append(events, got.Event)
			ids = append(ids, got.ID)
		}
	}
	if !slices.Equal(events, []string{"opened", "cleared"}) || ids[0] != ids[1] {
		s.t.Errorf("want one opening and one clearing of one ID, got:\n%s", watcher.Stdout())
	}
}

func runningCopyFailsItsCheck(s *scene) {
	job := s.job(checked("storefront", "0"))
	s.Deploy(job)
	harness.Must(s.t, s.SetHTTPFailing(s.Allocs(job)[0].ID, true))
	f := s.awaitOnlyProblem(rules.CheckFailing, nil, "0 of 1 serve", "check ready", "503", "out of order")
	s.drover.Run("check").Expect(2, "CRITICAL: check-failing storefront")
	s.applyFix(f, "nomad alloc stop")
	s.AwaitAllocs(job, "a replacement", func(l sandbox.Allocs) bool { return len(l) == 2 && len(l.Running()) == 1 })
	s.awaitClear(rules.CheckFailing)
}

func canaryFailsItsCheck(s *scene) {
	job := s.job(checked("search", "0"))
	job.Edit = editGroup(withCanary)
	s.Deploy(job)
	job.Env = map[string]string{"RELEASE": "2"}
	s.Submit(job)
	s.awaitFinding(rules.DeploymentStuck, "await promotion")
	canaries := s.Allocs(job).Where(func(a *api.AllocationListStub) bool { return a.JobVersion == 1 })
	harness.Must(s.t, s.SetHTTPFailing(canaries[0].ID, true))
	f := s.awaitOnlyProblem(rules.CheckFailing, symptoms(rules.DeploymentStuck), "the canary", "503")
	s.drover.Run("check").Expect(1).ExpectNone("promote")
	s.shell(strings.Replace(f.Fix.Command, "deployment fail", "deployment fail -detach", 1))
	s.applyFix(s.awaitOnlyProblem(rules.DeploymentStuck, nil, "failed"), "nomad job revert")
	s.awaitClear(rules.CheckFailing, rules.DeploymentStuck)
}

func checkAsksAnotherPort(s *scene) {
	job := s.job(checked("profile", "0"))
	s.Deploy(job)
	job.Edit = editGroup(func(g *api.TaskGroup) {
		g.Networks[0].DynamicPorts = append(g.Networks[0].DynamicPorts, api.Port{Label: "admin"})
		g.Services[0].Checks[0].PortLabel = "admin"
		g.Update.HealthyDeadline = new(6 * time.Second)
		g.Update.ProgressDeadline = new(7 * time.Second)
	})
	s.Submit(job)
	s.awaitFinding(rules.DeploymentStuck, "version 1 failed")
	f := s.awaitOnlyProblem(rules.CheckFailing, symptoms(rules.DeploymentStuck), "is refused", `port = \"admin\"`)
	s.applyFix(f, "nomad job revert")
	s.awaitClear(rules.CheckFailing, rules.DeploymentStuck)
}

func rollbackAwaitsPromotion(s *scene) {
	job := s.job(sandbox.Job{Name: "checkout", Count: 2, Edit: editGroup(func(g *api.TaskGroup) {
		withCanary(g)
		g.Update.AutoRevert = new(true)
	})})
	s.Deploy(job)
	// Only the canary, which has index 0, gets past its prestart task.
	job.Tasks = []sandbox.Task{{Name: "gate", Hook: "prestart", Script: "[ $NOMAD_ALLOC_INDEX = 0 ] || exec sleep 86400"}, {}}
	s.Submit(job)
	bad := s.awaitFinding(rules.DeploymentStuck, "await promotion").Subject.ID
	s.shell("nomad deployment promote -detach -namespace " + s.namespace + " " + bad)
	s.shell("nomad deployment fail -detach -namespace " + s.namespace + " " + bad)
	f := s.awaitFinding(rules.DeploymentStuck, "its rollback awaits promotion", "of version 1 still run", `"severity":"warning"`)
	s.applyFix(f, "nomad deployment promote")
	s.awaitClear(rules.DeploymentStuck)
}

func oneShotTaskIsASidecar(s *scene) {
	job := s.job(sandbox.Job{
		Name: "cache", Restart: sandbox.NoRestarts(), Reschedule: quickRescheduling(),
		Tasks: []sandbox.Task{{Name: "warmup", Hook: "prestart", Sidecar: true, Script: "sleep 0.5"}, {}},
	})
	s.Submit(job)
	s.awaitFinding(rules.BelowCount, "task warmup finishes", "set sidecar = false")
	job.Tasks[0].Sidecar = false
	s.Deploy(job)
	s.awaitClear(rules.BelowCount)
}

func graceIsShorterThanTheStart(s *scene) {
	withGrace := func(grace time.Duration) func(*api.Job) {
		return editGroup(func(g *api.TaskGroup) {
			g.Services[0].Checks[0].CheckRestart = &api.CheckRestart{Limit: 1, Grace: &grace}
		})
	}
	job := s.job(checked("ledger", "5"))
	job.Restart = sandbox.RestartForever()
	job.Edit = withGrace(time.Second)
	s.Submit(job)
	s.awaitFinding(rules.BelowCount, `grace = \"1s\"`, "raise the check_restart grace")
	job.Edit = withGrace(time.Minute)
	job.Env = map[string]string{"RELEASE": "2"}
	s.Deploy(job)
	s.awaitClear(rules.BelowCount, rules.CheckFailing)
}
