package rules

import (
	"testing"
	"time"

	"drover/cluster"
)

const allocDirError = `failed to setup alloc: pre-run hook "alloc_dir" failed: mkdir /var/nomad/alloc/x: permission denied`

// failStart places a job's first copy, which fails for good a second later.
func (w *world) failStart(j *cluster.Job, n *cluster.Node, age time.Duration, kind cluster.TaskEventType, message string) *cluster.Alloc {
	a := w.place(j, 0, n, age+second)
	a.ClientStatus = cluster.ClientFailed
	a.Modified = ago(age)
	event := cluster.TaskEvent{Type: kind, Time: ago(age), Message: message, FailsTask: true}
	a.Tasks = []cluster.Task{{Name: "main", State: cluster.TaskDead, Failed: true, FinishedAt: ago(age), Events: []cluster.TaskEvent{event}}}
	return a
}

// failJobs adds a job for each message, named a, b and so on, that failed five minutes ago.
func (w *world) failJobs(n *cluster.Node, kind cluster.TaskEventType, messages ...string) []*cluster.Job {
	var jobs []*cluster.Job
	for i, message := range messages {
		j := w.job(string(rune('a'+i)), cluster.ServiceJob, 1, 64)
		w.failStart(j, n, 5*minute, kind, message)
		jobs = append(jobs, j)
	}
	return jobs
}

func TestNodeFailing(t *testing.T) {
	breakDisk := func(w *world) []*cluster.Job {
		return w.failJobs(w.c1, cluster.TaskSetupFailure, allocDirError, allocDirError)
	}
	startOn := func(w *world, n *cluster.Node, jobs []*cluster.Job) {
		for _, j := range jobs {
			start(w.place(j, 0, n, 4*minute))
		}
	}
	runRuleCases(t, NodeFailing, []ruleCase{
		{
			name: "a fault of the host", setup: func(w *world) { breakDisk(w) }, want: Warning, remedy: MakeIneligible,
			rows: "node-failing c1 (below-count a, below-count b)", contains: words("a and b", "alloc_dir", "eligibility -disable"),
			cure: func(w *world) { start(w.place(w.web, 1, w.c1, minute)) },
		},
		{
			name: "the same jobs start elsewhere", want: Warning, remedy: MakeIneligible, rows: "node-failing c1",
			setup: func(w *world) {
				startOn(w, w.c2, w.failJobs(w.c1, cluster.TaskDriverFailure, "no /bin/a", "no /bin/b"))
			},
		},
		{
			name: "three jobs alike", want: Warning, remedy: MakeIneligible,
			setup: func(w *world) { w.failJobs(w.c1, cluster.TaskDriverFailure, "runc: odd", "runc: odd", "runc: odd") },
		},
		{name: "not three jobs with the same wrong command", setup: func(w *world) {
			const missing = `binary "/opt/typo" could not be found`
			w.failJobs(w.c1, cluster.TaskDriverFailure, missing, missing, missing)
		}},
		{name: "not jobs that have been stopped", setup: func(w *world) {
			for _, job := range w.failJobs(w.c1, cluster.TaskDriverFailure, "runc: odd", "runc: odd", "runc: odd") {
				job.Stop = true
			}
		}},
		{
			name: "an old task's restart cures nothing", want: Warning, remedy: MakeIneligible,
			setup: func(w *world) {
				breakDisk(w)
				restart(w.web0, exit3, minute)
			},
		},
		{
			name: "the only open node is not closed", want: Warning, contains: words("no other node"),
			setup: func(w *world) {
				breakDisk(w)
				makeIneligible(w.c2, minute)
			},
		},
		{
			name: "info once closed", want: Info, contains: words("before c1 is made eligible"),
			setup: func(w *world) {
				startOn(w, w.c2, breakDisk(w))
				makeIneligible(w.c1, minute)
			},
		},
		{
			name: "not jobs that fail everywhere",
			setup: func(w *world) {
				for _, j := range breakDisk(w) {
					w.failStart(j, w.c2, 4*minute, cluster.TaskSetupFailure, allocDirError)
				}
			},
		},
		{name: "not unrelated faults", setup: func(w *world) { w.failJobs(w.c1, cluster.TaskDriverFailure, "no /bin/a", "no /bin/b", "no /bin/c") }},
		{name: "not one job", setup: func(w *world) { w.failJobs(w.c1, cluster.TaskSetupFailure, allocDirError) }},
		{
			name:  "not a source that was down for a while",
			setup: func(w *world) { startOn(w, w.c2, w.failJobs(w.c1, cluster.TaskDownloadFailed, "503", "503", "503")) },
		},
	})
}
