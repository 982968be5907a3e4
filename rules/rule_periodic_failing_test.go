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
	tell(t, PeriodicFailing, []story{
		{
			name: "three in a row", stage: func(w *world) { launches(w, 0, 1, 1, 7) }, want: Warning,
			says: words("the last 3 launches failed: exit 7", "backup/periodic-", "nomad alloc logs -stderr"),
			cure: func(w *world) { w.allocs[len(w.allocs)-1].Client = cluster.ClientComplete },
		},
		{name: "only the last", stage: func(w *world) { launches(w, 1, 1, 0, 1) }, want: Info, says: words("the last launch failed")},
		{name: "not after a success", stage: func(w *world) { launches(w, 1, 1, 1, 0) }},
		{name: "not once the job is changed", stage: func(w *world) { launches(w, 1, 1, 1).JobModifyIndex = w.next() }},
		{name: "not once the job is stopped", stage: func(w *world) { launches(w, 1, 1, 1).Stop = true }},
	})
}
