package jobs

import (
	"os"
	"path/filepath"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

const rerunOfChild = "`rerun` of a dispatched run"

func (s *scene) expectFile(name, want string) {
	s.t.Helper()
	got, err := os.ReadFile(filepath.Join(s.SharedDir, name))
	harness.Must(s.t, err)
	if string(got) != want {
		s.t.Fatalf("%s holds %q, want %q", name, got, want)
	}
}

func (s *scene) awaitDead(id string) {
	s.t.Helper()
	s.AwaitAllocs(sandbox.Job{Name: id}, "an end", func(allocs sandbox.Allocs) bool {
		return len(allocs.WithStatus("run", "failed"))+len(allocs.WithStatus("run", "complete")) > 0
	})
}

func rerunBatchStory(s *scene) {
	job := sandbox.Job{
		Name: "report", Type: "batch", Restart: sandbox.NoRestarts(), Reschedule: sandbox.NoRescheduling(),
		Script: `printf x >> "$SHARED/report"; [ "$(cat "$SHARED/report")" = xxx ] || exit 7`,
	}
	s.Submit(job)
	s.awaitDead("report")
	d := s.allowedTo("`rerun` of a batch job")
	d.Run("rerun", "report", "-yes").Expect(1, "failed on c1", "7")
	s.expectFile("report", "xx")
	d.Run("rerun", "report", "-yes").Expect(0, "report completed")
	s.expectFile("report", "xxx")
}

func rerunDispatchStory(s *scene) {
	s.Submit(sandbox.Job{
		Name: "mail", Type: "batch", Meta: map[string]string{"team": "ops"},
		Script: `echo "$NOMAD_META_to $(cat "$NOMAD_TASK_DIR/body")" >> "$SHARED/mail"`,
		Edit: func(j *api.Job) {
			j.ParameterizedJob = &api.ParameterizedJobConfig{Payload: "required", MetaRequired: []string{"to"}}
			j.TaskGroups[0].Tasks[0].DispatchPayload = &api.DispatchPayloadConfig{File: "body"}
		},
	})
	run, _, err := s.API.Jobs().Dispatch("mail", map[string]string{"to": "ann"}, []byte("hello"), "", nil)
	harness.Must(s.t, err)
	s.awaitDead(run.DispatchedJobID)
	d := s.allowedTo(rerunOfChild)
	d.Run("rerun", "mail", "-yes").Expect(1, "choose one of its runs", run.DispatchedJobID)
	d.Run("rerun", run.DispatchedJobID, "-yes").Expect(0, "completed")
	s.expectFile("mail", "ann hello\nann hello\n")
}

func launchStory(s *scene) {
	s.Submit(sandbox.Job{
		Name: "backup", Type: "batch",
		Edit: func(j *api.Job) {
			j.Periodic = &api.PeriodicConfig{Spec: new("0 0 29 2 *"), SpecType: new("cron"), ProhibitOverlap: new(true)}
		},
	})
	d := s.allowedTo(rerunOfChild)
	d.Run("rerun", "backup", "-detach", "-yes").Expect(0, "has started")
	d.Run("rerun", "backup", "-detach", "-yes").Expect(1, "prohibit_overlap")
	runs, _, err := s.API.Jobs().PrefixList("backup/")
	harness.Must(s.t, err)
	if len(runs) != 1 || len(s.Allocs(sandbox.Job{Name: runs[0].ID}).Running()) != 1 {
		s.t.Fatalf("want one launch that runs, and there are %d", len(runs))
	}
	s.allowedTo("`stop`").Run("stop", runs[0].ID, "-yes").Expect(0, "what it has done is lost")
}

func rerunSysbatchStory(s *scene) {
	s.Submit(sandbox.Job{Name: "sweep", Type: "sysbatch", Script: `printf x >> "$SHARED/sweep"`})
	s.awaitDead("sweep")
	s.allowedTo("`rerun` of a batch job").Run("rerun", "sweep", "-yes").Expect(0, "sweep completed")
	s.expectFile("sweep", "xx")
}
