package diagnosis_test

import (
	"cmp"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

// TestOrdinaryLifeRaisesNoWarning runs one round of everyday work, or as many as
// fit in $DROVER_QUIET_FOR, such as 10m. A long run has three servers, and adds the
// work that takes longest.
func TestOrdinaryLifeRaisesNoWarning(t *testing.T) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("DROVER_QUIET_FOR"), "0s"))
	harness.Must(t, err)
	isLong := length > 0
	var options sandbox.Options
	if isLong {
		options.Servers = 3
	}
	s := newScene(t, options)
	watcher := s.drover.Start("check", "-watch")
	watcher.Await("watching")
	t.Cleanup(func() { t.Logf("check -watch printed:\n%s", watcher.Stdout()) })

	life := &ordinaryLife{
		scene: s, watcher: watcher,
		web: sandbox.Job{Name: "web", Count: 2, Service: "web", Script: sandbox.TracedScript(time.Second), ShutdownDelay: time.Second},
		api: sandbox.Job{Name: "api", Edit: editGroup(withCanary)},
		// It fails its check while it starts. In a long run that outlasts the wait of check-failing.
		slow: checked("ledger", "3"),
	}
	if isLong {
		life.slow = checked("ledger", "45")
	}
	s.Deploy(life.web, life.api, life.slow, sandbox.Job{Name: "shipper", Type: "system"})
	s.Submit(
		sandbox.Job{Name: "render", Type: "batch", Script: "sleep 1", Edit: func(job *api.Job) { job.ParameterizedJob = &api.ParameterizedJobConfig{} }},
		sandbox.Job{Name: "tidy", Type: "batch", Script: "sleep 1", Edit: func(job *api.Job) {
			job.Periodic = &api.PeriodicConfig{Spec: new("*/20 * * * * * *"), ProhibitOverlap: new(true)}
		}},
	)
	for began := time.Now(); life.round == 0 || time.Since(began) < length; {
		life.round++
		life.batchWork()
		life.rollOut()
		if isLong {
			life.scaleSlowStarter()
		}
		life.restartSlowStarter()
		life.scale()
		life.maintain("c" + strconv.Itoa(1+life.round%2))
		if isLong {
			life.rescheduleBatchWork()
			life.restartServer()
		}
	}

	s.drover.Run("check").Expect(0)
	watcher.Signal(os.Interrupt)
	watcher.Wait().Expect(0, "opened info").ExpectNone(" warning ", " critical ", " incomplete ")
	t.Logf("%d rounds", life.round)
}

type ordinaryLife struct {
	*scene
	watcher        *harness.Process
	round          int
	web, api, slow sandbox.Job
}

// batchWork is more than fits at once, so some of it queues.
func (l *ordinaryLife) batchWork() {
	n := strconv.Itoa(l.round)
	l.Submit(
		sandbox.Job{Name: "backfill-" + n, Type: "batch", Count: 3, MemoryMB: 2500, Script: "sleep 1"},
		sandbox.Job{Name: "inventory-" + n, Type: "sysbatch", Script: sandbox.SucceedScript},
		sandbox.Job{
			Name: "retried-" + n, Type: "batch", Script: "[ -e tried ] || { touch tried; exit 1; }",
			Restart: &api.RestartPolicy{Attempts: new(2), Interval: new(time.Hour), Delay: new(time.Second), Mode: new("fail")},
		},
	)
	l.shell("nomad job dispatch -detach render")
}

func (l *ordinaryLife) rollOut() {
	release := map[string]string{"RELEASE": strconv.Itoa(l.round)}
	l.web.Env = release
	l.api.Env = release
	l.slow.Env = release
	l.Submit(l.web, l.api, l.slow)
	var deployment *api.Deployment
	harness.Await(l.t, "a healthy canary", func() bool {
		var err error
		deployment, _, err = l.API.Jobs().LatestDeployment("api", sandbox.QueryOptions(l.Context(), ""))
		return err == nil && deployment.Status == "running" && deployment.TaskGroups["app"].HealthyAllocs == 1
	})
	l.watcher.Await("await promotion")
	l.shell("nomad deployment promote -detach " + deployment.ID)
	l.AwaitDeployed(l.api)
	l.AwaitDeployed(l.web)
	l.AwaitDeployed(l.slow)
}

// restartSlowStarter leaves it starting while the round goes on.
func (l *ordinaryLife) restartSlowStarter() {
	l.shell("nomad alloc restart " + l.Allocs(l.slow).Running()[0].ID)
}

func (l *ordinaryLife) scale() {
	for _, count := range []int{3, 2} {
		l.shell("nomad job scale -detach web app " + strconv.Itoa(count))
		l.AwaitRunning(l.web, count)
		l.AwaitDeployed(l.web)
	}
	for _, count := range []int{0, 1} {
		l.shell("nomad job scale -detach api app " + strconv.Itoa(count))
		l.AwaitRunning(l.api, count)
		if count > 0 {
			l.AwaitDeployed(l.api)
		}
	}
}

func (l *ordinaryLife) maintain(node string) {
	l.Drain(node, time.Hour)
	l.AwaitNode(node, "drained", func(n *api.Node) bool { return n.DrainStrategy == nil })
	l.AwaitRunning(l.web, 2)
	l.SetEligible(node, true)
}

// rescheduleBatchWork fails once, and succeeds in a new allocation.
func (l *ordinaryLife) rescheduleBatchWork() {
	name := "rescheduled-" + strconv.Itoa(l.round)
	l.Submit(sandbox.Job{
		Name: name, Type: "batch", Script: "[ -e $SHARED/" + name + " ] || { touch $SHARED/" + name + "; exit 1; }",
		Restart:    sandbox.NoRestarts(),
		Reschedule: &api.ReschedulePolicy{Attempts: new(1), Interval: new(time.Hour), Delay: new(5 * time.Second), DelayFunction: new("constant")},
	})
}

func (l *ordinaryLife) scaleSlowStarter() {
	for _, count := range []int{2, 1} {
		l.shell("nomad job scale -detach ledger app " + strconv.Itoa(count))
		l.AwaitRunning(l.slow, count)
		l.AwaitDeployed(l.slow)
	}
}

// restartServer takes the leader in the first round, and then each server in turn.
func (l *ordinaryLife) restartServer() {
	name := "s" + strconv.Itoa(1+l.round%3)
	if l.round == 1 {
		name = l.Leader().Name
	}
	l.Restart(name)
	harness.Await(l.t, "every server to be healthy", func() bool {
		health, _, err := l.API.Operator().AutopilotServerHealth(sandbox.QueryOptions(l.Context(), ""))
		return err == nil && health.Healthy && health.FailureTolerance == 1
	})
}
