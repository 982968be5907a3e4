package cluster_test

import (
	"strings"
	"testing"
	"time"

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
		"stopped while it started":  {events{of(cluster.TaskRestarting), of(cluster.TaskKilling), started, exit(130)}, -1},
		"crashed after a stop":      {events{of(cluster.TaskKilling), exit(130), of(cluster.TaskKilled), started, exit(1)}, 4},
		"restarted on request":      {events{started, of(cluster.TaskRestartSignaled), exit(130), of(cluster.TaskRestarting)}, -1},
		"crashed after a restart":   {events{of(cluster.TaskRestartSignaled), exit(130), started, exit(1)}, 3},
		"out of memory in its stop": {events{of(cluster.TaskKilling), {Type: cluster.TaskTerminated, OOM: true}}, 1},
		"never started":             {events{of(cluster.TaskDriverFailure), of(cluster.TaskNotRestarting)}, 0},
		"a hook failed":             {events{of(cluster.TaskHookFailed), of(cluster.TaskRestarting)}, 0},
		"its check failed":          {events{started, {Type: cluster.TaskRestartSignaled, Message: `healthcheck: check "up" unhealthy`}, exit(130), of(cluster.TaskRestarting)}, 1},
		"stopped for its sibling":   {events{started, of(cluster.TaskSiblingFailed), of(cluster.TaskKilling), exit(137)}, -1},
		"its template failed":       {events{{Type: cluster.TaskKilling, FailsTask: true}}, 0},
	} {
		got, failed := cluster.Task{Events: c.events}.LastFailure()
		if failed != (c.want >= 0) || failed && got.Event != c.events[c.want] {
			t.Errorf("%s: failure %+v, want event %d", name, got, c.want)
		}
	}
}

func TestAllocFailsForTheFirstTaskThatFailedForGood(t *testing.T) {
	crashed := func(name string, second int64, forGood bool) cluster.Task {
		exit := cluster.TaskEvent{Type: cluster.TaskTerminated, ExitCode: 1, Time: time.Unix(second, 0)}
		return cluster.Task{Name: name, Failed: forGood, Events: []cluster.TaskEvent{exit}}
	}
	for want, tasks := range map[string][]cluster.Task{
		"newest":   {crashed("a", 1, false), crashed("newest", 2, false)},
		"for good": {crashed("for good", 1, true), crashed("z", 2, false)},
		"first":    {crashed("cleanup", 2, true), crashed("first", 1, true)},
	} {
		a := cluster.Alloc{Tasks: tasks}
		if got, _ := a.LastFailure(); got.Task.Name != want {
			t.Errorf("blamed task %q, want %q", got.Task.Name, want)
		}
	}
}

func TestRestartCause(t *testing.T) {
	task := cluster.Task{Events: []cluster.TaskEvent{
		{Type: cluster.TaskTerminated, ExitCode: 3},
		{Type: cluster.TaskRestarting},
		{Type: cluster.TaskStarted},
		{Type: cluster.TaskRestartSignaled, Message: "User requested task to restart"},
		{Type: cluster.TaskTerminated, ExitCode: 130},
		{Type: cluster.TaskRestarting},
	}}
	if cause, _ := task.RestartCause(1); cause.Summary() != "exit 3" {
		t.Errorf("the first restart followed %q, want exit 3", cause.Summary())
	}
	if cause, failed := task.RestartCause(5); failed {
		t.Errorf("a requested restart was blamed on %q", cause.Summary())
	}
}

func TestAFailureKeepsItsCause(t *testing.T) {
	long := strings.Repeat("failed to do it: ", 80)
	for summary, event := range map[string]cluster.TaskEvent{
		"image pull failed": {Type: cluster.TaskDriverFailure, Message: "Failed to pull `web:7`: " + long + "is sealed"},
		"template failed":   {Type: cluster.TaskKilling, FailsTask: true, Message: "Template failed: " + long + "is sealed"},
		"vault: is sealed":  {Type: cluster.TaskKilling, FailsTask: true, Message: "Vault: " + long + "Errors:\n\n* is sealed"},
	} {
		failure, _ := cluster.Task{Events: []cluster.TaskEvent{event}}.LastFailure()
		detail := failure.Detail()
		if failure.Summary() != summary || !strings.HasSuffix(detail, "is sealed") || len(detail) > cluster.MaxErrorLength+len(summary)+2 {
			t.Errorf("got %q and %q, want the summary %q", failure.Summary(), detail, summary)
		}
	}
}
