package rules

import (
	"testing"

	"drover/cluster"
)

func TestDriverUnhealthy(t *testing.T) {
	sicken := func(n *cluster.Node) {
		n.Drivers[0] = cluster.Driver{Name: "docker", Detected: true, Description: "Failed to connect to docker daemon", Updated: ago(5 * minute)}
	}
	tell(t, DriverUnhealthy, []story{
		{
			name: "a job needs it", stage: func(w *world) { sicken(w.c1) }, want: Warning, says: words("c1", "docker daemon", "web.app[0]"),
			cure: func(w *world) { w.c1.Drivers[0].Healthy = true },
		},
		{name: "no job needs it", stage: func(w *world) { w.c1.Drivers[1].Detected = true }, want: Info, says: words("qemu")},
		{
			name: "it has vanished from under its tasks", want: Warning, says: words("no longer detected"),
			stage: func(w *world) { w.c1.Drivers[0] = cluster.Driver{Name: "docker", Updated: ago(hour)} },
		},
		{
			name: "it explains what cannot run", want: Warning,
			rows: "driver-unhealthy c1 (below-count db, driver-unhealthy c2, placement-blocked db, restart-loop web.app[0])",
			stage: func(w *world) {
				sicken(w.c1)
				sicken(w.c2)
				w.blockedJob("db", 64)
				restart(w.web0, []cluster.TaskEvent{{Type: cluster.TaskDriverFailure}}, 3*minute, 2*minute, minute)
			},
		},
		{name: "not one that was never installed", stage: func(w *world) { w.c2.Drivers[0] = cluster.Driver{Name: "docker"} }},
		{name: "not on a node that is down", stage: func(w *world) {
			sicken(w.c2)
			w.down(w.c2, hour)
		}},
	})
}
