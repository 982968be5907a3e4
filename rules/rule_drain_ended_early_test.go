package rules

import (
	"testing"
	"time"

	"drover/cluster"
)

func TestDrainEndedEarly(t *testing.T) {
	early := func(w *world) {
		drained(w.c1, minute)
		w.c1.Events = []cluster.NodeEvent{{Time: ago(minute), DeadlineReached: true}}
		w.web.Stop, kill(w.web0, 2*minute, 30*minute).ShouldMigrate = true, true
	}
	system := func(w *world, age time.Duration) *cluster.Alloc {
		w.allocs, w.jobs, w.nodes, w.opts.Grace = nil, nil, w.nodes[:1], GraceOf(0)
		drained(w.c1, age)
		return w.run(w.job("shipper", cluster.SystemJob, 1, 64), 0, w.c1)
	}
	runRuleCases(t, DrainEndedEarly, []ruleCase{
		{
			name: "the deadline passed first", setup: early, want: Warning, remedy: KillAlloc, rows: "drain-ended-early c1 (stopping web.app[0])",
			contains: words("web still runs here", "deadline passed", "not safe to power off", "keep c1 on for up to 28m"),
			cure:     func(w *world) { end(w.web0, 0) },
		},
		{
			name: "a system job that lingers", want: Warning, remedy: KillAlloc, lacks: words("deadline"),
			setup: func(w *world) { kill(system(w, minute), minute, hour).ShouldMigrate = true },
		},
		{name: "not a system job that has just begun to stop", setup: func(w *world) { kill(system(w, second), second, hour).ShouldMigrate = true }},
		{name: "not a system job that was to stay", setup: func(w *world) { system(w, hour) }},
		{name: "not a later stop on a node back in service", setup: func(w *world) {
			drained(w.c1, hour)
			w.c1.Eligible = true
			slowStop(w)
		}},
		{name: "not a cancelled drain", setup: func(w *world) {
			early(w)
			w.c1.LastDrain.Status = cluster.DrainCanceled
		}},
	})
}
