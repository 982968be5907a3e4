package rules

import (
	"testing"
	"time"

	"drover/cluster"
)

func TestNodeIneligible(t *testing.T) {
	wanted := func(w *world, age time.Duration) {
		w.fill(w.c1)
		makeIneligible(w.c2, age)
		w.blockedJob("db", 2000)
	}
	runRuleCases(t, NodeIneligible, []ruleCase{
		{
			name: "left so by a drain", setup: func(w *world) { drained(w.c2, 2*hour) }, want: Info, remedy: MakeEligible,
			contains: words("its drain ended 2h ago", "nomad node eligibility -enable 00000002-"), cure: func(w *world) { w.c2.Eligible = true },
		},
		{
			name: "drained with a message", want: Info, remedy: MakeEligible, contains: words(`make c2 eligible, if oncall is done with "reboot"`),
			setup: func(w *world) {
				drained(w.c2, 2*hour)
				w.c2.LastDrain.Meta = cluster.Labels{"drover_run": "1", "user": "oncall", "message": "reboot"}
			},
		},
		{
			name: "closed by the plan rejection tracker", want: Info, remedy: MakeEligible, contains: words("rejected many plans"),
			setup: func(w *world) {
				makeIneligible(w.c2, 2*hour)
				w.c2.Events[0].Message += " due to multiple plan rejections"
			},
		},
		{name: "blocked work would fit", setup: func(w *world) { wanted(w, 2*minute) }, want: Warning, remedy: MakeEligible, contains: words("operator", "db is blocked")},
		{name: "info for the first minute", setup: func(w *world) { wanted(w, 10*second) }, want: Info, remedy: MakeEligible},
		{name: "not if the work would not fit there either", setup: func(w *world) {
			wanted(w, 2*minute)
			w.c2.Capacity.MemoryMB = 1000
		}},
		{name: "not during maintenance", setup: func(w *world) { drained(w.c2, 20*minute) }},
		{name: "not while it drains", setup: func(w *world) { drain(w.c2, 2*hour) }},
	})
}
