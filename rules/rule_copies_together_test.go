package rules

import (
	"strconv"
	"testing"

	"drover/cluster"
)

func TestCopiesTogether(t *testing.T) {
	together := func(w *world) *cluster.Group {
		group(w.web).Count = 2
		w.run(w.web, 1, w.c1)
		return group(w.web)
	}
	runRuleCases(t, CopiesTogether, []ruleCase{
		{
			name: "another node would do", want: Info, remedy: ReplaceAlloc, contains: words("all 2 copies are on c1", "c2 has room"),
			setup: func(w *world) { together(w) },
			cure:  func(w *world) { w.allocs[1].NodeID = w.c2.ID },
		},
		{
			name: "a sticky disk would put it back", want: Info, contains: words("ephemeral_disk", "eligibility -disable", "eligibility -enable"),
			setup: func(w *world) { together(w).HasStickyDisk = true },
		},
		{name: "not one copy", setup: func(*world) {}},
		{name: "not without room elsewhere", setup: func(w *world) { together(w).Requested.MemoryMB = 5000 }},
		{name: "not with a volume", setup: func(w *world) { together(w).Volumes = []cluster.Volume{{Type: cluster.VolumeTypeCSI}} }},
		{name: "not when pinned", setup: func(w *world) {
			together(w).Constraints = []cluster.Constraint{{Left: "${node.unique.name}", Operand: "=", Right: "c1"}}
		}},
		{name: "not while the other node is closed", setup: func(w *world) {
			together(w)
			drained(w.c2, minute)
		}},
		{name: "not during a deployment", setup: func(w *world) {
			together(w)
			w.deploy(w.web, cluster.DeploymentRunning, second, 1)
		}},
		{name: "not just after a move", setup: func(w *world) {
			together(w)
			w.allocs[1].Created = ago(minute)
		}},
	})
}

func TestCopiesTogetherIsOneBoundedRow(t *testing.T) {
	w := newWorld()
	for i := range 100 {
		job := w.job("app"+strconv.Itoa(i), cluster.ServiceJob, 2, 1)
		w.run(job, 0, w.c1)
		w.run(job, 1, w.c1)
	}
	w.opts.Ignore = []Ignore{{Rule: CopiesTogether, Name: "app0"}}
	rows := w.evaluate().Findings
	if len(rows) != 1 || len(rows[0].Related) >= maxCopiesTogether {
		t.Errorf("the rows are\n%s", outline(rows))
	}
}
