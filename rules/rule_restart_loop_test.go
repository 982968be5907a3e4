package rules

import (
	"testing"

	"drover/cluster"
)

func TestRestartLoop(t *testing.T) {
	looping := func(w *world) { restart(w.web0, exit3, 4*minute, 3*minute, 2*minute, minute) }
	runRuleCases(t, RestartLoop, []ruleCase{
		{
			name: "every copy loops", want: Critical, rows: "restart-loop web.app[0]", contains: words("exit 3, 4 restarts", "never move", "alloc logs -stderr"),
			setup: func(w *world) {
				group(w.web).Tasks[0].Restart.Mode = "delay"
				looping(w)
			},
			cure: func(w *world) { w.now = now.Add(10 * minute) },
		},
		{
			name: "up for longer than between its failures", want: Critical, contains: words("recovering from exit 3", "up for 30s", "wait; if it fails again, read"),
			setup: func(w *world) { restart(w.web0, exit3, 40*second, 35*second, 30*second) },
		},
		{name: "between two failures", setup: looping, want: Critical, lacks: words("recovering")},
		{
			name: "one of two", want: Warning,
			setup: func(w *world) {
				w.run(w.web, 1, w.c2)
				looping(w)
			},
		},
		{
			name: "out of memory", want: Critical, contains: words("OOM", "more memory than its 256 MB"),
			setup: func(w *world) {
				restart(w.web0, []cluster.TaskEvent{{Type: cluster.TaskTerminated, ExitCode: 137, OOM: true}}, 3*minute, 2*minute, minute)
			},
		},
		{
			name: "a failing check", want: Critical, contains: words("failing health check", `"ping" unhealthy`),
			setup: func(w *world) {
				check := cluster.TaskEvent{Type: cluster.TaskRestartSignaled, Message: `healthcheck: check "ping" unhealthy`}
				restart(w.web0, []cluster.TaskEvent{check, exit3[0]}, 3*minute, 2*minute, minute)
			},
		},
		{
			name: "down for a long wait between tries", want: Critical, contains: words("until the next try, in 40m"),
			setup: func(w *world) {
				restart(w.web0, exit3, 20*minute)
				task := &w.web0.Tasks[0]
				task.Events, task.State, w.web0.ClientStatus = task.Events[:3], cluster.TaskPending, cluster.ClientPending
				task.Events[2].Delay = hour
			},
		},
		{
			name: "it began with a version", want: Critical, remedy: RevertJob, contains: words("nomad job revert -namespace default web 0"),
			setup: func(w *world) {
				w.deploy(w.web, cluster.DeploymentSuccessful, day, 1)
				end(stop(w.web0, 5*minute), 5*minute)
				w.update(w.web, 5*minute)
				w.web0 = start(w.place(w.web, 0, w.c1, 5*minute))
				looping(w)
			},
		},
		{name: "one node after another", setup: func(w *world) { reschedule(w, 6*minute, 4*minute, minute) }, want: Critical, contains: words("exit 78, 3 reschedules")},
		{
			name: "the next try of a slow loop", want: Critical, contains: words("rescheduled 3 times"),
			setup: func(w *world) {
				reschedule(w, 2*hour, hour, 5*second)
				w.web0.Health = cluster.HealthUnset
			},
			cure: func(w *world) { w.web0.Health = cluster.Healthy },
		},
		{
			name: "it has recovered", want: Info, contains: words("up for 2m after exit 3"), rows: "restart-loop web.app[0]",
			setup: func(w *world) { restart(w.web0, exit3, 150*second, 140*second, 130*second, 2*minute) },
		},
		{
			name: "a slow loop has not recovered between two failures", want: Critical,
			setup: func(w *world) { restart(w.web0, exit3, 12*minute, 9*minute, 6*minute, 3*minute) },
		},
		{
			name: "its grace is shorter than its start", want: Critical, lacks: words("depends on"),
			contains: words("check_restart before its check passes", `grace = "5s" and limit = 2`, "raise the check_restart grace"),
			setup: func(w *world) {
				restartByCheck(w)
				w.web0.Health = cluster.Unhealthy
			},
		},
		{
			name: "its grace has been long enough", want: Critical, setup: restartByCheck,
			contains: words("time enough", "check what it depends on"), lacks: words("before its check passes"),
		},
		{
			name: "a template keeps changing", want: Warning, rows: "restart-loop web.app[0]",
			setup: func(w *world) {
				group(w.web).Tasks[0].RestartingTemplates = []string{"local/app.conf"}
				signal := cluster.TaskEvent{Type: cluster.TaskRestartSignaled, Message: "Template with change_mode restart re-rendered"}
				w.web0.Tasks[0].Restarts = 20
				restart(w.web0, []cluster.TaskEvent{signal, exit3[0]}, 70*second, 50*second, 30*second, 10*second)
			},
			contains: words("its template keeps changing, 24 restarts", `change_mode is "restart" for the template of local/app.conf`),
			cure:     func(w *world) { w.now = now.Add(10 * minute) },
		},
		{name: "not a few restarts that were asked for", setup: func(w *world) {
			restart(w.web0, []cluster.TaskEvent{{Type: cluster.TaskRestartSignaled}, exit3[0]}, 4*minute, 3*minute, 2*minute, minute)
		}},
		{name: "not three in a month", setup: func(w *world) { restart(w.web0, exit3, 30*day, 10*day, minute) }},
		{name: "not two", setup: func(w *world) { restart(w.web0, exit3, 2*minute, minute) }},
		{name: "not a copy that is being stopped", setup: func(w *world) {
			looping(w)
			kill(w.web0, second, hour)
		}},
	})
}

// restartByCheck has check_restart restart web's copy again and again, as soon as its grace allows.
func restartByCheck(w *world) {
	check := addReadyCheck(w.web)
	check.RestartGrace = 5 * second
	check.RestartLimit = 2
	signal := cluster.TaskEvent{Type: cluster.TaskRestartSignaled, Message: `healthcheck: check "ready" unhealthy`}
	restart(w.web0, []cluster.TaskEvent{signal, exit3[0]}, 70*second, 50*second, 30*second, 10*second)
}
