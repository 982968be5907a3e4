package rules

import (
	"testing"

	"drover/cluster"
)

const (
	sealedError = "Vault: failed to derive vault token: failed to login with JWT: Error making API request.\n\nCode: 503. Errors:\n\n* Vault is sealed"
	consulError = `Template failed: kv.block(app/a): Get "http://127.0.0.1:8500/v1/kv/app/a": dial tcp 127.0.0.1:8500: connect: connection refused`
)

func pullError(image, reason string) string {
	return "Failed to pull `" + image + "`: API error (500): " + reason
}

// awaitTemplates adds a job for each source, whose template has waited five minutes for it.
func (w *world) awaitTemplates(sources ...string) []*cluster.Job {
	var jobs []*cluster.Job
	for i, source := range sources {
		j := w.job(string(rune('a'+i)), cluster.ServiceJob, 1, 64)
		event := cluster.TaskEvent{Type: cluster.TaskTemplate, Time: ago(5 * minute), Message: "Missing: " + source}
		w.place(j, 0, w.c2, 5*minute).Tasks = []cluster.Task{{Name: "main", State: cluster.TaskPending, Events: []cluster.TaskEvent{event}}}
		jobs = append(jobs, j)
	}
	return jobs
}

func TestDependencyDown(t *testing.T) {
	failPulls := func(reason string) func(*world) {
		return func(w *world) {
			w.failJobs(w.c1, cluster.TaskDriverFailure, pullError("r.example/a:1", reason), pullError("r.example/b:1", reason))
		}
	}
	ranBefore := func(w *world, jobs []*cluster.Job) {
		for _, j := range jobs {
			end(stop(w.run(j, 0, w.c1), 6*minute), 6*minute)
		}
	}
	runRuleCases(t, DependencyDown, []ruleCase{
		{
			name: "Vault is sealed", want: Warning, rows: "dependency-down Vault (below-count a, below-count b)",
			setup:    func(w *world) { w.failJobs(w.c1, cluster.TaskKilling, sealedError, sealedError) },
			contains: words("Vault is sealed", "a and b", "vault operator unseal"),
			cure: func(w *world) {
				group(w.web).Tasks[0].UsesVault = true
				start(w.place(w.web, 1, w.c2, minute))
			},
		},
		{
			name: "a registry fails", setup: failPulls("received unexpected HTTP status: 503 Service Unavailable"), want: Warning,
			rows: "dependency-down r.example (below-count a, below-count b)", contains: words("answers with errors"),
		},
		{
			name: "queries that Consul always answers", want: Warning, contains: words("Consul does not answer", "health.service"),
			setup: func(w *world) { w.awaitTemplates("kv.block(a)", "health.service(db|passing)") },
		},
		{
			name: "keys that used to be there", want: Warning, contains: words("started before"),
			setup: func(w *world) { ranBefore(w, w.awaitTemplates("kv.block(a)", "kv.block(b)")) },
		},
		{
			name: "keys while drover cannot reach Consul", want: Warning, contains: words("cannot read Consul either"),
			setup: func(w *world) {
				w.awaitTemplates("kv.block(a)", "kv.block(a)")
				w.extras = append(w.extras, func(b *cluster.Builder) { b.SetConsul(&cluster.ConsulState{WhyDown: "connection refused"}) })
			},
		},
		{
			name: "a node's agent refuses", want: Warning, rows: "dependency-down c1 (below-count a)", contains: words("has lost its Consul"),
			setup: func(w *world) { w.failJobs(w.c1, cluster.TaskKilling, consulError) },
		},
		{
			name: "a node no longer detects Vault", want: Warning, contains: words("has lost its Vault", "needs it: web"),
			setup: func(w *world) {
				group(w.web).Tasks[0].UsesVault = true
				w.c1.Attributes["nomad.version"] = "1.9.7"
			},
			cure: func(w *world) { w.c1.Attributes["vault.version"] = "1.21.4" },
		},
		{
			name: "pulls time out", want: Warning, contains: words("r.example does not answer"),
			setup: failPulls(`Post "http://%2Frun%2Fdocker.sock/v1.41/images/create": context deadline exceeded`),
		},
		{name: "pulls stand still", setup: failPulls("context canceled"), want: Warning, contains: words("does not answer")},
		{name: "not missing images", setup: failPulls("manifest unknown")},
		{name: "not new images that refuse a login", setup: failPulls("unauthorized: authentication required")},
		{name: "not the Docker daemon", setup: failPulls("dial unix /var/run/docker.sock: connect: connection refused")},
		{name: "not one job", setup: func(w *world) { w.failJobs(w.c1, cluster.TaskKilling, sealedError) }},
		{name: "not keys that were never written", setup: func(w *world) { w.awaitTemplates("kv.block(a)", "kv.block(b)") }},
		{name: "not one key that was deleted", setup: func(w *world) { ranBefore(w, w.awaitTemplates("kv.block(a)", "kv.block(a)")) }},
		{
			name: "not a policy that denies",
			setup: func(w *world) {
				const denied = "Template failed: vault.read(secret/a): Code: 403. Errors: permission denied"
				w.failJobs(w.c1, cluster.TaskKilling, denied, denied)
			},
		},
	})
}

func TestOneJobThatADependencyFails(t *testing.T) {
	runRuleCases(t, StuckPending, []ruleCase{
		{
			name: "a key while Consul is down", want: Warning, contains: words("restore Consul", "connection refused"),
			setup: func(w *world) {
				w.awaitTemplates("kv.block(a)")
				w.extras = append(w.extras, func(b *cluster.Builder) { b.SetConsul(&cluster.ConsulState{WhyDown: "connection refused"}) })
			},
		},
		{
			name: "a query that Consul always answers", want: Warning, contains: words("restore Consul"),
			setup: func(w *world) { w.awaitTemplates("health.service(db|passing)") },
		},
		{
			name: "a key", want: Warning, contains: words("provide a", "see that Consul answers"),
			setup: func(w *world) { w.awaitTemplates("kv.block(a)") },
		},
	})
	runRuleCases(t, BelowCount, []ruleCase{{
		name: "Vault is sealed", want: Critical, contains: words("Vault is sealed", "unseal Vault"),
		setup: func(w *world) { w.failJobs(w.c1, cluster.TaskKilling, sealedError) },
	}})
}
