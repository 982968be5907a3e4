package rules

import (
	"testing"
	"time"

	"drover/cluster"
)

func TestPlacementBlocked(t *testing.T) {
	full := func(w *world) *cluster.Job {
		w.fill(w.c1)
		w.fill(w.c2)
		return w.blockedJob("db", 2000)
	}
	queue := func(w *world, siblingAge time.Duration) *cluster.Job {
		batch := w.job("etl", cluster.BatchJob, 4, 3000)
		start(w.place(batch, 0, w.c1, siblingAge))
		start(w.place(batch, 1, w.c2, siblingAge))
		w.block(batch, siblingAge)
		return batch
	}
	runRuleCases(t, PlacementBlocked, []ruleCase{
		{
			name: "memory, in today's numbers", setup: func(w *world) { full(w) }, want: Critical, rows: "placement-blocked db (below-count db)",
			contains: words("needs 2000 MB of memory; c2 has 1096 MB free; c1 has 840 MB free", "free 904 MB on c2"),
			lacks:    words("last word", "filler"),
			cure:     func(w *world) { w.run(w.jobs[len(w.jobs)-1], 0, w.node("c3")) },
		},
		{
			name: "a warning while some copies run", want: Warning, contains: words("1 of 2 copies"),
			setup: func(w *world) {
				db := full(w)
				group(db).Count = 2
				w.run(db, 0, w.c1)
			},
		},
		{name: "too big for any node", setup: func(w *world) { w.blockedJob("db", 9000) }, want: Critical, contains: words("4096 MB in all"), lacks: words("free")},
		{
			name: "an ineligible node would do", want: Critical, remedy: MakeEligible, contains: words("c3 has room but is ineligible", "make c3 eligible"),
			rows: "node-ineligible c3 (below-count db, placement-blocked db)",
			setup: func(w *world) {
				full(w)
				makeIneligible(w.node("c3"), day)
			},
		},
		{
			name: "a spare node is better than one just drained", want: Critical, remedy: MakeEligible, contains: words("make c4 eligible"),
			rows: "node-ineligible c4 (below-count db, node-ineligible c3, placement-blocked db)",
			setup: func(w *world) {
				full(w)
				drained(w.node("c3"), 5*minute)
				makeIneligible(w.node("c4"), 2*minute)
			},
		},
		{
			name: "the recorded reason has gone stale", want: Critical, contains: words("${attr.kernel.name} = windows", `c1 has "linux"`), lacks: words("memory"),
			setup: func(w *world) {
				w.blockedJob("db", 64).Spec.Constraints = []cluster.Constraint{{Left: "${attr.kernel.name}", Operand: "=", Right: "windows"}}
			},
		},
		{name: "an empty pool", setup: func(w *world) { w.blockedJob("db", 64).NodePool = "gpu" }, want: Critical, contains: words("node pool gpu has no open node")},
		{
			name: "a stop holds the room", want: Critical, remedy: KillAlloc, contains: words("filler-c1.app[0] holds that room on c1"),
			setup: func(w *world) {
				full(w)
				w.jobs[1].Stop = true
				kill(w.allocs[1], 6*minute, hour)
			},
			rows: "placement-blocked db (below-count db, stopping filler-c1.app[0])",
		},
		{
			name: "it was preempted", want: Critical, contains: words("db.app[0] lost its place on c2: it was preempted by filler-c2.app[0]"),
			setup: func(w *world) {
				evicted := end(stop(w.run(full(w), 0, w.c2), 5*minute), 5*minute)
				evicted.DesiredStatus, evicted.PreemptedBy = cluster.DesiredEvict, w.allocs[2].ID
			},
		},
		{name: "it would fit now", setup: func(w *world) { w.blockedJob("db", 64) }, want: Critical, remedy: EvaluateJob, contains: words("room now", "last word")},
		{
			name: "a quota", want: Critical, contains: words("quota exhausted: memory"),
			setup: func(w *world) {
				w.blockedJob("db", 64)
				w.evals[0].Failures[0].Quotas = []string{"memory"}
			},
		},
		{
			name: "without nodes, only Nomad's word", want: Critical, contains: words("Nomad's last word, 5m ago", "memory exhausted on 2 nodes"),
			setup: func(w *world) {
				full(w)
				w.nodes, w.Access.CanReadNodes = nil, false
			},
		},
		{
			name: "a few lines for many nodes", want: Critical, contains: words("the most free on any of 1502 nodes is 1096 MB"),
			setup: func(w *world) {
				full(w)
				for range 1500 {
					w.node("n").Capacity.MemoryMB = 1000
				}
			},
		},
		{
			name: "a new evaluation does not restart the clock", want: Critical,
			setup: func(w *world) {
				db := full(w)
				w.evals[1].Status = cluster.EvalCanceled
				w.block(db, second)
			},
		},
		{
			name: "an earlier block that ended does not count", want: Info,
			setup: func(w *world) {
				db := full(w)
				w.evals[1].Status, w.evals[1].Failures, w.evals[1].ModifyIndex = cluster.EvalComplete, nil, w.next()
				w.block(db, second)
			},
		},
		{
			name: "its deployment has given up", want: Critical, contains: words("needs 2000 MB", "deployment is failed"),
			rows: "placement-blocked db (below-count db, deployment-stuck db)",
			setup: func(w *world) {
				w.deploy(full(w), cluster.DeploymentFailed, 5*minute, 0)
				w.evals[1].Status = cluster.EvalCanceled
			},
		},
		{name: "batch work behind siblings that just began", setup: func(w *world) { queue(w, 5*minute) }, want: Info, contains: words("waiting its turn")},
		{name: "batch work behind siblings that never end", setup: func(w *world) { queue(w, hour) }, want: Warning},
		{
			name: "batch work behind siblings that finish", want: Info,
			setup: func(w *world) {
				end(w.run(queue(w, hour), 2, w.c1), minute)
				w.opts.Grace = GraceOf(0)
			},
		},
		{
			name: "dispatched children are one row", want: Critical, rows: "placement-blocked render/dispatch-1 (placement-blocked render/dispatch-2)",
			setup: func(w *world) {
				for _, id := range []string{"render/dispatch-1", "render/dispatch-2"} {
					child := w.blockedJob(id, 9000)
					child.Type, child.ParentID = cluster.BatchJob, "render"
				}
			},
		},
		{name: "not a stopped job", setup: func(w *world) { full(w).Stop = true }},
		{name: "not one scaled to zero", setup: func(w *world) { group(full(w)).Count = 0 }},
		{name: "not an evaluation that is over", setup: func(w *world) { w.block(w.web, hour).Status = cluster.EvalCanceled }},
		{name: "not one that Nomad forgot to close", setup: func(w *world) {
			w.block(w.web, hour)
			w.eval(w.web, cluster.EvalComplete, 30*minute)
			crash(w.web0, minute, 1)
		}},
	})
}
