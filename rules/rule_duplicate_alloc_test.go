package rules

import (
	"testing"

	"drover/cluster"
)

func TestDuplicateAlloc(t *testing.T) {
	twin := func(w *world) *cluster.Alloc { return start(w.place(w.web, 0, w.c2, minute)) }
	tell(t, DuplicateAlloc, []story{
		{
			name: "the new copy did not wait", want: Critical, remedy: KillAlloc, says: words("runs on both c1 and c2", "did not wait", "old copy on c1"),
			stage: func(w *world) {
				kill(w.web0, 2*minute, hour)
				twin(w)
			},
			rows: "duplicate-alloc web.app[0] (stopping web.app[0])", cure: func(w *world) { end(w.web0, 0) },
		},
		{
			name: "both are wanted", want: Warning, remedy: StopDuplicate, says: words("nomad alloc stop", "older copy on c1"),
			stage: func(w *world) {
				group(w.web).Count = 2
				twin(w)
			},
		},
		{name: "timed from the later start", stage: func(w *world) { start(w.place(w.web, 0, w.c2, 10*second)) }, want: Info, remedy: StopDuplicate},
		{
			name: "a system job twice on one node", want: Critical, remedy: KillAlloc, says: words("runs twice on c1"),
			stage: func(w *world) {
				agent := w.job("agent", cluster.SystemJob, 1, 64)
				kill(w.run(agent, 0, w.c1), 2*minute, hour)
				start(w.place(agent, 0, w.c1, minute))
			},
		},
		{name: "not a system job on two nodes", stage: func(w *world) {
			agent := w.job("agent", cluster.SystemJob, 1, 64)
			kill(w.run(agent, 0, w.c1), minute, hour)
			w.run(agent, 0, w.c2)
		}},
		{name: "not a replacement that waits", stage: func(w *world) { slowUpdate(w) }},
		{name: "not a canary", stage: func(w *world) {
			w.update(w.web, minute)
			twin(w).Canary = true
		}},
		{name: "not a promoted canary", stage: func(w *world) {
			w.update(w.web, minute)
			w.deploy(w.web, cluster.DeploymentSuccessful, minute, 1).Groups[0].Canaries = []string{twin(w).ID}
			kill(w.web0, minute, hour)
		}},
		{name: "not the same job in two namespaces", stage: func(w *world) {
			other := w.job("web", cluster.ServiceJob, 1, 256)
			other.Namespace = "staging"
			w.run(other, 0, w.c2)
		}},
		{name: "not a lost copy", stage: func(w *world) {
			w.down(w.c1, 2*minute)
			twin(w)
		}},
	})
}
