package rules

import (
	"strconv"
	"testing"
	"time"

	"drover/cluster"
)

func TestPeriodicFailing(t *testing.T) {
	// launches adds a finished child for each exit code, oldest first.
	launches := func(w *world, codes ...int32) *cluster.Job {
		parent := w.job("backup", cluster.BatchJob, 1, 64)
		parent.Periodic, parent.Spec.Schedule = true, &cluster.Schedule{Enabled: true, Crons: []string{"* * * * *"}}
		for i, code := range codes {
			age := time.Duration(len(codes)-i) * minute
			child := w.job("backup/periodic-"+strconv.FormatInt(ago(age).Unix(), 10), cluster.BatchJob, 1, 64)
			child.ParentID, child.Status = parent.ID, cluster.JobDead
			if a := w.run(child, 0, w.c1); code == 0 {
				end(a, age)
			} else {
				crash(a, age, code)
			}
		}
		return parent
	}
	runRuleCases(t, PeriodicFailing, []ruleCase{
		{
			name: "three in a row", setup: func(w *world) { launches(w, 0, 1, 1, 7) }, want: Warning,
			contains: words("the last 3 launches failed: exit 7", "backup/periodic-", "nomad alloc logs -stderr"),
			cure:     func(w *world) { w.allocs[len(w.allocs)-1].ClientStatus = cluster.ClientComplete },
		},
		{name: "only the last", setup: func(w *world) { launches(w, 1, 1, 0, 1) }, want: Info, contains: words("the last launch failed")},
		{name: "not after a success", setup: func(w *world) { launches(w, 1, 1, 1, 0) }},
		{name: "not once the job is changed", setup: func(w *world) { launches(w, 1, 1, 1).JobModifyIndex = w.next() }},
		{name: "not once the job is stopped", setup: func(w *world) { launches(w, 1, 1, 1).Stop = true }},
	})
}
