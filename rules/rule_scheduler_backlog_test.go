package rules

import (
	"testing"

	"drover/cluster"
)

func TestSchedulerBacklog(t *testing.T) {
	runRuleCases(t, SchedulerBacklog, []ruleCase{
		{
			name: "the broker is paused", want: Critical, remedy: ResumeBroker, contains: words("-pause-eval-broker=false"),
			setup: func(w *world) { w.Settings.BrokerPaused = true }, cure: func(w *world) { w.Settings.BrokerPaused = false },
		},
		{
			name: "evaluations wait", want: Warning, contains: words("2 evaluations wait", "oldest for 5m", "job-register", "db (1)"),
			rows: "scheduler-backlog cluster (below-count db)",
			setup: func(w *world) {
				w.eval(w.job("db", cluster.ServiceJob, 1, 64), cluster.EvalPending, 5*minute)
				w.eval(w.web, cluster.EvalPending, minute).JobID = "purged"
			},
			cure: func(w *world) { w.evals = nil },
		},
		{name: "info within its wait", setup: func(w *world) { w.eval(w.web, cluster.EvalPending, 10*second) }, want: Info},
		{name: "one that a restarted server held", setup: func(w *world) { w.eval(w.web, cluster.EvalPending, 65*second) }, want: Info, contains: words("restarted")},
		{name: "not one that has just come", setup: func(w *world) { w.eval(w.web, cluster.EvalPending, second) }},
		{name: "not a delayed reschedule", setup: func(w *world) { w.eval(w.web, cluster.EvalPending, hour).WaitUntil = now.Add(minute) }},
		{name: "not a blocked one", setup: func(w *world) { w.blockedJob("db", 9000) }},
	})
}
