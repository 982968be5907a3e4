package rules

import (
	"testing"

	"drover/cluster"
)

func TestRevertIsTheFixOfTroubleThatBeganWithAVersion(t *testing.T) {
	pool := []cluster.FieldChange{{Field: "app.main.Env[DB_POOL]"}}
	count := []cluster.FieldChange{{Field: "app.Count"}}
	first := cluster.JobVersion{Version: 0, Stable: true, Submitted: ago(day)}
	bad := cluster.JobVersion{Version: 1, Stable: true, Submitted: ago(5 * minute), Changes: pool}
	// failsAfter has the only copy fail its check a minute ago, at the newest of the versions.
	failsAfter := func(versions ...cluster.JobVersion) func(*world) {
		return func(w *world) {
			w.web.Spec.Version = versions[0].Version
			w.web0.JobVersion = versions[0].Version
			w.deploy(w.web, cluster.DeploymentSuccessful, 5*minute, 1)
			w.withVersions(w.web, versions...)
			w.readFailing(w.web0, minute)
		}
	}
	runRuleCases(t, CheckFailing, withReadyCheck([]ruleCase{
		{name: "it deployed cleanly", setup: failsAfter(bad, first), want: Critical, remedy: RevertJob, contains: words("web to version 0")},
		{
			name: "it was scaled since", want: Critical, remedy: RevertJob, contains: words("web to version 0"),
			setup: failsAfter(cluster.JobVersion{Version: 2, Stable: true, Submitted: ago(3 * minute), Changes: count}, bad, first),
		},
		{
			name: "only a scaling came before", want: Critical, remedy: ReplaceAlloc,
			setup: failsAfter(cluster.JobVersion{Version: 1, Submitted: ago(3 * minute), Changes: count}, first),
		},
		{
			name: "the version is old", want: Critical, remedy: ReplaceAlloc,
			setup: failsAfter(cluster.JobVersion{Version: 1, Stable: true, Submitted: ago(hour), Changes: pool}, first),
		},
		{
			name: "it has been changed again", want: Critical, remedy: ReplaceAlloc,
			setup: failsAfter(cluster.JobVersion{Version: 2, Submitted: ago(10 * second), Changes: pool}, bad, first),
		},
		{
			name: "most of its copies serve", want: Warning, remedy: ReplaceAlloc,
			setup: func(w *world) {
				failsAfter(bad, first)(w)
				w.readPassing(secondCopy(w))
				group(w.web).Count = 3
				w.readPassing(w.run(w.web, 2, w.c2))
			},
		},
	}))

	blockedAfter := func(field string) func(*world) {
		return func(w *world) {
			job := w.blockedJob("big", 9000)
			job.Spec.Version = 1
			w.withVersions(job, cluster.JobVersion{Version: 1, Submitted: ago(5 * minute), Changes: []cluster.FieldChange{{Field: field}}}, first)
		}
	}
	for field, want := range map[string]RemedyKind{"app.main.Resources.MemoryMB": RevertJob, "app.main.Env[A]": NoRemedy} {
		w := newWorld()
		blockedAfter(field)(w)
		if got := firstOf(w.evaluate(), PlacementBlocked).Fix; got.Remedy.Kind != want {
			t.Errorf("after a change of %s, the fix is %+v", field, got)
		}
	}
}
