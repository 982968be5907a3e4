package diagnosis_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/rules"
	"drover/sandbox"
)

func TestStalledDrainIsOneFindingDownToItsRoot(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: sandbox.DefaultClients(3)})
	s.Stage(sandbox.DrainWithNoRoom)
	f := s.awaitOnlyProblem(rules.DrainStalled, symptoms(rules.PlacementBlocked, rules.BelowCount, rules.NodeIneligible),
		"ledger has nowhere to go", "max_parallel is 1", "of memory", "c3 has room but is ineligible", `"severity":"critical"`)
	s.applyFix(f, "nomad node eligibility -enable "+s.Agent("c3").NodeID)
	s.awaitClear(rules.DrainStalled, rules.PlacementBlocked)
}

func TestDrainWaitsForBatchWorkButNotForSystemJobs(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	s.Deploy(sandbox.Job{Name: "shipper", Type: "system"}, sandbox.Job{Name: "reindex", Type: "batch", Script: "until [ -e $SHARED/done ]; do sleep 0.1; done"})
	s.Drain("c1", time.Hour)
	if f := s.awaitOnlyProblem(rules.DrainStalled, nil, "c1", "reindex", "batch"); !f.Fix.LosesWork {
		t.Errorf("the fix %+v kills batch work and does not say so", f.Fix)
	}
	s.drover.Run("check", "-grace", "0s", "-json").Expect(1).ExpectNone("shipper")
	s.drover.Run("check").Expect(0, "info  drain-stalled")
	s.touch("done")
	s.awaitClear(rules.DrainStalled)
}

func TestDrainWaitsForAReplacementThatCannotStart(t *testing.T) {
	s := newScene(t, sandbox.Options{})
	s.SetEligible("c2", false)
	template := `{{ with nomadVar "nomad/jobs/api" }}{{ .KEY }}{{ end }}`
	s.shell("nomad var put nomad/jobs/api KEY=1")
	s.Deploy(sandbox.Job{Name: "api", Count: 2, Template: template})
	s.shell("nomad var purge nomad/jobs/api")
	s.SetEligible("c2", true)
	s.Drain("c1", time.Hour)
	f := s.awaitOnlyProblem(rules.DrainStalled, symptoms(rules.StuckPending), "c1", "max_parallel", "nomad/jobs/api")
	s.applyFix(f, "nomad var put")
	s.awaitClear(rules.DrainStalled)
}

func TestDrainAtCapacityEndsEarlyAndRunsTwoCopies(t *testing.T) {
	s := newScene(t, sandbox.Options{})
	s.SetEligible("c2", false)
	job := slowToStop("settlement")
	s.Deploy(job)
	s.Drain("c1", time.Second)
	s.awaitFinding(rules.DrainEndedEarly, "c1", "settlement", "deadline passed", "kill_timeout of 30m")
	s.applyFix(s.awaitFinding(rules.PlacementBlocked, "two run at once"), "nomad node eligibility -enable "+s.Agent("c2").NodeID)

	f := s.awaitOnlyProblem(rules.DuplicateAlloc, symptoms(rules.DrainEndedEarly, rules.Stopping), "settlement", "c1", "c2", "did not wait")
	s.applyFix(f, "nomad alloc signal -s SIGKILL")
	s.awaitClear(rules.DuplicateAlloc, rules.DrainEndedEarly)
	if left := s.AwaitRunning(job, 1); left[0].NodeName != "c2" {
		t.Errorf("the fix killed the wrong copy: %v", s.Allocs(job))
	}
}

func TestDrainThatMissedTheLastStopIsNudged(t *testing.T) {
	s := newScene(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	job := slowToStop("journal")
	s.Deploy(job)
	s.Stop(job)
	s.awaitFinding(rules.Stopping, "has not exited")
	s.Drain("c1", time.Hour)
	s.applyFix(s.awaitOnlyProblem(rules.DrainStalled, symptoms(rules.Stopping), "journal is slow to stop"), "nomad alloc signal")

	f := s.awaitOnlyProblem(rules.DrainStalled, nil, "nothing left to move")
	if out := s.applyFix(f, "nomad node drain -enable -deadline"); !strings.Contains(out, "complete") {
		t.Errorf("the nudge did not complete the drain:\n%s", out)
	}
	s.AwaitNode("c1", "drained", func(n *api.Node) bool { return n.DrainStrategy == nil })
	s.awaitClear(rules.DrainStalled)
}
