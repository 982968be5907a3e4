package rules

import (
	"strconv"
	"testing"

	"drover/cluster"
)

// disconnect has c1 fall silent five minutes ago, and miss another heartbeat just now.
func disconnect(w *world, policy cluster.DisconnectPolicy) {
	group(w.web).Disconnect = policy
	w.c1.Status = cluster.NodeDisconnected
	w.c1.StatusSince = ago(second)
	w.web0.ClientStatus = cluster.ClientUnknown
	w.web0.Modified = ago(5 * minute)
}

func TestNodeDown(t *testing.T) {
	runRuleCases(t, NodeDown, []ruleCase{
		{
			name: "its work has moved", want: Warning, rows: "node-down c1", contains: words("down for 5m", "1 allocation replaced", "reconnects Nomad kills", "web.app[0]"),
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
			name: "further misses do not restart the wait", want: Warning, lacks: words("marked as lost", "allocation lost"),
			contains: words("disconnected for 5m", "for 55m more", "lost_after = 1h", "reconcile = keep_original stops the replacement"),
			setup: func(w *world) {
				disconnect(w, cluster.DisconnectPolicy{LostAfter: hour, Reconcile: "keep_original"})
				w.run(w.web, 0, w.c2)
			},
		},
		{
			name: "never replaced", want: Critical, contains: words("replace = false"),
			setup: func(w *world) { disconnect(w, cluster.DisconnectPolicy{LostAfter: hour, IsNeverReplaced: true}) },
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
