package rules

import (
	"testing"

	"drover/cluster"
)

func TestDrainRecordNamesOnlyWhomItCanTrust(t *testing.T) {
	const accessor = "5f2c81d0-77ab-4c1e-9d00-5e1f00aa0b0c"
	const set, updated = "Node drain strategy set", "Node drain strategy updated"
	for name, c := range map[string]struct {
		status     cluster.DrainStatus
		meta       cluster.Labels
		caller     string
		events     []string
		note, text string
	}{
		"by drover": {
			status: cluster.DrainRunning, caller: "token:" + accessor, meta: cluster.Labels{"drover_run": "1", "user": "ops", "message": "kernel"},
			note: `by ops: "kernel"`, text: `began 10m ago by ops: "kernel"`,
		},
		"by nomad with a token and a message": {
			status: cluster.DrainComplete, caller: accessor, meta: cluster.Labels{"message": "kernel"}, events: []string{updated, set},
			note: `by token 5f2c81d0: "kernel"`, text: `began 10m ago by token 5f2c81d0: "kernel"; ended 2m ago`,
		},
		"with neither": {
			status: cluster.DrainComplete, caller: "token:anonymous", events: []string{set},
			text: "began 10m ago; no record of who began it or why; ended 2m ago",
		},
		"a user that drover did not write": {
			status: cluster.DrainRunning, meta: cluster.Labels{"user": "root", "message": "kernel"},
			note: `"kernel"`, text: `began 10m ago: "kernel"; no record of who began it`,
		},
		"the same, once drover has changed the drain": {
			status: cluster.DrainRunning, meta: cluster.Labels{"user": "root", "drover_run": "1", "drover_joined": "true", "change_user": "ops"},
			note: "last set by ops", text: "began 10m ago; no record of who began it or why; last set by ops",
		},
		"changed with a token": {
			status: cluster.DrainRunning, caller: "token:" + accessor, events: []string{set, updated},
			note: "last set by token 5f2c81d0", text: "began 10m ago; no record of who began it or why; last set by token 5f2c81d0",
		},
		"its events are gone": {
			status: cluster.DrainComplete, caller: accessor, meta: cluster.Labels{"message": "kernel"},
			note: `"kernel"`, text: `began 10m ago: "kernel"; no record of who began it; last set by token 5f2c81d0; ended 2m ago`,
		},
		"cancelled by nomad": {
			status: cluster.DrainCanceled, caller: accessor, events: []string{set},
			meta: cluster.Labels{"drover_run": "1", "user": "ops", "cancel_message": "wrong node"},
			note: "by ops", text: `began 10m ago by ops; no reason given; cancelled 2m ago by token 5f2c81d0: "wrong node"`,
		},
		"drain_on_shutdown": {
			status: cluster.DrainComplete, caller: "client:n1", meta: cluster.Labels{"message": "shutting down"}, events: []string{set},
			note: `by its own agent: "shutting down"`, text: `began 10m ago by its own agent: "shutting down"; ended 2m ago`,
		},
	} {
		node := &cluster.Node{ID: "n1", Draining: c.status == cluster.DrainRunning, LastDrain: cluster.LastDrain{
			Status: c.status, StartedAt: ago(10 * minute), UpdatedAt: ago(2 * minute), Meta: c.meta, AccessorID: c.caller,
		}}
		for _, message := range c.events {
			node.Events = append(node.Events, cluster.NodeEvent{Time: ago(10 * minute), Message: message})
		}
		record, _ := DrainRecordOf(node, "")
		if note, text := record.Note(), record.Describe(ago(0)); note != c.note || text != c.text || !record.KeepsClosed {
			t.Errorf("%s:\n got %q, %q\nwant %q, %q", name, note, text, c.note, c.text)
		}
	}
}

func TestAnOldDrainIsNotWhyANodeWasClosedLater(t *testing.T) {
	node := newWorld().c1
	drained(node, day)
	node.Events = []cluster.NodeEvent{{Time: ago(hour), Message: "Node marked as ineligible for scheduling"}}
	if record, wasDrained := DrainRecordOf(node, ""); !wasDrained || record.KeepsClosed {
		t.Errorf("its record is %+v", record)
	}
}
