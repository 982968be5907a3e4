package rules

import (
	"strings"
	"testing"
	"time"

	"drover/cluster"
)

// withReadyCheck runs each case in a world where web has a check.
func withReadyCheck(cases []ruleCase) []ruleCase {
	for i := range cases {
		setup := cases[i].setup
		cases[i].setup = func(w *world) {
			addReadyCheck(w.web)
			setup(w)
		}
	}
	return cases
}

func secondCopy(w *world) *cluster.Alloc {
	group(w.web).Count = 2
	return w.run(w.web, 1, w.c2)
}

func TestCheckFailing(t *testing.T) {
	runRuleCases(t, CheckFailing, withReadyCheck([]ruleCase{
		{
			name: "the only copy", want: Critical, remedy: ReplaceAlloc, rows: "check-failing web",
			setup:    func(w *world) { w.readFailing(w.web0, minute) },
			contains: words("0 of 1 serve: check ready answers 503", "status 503: pool exhausted", "no check_restart", "nomad alloc stop"),
			cure:     func(w *world) { w.readPassing(w.web0) },
		},
		{
			name: "one of two", want: Warning, remedy: ReplaceAlloc, contains: words("1 of 2 serve"),
			setup: func(w *world) {
				w.readFailing(w.web0, minute)
				w.readPassing(secondCopy(w))
			},
		},
		{
			name: "the other copy is unread", want: Warning, remedy: ReplaceAlloc, contains: words("1 of 2 fail", "0 of 2 copies known to be serving; drover cannot tell for 1"),
			setup: func(w *world) {
				w.readFailing(w.web0, minute)
				secondCopy(w)
			},
		},
		{
			name: "a blip of the last copy", want: Warning, remedy: ReplaceAlloc,
			setup: func(w *world) {
				w.readFailing(w.web0, hour)
				w.readFailing(secondCopy(w), second)
			},
		},
		{name: "a blip", setup: func(w *world) { w.readFailing(w.web0, 5*second) }, want: Info, remedy: ReplaceAlloc},
		{
			name: "one bad run of a slow check", want: Info, remedy: ReplaceAlloc,
			setup: func(w *world) {
				addReadyCheck(w.web).Interval = minute
				w.readFailing(w.web0, minute)
			},
		},
		{
			name: "failing at first sight", want: Critical, remedy: ReplaceAlloc, contains: words("nothing records since when"),
			setup: func(w *world) { w.readRefused(w.web0) },
		},
		{
			name: "judged healthy moments ago", want: Critical, remedy: ReplaceAlloc,
			setup: func(w *world) {
				w.allocs = nil
				w.readRefused(start(w.place(w.web, 0, w.c1, 5*second)))
			},
		},
		{
			name: "a new version checks another port", want: Critical, remedy: RevertJob, rows: "check-failing web (deployment-stuck web)",
			setup: func(w *world) {
				addReadyCheck(w.web).PortLabel = "admin"
				w.rollOut(cluster.DeploymentFailed, 10*minute)
				judgeUnhealthy(w.web0, 5*minute)
				w.readRefused(w.web0)
			},
			contains: words("check ready is refused", `port = "admin"; its service has port = "http"`, `set the check's port to "http"`),
			lacks:    words("min_healthy_time"),
		},
		{
			name: "Consul's agent is dead", want: Critical, contains: words("Consul's agent on c1"), lacks: words("alloc stop", "check_restart"),
			setup: func(w *world) {
				*w.readPassing(w.web0) = cluster.CheckResult{Check: "Serf Health Status", Status: cluster.CheckFailure, IsConsul: true, IsImplicit: true}
			},
		},
		{
			name: "one of two is in maintenance", want: Info, contains: words("maintenance"),
			setup: func(w *world) {
				*w.readPassing(w.web0) = cluster.CheckResult{Check: "Node Maintenance Mode", Status: cluster.CheckFailure, IsConsul: true, IsImplicit: true}
				w.readPassing(secondCopy(w))
			},
		},
		{
			name: "its output is bounded", want: Critical, remedy: ReplaceAlloc, contains: words(" ... ", "the cause"), lacks: words("\x1b"),
			setup: func(w *world) { w.readFailing(w.web0, hour).Output = strings.Repeat("\x1b[2J", 200) + "the cause" },
		},
		{name: "not a new copy within its deadline", setup: func(w *world) {
			w.rollOut(cluster.DeploymentRunning, 4*minute)
			w.readRefused(w.web0)
		}},
		{
			name: "the only copy has just been restarted", want: Info, contains: words("0 of 1 serve yet", "started again"),
			setup: func(w *world) {
				restart(w.web0, []cluster.TaskEvent{{Type: cluster.TaskRestartSignaled}}, minute/3)
				w.readRefused(w.web0)
			},
		},
		{
			name: "a restart has not helped", want: Critical, remedy: ReplaceAlloc,
			setup: func(w *world) {
				restart(w.web0, []cluster.TaskEvent{{Type: cluster.TaskRestartSignaled}}, 2*minute)
				w.readRefused(w.web0)
			},
		},
		{
			name: "a new version with no deployment", want: Info, contains: words("0 of 1 serve yet"), lacks: words("again", "the restart"),
			setup: func(w *world) {
				w.rollOut(cluster.DeploymentRunning, 2*minute)
				w.deployments = nil
				w.readRefused(w.web0)
			},
		},
		{name: "not a copy that has just been restarted while another serves", setup: func(w *world) {
			restart(w.web0, []cluster.TaskEvent{{Type: cluster.TaskRestartSignaled}}, minute/3)
			w.readRefused(w.web0)
			w.readPassing(secondCopy(w))
		}},
		{name: "not a check that an update has just added", setup: func(w *world) {
			w.web.Submitted = ago(5 * second)
			w.web0.Health = cluster.HealthUnset
			w.readRefused(w.web0)
		}},
		{name: "not a copy that is stopping", setup: func(w *world) { w.readFailing(kill(w.web0, second, minute), hour) }},
		{name: "not while unread", setup: func(*world) {}},
	}))
}

func TestDeploymentsGoByChecks(t *testing.T) {
	canary := func(w *world) *cluster.Alloc {
		w.readPassing(w.web0)
		w.update(w.web, hour)
		w.deploy(w.web, cluster.DeploymentRunning, hour, 1).Groups[0].DesiredCanaries = 1
		a := start(w.place(w.web, 0, w.c2, hour))
		a.Canary = true
		return a
	}
	runRuleCases(t, DeploymentStuck, withReadyCheck([]ruleCase{
		{
			name: "a slow starter has until its deadline", want: Info, remedy: RevertJob, contains: words("check ready is refused"),
			setup: func(w *world) {
				w.rollOut(cluster.DeploymentRunning, 4*minute)
				w.readRefused(w.web0)
			},
		},
		{
			name: "a canary fails its check", want: Info, remedy: FailDeployment, rows: "check-failing web (deployment-stuck web)",
			setup:    func(w *world) { w.readFailing(canary(w), minute) },
			contains: words("a canary's check ready answers 503"), lacks: words("promot", "is healthy"),
		},
		{
			name: "a canary is unread", want: Info, remedy: PromoteDeployment, contains: words("cannot tell"), lacks: words("healthy canaries"),
			setup: func(w *world) { canary(w) },
		},
		{
			name: "it failed, and the checks are unread", want: Warning, remedy: RevertJob,
			setup: func(w *world) {
				w.rollOut(cluster.DeploymentFailed, 10*minute)
				judgeUnhealthy(w.web0, 5*minute)
				w.web0.Tasks = append(w.web0.Tasks, cluster.Task{Name: "setup", State: cluster.TaskDead, Events: []cluster.TaskEvent{{Type: cluster.TaskTerminated}}})
				group(w.web).Tasks = append(group(w.web).Tasks, cluster.TaskSpec{Name: "setup", Role: cluster.RolePrestart})
			},
			contains: words("failed: a check did not pass", "healthy_deadline of 5m"), lacks: words("min_healthy_time", "exit 0"),
		},
		{
			name: "it failed, and the copy serves by now", want: Warning, remedy: RevertJob, contains: words(`healthy_deadline = "5m" is shorter than its start`),
			setup: func(w *world) {
				w.rollOut(cluster.DeploymentFailed, 10*minute)
				judgeUnhealthy(w.web0, 5*minute)
				w.readPassing(w.web0)
			},
		},
		{
			name: "it failed on a copy that was updated in place", want: Warning, remedy: RevertJob,
			contains: words("after an update in place", "submit a version that replaces"), lacks: words("raise healthy_deadline"),
			setup: func(w *world) {
				w.rollOut(cluster.DeploymentFailed, 10*minute)
				w.web0.Tasks[0].StartedAt = ago(day)
				judgeUnhealthy(w.web0, 5*minute)
				w.readPassing(w.web0)
			},
		},
	}))
}

func TestANewVersionThatLeavesNothingServing(t *testing.T) {
	replaceOnlyCopy := func(w *world, age time.Duration) (replaced *cluster.Alloc) {
		replaced = w.web0
		w.rollOut(cluster.DeploymentRunning, age)
		group(w.web).Update.HealthyDeadline = 2 * hour
		w.web0.PreviousID = replaced.ID
		w.readRefused(w.web0)
		return replaced
	}
	runRuleCases(t, CheckFailing, withReadyCheck([]ruleCase{
		{
			name: "is critical long before its deadline", want: Critical, remedy: RevertJob, contains: words("0 of 1"),
			rows:  "check-failing web (deployment-stuck web)",
			setup: func(w *world) { replaceOnlyCopy(w, 3*minute) },
		},
	}))
	runRuleCases(t, DeploymentStuck, withReadyCheck([]ruleCase{
		{name: "has two minutes", want: Info, remedy: RevertJob, setup: func(w *world) { replaceOnlyCopy(w, 100*second) }},
		{
			name: "has twice the time of the version before", want: Info, remedy: RevertJob,
			setup: func(w *world) {
				replaced := replaceOnlyCopy(w, 7*minute)
				replaced.HealthAt = replaced.Created.Add(4 * minute)
			},
		},
		{
			name: "has until its deadline while another copy serves", want: Info, remedy: RevertJob,
			setup: func(w *world) {
				w.readPassing(w.run(w.web, 1, w.c1))
				replaceOnlyCopy(w, 30*minute)
				group(w.web).Count = 2
			},
		},
	}))
}

func TestDrainHeldByAFailingCheck(t *testing.T) {
	moved := func(w *world) {
		w.readPassing(secondCopy(w))
		drain(w.c2, 4*minute)
		end(kill(w.web0, 4*minute, second), 4*minute).ShouldMigrate = true
		fresh := start(w.place(w.web, 0, w.c1, 4*minute))
		fresh.Health = cluster.HealthUnset
		w.readRefused(fresh)
	}
	runRuleCases(t, DrainStalled, withReadyCheck([]ruleCase{
		{name: "within its deadline", setup: moved, want: Info, contains: words("a new copy's check ready is refused", "connection refused")},
		{
			name: "past its deadline", want: Warning, contains: words("check ready is refused"), rows: "drain-stalled c2 (check-failing web)",
			setup: func(w *world) {
				moved(w)
				w.now = now.Add(2 * minute)
			},
		},
		{
			name: "it failed before the drain", want: Info, remedy: ReplaceAlloc, rows: "check-failing web (drain-stalled c1)",
			setup: func(w *world) {
				w.readPassing(w.web0)
				w.readFailing(secondCopy(w), hour)
				drain(w.c1, 10*second)
			},
		},
	}))
}

func TestACopyThatWasNeverHealthyHasFailedSinceItsStart(t *testing.T) {
	w := newWorld()
	addReadyCheck(w.web)
	w.rollOut(cluster.DeploymentFailed, 10*minute)
	judgeUnhealthy(w.web0, 5*minute)
	w.readRefused(w.web0)
	if got := firstOf(w.evaluate(), CheckFailing).Since; !got.Equal(ago(10 * minute)) {
		t.Errorf("it has failed for %v, want 10m", now.Sub(got))
	}
}
