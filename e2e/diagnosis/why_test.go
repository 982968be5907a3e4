package diagnosis_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

func TestFailedRunsChangesAndLogs(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: sandbox.DefaultClients(1), ACL: true})
	s.runInNamespace("migration", migrationFailsForGood)
	s.runInNamespace("dispatch", dispatchedRunsFail)
	s.runInNamespace("story", whyTellsTheStory)
}

func printsAll(texts ...string) func(harness.Result) bool {
	return func(r harness.Result) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(r.Stdout, text) })
	}
}

func migrationFailsForGood(s *scene) {
	job := s.job(sandbox.Job{
		Name: "migrate", Type: "batch", Restart: sandbox.NoRestarts(),
		Script: "[ -e $SHARED/column-dropped ] || { echo the column exists already >&2; exit 1; }",
		Reschedule: &api.ReschedulePolicy{
			Attempts: new(1), Unlimited: new(false), Interval: new(24 * time.Hour), Delay: new(5 * time.Second), DelayFunction: new("constant"),
		},
	})
	s.Submit(job)
	f := s.awaitOnlyProblem(rules.BatchFailed, nil, "migrate", "exit 1", "(stderr): the column exists already")
	if allocs := s.Allocs(job); len(allocs) != 2 {
		s.t.Errorf("it was reported after %d tries of 2", len(allocs))
	}
	s.touch("column-dropped")
	s.applyFix(f, "nomad job eval -force-reschedule")
	s.drover.RunUntil(printsAll("1 complete"), "why", "migrate").Expect(0, "no findings")
}

func dispatchedRunsFail(s *scene) {
	s.Submit(s.job(sandbox.Job{
		Name: "render", Type: "batch", Restart: sandbox.NoRestarts(), Reschedule: sandbox.NoRescheduling(),
		Script: "[ -e $SHARED/fonts ] || { echo no fonts; exit 4; }",
		Edit:   func(job *api.Job) { job.ParameterizedJob = &api.ParameterizedJobConfig{} },
	}))
	dispatch := "nomad job dispatch -detach -namespace " + s.namespace + " render"
	s.shell(dispatch + " && " + dispatch)
	f := s.awaitOnlyProblem(rules.BatchFailed, nil, "2 runs failed: exit 4", "(stdout): no fonts")
	if log := s.applyFix(f, "nomad alloc logs"); !strings.Contains(log, "no fonts") {
		s.t.Errorf("the offered log is %q, want stdout", log)
	}
	s.touch("fonts")
	s.shell(dispatch)
	s.awaitClear(rules.BatchFailed)
}

func whyTellsTheStory(s *scene) {
	job := s.job(sandbox.Job{
		Name: "orders", Restart: sandbox.RestartForever(),
		Env: map[string]string{"DB_POOL": "plenty", "DB_PASSWORD": "first-word"},
		Script: `[ $DB_POOL = none ] || exec sleep 86400
			printf 'panic: no pool, password=%s\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:12\n' $DB_PASSWORD; exit 2`,
	})
	s.Deploy(job)
	reader := s.CreateToken("reader", `namespace "story" { capabilities = ["list-jobs", "read-job"] }
		node { policy = "read" }`)
	withoutLogs := s.drover.With("NOMAD_TOKEN=" + reader.SecretID)
	withoutLogs.Run("why", "orders").Expect(0, "OK: job orders@story: 1 of 1 serving; no findings").ExpectNone("read-logs")
	s.drover.Run("why", "c1").ExpectNone("drover:")
	s.drover.Run("why", "order", "-json").Expect(3, "matches order", `"status": "unknown"`)
	s.drover.Run("__complete", "--", "why", "or").Expect(0, "orders")

	job.Env = map[string]string{"DB_POOL": "none", "DB_PASSWORD": "second-word"}
	s.Submit(job)
	const line = "panic: no pool, password=[hidden]"
	s.awaitOnlyProblem(rules.RestartLoop, nil, "v1 (by token", "changed Env[DB_PASSWORD] and Env[DB_POOL]", line)

	s.drover.With("NOMAD_NAMESPACE=").RunUntil(printsAll("CRITICAL: job orders@story", "began:", line), "why", "orders@story", "-grace", "0s").
		Expect(2, "drover revert orders@story").ExpectNone("plenty", "-word")
	s.drover.RunUntil(printsAll("app.main.Env[DB_POOL]", line), "why", "orders.app[0]", "-grace", "0s", "-json").ExpectNone("plenty", "-word")
	s.drover.Run("why", "orders", "-ignore", "restart-loop,deployment-stuck,below-count").Expect(0, "hidden by -ignore")
	withoutLogs.RunUntil(printsAll("CRITICAL", "unchecked:", "read-logs"), "why", "orders", "-grace", "0s").Expect(2)

	screen := s.drover.Open(80, 24, "why", "orders", "-grace", "0s")
	screen.Await("job orders", "Env[DB_POOL]: plenty => none", "Env[DB_PASSWORD]: edited, [hidden]", "drover revert orders@story")
	screen.Wait()
}
