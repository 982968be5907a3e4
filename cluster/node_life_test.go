package cluster

import (
	"testing"
	"time"
)

func TestOnlyARebootCountsAsOne(t *testing.T) {
	start := time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)
	life := func(serverSeconds, nodeSeconds, uptime int64) NodeLife {
		at := func(seconds int64) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
		return NodeLife{ReadAt: at(serverSeconds), MeasuredAt: at(nodeSeconds), UptimeSeconds: uptime}
	}
	for _, tc := range []struct {
		name        string
		before, now NodeLife
		want        bool
	}{
		{"still up", life(0, 0, 9000), life(60, 60, 9060), false},
		{"rebooted", life(0, 0, 9000), life(60, 60, 20), true},
		{"rebooted, with a wrong clock", life(0, 0, 9000), life(60, -9000, 20), true},
		{"rebooted, and up for longer than before", life(0, 0, 30), life(300, 300, 200), true},
		{"the node's clock was stepped", life(0, 0, 30), life(300, 4000, 330), false},
		{"the servers' clock was stepped", life(0, 0, 30), life(4000, 300, 330), false},
		{"an old sample from a frozen agent", life(0, 0, 100), life(200, 1, 101), false},
		{"a paused machine", life(0, 0, 9000), life(300, 300, 9010), false},
		{"no uptime now", life(0, 0, 9000), life(60, 60, 0), false},
		{"no uptime before", life(0, 0, 0), life(60, 60, 5), false},
	} {
		if got := tc.now.HasRebootedSince(tc.before); got != tc.want {
			t.Errorf("%s: got %v", tc.name, got)
		}
	}
}

func TestOnlyARestartOfTheAgentCountsAsOne(t *testing.T) {
	old := time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)
	recent := old.Add(time.Hour)
	node := func(stamps ...time.Time) *Node {
		n := &Node{Version: "1.9.7"}
		for i, stamp := range stamps {
			n.Drivers = append(n.Drivers, Driver{Name: []string{"docker", "exec"}[i], Updated: stamp})
		}
		return n
	}
	flapped := node(recent)
	flapped.Events = []NodeEvent{{Subsystem: "Driver", Time: recent}}
	upgraded := node(old)
	upgraded.Version = "1.10.0"
	for _, tc := range []struct {
		name        string
		before, now *Node
		want        bool
	}{
		{"nothing changed", node(old, old), node(old, old), false},
		{"every driver is new", node(old, old), node(recent, recent), true},
		{"one of two drivers changed", node(old, old), node(recent, old), false},
		{"the only driver is new", node(old), node(recent), true},
		{"the only driver's health changed", node(old), flapped, false},
		{"another version", node(old), upgraded, true},
		{"no drivers", node(), node(), false},
	} {
		before := LifeOf(tc.before, NodeUsage{}, old)
		if got := LifeOf(tc.now, NodeUsage{}, recent).HasAgentRestartedSince(before); got != tc.want {
			t.Errorf("%s: got %v", tc.name, got)
		}
	}
}
