package rules

import (
	"maps"
	"testing"

	"drover/cluster"
)

func TestDrainOf(t *testing.T) {
	w := newWorld()
	end(w.run(w.job("earlier", cluster.BatchJob, 1, 64), 0, w.c1), hour)
	w.run(w.job("etl", cluster.BatchJob, 1, 64), 0, w.c1)
	w.run(w.job("agent", cluster.SystemJob, 1, 64), 0, w.c1)
	plugin := w.job("plugin", cluster.ServiceJob, 1, 64)
	group(plugin).Tasks[0].CSIPlugin = true
	w.run(plugin, 0, w.c1)
	end(stop(w.run(w.web, 1, w.c1), 4*minute), 3*minute)
	unlinked := w.run(w.web, 1, w.c2)
	kill(w.run(w.web, 2, w.c1), 2*minute, hour)
	drain(w.c1, 5*minute)
	w.c1.Drain.IgnoreSystemJobs = true

	got, steps := DrainOf(w.snapshot(), w.c1), map[string]string{}
	for _, part := range got.Allocs {
		steps[part.Alloc.Name] = part.Step.String()
		if (part.Replacement == unlinked) != (part.Step == DrainMoved) {
			t.Errorf("%s is replaced by %v", part.Alloc.Name, part.Replacement)
		}
	}
	want := map[string]string{
		"web.app[0]": "waits its turn", "web.app[1]": "moved", "web.app[2]": "migrating", "etl.app[0]": "runs to its end", "agent.app[0]": "stays", "plugin.app[0]": "stops last",
	}
	if !maps.Equal(steps, want) || got.Done != 1 || got.Total != 5 || !got.LastProgress.Equal(ago(2*minute)) {
		t.Errorf("got %v, %d of %d, last progress %s", steps, got.Done, got.Total, got.LastProgress)
	}
	if never := DrainOf(w.snapshot(), w.c2); never.Total != 0 {
		t.Errorf("a node that was never drained has %+v", never)
	}
}
