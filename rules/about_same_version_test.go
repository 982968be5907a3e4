package rules

import (
	"testing"

	"drover/cluster"
)

func TestTurningAJobOffAndOnDoesNotHideAnOutage(t *testing.T) {
	scaling := func(from, to string) cluster.JobVersion {
		return cluster.JobVersion{Changes: []cluster.FieldChange{{Field: "app.Count", Old: from, New: to}}}
	}
	// failsAfter has a copy of version 2 fail from its start on, two minutes ago.
	failsAfter := func(first, second cluster.JobVersion) func(*world) {
		return func(w *world) {
			w.rollOut(cluster.DeploymentRunning, 2*minute).JobVersion = 2
			w.web.Spec.Version = 2
			w.web0.JobVersion = 2
			first.Version = 1
			first.Submitted = ago(3 * minute)
			second.Version = 2
			second.Submitted = ago(2 * minute)
			w.withVersions(w.web, second, first, cluster.JobVersion{Stable: true, Submitted: ago(day)})
			w.readRefused(w.web0).Output = "no database"
		}
	}
	stopped := cluster.JobVersion{Stop: true}
	changed := cluster.JobVersion{IsStart: true, Changes: []cluster.FieldChange{{Field: "app.main.Env[A]"}}}
	runRuleCases(t, CheckFailing, withReadyCheck([]ruleCase{
		{
			name: "stopped and started", setup: failsAfter(stopped, cluster.JobVersion{IsStart: true}),
			want: Critical, contains: words("healthy before"), lacks: words("revert"),
		},
		{
			name: "scaled to zero and back", setup: failsAfter(scaling("1", "0"), scaling("0", "1")),
			want: Critical, contains: words("healthy before"), lacks: words("revert"),
		},
		{
			name: "its first start was slow", want: Info, rows: "deployment-stuck web (check-failing web)",
			setup: func(w *world) {
				w.web0.HealthAt = w.web0.Created.Add(2 * minute)
				failsAfter(stopped, cluster.JobVersion{IsStart: true})(w)
			},
		},
		{name: "not if it was changed meanwhile", setup: failsAfter(stopped, changed)},
		{name: "not if it has another count", setup: failsAfter(scaling("2", "0"), scaling("0", "1"))},
		{name: "not if the change is unknown", setup: failsAfter(stopped, cluster.JobVersion{})},
	}))
}
