package rules

import (
	"testing"
	"time"

	"drover/cluster"
)

func TestGhostAlloc(t *testing.T) {
	vanish := func(w *world, killTimeout time.Duration) *cluster.GhostAlloc {
		group(w.web).Tasks[0].KillTimeout, w.web0.Spec = killTimeout, group(w.web)
		w.jobs, w.allocs, w.ghosts = nil, nil, []cluster.GhostAlloc{{Alloc: w.web0, VanishedAt: ago(minute)}}
		return &w.ghosts[0]
	}
	runRuleCases(t, GhostAlloc, []ruleCase{
		{
			name: "its process may still run", setup: func(w *world) { vanish(w, 30*minute) }, want: Warning,
			contains: words("web.app[0] was run/running on c1", "1m ago", "may run for 29m more"), cure: func(w *world) { w.now = now.Add(hour) },
		},
		{name: "an ordinary purge", setup: func(w *world) { vanish(w, 5*second) }, want: Info, contains: words("should have killed it")},
		{name: "not long after one", setup: func(w *world) { vanish(w, 5*second).VanishedAt = ago(2 * minute) }},
		{name: "it was already overdue", setup: func(w *world) { kill(vanish(w, 5*second).Alloc, hour, 5*second) }, want: Warning},
		{name: "nobody was watching", setup: func(w *world) { vanish(w, hour).WhileUnwatched = true }, want: Info, contains: words("not connected")},
		{name: "not once it is listed again", setup: func(w *world) { w.allocs = []*cluster.Alloc{vanish(w, hour).Alloc} }},
	})
}
