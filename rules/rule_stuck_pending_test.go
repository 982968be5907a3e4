package rules

import (
	"testing"

	"drover/cluster"
)

func TestStuckPending(t *testing.T) {
	waiting := func(w *world, events ...cluster.TaskEvent) *cluster.Alloc {
		w.allocs = nil
		w.web0 = w.place(w.web, 0, w.c1, 5*minute)
		w.web0.Tasks = []cluster.Task{{Name: "main", State: cluster.TaskPending, Events: events}}
		return w.web0
	}
	template := cluster.TaskEvent{Type: cluster.TaskTemplate, Message: "Missing: nomad.var.block(nomad/jobs/web@prod.global)"}
	runRuleCases(t, StuckPending, []ruleCase{
		{
			name: "a variable is missing", want: Warning, rows: "stuck-pending web.app[0] (below-count web)",
			setup:    func(w *world) { waiting(w, template, cluster.TaskEvent{Type: cluster.TaskUnhealthy}) },
			contains: words("template lacks nomad/jobs/web", `nomad var put -namespace prod nomad/jobs/web "${VAR_ITEM:?`),
			cure:     func(w *world) { start(w.web0) },
		},
		{
			name: "a secret is missing", want: Warning, contains: words("secret/data/db", "vault.read"), lacks: words("var put"),
			setup: func(w *world) {
				waiting(w, cluster.TaskEvent{Type: cluster.TaskTemplate, Message: "Missing: vault.read(secret/data/db)"})
			},
		},
		{
			name: "an image is being pulled", want: Warning, contains: words("Downloading image redis:7"),
			setup: func(w *world) {
				waiting(w, cluster.TaskEvent{Type: cluster.TaskDriver, Message: "Downloading image redis:7"})
			},
		},
		{
			name: "a pull hangs", want: Warning, contains: words("still pulling registry.example/web:7", "can reach the registry"),
			setup: func(w *world) {
				group(w.web).Tasks[0].Image = "registry.example/web:7"
				waiting(w, cluster.TaskEvent{Type: cluster.TaskDriver, Message: "Downloading image"})
			},
		},
		{
			name: "an artifact failed once", want: Warning, contains: words("artifact download failed", "cannot start: 404"),
			setup: func(w *world) {
				waiting(w, cluster.TaskEvent{Type: cluster.TaskDownloadFailed, Message: "404"}, cluster.TaskEvent{Type: cluster.TaskRestarting}).Tasks[0].Restarts = 1
			},
		},
		{
			name: "a prestart task makes it read running", want: Warning, contains: words("prestart task migrate"),
			setup: func(w *world) {
				group(w.web).Tasks = append(group(w.web).Tasks, cluster.TaskSpec{Name: "migrate", Role: cluster.RolePrestart})
				a := waiting(w, cluster.TaskEvent{Type: cluster.TaskReceived})
				a.ClientStatus, a.Tasks = cluster.ClientRunning, append(a.Tasks, cluster.Task{Name: "migrate", State: cluster.TaskRunning, StartedAt: a.Created})
			},
		},
		{
			name: "a prestart task crashes", want: Warning, contains: words("prestart task migrate: exit 3", "restarted 1 time"),
			setup: func(w *world) {
				group(w.web).Tasks = append(group(w.web).Tasks, cluster.TaskSpec{Name: "migrate", Role: cluster.RolePrestart})
				a := waiting(w, cluster.TaskEvent{Type: cluster.TaskReceived})
				a.Tasks = append(a.Tasks, cluster.Task{Name: "migrate", State: cluster.TaskPending, StartedAt: a.Created, Restarts: 1,
					Events: []cluster.TaskEvent{{Type: cluster.TaskTerminated, ExitCode: 3, Time: ago(minute)}}})
			},
		},
		{
			name: "its predecessor is slow to stop", setup: func(w *world) { slowUpdate(w) }, want: Warning, remedy: KillAlloc,
			contains: words("waits up to 25m", "kill_timeout of 30m"), rows: "stuck-pending web.app[0] (below-count web, stopping web.app[0])",
		},
		{
			name: "behind a copy that never ran", want: Warning, remedy: KillAlloc, contains: words("kill_timeout of 30m", "old copy on c1"),
			setup: func(w *world) { stop(slowUpdate(w), 4*minute).NextID = w.place(w.web, 0, w.c2, 4*minute).ID },
		},
		{name: "the client is silent", setup: func(w *world) { waiting(w).Tasks = nil }, want: Warning, contains: words("has not picked it up", "c1")},
		{name: "an obstacle shows at once", setup: func(w *world) { waiting(w, template).Created = now }, want: Info, rows: "stuck-pending web.app[0]"},
		{name: "not an ordinary start", setup: func(w *world) { waiting(w).Created = ago(2 * second) }},
		{name: "not between restarts", setup: func(w *world) {
			w.web0.ClientStatus, w.web0.Tasks[0].State = cluster.ClientPending, cluster.TaskPending
		}},
		{name: "not a poststop task", setup: func(w *world) {
			group(w.web).Tasks = append(group(w.web).Tasks, cluster.TaskSpec{Name: "flush", Role: cluster.RolePoststop})
			w.web0.Tasks = append(w.web0.Tasks, cluster.Task{Name: "flush", State: cluster.TaskPending})
		}},
		{name: "not before its tasks are read", setup: func(w *world) { waiting(w).Tasks, w.web0.TasksKnown = nil, false }},
		{name: "not when it is meant to stop", setup: func(w *world) { stop(waiting(w), second) }},
	})
}
