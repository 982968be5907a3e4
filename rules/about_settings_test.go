package rules

import (
	"testing"

	"drover/cluster"
)

func TestFailuresThatNomadOrTheNodeCause(t *testing.T) {
	failWith := func(events ...cluster.TaskEvent) func(*world) {
		return func(w *world) {
			task := &crash(w.web0, hour, 1).Tasks[0]
			task.Events = task.Events[:1]
			for _, e := range events {
				e.Time = ago(hour)
				addEvents(task, e)
			}
		}
	}
	killed := func(message string) cluster.TaskEvent {
		return cluster.TaskEvent{Type: cluster.TaskKilling, Message: message, FailsTask: true}
	}
	logging := func(line string, fail func(*world)) func(*world) {
		return func(w *world) {
			fail(w)
			failure, _ := w.web0.LastFailure()
			log := &cluster.TaskLog{Key: cluster.TaskLogKeyOf(w.web0, failure), LogExcerpt: cluster.LogExcerpt{Line: line}}
			w.extras = append(w.extras, func(b *cluster.Builder) { cluster.TaskLogTable.Put(b, log) })
		}
	}
	signalled := cluster.TaskEvent{Type: cluster.TaskSignaling, Message: "Template re-rendered"}
	died := cluster.TaskEvent{Type: cluster.TaskTerminated, ExitCode: 138, Signal: 10}
	notSignalled := killed("Template failed to send signals [user defined signal 1]: 1 error occurred: * Task not running")
	executorDied := cluster.TaskEvent{Type: cluster.TaskTerminated, ExitCode: -1, Message: `Exit Message: "executor: error waiting on process: EOF"`}
	runRuleCases(t, BelowCount, []ruleCase{
		{name: "a template's signal", setup: failWith(signalled, died), want: Critical, contains: words("its template's signal killed it", "change_signal")},
		{name: "and then another", setup: failWith(signalled, died, notSignalled), want: Critical, contains: words("its template's signal killed it")},
		{name: "a signal while it is down", setup: failWith(exit3[0], notSignalled), want: Critical, contains: words("could not signal it")},
		{name: "another signal", setup: failWith(died), want: Critical, remedy: ForceReschedule, lacks: words("template")},
		{
			name: "a template without servers", want: Critical, remedy: ForceReschedule, contains: words("lost the servers", "nomad_retry"),
			setup: failWith(killed("Template failed: nomad.var.block(nomad/jobs/web@default.global): Unexpected response code: 500 (rpc error)")),
		},
		{
			name: "a template without access", want: Critical, remedy: ForceReschedule, lacks: words("nomad_retry"),
			setup: failWith(killed("Template failed: nomad.var.block(other@default.global): Unexpected response code: 403 (Permission denied)")),
		},
		{name: "a dead executor", setup: failWith(executorDied), want: Critical, remedy: ForceReschedule, contains: words("may still run on c1")},
		{
			name: "its old process holds the port", want: Critical, remedy: ForceReschedule, contains: words("it found its port in use", "end the old process"),
			setup: logging("bind: Address already in use", failWith(executorDied, exit3[0])),
		},
		{
			name: "another process holds the port", want: Critical, remedy: ForceReschedule, contains: words("another process on c1"),
			setup: logging("Error: listen EADDRINUSE :::8080", failWith(exit3[0])),
		},
		{
			name: "Docker cannot bind the port", want: Critical, remedy: ForceReschedule, contains: words("another process on c1"),
			setup: failWith(cluster.TaskEvent{Type: cluster.TaskDriverFailure, Message: "Bind for 10.0.0.1:9042 failed: port is already allocated"}),
		},
	})
}
