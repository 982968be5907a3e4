package rules

import (
	"testing"
	"time"

	"drover/cluster"
)

// deadBatch adds a finished batch job that allows one reschedule.
func (w *world) deadBatch(id string) *cluster.Job {
	job := w.job(id, cluster.BatchJob, 1, 64)
	job.Status = cluster.JobDead
	job.Submitted = ago(3 * day)
	job.JobModifyIndex = job.CreateIndex
	group(job).Reschedule = cluster.ReschedulePolicy{Attempts: 1, Interval: day}
	return job
}

// failLastTry adds an allocation that failed after one reschedule.
func (w *world) failLastTry(job *cluster.Job, index int, age time.Duration) *cluster.Alloc {
	a := crash(w.run(job, index, w.c1), age, 1)
	a.Reschedules = []time.Time{ago(age + minute)}
	return a
}

func (w *world) parameterized(id string) *cluster.Job {
	parent := w.deadBatch(id)
	parent.Status = cluster.JobRunning
	parent.Parameterized = true
	return parent
}

func (w *world) dispatch(parent *cluster.Job) *cluster.Job {
	child := w.deadBatch(parent.ID + "/dispatch-" + w.id()[:8])
	child.ParentID = parent.ID
	return child
}

func TestBatchFailed(t *testing.T) {
	migrate := func(w *world) *cluster.Job {
		job := w.deadBatch("migrate")
		w.failLastTry(job, 0, minute)
		return job
	}
	firstTry := func(w *world) *cluster.Job {
		job := w.deadBatch("migrate")
		crash(w.run(job, 0, w.c1), minute, 1)
		return job
	}
	runRuleCases(t, BatchFailed, []ruleCase{
		{
			name: "no try is left", setup: func(w *world) { migrate(w) }, want: Warning, remedy: ForceReschedule, rows: "batch-failed migrate",
			contains: words("failed for good: exit 1", "used up"),
			cure:     func(w *world) { end(w.run(w.jobs[1], 0, w.c2), second) },
		},
		{name: "its spec is unread", setup: func(w *world) { migrate(w).Spec = nil }, want: Warning, remedy: ForceReschedule},
		{
			name: "rescheduling is off", want: Warning, contains: words("allows no attempts", "new version", "alloc logs"),
			setup: func(w *world) { group(firstTry(w)).Reschedule = cluster.ReschedulePolicy{} },
			cure: func(w *world) {
				w.jobs[1].JobModifyIndex = w.next()
				w.jobs[1].Submitted = now
			},
		},
		{name: "while another copy runs", want: Warning, remedy: ForceReschedule, setup: func(w *world) {
			job := migrate(w)
			job.Status = cluster.JobRunning
			w.run(job, 1, w.c2)
		}},
		{name: "killed at its time limit", want: Warning, contains: words("ran out of time", "raise max_run_duration"), setup: func(w *world) {
			a := w.run(w.deadBatch("migrate"), 0, w.c1)
			end(a, minute)
			a.ClientDescription = "allocation exceeded max_run_duration"
		}},
		{name: "after a day", want: Info, remedy: ForceReschedule, setup: func(w *world) { w.failLastTry(w.deadBatch("migrate"), 0, 25*hour) }},
		{name: "not once it is stopped", setup: func(w *world) { migrate(w).Stop = true }},
		{name: "not with a retry to come", setup: func(w *world) {
			w.eval(firstTry(w), cluster.EvalPending, minute).WaitUntil = now.Add(minute)
		}},
		{name: "not before its evaluation arrives", setup: func(w *world) { crash(w.run(w.deadBatch("migrate"), 0, w.c1), 0, 1) }},
		{name: "sysbatch on one node of two", want: Warning, contains: words("failed on c1: exit 1", "never reschedules"), setup: func(w *world) {
			job := w.deadBatch("sweep")
			job.Type = cluster.SysbatchJob
			crash(w.run(job, 0, w.c1), minute, 1)
			end(w.run(job, 0, w.c2), minute)
		}},
		{
			name: "runs of one parent", want: Warning, remedy: ForceReschedule, rows: "batch-failed render", contains: words("2 runs failed: exit 1"),
			setup: func(w *world) {
				parent := w.parameterized("render")
				w.failLastTry(w.dispatch(parent), 0, hour)
				end(w.run(w.dispatch(parent), 0, w.c1), 9*minute)
				w.failLastTry(w.dispatch(parent), 0, 5*minute)
				w.failLastTry(w.dispatch(parent), 0, minute)
			},
			cure: func(w *world) { end(w.run(w.dispatch(w.jobs[1]), 0, w.c1), second) },
		},
		{
			name: "a later run has other meta", want: Warning, remedy: ForceReschedule,
			setup: func(w *world) {
				parent := w.parameterized("render")
				w.failLastTry(w.dispatch(parent), 0, hour)
				other := w.dispatch(parent)
				other.MetaHash = 7
				end(w.run(other, 0, w.c1), minute)
			},
			cure: func(w *world) { end(w.run(w.dispatch(w.jobs[1]), 0, w.c1), second) },
		},
		{name: "not once the parent is changed", setup: func(w *world) {
			parent := w.parameterized("render")
			w.failLastTry(w.dispatch(parent), 0, minute)
			parent.JobModifyIndex = w.next()
		}},
		{name: "not for a periodic launch", rows: "periodic-failing backup", setup: func(w *world) { w.failNightly(minute) }},
	})
}

// failNightly adds a periodic job whose only launch failed.
func (w *world) failNightly(age time.Duration) {
	parent := w.deadBatch("backup")
	parent.Periodic = true
	parent.Spec.Schedule = &cluster.Schedule{Enabled: true, Crons: []string{"@daily"}}
	child := w.deadBatch("backup/periodic-1767571200")
	child.ParentID = parent.ID
	w.failLastTry(child, 0, age)
}

func TestPeriodicFailingWithRareLaunches(t *testing.T) {
	runRuleCases(t, PeriodicFailing, []ruleCase{
		{name: "one failure", setup: func(w *world) { w.failNightly(minute) }, want: Warning, contains: words("the next launch is in 21h")},
		{name: "after a day", setup: func(w *world) { w.failNightly(25 * hour) }, want: Info},
	})
}
