package rules

import (
	"testing"

	"drover/cluster"
)

func TestLogLines(t *testing.T) {
	loopWith := func(log cluster.TaskLog) func(*world) {
		return func(w *world) {
			restart(w.web0, exit3, 3*minute, 2*minute, minute)
			log.AllocID = w.web0.ID
			log.Key.Job = w.web.Key()
			log.Key.Group = "app"
			log.Key.Task = "main"
			w.extras = append(w.extras, func(b *cluster.Builder) { cluster.TaskLogTable.Put(b, &log) })
		}
	}
	sameFailure := cluster.TaskLogKey{Failure: "exit 3"}
	onStdout := cluster.LogExcerpt{Stream: cluster.Stdout, Line: "no db, 100%"}
	for name, c := range map[string]ruleCase{
		"on stdout": {
			setup:    loopWith(cluster.TaskLog{Key: sameFailure, LogExcerpt: onStdout}),
			contains: words("log of task main (stdout): no db, 100%", "alloc logs -namespace"),
		},
		"empty":           {setup: loopWith(cluster.TaskLog{Key: sameFailure}), contains: words("wrote nothing", "alloc status")},
		"collected":       {setup: loopWith(cluster.TaskLog{Key: sameFailure, IsCollected: true}), contains: words("garbage-collected", "alloc status")},
		"another failure": {setup: loopWith(cluster.TaskLog{Key: cluster.TaskLogKey{Failure: "exit 9"}, LogExcerpt: onStdout}), lacks: words("no db")},
		"disabled": {
			setup: func(w *world) {
				restart(w.web0, exit3, 3*minute, 2*minute, minute)
				group(w.web).Tasks[0].LogsDisabled = true
			},
			contains: words("alloc status", "look at the events"), lacks: words("alloc logs"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			c.setup(w)
			result := w.evaluate()
			f := firstOf(result, RestartLoop)
			c.want = f.ownSeverity
			c.check(t, f, result)
		})
	}
}
