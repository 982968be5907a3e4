package rules

import (
	"strconv"
	"testing"
	"time"

	"drover/cluster"
)

func TestPeriodicSkipped(t *testing.T) {
	periodic := func(w *world, launched time.Duration, crons ...string) (*cluster.Schedule, *cluster.Job) {
		parent := w.job("report", cluster.BatchJob, 1, 64)
		parent.Periodic, parent.Spec.Schedule = true, &cluster.Schedule{Enabled: true, Crons: crons, ProhibitOverlap: true}
		child := w.job("report/periodic-"+strconv.FormatInt(ago(launched).Unix(), 10), cluster.BatchJob, 1, 64)
		child.ParentID = parent.ID
		w.run(child, 0, w.c1)
		return parent.Spec.Schedule, child
	}
	runRuleCases(t, PeriodicSkipped, []ruleCase{
		{
			name: "a child still runs", setup: func(w *world) { periodic(w, hour, "*/25 * * * *") }, want: Warning, remedy: StopChildJob,
			contains: words("3 launches missed", "prohibit_overlap", "launched 1h ago", "job stop -namespace default report/periodic-"),
			cure:     func(w *world) { w.jobs[2].Status = cluster.JobDead },
		},
		{
			name: "a child is blocked", want: Warning, remedy: StopChildJob, contains: words("9000 MB"),
			rows: "placement-blocked report/periodic-1767574800 (periodic-skipped report)",
			setup: func(w *world) {
				_, child := periodic(w, 2*hour, "@hourly")
				group(child).Requested.MemoryMB, w.allocs = 9000, w.allocs[:1]
				w.block(child, 2*hour)
			},
		},
		{
			name: "in its own time zone, by any of its specs", want: Warning, remedy: StopChildJob, contains: words("1 launch missed", "first 30m ago"),
			setup: func(w *world) {
				schedule, _ := periodic(w, hour, "@yearly", "0 8 * * *")
				schedule.TimeZone = "Asia/Kolkata"
			},
		},
		{name: "every few seconds", setup: func(w *world) { periodic(w, hour, "*/5 * * * * * *") }, want: Warning, remedy: StopChildJob, contains: words("100+ launches")},
		{name: "not before the next launch", setup: func(w *world) { periodic(w, hour, "@daily") }},
		{name: "not a spec that cannot be read", setup: func(w *world) { periodic(w, hour, "every day") }},
		{name: "not when overlap is allowed", setup: func(w *world) {
			schedule, _ := periodic(w, hour, "* * * * *")
			schedule.ProhibitOverlap = false
		}},
		{name: "not when its children were collected", setup: func(w *world) {
			periodic(w, hour, "* * * * *")
			w.jobs, w.allocs = w.jobs[:2], w.allocs[:1]
		}},
	})
}
