//go:build stack

package stack_test

import (
	"slices"
	"testing"
	"time"

	"drover/e2e/harness"
	"drover/sandbox"
)

// These scenarios judge by Docker's own answer, the process table and the mount table.

// deployOn deploys a job that may run anywhere, with all its copies on one node of two.
func (s *scene) deployOn(node string, job sandbox.Job) sandbox.Allocs {
	s.t.Helper()
	for _, client := range s.Clients {
		s.SetEligible(client.Name, client.Name == node)
	}
	s.Deploy(job)
	for _, client := range s.Clients {
		s.SetEligible(client.Name, true)
	}
	return s.Allocs(job).Running()
}

// act runs drover, and logs what it printed.
func (s *scene) act(args ...string) harness.Result {
	s.t.Helper()
	result := s.drover.Run(args...)
	s.t.Log(result)
	return result
}

func (s *scene) expectEnded(pids ...string) {
	s.t.Helper()
	for _, pid := range pids {
		if isAlive(pid) {
			s.t.Errorf("the container's process %s still runs", pid)
		}
	}
}

// expectNotSafe sees that a wait which began earlier has not said "safe", and that a new
// one gives the reason.
func (s *scene) expectNotSafe(earlier *harness.Process, node, reason string) {
	s.t.Helper()
	s.act("wait", node, "-timeout", "10s").Expect(1, reason)
	if !earlier.IsRunning() {
		s.t.Log(earlier.Wait().Expect(1))
	}
}

func (s *scene) awaitSafe(node string) {
	s.t.Helper()
	s.t.Log(s.drover.RunUntil(func(r harness.Result) bool { return r.Code == 0 }, "wait", node))
}

func (s *scene) awaitEnded(job sandbox.Job, node string) {
	s.t.Helper()
	s.AwaitAllocs(job, "its end on "+node, func(all sandbox.Allocs) bool {
		there := all.OnNode(node)
		return len(there.WithStatus("", "complete"))+len(there.WithStatus("", "failed")) == len(there)
	})
}

func TestActionsOnContainers(t *testing.T) {
	s := newScene(t, sandbox.Options{})
	d := s.startDocker(2)

	for name, flags := range map[string][]string{"restart": nil, "restart in place": {"-mode", "in-place"}} {
		s.run(name, func(s *scene) {
			web := inContainer(d.image, sandbox.Job{Name: "web", Count: 2})
			s.Deploy(web)
			before := s.Allocs(web).Running()
			pids := []string{s.containerPID(before[0].ID), s.containerPID(before[1].ID)}
			s.act(append([]string{"restart", "web", "-yes"}, flags...)...).Expect(0, "Verified")
			s.expectEnded(pids...)
			after := s.Allocs(web).Running()
			if len(after) != 2 {
				s.t.Fatalf("the copies that run are %v", after)
			}
			s.containerPID(after[0].ID)
			s.containerPID(after[1].ID)
		})
	}

	s.run("drain of a container that ignores its signal", func(s *scene) {
		deaf := inContainer(d.image, sandbox.Job{Name: "deaf", Script: sandbox.IdleScript, KillTimeout: 10 * time.Second})
		old := s.deployOn("c1", deaf)[0]
		pid := s.containerPID(old.ID)
		s.act("drain", "c1", "-yes").Expect(0, "safe to power off")
		s.expectEnded(pid)
		if slices.Contains(s.runningContainers(), "main-"+old.ID) {
			s.t.Error("Docker still runs the old container")
		}
		s.containerPID(s.Allocs(deaf).Running().OnNode("c2")[0].ID)
	})
}

// Each wait begins while Nomad still takes the driver for healthy.
func TestWaitBehindAKilledDockerd(t *testing.T) {
	s := newScene(t, sandbox.Options{})
	d := s.startDocker(1)

	expectDoubtUntilRestarted := func(s *scene, wait *harness.Process, pid string) {
		s.t.Log(wait.Wait().Expect(1, "cannot tell", "docker"))
		s.act("wait", "c1").Expect(1, "cannot tell", "docker")
		if !isAlive(pid) {
			s.t.Fatal("the container has not outlived dockerd")
		}
		s.start(d.daemon) // It ends the containers that it finds.
		s.awaitSafe("c1")
		s.expectEnded(pid)
	}

	s.run("before the drain", func(s *scene) {
		web := inContainer(d.image, sandbox.Job{Name: "web"})
		s.Deploy(web)
		pid := s.containerPID(s.Allocs(web)[0].ID)
		harness.Must(s.t, d.Kill(s.Context()))
		s.Drain("c1", time.Hour)
		expectDoubtUntilRestarted(s, s.drover.Start("wait", "c1"), pid)
	})

	s.run("in the middle of a stop", func(s *scene) {
		s.SetEligible("c1", true)
		deaf := inContainer(d.image, sandbox.Job{Name: "deaf", Script: sandbox.IdleScript, KillTimeout: 10 * time.Minute})
		s.Deploy(deaf)
		pid := s.containerPID(s.Allocs(deaf)[0].ID)
		drain := s.drover.Start("drain", "c1", "-yes", "-anyway")
		drain.Await("waiting for task main to exit")
		harness.Must(s.t, d.Kill(s.Context()))
		expectDoubtUntilRestarted(s, drain, pid)
	})
}

func TestActionsOnCSIVolumes(t *testing.T) {
	s := newScene(t, sandbox.Options{})
	d := s.startDocker(2)
	s.startCSIPlugin()

	s.run("restart", func(s *scene) {
		db := s.jobWithVolume(d.image, "db")
		s.Deploy(db)
		old := s.Allocs(db)[0]
		pid := s.containerPID(old.ID)

		cure := s.breakCSICall("all", "Probe")
		s.awaitHealthyPlugins(0)
		s.act("restart", "db", "-yes").Expect(1, pluginID)
		if !isAlive(pid) || len(s.Allocs(db).Running()) != 1 {
			s.t.Fatal("the only copy was stopped, though no successor can be placed")
		}

		cure()
		s.awaitHealthyPlugins(2)
		s.act("restart", "db", "-yes").Expect(0, "Verified")
		s.expectEnded(pid)
		successor := s.Allocs(db).Running()[0]
		s.containerPID(successor.ID)
		if starts := s.startsOnVolume("db"); !slices.Equal(starts, []string{old.ID, successor.ID}) {
			s.t.Errorf("the volume has seen the starts of %q", starts)
		}
	})

	s.run("wait while a volume is claimed", func(s *scene) {
		job := s.jobWithVolume(d.image, "claimed")
		old := s.deployOn("c1", job)[0]
		cure := s.breakCSICall("all", "ControllerUnpublishVolume")
		drain := s.drover.Start("drain", "c1", "-yes")
		s.awaitEnded(job, "c1")
		s.expectNotSafe(drain, "c1", "volume claimed")
		if !s.isClaimedBy("claimed", old.ID) {
			s.t.Error("Nomad has not kept the claim")
		}
		cure()
		s.awaitSafe("c1")
		if s.isClaimedBy("claimed", old.ID) || s.isMounted("claimed", "c1") {
			s.t.Error("c1 is called safe, and still has the volume")
		}
	})

	// Nomad gives up the claim of a volume that it has failed to unmount.
	s.run("wait while a volume is mounted", func(s *scene) {
		s.reopen("c1")
		job := s.jobWithVolume(d.image, "mounted")
		s.deployOn("c1", job)
		cure := s.breakCSICall("c1", "NodeUnpublishVolume")
		drain := s.drover.Start("drain", "c1", "-yes")
		s.t.Log(drain.Wait().Expect(1, "volume mounted may still be mounted"))
		s.act("wait", "c1").Expect(1, "volume mounted may still be mounted")
		if !s.isMounted("mounted", "c1") {
			s.t.Error("the volume has not stayed mounted")
		}
		cure()
		s.reopen("c1")
		harness.Await(s.t, "the volume to be unmounted", func() bool { return !s.isMounted("mounted", "c1") })
		s.drover.RunUntil(func(r harness.Result) bool { return r.Code == 0 }, "drain", "c1", "-yes")
	})

	// A drain would stop the plugin in the middle of the unmount.
	s.run("slow unmount, with the plugin left running", func(s *scene) {
		s.reopen("c1")
		s.deployOn("c1", s.jobWithVolume(d.image, "slow"))
		s.breakCSICall("c1", "NodeUnpublishVolume.slow")
		s.act("drain", "c1", "-yes", "-ignore-system").Expect(0, "safe to power off")
		if s.isMounted("slow", "c1") {
			s.t.Error("c1 is called safe, and still has the volume")
		}
	})

	s.run("drain of a node with a plugin and a volume", func(s *scene) {
		s.reopen("c1")
		store := s.jobWithVolume(d.image, "store")
		old := s.deployOn("c1", store)[0]
		pid := s.containerPID(old.ID)
		s.act("drain", "c1", "-yes").Expect(0, "safe to power off")
		s.expectEnded(pid)
		if s.isMounted("store", "c1") || s.isClaimedBy("store", old.ID) || !s.isMounted("store", "c2") {
			s.t.Error("the volume has not moved to c2")
		}
		if s.Node("c1").DrainStrategy != nil || s.pluginRunsOn("c1") {
			s.t.Error("the drain has not ended, or the plugin still runs")
		}
	})
}
