package diagnosis_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/rules"
	"drover/sandbox"
)

func TestAllocationsThatDoNotStartOrStop(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	s.runInNamespace("slow stop", slowStopHoldsTwoUpdates)
	s.runInNamespace("group delay", groupDelayCountsDown)
	s.runInNamespace("frozen executor", frozenExecutorIsOverdue)
	s.runInNamespace("missing variable", templateLacksVariable)
	s.runInNamespace("hung prestart", prestartNeverEnds)
	s.runInNamespace("crash loop", newVersionCrashes)
	s.runInNamespace("gave up", reschedulesRunOut)
	s.runInNamespace("purged alive", purgeLeavesGhost)
}

func slowStopHoldsTwoUpdates(s *scene) {
	job := s.job(slowToStop("archiver"))
	s.Deploy(job)
	for _, release := range []string{"2", "3"} {
		job.Script, job.Env = "", map[string]string{"RELEASE": release}
		s.Submit(job)
		s.awaitFinding(rules.StuckPending)
	}
	s.AwaitAllocs(job, "a copy of each version", func(l sandbox.Allocs) bool { return len(l) == 3 })
	f := s.awaitOnlyProblem(rules.StuckPending, symptoms(rules.Stopping), "archiver", "kill_timeout of 30m", "its job was updated")
	s.applyFix(f, "nomad alloc signal -s SIGKILL")
	s.awaitClear(rules.Stopping, rules.StuckPending)
}

func groupDelayCountsDown(s *scene) {
	job := s.job(sandbox.Job{Name: "edge", Service: "edge", Edit: editGroup(func(g *api.TaskGroup) { g.ShutdownDelay = new(20 * time.Minute) })})
	s.Deploy(job)
	job.Env, job.Edit = map[string]string{"RELEASE": "2"}, nil
	s.Submit(job)
	f := s.awaitOnlyProblem(rules.StuckPending, symptoms(rules.Stopping), "group's shutdown_delay of 20m")
	s.applyFix(f, "nomad operator api -X PUT '/v1/allocation/")
	s.awaitClear(rules.Stopping, rules.StopOverdue)
}

func frozenExecutorIsOverdue(s *scene) {
	// The task suspends its own executor until the test lets it go on.
	script := `until [ -e $SHARED/freeze ]; do sleep 0.1; done; kill -STOP $PPID; touch $SHARED/frozen
		until [ -e $SHARED/thaw ]; do sleep 0.1; done; kill -CONT $PPID; exec sleep 86400`
	job := s.job(sandbox.Job{Name: "gateway", Script: script, KillTimeout: time.Second})
	s.Deploy(job)
	s.touch("freeze")
	s.shell("until [ -e " + s.SharedDir + "/frozen ]; do sleep 0.1; done")
	s.Stop(job)
	s.awaitOnlyProblem(rules.StopOverdue, nil, "gateway", "c1", "kill_timeout of 1s", "its job was stopped")
	s.touch("thaw")
	s.awaitClear(rules.StopOverdue, rules.Stopping)
}

func templateLacksVariable(s *scene) {
	s.Submit(s.job(sandbox.Job{Name: "invoices", Template: `{{ with nomadVar "nomad/jobs/invoices" }}{{ .KEY }}{{ end }}`}))
	f := s.awaitOnlyProblem(rules.StuckPending, symptoms(rules.BelowCount), "template", "nomad/jobs/invoices")
	s.applyFix(f, "nomad var put")
	s.awaitClear(rules.StuckPending)
}

func prestartNeverEnds(s *scene) {
	s.Submit(s.job(sandbox.Job{Name: "shop", Tasks: []sandbox.Task{
		{Name: "await-db", Hook: "prestart", Script: "echo no database yet >&2; until [ -e $SHARED/db ]; do sleep 0.1; done"}, {},
	}}))
	f := s.awaitOnlyProblem(rules.StuckPending, symptoms(rules.BelowCount), "prestart task await-db")
	if log := s.applyFix(f, "nomad alloc logs -stderr"); !strings.Contains(log, "no database yet") {
		s.t.Errorf("the offered log is %q, want the prestart task's", log)
	}
	s.touch("db")
	s.awaitClear(rules.StuckPending)
}

func newVersionCrashes(s *scene) {
	job := s.job(sandbox.Job{Name: "orders", Restart: sandbox.RestartForever()})
	s.Deploy(job)
	job.Script = sandbox.CrashScript(0, 3, "cannot reach the database")
	s.Submit(job)
	f := s.awaitOnlyProblem(rules.RestartLoop, symptoms(rules.DeploymentStuck), "orders", "exit 3", "never move", "began with version 1")
	if f.Severity != rules.Critical {
		s.t.Errorf("the only copy loops, yet the finding is %s", f.Severity)
	}
	s.applyFix(f, "nomad job revert")
	s.awaitClear(rules.RestartLoop)
}

func reschedulesRunOut(s *scene) {
	job := s.job(sandbox.Job{
		Name: "mailer", Restart: sandbox.NoRestarts(),
		Script:     "until [ -e $SHARED/relay-down ] && [ ! -e $SHARED/relay-up ]; do sleep 0.1; done; exit 78",
		Reschedule: &api.ReschedulePolicy{Attempts: new(1), Unlimited: new(false), Interval: new(24 * time.Hour), Delay: new(5 * time.Second), DelayFunction: new("constant")},
	})
	s.Deploy(job)
	s.touch("relay-down")
	f := s.awaitOnlyProblem(rules.BelowCount, nil, "mailer", "exit 78", "attempts are used up")
	s.touch("relay-up")
	s.applyFix(f, "nomad job eval -force-reschedule")
	s.awaitClear(rules.BelowCount)
}

func purgeLeavesGhost(s *scene) {
	job := s.job(sandbox.Job{Name: "ticker", Script: sandbox.IgnoreSignalsScript, KillTimeout: 8 * time.Second})
	s.Deploy(job)
	watcher := s.drover.Start("check", "-watch", "-grace", "0s")
	watcher.Await("watching")
	s.shell("nomad job stop -detach -purge -namespace " + s.namespace + " ticker")
	// Older servers keep a purged job's allocations until they have stopped.
	if !s.NomadIsAtLeast("1.9") {
		watcher.Await("opened info stopping ticker.app[0]", "cleared info stopping")
		return
	}
	watcher.Await("opened warning ghost-alloc ticker.app[0]", "may still run on c1", "changed info ghost-alloc")
}
