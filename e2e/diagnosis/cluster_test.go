package diagnosis_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

func TestDeadNodeIsOneFinding(t *testing.T) {
	s := newScene(t, sandbox.Options{ServerHCL: []string{sandbox.QuickHeartbeatsHCL}})
	pinned := []sandbox.Job{{Name: "postgres", Node: "c2"}, {Name: "redis", Node: "c2"}}
	s.Deploy(pinned...)
	s.Kill("c2")
	s.awaitFinding(rules.BelowCount, "postgres", "was lost on c2")
	s.awaitOnlyProblem(rules.NodeDown, symptoms(rules.PlacementBlocked, rules.BelowCount), "c2", "postgres and redis", `"severity":"critical"`)

	s.Restart("c2")
	s.awaitClear(rules.NodeDown, rules.BelowCount)

	// A node that is switched off after a drain is only info.
	s.Drain("c1", time.Hour)
	s.AwaitNode("c1", "drained", func(n *api.Node) bool { return n.DrainStrategy == nil })
	s.Kill("c1")
	s.applyFix(s.awaitFinding(rules.NodeDown, "after a drain", `"severity":"info"`), "nomad operator api")
	s.awaitClear(rules.NodeDown)
}

func TestSilentClientIsBlamedBeforeItsNodeIsDown(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: sandbox.DefaultClients(1), ServerHCL: []string{`server { heartbeat_grace = "10m" }`}})
	old := sandbox.Job{Name: "old"}
	s.Deploy(old)
	s.Freeze("c1")
	s.Stop(old)
	s.Submit(sandbox.Job{Name: "fresh"})
	s.awaitFinding(rules.StopOverdue, "old", "c1", "has not reacted")
	s.awaitOnlyProblem(rules.StuckPending, symptoms(rules.StopOverdue), "fresh", "c1", "has not picked it up")
	s.Thaw("c1")
	s.awaitClear(rules.StopOverdue, rules.StuckPending)
}

func TestPausedBrokerExplainsWhatIsNotScheduled(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	s.shell("nomad operator scheduler set-config -pause-eval-broker=true")
	s.Submit(sandbox.Job{Name: "web"})
	f := s.awaitOnlyProblem(rules.SchedulerBacklog, symptoms(rules.BelowCount), "paused", "job-register", "web")
	s.applyFix(f, "nomad operator scheduler set-config")
	s.awaitClear(rules.SchedulerBacklog)
}

func TestServersWithoutSchedulersFallBehind(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: sandbox.DefaultClients(0), ServerHCL: []string{`server { num_schedulers = 0 }`}})
	s.Submit(sandbox.Job{Name: "backfill", Type: "batch"})
	s.applyFix(s.awaitOnlyProblem(rules.SchedulerBacklog, nil, "1 evaluation waits", "backfill"), "nomad eval list")
}

func TestRegistrationOutlivesItsAllocation(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	job := sandbox.Job{Name: "catalog", Service: "catalog"}
	s.Deploy(job)
	harness.Await(t, "the registration", func() bool { return strings.Contains(s.shell("nomad service list"), "catalog") })
	if s.NomadIsAtLeast("1.5") {
		// A client that has died withdraws nothing.
		s.Kill("c1")
		s.shell("nomad job stop -detach -purge catalog")
	} else {
		// Restarting an allocation that has ended registers its service again.
		s.Stop(job)
		ended := s.AwaitAllocs(job, "its end", func(l sandbox.Allocs) bool { return len(l.WithStatus("stop", "complete")) == 1 })
		s.shell("nomad alloc restart " + ended[0].ID)
	}
	if s.NomadIsAtLeast("1.5") && !s.NomadIsAtLeast("1.9") {
		// These keep a purged job's allocation, so the registration still has an owner.
		s.awaitOnlyProblem(rules.StopOverdue, nil, "catalog", "its job was purged")
		s.Restart("c1")
	} else {
		s.applyFix(s.awaitOnlyProblem(rules.OrphanService, nil, "catalog", "127.0.0.1"), "nomad service delete")
	}
	s.awaitClear(rules.OrphanService)
}

func TestFinishedWorkPilesUp(t *testing.T) {
	gc := `server {
  job_gc_interval   = "1h"
  job_gc_threshold  = "1s"
  eval_gc_threshold = "1s"
}`
	s := newScene(t, sandbox.Options{Clients: sandbox.DefaultClients(0), ServerHCL: []string{gc}})
	s.Submit(sandbox.Job{Name: "standby", Edit: editGroup(func(g *api.TaskGroup) { g.Count = new(0) })})
	for range 1010 {
		_, _, err := s.API.Jobs().ForceEvaluate("standby", sandbox.WriteOptions(t.Context(), ""))
		harness.Must(t, err)
	}
	f := s.awaitFinding(rules.GCBacklog, "standby", `"severity":"info"`)
	s.applyFix(f, "nomad system gc")
	s.awaitClear(rules.GCBacklog)
}
