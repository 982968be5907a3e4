package rules

import (
	"testing"

	"drover/cluster"
)

func TestSystemJobMissing(t *testing.T) {
	onlyOnC1 := func(w *world) *cluster.Job {
		agent := w.job("agent", cluster.SystemJob, 1, 2000)
		w.run(agent, 0, w.c1)
		return agent
	}
	constrain := func(w *world, operand string) {
		onlyOnC1(w).Spec.Constraints = []cluster.Constraint{{Left: "${meta.edge}", Operand: operand}}
	}
	runRuleCases(t, SystemJobMissing, []ruleCase{
		{
			name: "a node is full", want: Warning, rows: "system-job-missing agent", lacks: words("c1"),
			contains: words("not on c2", "c2 has 1096 MB free, and it needs 2000 MB of memory", "preempts"),
			setup: func(w *world) {
				w.fill(w.c2)
				w.block(onlyOnC1(w), hour).NodeID = w.c2.ID
			},
			cure: func(w *world) { w.run(w.jobs[2], 0, w.c2) },
		},
		{
			name: "it failed there", want: Warning, remedy: EvaluateJob, contains: words("not on c2: exit 2", "never reschedules"),
			setup: func(w *world) { crash(w.run(onlyOnC1(w), 0, w.c2), hour, 2) },
		},
		{
			name: "a node that just joined", want: Info, remedy: EvaluateJob,
			setup: func(w *world) {
				onlyOnC1(w)
				w.c2.StatusSince = ago(10 * second)
			},
		},
		{
			name: "sysbatch, on Nomad's word", want: Warning, contains: words("sysbatch", "c2"),
			setup: func(w *world) {
				w.fill(w.c2)
				patch := w.job("patch", cluster.SysbatchJob, 1, 2000)
				end(w.run(patch, 0, w.c1), hour)
				w.block(patch, hour).NodeID = w.c2.ID
			},
		},
		{
			name: "sysbatch suits no node", want: Warning, contains: words("the sysbatch job patch.app suits no node", "meta.edge"),
			setup: func(w *world) {
				w.job("patch", cluster.SysbatchJob, 1, 64).Spec.Constraints = []cluster.Constraint{{Left: "${meta.edge}", Operand: "is_set"}}
			},
			cure: func(w *world) { end(w.run(w.jobs[1], 0, w.c1), hour) },
		},
		{name: "not finished sysbatch work", setup: func(w *world) { end(w.run(w.job("patch", cluster.SysbatchJob, 1, 64), 0, w.c1), hour) }},
		{name: "not a node that a constraint leaves out", setup: func(w *world) { constrain(w, "is_set") }},
		{name: "not on a constraint that cannot be judged", setup: func(w *world) { constrain(w, "new_operand") }},
		{name: "not without the driver", setup: func(w *world) { group(onlyOnC1(w)).Tasks[0].Driver = "qemu" }},
		{name: "not in another pool", setup: func(w *world) { _, w.c2.Pool = onlyOnC1(w), "gpu" }},
		{name: "not in another datacenter", setup: func(w *world) { _, w.c2.Datacenter = onlyOnC1(w), "eu" }},
		{name: "not on an ineligible node", setup: func(w *world) { _, w.c2.Eligible = onlyOnC1(w), false }},
		{name: "not before the node is read", setup: func(w *world) { _, w.c2.HasDetails = onlyOnC1(w), false }},
	})
}
