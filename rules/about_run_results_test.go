package rules

import (
	"fmt"
	"testing"

	"drover/cluster"
)

func TestTheResultOfARun(t *testing.T) {
	for name, c := range map[string]struct {
		setup func(*world, *cluster.Job)
		want  RunResult
	}{
		"all complete": {func(w *world, j *cluster.Job) { end(w.run(j, 0, w.c1), hour); end(w.run(j, 1, w.c1), hour) }, RunSucceeded},
		"one failed":   {func(w *world, j *cluster.Job) { crash(w.run(j, 0, w.c1), hour, 1); end(w.run(j, 1, w.c1), minute) }, RunFailed},
		"a retry completed": {
			func(w *world, j *cluster.Job) { crash(w.run(j, 0, w.c1), hour, 1); end(w.run(j, 0, w.c1), minute) }, RunSucceeded,
		},
		"a retry is due": {
			func(w *world, j *cluster.Job) { j.Status = cluster.JobPending; crash(w.run(j, 0, w.c1), minute, 1) }, RunRetrying,
		},
		"one is still running": {
			func(w *world, j *cluster.Job) {
				j.Status = cluster.JobRunning
				end(w.run(j, 0, w.c1), hour)
				w.run(j, 1, w.c1)
			}, RunRunning,
		},
		"one has no room": {
			func(w *world, j *cluster.Job) {
				j.Status = cluster.JobPending
				end(w.run(j, 0, w.c1), hour)
				w.block(j, hour)
			}, RunWaiting,
		},
		"stopped half way": {func(w *world, j *cluster.Job) { j.Stop = true; end(stop(w.run(j, 0, w.c1), hour), hour) }, RunStopped},
		"lost":             {func(w *world, j *cluster.Job) { stop(w.run(j, 0, w.c1), hour).ClientStatus = cluster.ClientLost }, RunLost},
		"timed out": {
			func(w *world, j *cluster.Job) {
				end(w.run(j, 0, w.c1), hour).ClientDescription = "exceeded max_run_duration"
			}, RunFailed,
		},
		"its allocations were collected": {func(*world, *cluster.Job) {}, RunEnded},
	} {
		w := newWorld()
		job := w.job("import", cluster.BatchJob, 2, 64)
		job.Status = cluster.JobDead
		c.setup(w, job)
		runs := RunsOf(w.snapshot(), job, w.now)
		run := runs.LastEnded
		if job.Status != cluster.JobDead {
			run = runs.NewestActive
		}
		if run.Result != c.want {
			t.Errorf("%s: it reads %s, want %s", name, run.Result, c.want)
		}
	}
}

func TestAParentsRunsAreItsOwn(t *testing.T) {
	w := newWorld()
	parent := w.job("mail", cluster.BatchJob, 1, 64)
	parent.Parameterized = true
	dispatch := func(prefix string, status cluster.JobStatus) *cluster.Job {
		run := w.job(fmt.Sprintf("mail/dispatch-%s-1-0a", prefix), cluster.BatchJob, 1, 64)
		run.ParentID = parent.ID
		run.Status = status
		return run
	}
	dispatch("z", cluster.JobDead)
	ended := dispatch("b", cluster.JobDead)
	dispatch("y", cluster.JobRunning)
	active := dispatch("a", cluster.JobPending)
	dispatch("c", cluster.JobDead).Namespace = "prod"
	dispatch("d", cluster.JobDead).ParentID = ""
	runs := RunsOf(w.snapshot(), parent, w.now)
	if runs.LastEnded.Job != ended || runs.NewestActive.Job != active || runs.ActiveCount != 2 {
		t.Errorf("%s ended last, and %s is the newest of %d", runs.LastEnded.Job.ID, runs.NewestActive.Job.ID, runs.ActiveCount)
	}
}
