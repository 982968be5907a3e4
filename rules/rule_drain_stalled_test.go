package rules

import (
	"testing"
	"time"

	"drover/cluster"
)

// ledgerCannotMove drains c1, from which one of two copies has gone, to nowhere.
func ledgerCannotMove(w *world) *cluster.Job {
	w.allocs, w.jobs = nil, nil
	w.fill(w.c2)
	ledger := w.job("ledger", cluster.ServiceJob, 2, 1500)
	end(kill(w.run(ledger, 0, w.c1), 14*minute, second), 14*minute).ShouldMigrate = true
	w.run(ledger, 1, w.c1)
	w.block(ledger, 14*minute)
	drain(w.c1, 14*minute)
	return ledger
}

func TestDrainStalled(t *testing.T) {
	batch := func(w *world) {
		w.allocs, w.jobs = nil, nil
		w.run(w.job("reindex", cluster.BatchJob, 1, 64), 0, w.c1)
		shipper := w.job("shipper", cluster.SystemJob, 1, 64)
		w.run(shipper, 0, w.c1)
		w.run(shipper, 0, w.c2)
		drain(w.c1, 5*minute)
	}
	moved := func(w *world, age time.Duration) *cluster.Alloc {
		group(w.web).Count = 2
		w.run(w.web, 1, w.c1)
		drain(w.c1, age)
		fresh := start(w.place(w.web, 0, w.c2, age))
		end(kill(w.web0, age, second), age).ShouldMigrate, w.web0.NextID, fresh.Health = true, fresh.ID, cluster.HealthUnset
		return fresh
	}
	runRuleCases(t, DrainStalled, []ruleCase{
		{
			name: "the chain down to an ineligible node", want: Critical, remedy: MakeEligible,
			setup: func(w *world) {
				ledgerCannotMove(w)
				makeIneligible(w.node("c3"), day)
			},
			rows: "drain-stalled c1 (below-count ledger, node-ineligible c3, placement-blocked ledger)",
			contains: words("ledger has nowhere to go", "c1 has drained 1 of 2; the deadline stops the rest in 46m",
				"\n  ledger.app[1] waits: max_parallel is 1 and 1 of 2 is healthy", "\n    a replacement for ledger.app cannot be placed",
				"\n      it needs 1500 MB of memory; c2 has 1096 MB free", "\n      c3 has room but is ineligible"),
			lacks: words("is draining"), cure: func(w *world) { drained(w.c1, 0) },
		},
		{
			name: "only a warning without a deadline", want: Warning, contains: words("there is no deadline", "node drain -disable"),
			setup: func(w *world) {
				ledgerCannotMove(w)
				w.c1.Drain.Deadline, w.c1.Drain.ForceAt = 0, time.Time{}
			},
		},
		{name: "batch work", setup: batch, want: Warning, contains: words("reindex", "batch"), lacks: words("shipper")},
		{
			name: "a slow stop", want: Warning, remedy: KillAlloc, contains: words("web is slow to stop", "its node was drained"),
			rows: "drain-stalled c1 (below-count web, stopping web.app[0], stuck-pending web.app[0])",
			setup: func(w *world) {
				slowUpdate(w)
				w.web0.ShouldMigrate = true
				drain(w.c1, 5*minute)
			},
		},
		{name: "a replacement with no verdict", setup: func(w *world) { moved(w, 5*minute) }, want: Warning, contains: words("web.app[0] has run on c2 for 5m and is not healthy yet")},
		{
			name: "no grace shortens min_healthy_time", want: Info, contains: words("min_healthy_time of 10m"),
			setup: func(w *world) {
				moved(w, 5*minute)
				group(w.web).Migrate.MinHealthyTime, w.opts.Grace = 10*minute, GraceOf(0)
			},
		},
		{
			name: "timed from the last progress", want: Info,
			setup: func(w *world) {
				moved(w, minute)
				drain(w.c1, 30*minute)
			},
		},
		{
			name: "its turn comes after another node's", want: Info,
			setup: func(w *world) {
				moved(w, 30*minute)
				end(stop(w.run(w.web, 2, w.node("c3")), minute), minute).ShouldMigrate = true
			},
		},
		{
			name: "nothing is left", want: Warning, remedy: ResendDrainDeadline, contains: words("nothing left", "-deadline 1h1m -ignore-system"),
			setup: func(w *world) {
				batch(w)
				end(w.allocs[0], 4*minute)
				w.c1.Drain.IgnoreSystemJobs = true
			},
		},
		{
			name: "nothing is left that the token sees", want: Info, contains: words("token"),
			setup: func(w *world) {
				drain(w.c2, hour)
				w.Access.AllNamespaces = false
			},
		},
		{name: "not an empty node just drained", setup: func(w *world) { drain(w.c2, second) }},
		{name: "not a node that is down", setup: func(w *world) {
			batch(w)
			w.down(w.c1, minute)
		}},
	})
}
