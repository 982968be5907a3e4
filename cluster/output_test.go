package cluster_test

import (
	"testing"

	"drover/cluster"
)

func TestTaskFailure(t *testing.T) {
	type events = []cluster.TaskEvent
	of := func(kind cluster.TaskEventType) cluster.TaskEvent { return cluster.TaskEvent{Type: kind} }
	exit := func(code int32) cluster.TaskEvent {
		return cluster.TaskEvent{Type: cluster.TaskTerminated, ExitCode: code}
	}
	started := of(cluster.TaskStarted)
	for name, c := range map[string]struct {
		events events
		want   int // the failure's index, or -1
	}{
		"runs":                      {events{started}, -1},
		"finished":                  {events{started, exit(0)}, -1},
		"crashed":                   {events{started, exit(3)}, 1},
		"crashed twice, runs again": {events{exit(3), started, exit(4), started}, 2},
		"a service quit":            {events{started, exit(0), of(cluster.TaskRestarting)}, 1},
		"stopped":                   {events{started, of(cluster.TaskKilling), exit(130)}, -1},
		"restarted on request":      {events{started, of(cluster.TaskRestartSignaled), exit(130), of(cluster.TaskRestarting)}, -1},
		"crashed after a restart":   {events{of(cluster.TaskRestartSignaled), exit(130), started, exit(1)}, 3},
		"out of memory in its stop": {events{of(cluster.TaskKilling), {Type: cluster.TaskTerminated, OOM: true}}, 1},
		"never started":             {events{of(cluster.TaskDriverFailure), of(cluster.TaskNotRestarting)}, 0},
		"its template failed":       {events{{Type: cluster.TaskKilling, FailsTask: true}}, 0},
	} {
		got, failed := cluster.Task{Events: c.events}.Failure()
		if failed != (c.want >= 0) || failed && got != c.events[c.want] {
			t.Errorf("%s: failure %+v, want event %d", name, got, c.want)
		}
	}
}
