package rules

import (
	"testing"
	"time"

	"drover/cluster"
)

// withLifecycle gives web a leader, a sidecar and a poststop task beside main.
func withLifecycle(w *world) {
	g := group(w.web)
	g.ShutdownDelay = minute
	g.Tasks = append(g.Tasks,
		cluster.TaskSpec{Name: "leader", Role: cluster.RoleMain, Leader: true, ShutdownDelay: 2 * minute, KillTimeout: 10 * minute},
		cluster.TaskSpec{Name: "proxy", Role: cluster.RoleSidecar, KillTimeout: 25 * second},
		cluster.TaskSpec{Name: "flush", Role: cluster.RolePoststop, KillTimeout: hour},
	)
	for _, name := range []string{"leader", "proxy"} {
		w.web0.Tasks = append(w.web0.Tasks, cluster.Task{Name: name, State: cluster.TaskRunning, StartedAt: ago(day)})
	}
	w.web0.Tasks = append(w.web0.Tasks, cluster.Task{Name: "flush", State: cluster.TaskPending})
}

func TestStopOf(t *testing.T) {
	killLeader := func(w *world, age, timeout time.Duration) {
		addEvents(&stop(w.web0, age+minute).Tasks[1], cluster.TaskEvent{Type: cluster.TaskKilling, Time: ago(age), Delay: timeout})
	}
	for name, c := range map[string]struct {
		setup          func(*world)
		phase          StopPhase
		task           string
		killIn, endsIn time.Duration
		countdown      string
	}{
		"group delay": {func(w *world) { stop(w.web0, 20*second) }, StopGroupDelay, "", 12*minute + 40*second, 13*minute + 10*second, "Nomad kills it in 12m"},
		"task delay":  {func(w *world) { killLeader(w, minute, 10*minute) }, StopTaskDelay, "leader", 11 * minute, 11*minute + 30*second, "Nomad kills it in 11m"},
		"capped by the node": {
			func(w *world) { killLeader(w, 2*minute+10*second, 30*second) }, StopSignalled, "leader", 20 * second, 50 * second, "Nomad kills it in 20s",
		},
		"delay cut short": {func(w *world) {
			killLeader(w, minute, 10*minute)
			w.web0.NoShutdownDelay, w.web0.Modified = true, ago(30*second)
		}, StopSignalled, "leader", 9*minute + 30*second, 10 * minute, "Nomad kills it in 9m"},
		"between two turns": {func(w *world) {
			killLeader(w, 5*minute, 10*minute)
			w.web0.Tasks[1].State, w.web0.Tasks[1].FinishedAt = cluster.TaskDead, now
		}, StopUnreported, "", 5 * second, 30 * second, "Nomad kills it in 5s"},
		"its event pushed out": {func(w *world) {
			killLeader(w, 5*minute, 10*minute)
			for range 10 {
				addEvents(&w.web0.Tasks[1], cluster.TaskEvent{Type: cluster.TaskSignaling, Time: ago(4 * minute)})
			}
		}, StopSignalled, "leader", 8 * minute, 8*minute + 30*second, "Nomad kills it in 8m"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			withLifecycle(w)
			c.setup(w)
			got := StopOf(w.snapshot(), w.web0, now)
			if got.Phase != c.phase || got.Task != c.task || got.KillAt.Sub(now) != c.killIn || got.EndsBy.Sub(now) != c.endsIn ||
				got.IsOverdue || got.StatusText(now) != c.countdown {
				t.Errorf("got %+v (%s), want %+v", got, got.StatusText(now), c)
			}
		})
	}
}

func TestLongestStopAddsUpTheStages(t *testing.T) {
	w := newWorld()
	withLifecycle(w)
	if got, want := LongestStop(group(w.web)), 13*minute+30*second; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
