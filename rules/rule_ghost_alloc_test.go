package rules

import (
	"testing"
	"time"

	"drover/cluster"
)

func TestGhostAlloc(t *testing.T) {
	vanish := func(w *world, killTimeout time.Duration) *cluster.Ghost {
		group(w.web).Tasks[0].KillTimeout, w.web0.Spec = killTimeout, group(w.web)
		w.jobs, w.allocs, w.ghosts = nil, nil, []cluster.Ghost{{Alloc: w.web0, Vanished: ago(minute)}}
		return &w.ghosts[0]
	}
	tell(t, GhostAlloc, []story{
		{
			name: "its process may still run", stage: func(w *world) { vanish(w, 30*minute) }, want: Warning,
			says: words("web.app[0] was run/running on c1", "1m ago", "may run for 29m more"), cure: func(w *world) { w.now = now.Add(hour) },
		},
		{name: "an ordinary purge", stage: func(w *world) { vanish(w, 5*second) }, want: Info, says: words("should have killed it")},
		{name: "not long after one", stage: func(w *world) { vanish(w, 5*second).Vanished = ago(2 * minute) }},
		{name: "it was already overdue", stage: func(w *world) { kill(vanish(w, 5*second).Alloc, hour, 5*second) }, want: Warning},
		{name: "nobody was watching", stage: func(w *world) { vanish(w, hour).AcrossGap = true }, want: Info, says: words("not connected")},
		{name: "not once it is listed again", stage: func(w *world) { w.allocs = []*cluster.Alloc{vanish(w, hour).Alloc} }},
	})
}
