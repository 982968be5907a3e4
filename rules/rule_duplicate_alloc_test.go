package rules

import (
	"testing"

	"drover/cluster"
)

func TestDuplicateAlloc(t *testing.T) {
	twin := func(w *world) *cluster.Alloc { return start(w.place(w.web, 0, w.c2, minute)) }
	runRuleCases(t, DuplicateAlloc, []ruleCase{
		{
			name: "the new copy did not wait", want: Critical, remedy: KillAlloc, contains: words("runs on both c1 and c2", "did not wait", "old copy on c1"),
			setup: func(w *world) {
				kill(w.web0, 2*minute, hour)
				twin(w)
			},
			rows: "duplicate-alloc web.app[0] (stopping web.app[0])", cure: func(w *world) { end(w.web0, 0) },
		},
		{
			name: "both are wanted", want: Warning, remedy: StopDuplicate, contains: words("nomad alloc stop", "older copy on c1"),
			setup: func(w *world) {
				group(w.web).Count = 2
				twin(w)
			},
		},
		{name: "timed from the later start", setup: func(w *world) { start(w.place(w.web, 0, w.c2, 10*second)) }, want: Info, remedy: StopDuplicate},
		{
			name: "its node has just come back", want: Info, remedy: KillAlloc,
			setup: func(w *world) {
				stop(w.web0, 2*minute)
				twin(w)
				w.c1.Events = []cluster.NodeEvent{{Message: "Node re-registered", Time: ago(5 * second)}}
			},
		},
		{
			name: "its node has been back for the wait", want: Critical, remedy: KillAlloc,
			setup: func(w *world) {
				stop(w.web0, 2*minute)
				twin(w)
				w.c1.Events = []cluster.NodeEvent{{Message: "Node reregistered by heartbeat", Time: ago(31 * second)}}
			},
		},
		{
			name: "it has just reconnected", want: Info, remedy: StopDuplicate,
			setup: func(w *world) {
				twin(w)
				addEvents(&w.web0.Tasks[0], cluster.TaskEvent{Type: taskReconnected, Time: ago(5 * second)})
			},
		},
		{
			name: "a system job twice on one node", want: Critical, remedy: KillAlloc, contains: words("runs twice on c1"),
			setup: func(w *world) {
				agent := w.job("agent", cluster.SystemJob, 1, 64)
				kill(w.run(agent, 0, w.c1), 2*minute, hour)
				start(w.place(agent, 0, w.c1, minute))
			},
		},
		{name: "not a system job on two nodes", setup: func(w *world) {
			agent := w.job("agent", cluster.SystemJob, 1, 64)
			kill(w.run(agent, 0, w.c1), minute, hour)
			w.run(agent, 0, w.c2)
		}},
		{name: "not a replacement that waits", setup: func(w *world) { slowUpdate(w) }},
		{name: "not a canary", setup: func(w *world) {
			w.update(w.web, minute)
			twin(w).Canary = true
		}},
		{name: "not a promoted canary", setup: func(w *world) {
			w.update(w.web, minute)
			w.deploy(w.web, cluster.DeploymentSuccessful, minute, 1).Groups[0].Canaries = []string{twin(w).ID}
			kill(w.web0, minute, hour)
		}},
		{name: "not the same job in two namespaces", setup: func(w *world) {
			other := w.job("web", cluster.ServiceJob, 1, 256)
			other.Namespace = "staging"
			w.run(other, 0, w.c2)
		}},
		{name: "not a lost copy", setup: func(w *world) {
			w.down(w.c1, 2*minute)
			twin(w)
		}},
	})
}
