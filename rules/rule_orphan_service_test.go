package rules

import (
	"testing"

	"drover/cluster"
)

func TestOrphanService(t *testing.T) {
	register := func(w *world, allocID string) *cluster.Service {
		s := &cluster.Service{ID: "_nomad-task-1", Name: "http", Namespace: "default", JobID: "web", AllocID: allocID, Address: "::1", Port: 80}
		w.services = append(w.services, s)
		return s
	}
	runRuleCases(t, OrphanService, []ruleCase{
		{
			name: "its allocation has ended", want: Warning, remedy: DeleteRegistration,
			setup: func(w *world) { register(w, crash(w.web0, hour, 1).ID) }, cure: func(w *world) { w.services = nil },
			contains: words("[::1]:80", "failed on c1 1h ago", "nomad service delete -namespace default http _nomad-task-1"),
		},
		{name: "its allocation is gone", setup: func(w *world) { register(w, "gone").AllocMissingAt = now }, want: Warning, remedy: DeleteRegistration},
		{name: "info within its wait", setup: func(w *world) { register(w, end(w.web0, minute).ID) }, want: Info, remedy: DeleteRegistration},
		{name: "not before a read by ID has confirmed it", setup: func(w *world) { register(w, "just-placed") }},
		{name: "not while it runs", setup: func(w *world) { register(w, kill(w.web0, minute, hour).ID) }},
	})
}
