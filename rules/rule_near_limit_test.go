package rules

import (
	"testing"
	"time"

	"drover/cluster"
)

func (w *world) measure(reading cluster.LimitReading) {
	w.extras = append(w.extras, func(b *cluster.Builder) { cluster.LimitReadingTable.Put(b, &reading) })
}

func (w *world) measureTask(a *cluster.Alloc, usedMB int, age time.Duration) {
	use := cluster.ResourceUse{Resource: cluster.TaskMemory, Task: a.Tasks[0].Name, Used: usedMB, Limit: 256, Since: ago(age)}
	w.measure(cluster.LimitReading{NodeID: a.NodeID, AllocID: a.ID, Uses: []cluster.ResourceUse{use}})
}

func (w *world) measureNode(resource cluster.LimitedResource, used, limit int, age time.Duration) {
	use := cluster.ResourceUse{Resource: resource, Used: used, Limit: limit, Since: ago(age)}
	w.measure(cluster.LimitReading{NodeID: w.c1.ID, Uses: []cluster.ResourceUse{use}})
}

func TestNearLimit(t *testing.T) {
	forget := func(w *world) { w.extras = nil }
	runRuleCases(t, NearLimit, []ruleCase{
		{
			name: "a task stays near", setup: func(w *world) { w.measureTask(w.web0, 245, 10*minute) },
			want: Warning, contains: words("web.app[0]", "245 of 256 MB", "memory = 256", "to 352"), cure: forget,
		},
		{name: "a task has just come near", setup: func(w *world) { w.measureTask(w.web0, 245, minute) }, want: Info},
		{
			name: "the limit is memory_max", want: Warning, contains: words("memory_max = 256"),
			setup: func(w *world) {
				group(w.web).Tasks[0].MemoryMB = 128
				group(w.web).Tasks[0].MemoryMaxMB = 256
				w.measureTask(w.web0, 245, hour)
			},
		},
		{
			name: "the limit is not enforced", setup: func(w *world) { w.measureTask(w.web0, 600, hour) },
			want: Info, contains: words("does not enforce"),
		},
		{
			name: "the copies of a task are one row", want: Warning, rows: "near-limit web.app[0] (near-limit web.app[1])",
			setup: func(w *world) {
				w.measureTask(w.web0, 245, hour)
				w.measureTask(w.run(w.web, 1, w.c2), 240, hour)
			},
		},
		{
			name: "a node's memory", setup: func(w *world) { w.measureNode(cluster.NodeMemory, 7900, 8000, hour) },
			want: Warning, contains: words("c1", "100 MB left", "reserve only"), cure: forget,
		},
		{name: "a node's memory, briefly", setup: func(w *world) { w.measureNode(cluster.NodeMemory, 7900, 8000, minute) }, want: Info},
		{
			name: "a node's disk", setup: func(w *world) { w.measureNode(cluster.NodeDisk, 99_000, 100_000, 0) },
			want: Warning, contains: words("c1", "99% full", "97 GB"), cure: forget,
		},
		{
			name: "a node's inodes", setup: func(w *world) { w.measureNode(cluster.NodeInodes, 98, 100, 0) },
			want: Warning, contains: words("98% of its inodes"),
		},
		{name: "not a copy that is stopping", setup: func(w *world) {
			w.measureTask(w.web0, 245, hour)
			stop(w.web0, time.Second)
		}},
		{name: "not what can no longer be measured", setup: func(w *world) {
			w.measure(cluster.LimitReading{NodeID: w.c1.ID, WhyUnknown: "the node does not answer"})
		}},
	})
}

func TestNearLimitIsNotClearedByAFailedRead(t *testing.T) {
	w := newWorld()
	w.measureTask(w.web0, 245, hour)
	f := firstOf(w.evaluate(), NearLimit)
	w.measure(cluster.LimitReading{NodeID: w.web0.NodeID, AllocID: w.web0.ID, WhyUnknown: "the node does not answer"})
	if isStillMeasured(w.snapshot(), f) {
		t.Error("a reading that is unknown would clear the finding")
	}
	w.extras = nil
	if !isStillMeasured(w.snapshot(), f) {
		t.Error("the finding would never clear")
	}
}
