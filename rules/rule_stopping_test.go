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
	kill(w.web0, 5*minute, 30*minute).Next = fresh.ID
	return fresh
}

func TestStopping(t *testing.T) {
	tell(t, Stopping, []story{
		{
			name: "counts down to the kill", stage: slowStop, want: Info, rows: "stopping web.app[0]",
			says: words("Nomad kills it in 29m", "its job was stopped", "kill_timeout of 30m"), omits: words("updated"),
			cure: func(w *world) { end(w.web0, 0) },
		},
		{
			name: "offers the kill once something waits", stage: func(w *world) { slowUpdate(w) },
			want: Info, says: words("its job was updated", "its replacement on c2 waits", "-s SIGKILL -namespace default"), remedy: KillAlloc,
		},
		{
			name: "a group delay leaves no event", want: Info, says: words("group's shutdown_delay of 10m has 9m left", "scaled down"),
			stage: func(w *world) {
				group(w.web).ShutdownDelay, group(w.web).Count = 10*minute, 0
				stop(w.web0, minute)
			},
		},
		{
			name: "a task delay reads pending", want: Info, says: words("shutdown_delay of 10m on task main"),
			stage: func(w *world) {
				group(w.web).Tasks[0].ShutdownDelay = 10 * minute
				kill(w.web0, minute, 5*second).Client = cluster.ClientPending
			},
		},
		{
			name: "the copies of a stopped job are one row", want: Info, rows: "stopping web.app[0] (stopping web.app[1])",
			stage: func(w *world) {
				slowStop(w)
				kill(w.run(w.web, 1, w.c2), minute, 30*minute)
			},
		},
		{name: "not once it is overdue", stage: func(w *world) { kill(w.web0, minute, 5*second) }},
		{name: "not once it is lost", stage: func(w *world) { w.down(w.c1, minute) }},
	})
}
