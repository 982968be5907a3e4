package rules

import (
	"testing"

	"drover/cluster"
)

func TestStopOverdue(t *testing.T) {
	hung := func(w *world) {
		w.web.Stop = true
		kill(w.web0, 5*minute, 2*second)
	}
	runRuleCases(t, StopOverdue, []ruleCase{
		{
			name: "the kill had no effect", setup: hung, want: Warning, remedy: KillAlloc, rows: "stop-overdue web.app[0]",
			contains: words("c1", "4m58s past its kill_timeout of 2s"), cure: func(w *world) { end(w.web0, 0) },
		},
		{name: "info within its wait", setup: func(w *world) { kill(w.web0, 20*second, 2*second) }, want: Info, remedy: KillAlloc},
		{
			name: "info while its node has only just come back", want: Info, remedy: KillAlloc,
			setup: func(w *world) {
				hung(w)
				w.c1.Events = []cluster.NodeEvent{{Message: "Node re-registered", Time: ago(5 * second)}}
			},
		},
		{
			name: "critical when a replacement waits", want: Critical, remedy: KillAlloc,
			rows: "stop-overdue web.app[0] (below-count web, stuck-pending web.app[0])",
			setup: func(w *world) {
				slowUpdate(w)
				kill(w.web0, 5*minute, 2*second)
			},
		},
		{
			name: "critical when a drain waits", want: Critical, remedy: KillAlloc, rows: "stop-overdue web.app[0] (drain-stalled c1)",
			setup: func(w *world) {
				hung(w)
				drain(w.c1, 4*minute)
			},
		},
		{
			name: "the client never reacted", want: Warning, contains: words("the client on c1 has not reacted", "kill_timeout"),
			setup: func(w *world) { stop(w.web0, 5*minute) },
		},
		{
			name: "its job is purged", want: Warning, remedy: KillAlloc, contains: words("purged"),
			setup: func(w *world) {
				hung(w)
				w.web0.Spec, w.jobs = group(w.web), nil
			},
		},
		{
			name: "a poststop task never ends", want: Warning, remedy: KillAlloc, contains: words("poststop task flush has run for 20m"),
			setup: func(w *world) {
				group(w.web).Tasks = append(group(w.web).Tasks, cluster.TaskSpec{Name: "flush", Role: cluster.RolePoststop})
				end(kill(w.web0, 20*minute, second), 20*minute).ClientStatus = cluster.ClientRunning
				w.web0.Tasks = append(w.web0.Tasks, cluster.Task{Name: "flush", State: cluster.TaskRunning, StartedAt: ago(20 * minute)})
			},
		},
		{name: "no grace shortens a kill_timeout", setup: func(w *world) {
			slowStop(w)
			w.opts.Grace = GraceOf(0)
		}},
		{name: "the delay is that of its own version", setup: func(w *world) {
			group(w.web).ShutdownDelay = hour
			w.update(w.web, 5*minute)
			group(w.web).ShutdownDelay = 0
			stop(w.web0, 5*minute)
		}},
		{name: "not on another version's limits", setup: func(w *world) {
			w.web.Spec.Version++
			stop(w.web0, 5*minute)
		}},
		{name: "not before its tasks are read", setup: func(w *world) {
			stop(w.web0, hour).Tasks, w.web0.TasksKnown = nil, false
		}},
		{name: "not because stale data has aged", setup: func(w *world) {
			kill(w.web0, hour, 5*second)
			w.Connection = cluster.Connection{State: cluster.Stale, LastHeard: ago(hour)}
		}},
	})
}
