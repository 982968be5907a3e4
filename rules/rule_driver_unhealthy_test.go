package rules

import (
	"testing"

	"drover/cluster"
)

func TestDriverUnhealthy(t *testing.T) {
	breakDocker := func(n *cluster.Node) {
		n.Drivers[0] = cluster.Driver{Name: "docker", Detected: true, Description: "Failed to connect to docker daemon", Updated: ago(5 * minute)}
	}
	runRuleCases(t, DriverUnhealthy, []ruleCase{
		{
			name: "a job needs it", setup: func(w *world) { breakDocker(w.c1) }, want: Warning, contains: words("c1", "docker daemon", "web.app[0]"),
			cure: func(w *world) { w.c1.Drivers[0].Healthy = true },
		},
		{name: "no job needs it", setup: func(w *world) { w.c1.Drivers[1].Detected = true }, want: Info, contains: words("qemu")},
		{
			name: "it has vanished from under its tasks", want: Warning, contains: words("no longer detected"),
			setup: func(w *world) { w.c1.Drivers[0] = cluster.Driver{Name: "docker", Updated: ago(hour)} },
		},
		{
			name: "it explains what cannot run", want: Warning,
			rows: "driver-unhealthy c1 (below-count db, driver-unhealthy c2, placement-blocked db, restart-loop web.app[0])",
			setup: func(w *world) {
				breakDocker(w.c1)
				breakDocker(w.c2)
				w.blockedJob("db", 64)
				restart(w.web0, []cluster.TaskEvent{{Type: cluster.TaskDriverFailure}}, 3*minute, 2*minute, minute)
			},
		},
		{name: "not one that was never installed", setup: func(w *world) { w.c2.Drivers[0] = cluster.Driver{Name: "docker"} }},
		{name: "not on a node that is down", setup: func(w *world) {
			breakDocker(w.c2)
			w.down(w.c2, hour)
		}},
	})
}
