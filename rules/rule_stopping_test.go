package rules

import (
	"testing"

	"drover/cluster"
)

// slowStop stops web, which then takes up to half an hour to die.
func slowStop(w *world) {
	w.web.Stop = true
	kill(w.web0, minute, 30*minute)
}

// slowUpdate has web's next version wait for such a stop.
func slowUpdate(w *world) *cluster.Alloc {
	w.update(w.web, 5*minute)
	fresh := w.place(w.web, 0, w.c2, 5*minute)
	kill(w.web0, 5*minute, 30*minute).NextID = fresh.ID
	return fresh
}

func TestStopping(t *testing.T) {
	runRuleCases(t, Stopping, []ruleCase{
		{
			name: "counts down to the kill", setup: slowStop, want: Info, rows: "stopping web.app[0]",
			contains: words("Nomad kills it in 29m", "its job was stopped", "kill_timeout of 30m"), lacks: words("updated"),
			cure: func(w *world) { end(w.web0, 0) },
		},
		{
			name: "offers the kill once something waits", setup: func(w *world) { slowUpdate(w) },
			want: Info, contains: words("its job was updated", "its replacement on c2 waits", "-s SIGKILL -namespace default"), remedy: KillAlloc,
		},
		{
			name: "a group delay leaves no event", want: Info, contains: words("group's shutdown_delay of 10m has 9m left", "scaled down"),
			setup: func(w *world) {
				group(w.web).ShutdownDelay, group(w.web).Count = 10*minute, 0
				stop(w.web0, minute)
			},
		},
		{
			name: "a task delay reads pending", want: Info, contains: words("shutdown_delay of 10m on task main"),
			setup: func(w *world) {
				group(w.web).Tasks[0].ShutdownDelay = 10 * minute
				kill(w.web0, minute, 5*second).ClientStatus = cluster.ClientPending
			},
		},
		{
			name: "the copies of a stopped job are one row", want: Info, rows: "stopping web.app[0] (stopping web.app[1])",
			setup: func(w *world) {
				slowStop(w)
				kill(w.run(w.web, 1, w.c2), minute, 30*minute)
			},
		},
		{name: "not once it is overdue", setup: func(w *world) { kill(w.web0, minute, 5*second) }},
		{name: "not once it is lost", setup: func(w *world) { w.down(w.c1, minute) }},
	})
}
