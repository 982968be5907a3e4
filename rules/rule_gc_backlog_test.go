package rules

import (
	"strconv"
	"testing"
	"time"

	"drover/cluster"
)

func TestGCBacklog(t *testing.T) {
	litter := func(w *world, n int, age time.Duration) {
		for range n {
			w.eval(w.web, cluster.EvalComplete, age)
		}
	}
	runRuleCases(t, GCBacklog, []ruleCase{
		{
			name: "old evaluations", setup: func(w *world) { litter(w, 1200, 3*hour) }, want: Info, remedy: SystemGC,
			contains: words("web (1199)", "nomad system gc"), cure: func(w *world) { w.evals = nil },
		},
		{
			name: "dead children", want: Info, remedy: SystemGC, contains: words("render (1001)"),
			setup: func(w *world) {
				for i := range 1001 {
					child := w.job("render/dispatch-"+strconv.Itoa(i), cluster.BatchJob, 1, 64)
					child.ParentID, child.Status, child.Spec = "render", cluster.JobDead, nil
				}
			},
		},
		{
			name: "no collection while a process may hide", want: Info, contains: words("do not collect", "web.app[0]"),
			setup: func(w *world) {
				litter(w, 1200, 3*hour)
				kill(w.web0, second, hour).ClientStatus = cluster.ClientPending
			},
		},
		{name: "not a few", setup: func(w *world) { litter(w, 900, 3*hour) }},
		{name: "not under a longer threshold", setup: func(w *world) {
			litter(w, 1200, 3*hour)
			w.Settings.EvalGC = day
		}},
		{name: "not those that live allocations keep", setup: func(w *world) {
			litter(w, 1200, 3*hour)
			for i := range 1200 {
				w.run(w.web, i+1, w.c2)
			}
		}},
	})
}
