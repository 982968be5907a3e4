//go:build stack

package stack_test

import (
	"strings"
	"testing"

	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

func TestCSIFindings(t *testing.T) {
	s := newScene(t, sandbox.Options{})
	d := s.startDocker(2)
	s.startCSIPlugin()

	// readPluginLog runs a fix that must show the plugin's error.
	readPluginLog := func(s *scene, f *rules.Finding) {
		command := s.fixCommand(f, "nomad alloc logs")
		harness.Await(s.t, "the plugin's error from "+command, func() bool {
			return strings.Contains(s.shell(command), "the storage backend is unreachable")
		})
	}

	s.run("plugin unhealthy", func(s *scene) {
		db := s.jobWithVolume(d.image, "db")
		cure := s.breakCSICall("all", "Probe")
		s.awaitHealthyPlugins(0)
		s.Submit(db)
		readPluginLog(s, s.awaitOnlyProblem(rules.PluginUnhealthy, "works on no node", "db"))
		cure()
		s.AwaitDeployed(db)
		s.awaitHealthyPlugins(2)
		s.awaitClear(rules.PluginUnhealthy)
	})

	s.run("claim of another job", func(s *scene) {
		old := s.jobWithVolume(d.image, "old")
		s.Deploy(old)
		rival := old
		rival.Name = "rival"
		s.Submit(rival)
		s.shell(s.fixCommand(s.awaitOnlyProblem(rules.VolumeStuck, "volume old is held by old"), "nomad job stop"))
		s.AwaitDeployed(rival)
		s.awaitClear(rules.VolumeStuck, rules.PlacementBlocked)
	})

	s.run("claim stuck", func(s *scene) {
		store := s.jobWithVolume(d.image, "store")
		store.Node = "c1"
		s.Deploy(store)
		cure := s.breakCSICall("all", "ControllerUnpublishVolume")
		store.Node = "c2"
		s.Submit(store)
		readPluginLog(s, s.awaitOnlyProblem(rules.VolumeStuck, "volume store is stuck on c1"))
		s.await("the outage to be critical", func(r report) bool { return r.Status == rules.StatusCritical })
		cure()
		s.AwaitDeployed(store)
		s.awaitClear(rules.VolumeStuck, rules.StuckPending)
		if s.isMounted("store", "c1") || !s.isMounted("store", "c2") {
			s.t.Error("the volume has not moved to c2")
		}
	})
}
