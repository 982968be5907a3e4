package rules

import (
	"testing"

	"drover/cluster"
)

func TestAStopThatWaitsForAPull(t *testing.T) {
	stopWhilePulling := func(w *world) {
		w.web.Stop = true
		group(w.web).Tasks[0].Image = "r.example/web:2"
		w.web0.ClientStatus = cluster.ClientPending
		w.web0.Tasks = []cluster.Task{{Name: "main", State: cluster.TaskPending, Events: []cluster.TaskEvent{
			{Type: cluster.TaskDriver, Time: ago(4 * minute), Message: "Downloading image"},
		}}}
		kill(w.web0, 3*minute, 5*second)
	}
	runRuleCases(t, Stopping, []ruleCase{{
		name: "names the image, and offers no kill", setup: stopWhilePulling, want: Info, rows: "stopping web.app[0]",
		contains: words("r.example/web:2", "restore the registry"), cure: func(w *world) { end(w.web0, 0) },
	}})
	runRuleCases(t, StopOverdue, []ruleCase{
		{name: "is not overdue", setup: stopWhilePulling},
		{
			name: "does not hide a process that survives its kill", want: Warning, remedy: KillAlloc,
			setup: func(w *world) {
				stopWhilePulling(w)
				other := cluster.Task{Name: "other", State: cluster.TaskRunning, StartedAt: ago(4 * minute)}
				addEvents(&other, cluster.TaskEvent{Type: cluster.TaskKilling, Time: ago(2 * minute), Delay: 5 * second})
				w.web0.Tasks = append(w.web0.Tasks, other)
			},
		},
	})
}
