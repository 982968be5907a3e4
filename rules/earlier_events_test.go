package rules

import (
	"testing"

	"drover/cluster"
)

func TestNodeFlappingCountsEarlierEvents(t *testing.T) {
	// Nomad has one outage left, and history the events before it.
	withEarlier := func(add func(*cluster.Node)) func(*world) {
		return func(w *world) {
			var past cluster.Node
			add(&past)
			flap(w.c2, 2*minute)
			w.earlier = append(w.earlier, &cluster.EarlierEvents{ID: w.c2.ID, Node: past.Events})
		}
	}
	twice := func(n *cluster.Node) { flap(n, 20*minute, 10*minute) }
	runRuleCases(t, NodeFlapping, []ruleCase{
		{name: "two dropped outages", setup: withEarlier(twice), want: Warning, remedy: MakeIneligible, contains: words("3 times in 20m")},
		{
			name: "not those of an unknown node",
			setup: func(w *world) {
				withEarlier(twice)(w)
				w.earlier[0].ID = "unknown"
			},
		},
		{name: "not those of yesterday", setup: withEarlier(func(n *cluster.Node) { flap(n, day, day-minute) })},
		{
			name: "a node may have been opened unseen", want: Warning, remedy: MakeIneligible,
			setup: withEarlier(func(n *cluster.Node) {
				addNodeEvent(n, day, "Node drain strategy set")
				addNodeEvent(n, hour, cluster.NodeEventsMissing)
				twice(n)
			}),
		},
	})
}

func TestRestartLoopCountsEarlierEvents(t *testing.T) {
	// Restarts on request have pushed out all failures but the last.
	setup := func(hasHistory bool) func(*world) {
		return func(w *world) {
			task := &w.web0.Tasks[0]
			restart(w.web0, exit3, 30*minute, 20*minute)
			dropped := task.Events
			task.Events = nil
			restart(w.web0, []cluster.TaskEvent{{Type: cluster.TaskRestartSignaled}, exit3[0]}, 15*minute)
			restart(w.web0, exit3, 5*second)
			if hasHistory {
				w.earlier = append(w.earlier, &cluster.EarlierEvents{ID: w.web0.ID, Tasks: map[string][]cluster.TaskEvent{task.Name: dropped}})
			}
		}
	}
	runRuleCases(t, RestartLoop, []ruleCase{
		{name: "with history", setup: setup(true), want: Critical},
		{name: "not without", setup: setup(false)},
	})
}

func TestALoopThatIsWhollyRecordedBeginsWithItsFirstRestart(t *testing.T) {
	requested := []cluster.TaskEvent{{Type: cluster.TaskRestartSignaled}, exit3[0]}
	for name, cause := range map[string][]cluster.TaskEvent{"failures": exit3, "requests": requested} {
		w := newWorld()
		w.web0.Created = ago(15 * minute)
		task := &w.web0.Tasks[0]
		var all []cluster.TaskEvent
		for age := 10 * minute; age > 0; age -= minute {
			restart(w.web0, cause, age)
			all = append(all, task.Events[len(task.Events)-len(cause)-2:]...)
		}
		if got := firstOf(w.evaluate(), RestartLoop).Since; !got.Equal(w.web0.Created) {
			t.Errorf("%s, without history: it began at %v", name, got)
		}
		dropped := all[:len(all)-len(task.Events)]
		w.earlier = append(w.earlier, &cluster.EarlierEvents{ID: w.web0.ID, Tasks: map[string][]cluster.TaskEvent{task.Name: dropped}})
		if got := firstOf(w.evaluate(), RestartLoop).Since; !got.Equal(ago(10 * minute)) {
			t.Errorf("%s, with history: it began at %v", name, got)
		}
	}
}
