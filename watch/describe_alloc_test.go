package watch

import (
	"strings"
	"testing"

	"drover/cluster"
)

func TestARestartIsDescribedAsTheRulesSeeIt(t *testing.T) {
	signalled := func(message string) cluster.TaskEvent {
		return cluster.TaskEvent{Type: cluster.TaskRestartSignaled, Message: message}
	}
	for want, c := range map[string]struct {
		cause     cluster.TaskEvent
		isProblem bool
	}{
		"failing health check": {signalled(`healthcheck: check "ready" unhealthy`), true},
		"on request":           {signalled("User requested task to restart"), false},
		"exit 0":               {cluster.TaskEvent{Type: cluster.TaskTerminated}, true},
	} {
		old := &cluster.Alloc{Tasks: []cluster.Task{{Name: "main"}}}
		events := []cluster.TaskEvent{{Type: cluster.TaskStarted}, c.cause, {Type: cluster.TaskRestarting}}
		got := describeAllocChange(old, &cluster.Alloc{Tasks: []cluster.Task{{Name: "main", Restarts: 1, Events: events}}})
		if !strings.Contains(got.Text, want) || got.IsProblem != c.isProblem {
			t.Errorf("want %q, got %+v", want, got)
		}
	}
}
