package rules

import (
	"strconv"
	"testing"

	"drover/cluster"
)

func TestNodeDown(t *testing.T) {
	runRuleCases(t, NodeDown, []ruleCase{
		{
			name: "its work has moved", want: Warning, rows: "node-down c1", contains: words("down for 5m", "heartbeats", "web.app[0]"),
			setup: func(w *world) {
				w.down(w.c1, 5*minute)
				w.run(w.web, 0, w.c2)
			},
			cure: func(w *world) { w.c1.Status = cluster.NodeReady },
		},
		{
			name: "its work has nowhere to go", want: Critical, remedy: MakeEligible, contains: words("web is not replaced", "c2 has room but is ineligible"),
			rows: "node-down c1 (below-count web, node-ineligible c2, placement-blocked web)",
			setup: func(w *world) {
				w.down(w.c1, 5*minute)
				makeIneligible(w.c2, day)
				w.block(w.web, 5*minute)
			},
		},
		{
			name: "disconnected", want: Critical, contains: words("disconnected"), rows: "node-down c1 (below-count web)",
			setup: func(w *world) {
				w.c1.Status, w.c1.StatusSince = cluster.NodeDisconnected, ago(5*minute)
				w.web0.ClientStatus, w.web0.Modified = cluster.ClientUnknown, ago(5*minute)
			},
		},
		{
			name: "many at once", want: Warning, contains: words("2 nodes fell silent together"), rows: "node-down c2 (node-down c3)\nnode-down c4",
			setup: func(w *world) {
				w.down(w.c2, 5*minute)
				w.down(w.node("c3"), 5*minute-10*second)
				w.down(w.node("c4"), 90*second)
			},
		},
		{name: "info within its wait", setup: func(w *world) { w.down(w.c2, 10*second) }, want: Info},
		{name: "a purge is offered after an hour", setup: func(w *world) { w.down(w.c2, 2*hour) }, want: Warning, remedy: PurgeNode},
		{
			name: "drained first", want: Info, remedy: PurgeNode,
			setup: func(w *world) {
				drained(w.c2, hour)
				w.down(w.c2, 5*minute)
			},
		},
		{name: "rebuilt under its name", setup: func(w *world) { w.down(w.node("c2"), 5*minute) }, want: Info, remedy: PurgeNode},
		{name: "not a node that is starting", setup: func(w *world) { w.c2.Status = cluster.NodeInitializing }},
	})
}

func TestNodeThatTakes200JobsDownIsOneRow(t *testing.T) {
	w := newWorld()
	for i := range 200 {
		job := w.job("job"+strconv.Itoa(i), cluster.ServiceJob, 1, 4000)
		w.run(job, 0, w.c2)
		w.block(job, 5*minute)
	}
	w.down(w.c2, 5*minute)
	rows := w.evaluate().Findings
	if len(rows) != 1 || rows[0].Rule != NodeDown || len(rows[0].Related) != 400 || len(rows[0].Causes) > 8 {
		t.Errorf("want one short row with 400 symptoms, got\n%s", outline(rows))
	}
}
