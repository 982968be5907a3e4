package diagnosis_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

func TestNodeThatCannotStartWorkIsClosed(t *testing.T) {
	s := newScene(t, sandbox.Options{})
	harness.Must(t, os.Chmod(filepath.Join(s.Agent("c1").DataDir, "alloc"), 0o555))
	t.Cleanup(func() { _ = os.Chmod(filepath.Join(s.Agent("c1").DataDir, "alloc"), 0o755) })
	// The reschedules are delayed, so that they wait for the fix.
	delayed := &api.ReschedulePolicy{Unlimited: new(true), Attempts: new(0), Delay: new(time.Hour), MaxDelay: new(time.Hour)}
	s.shell("nomad node eligibility -disable " + s.nodeID("c2"))
	s.Submit(sandbox.Job{Name: "billing", Reschedule: delayed}, sandbox.Job{Name: "search", Reschedule: delayed})
	s.awaitFinding(rules.NodeFailing, "billing and search", "no other node")

	s.shell("nomad node eligibility -enable " + s.nodeID("c2"))
	f := s.awaitOnlyProblem(rules.NodeFailing, symptoms(rules.BelowCount), "c1", "alloc_dir", "still eligible")
	s.applyFix(f, "nomad node eligibility -disable")
	s.shell("nomad job eval -detach -force-reschedule billing && nomad job eval -detach -force-reschedule search")
	s.awaitClear()
}

func (s *scene) nodeID(name string) string {
	s.t.Helper()
	node, err := s.Cluster.Cluster.Node(s.Context(), name)
	harness.Must(s.t, err)
	return node.ID
}
