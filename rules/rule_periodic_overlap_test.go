package rules

import (
	"strconv"
	"testing"
	"time"

	"drover/cluster"
)

func TestPeriodicOverlap(t *testing.T) {
	launches := func(w *world, ages ...time.Duration) *cluster.Job {
		parent := w.job("report", cluster.BatchJob, 1, 64)
		parent.Periodic = true
		parent.Spec.Schedule = &cluster.Schedule{Enabled: true, Crons: []string{"@yearly"}, ProhibitOverlap: true}
		for _, age := range ages {
			child := w.job("report/periodic-"+strconv.FormatInt(ago(age).Unix(), 10), cluster.BatchJob, 1, 64)
			child.ParentID = parent.ID
			start(w.place(child, 0, w.c1, age))
		}
		return parent
	}
	runRuleCases(t, PeriodicOverlap, []ruleCase{
		{
			name: "two launches run", setup: func(w *world) { launches(w, hour, minute) }, want: Warning, remedy: StopChildJob,
			contains: words("2 launches run at once", "job stop -namespace default report/periodic-"+strconv.FormatInt(ago(minute).Unix(), 10)),
			cure:     func(w *world) { stop(w.allocs[2], 0) },
		},
		{name: "only just", setup: func(w *world) { launches(w, hour, 10*second) }, want: Info, remedy: StopChildJob},
		{name: "not one launch", setup: func(w *world) { launches(w, hour) }},
		{name: "not where it is allowed", setup: func(w *world) { launches(w, hour, minute).Spec.Schedule.ProhibitOverlap = false }},
		{name: "not after one has finished", setup: func(w *world) {
			launches(w, hour, minute)
			end(w.allocs[1], 2*minute)
		}},
	})
}
