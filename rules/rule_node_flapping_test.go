package rules

import (
	"testing"
	"time"

	"drover/cluster"
)

func addNodeEvent(n *cluster.Node, age time.Duration, message string) {
	n.Events = append(n.Events, cluster.NodeEvent{Time: ago(age), Message: message})
}

func flap(n *cluster.Node, ages ...time.Duration) {
	for _, age := range ages {
		addNodeEvent(n, age, heartbeatMissedMessage)
		addNodeEvent(n, age-5*second, "Node reregistered by heartbeat")
	}
}

func TestNodeFlapping(t *testing.T) {
	thrice := func(n *cluster.Node) { flap(n, 20*minute, 10*minute, 2*minute) }
	missThrice := func(w *world) {
		for _, age := range []time.Duration{20 * minute, 10 * minute, 2 * minute} {
			addNodeEvent(w.c1, age, heartbeatMissedMessage)
		}
	}
	runRuleCases(t, NodeFlapping, []ruleCase{
		{
			name: "three outages", setup: func(w *world) { thrice(w.c2) }, want: Warning, remedy: MakeIneligible,
			contains: words("3 times in 20m", "last 2m ago"), cure: func(w *world) { w.now = now.Add(hour) },
		},
		{
			name: "three disconnections", want: Warning, remedy: MakeIneligible,
			setup: func(w *world) {
				missThrice(w)
				for _, age := range []time.Duration{19 * minute, 9 * minute, minute} {
					addEvents(&w.web0.Tasks[0], cluster.TaskEvent{Type: taskReconnected, Time: ago(age)})
				}
			},
		},
		{
			name: "several nodes", want: Warning, rows: "node-flapping c1 (node-flapping c2)", contains: words("servers and the network"),
			setup: func(w *world) {
				thrice(w.c1)
				thrice(w.c2)
			},
		},
		{
			name: "down again", want: Warning, rows: "node-down c2 (node-flapping c2)",
			setup: func(w *world) {
				thrice(w.c2)
				w.down(w.c2, 10*second)
			},
		},
		{
			name: "info once closed", want: Info,
			setup: func(w *world) {
				thrice(w.c2)
				makeIneligible(w.c2, minute)
			},
		},
		{name: "info once quiet", setup: func(w *world) { flap(w.c2, 40*minute, 35*minute, 30*minute) }, want: Info, remedy: MakeIneligible},
		{name: "info for one burst", setup: func(w *world) { flap(w.c2, 90*second, 70*second, 50*second) }, want: Info, remedy: MakeIneligible},
		{name: "not two reboots", setup: func(w *world) { flap(w.c2, 10*minute, 2*minute) }},
		{name: "not one long disconnection", setup: missThrice},
		{
			name: "not during maintenance",
			setup: func(w *world) {
				addNodeEvent(w.c2, 2*hour, "Node drain strategy set")
				thrice(w.c2)
				addNodeEvent(w.c2, minute, "Node marked as eligible for scheduling")
			},
		},
	})
}
