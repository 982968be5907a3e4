//go:build stack

package stack_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

// retryOften is RestartForever at a pace that leaves the cores to drover.
func retryOften() *api.RestartPolicy {
	policy := sandbox.RestartForever()
	policy.Attempts = new(100)
	policy.Delay = new(4 * time.Second)
	return policy
}

func TestImagesThatCannotBePulled(t *testing.T) {
	s := newScene(t, sandbox.Options{})
	d := s.startDocker(1)

	s.run("missing image", func(s *scene) {
		image := imageName(shellRepository, "2")
		web := inContainer(image, sandbox.Job{Name: "web", Restart: retryOften()})
		s.Submit(web)
		r := s.await("the pull's error", func(r report) bool { return r.find(rules.RestartLoop, image, "manifest unknown") != nil })
		if len(r.problems()) != 1 || r.find(rules.DependencyDown) != nil {
			s.t.Errorf("want one row, and no blame on the registry")
		}
		d.registry.push(s.t, shellRepository, "2")
		s.AwaitDeployed(web)
		s.awaitClear()
	})

	s.run("registry down", func(s *scene) {
		api := inContainer(d.registry.push(s.t, shellRepository, "3"), sandbox.Job{Name: "api", Restart: retryOften()})
		shop := inContainer(d.registry.push(s.t, shellRepository, "4"), sandbox.Job{Name: "shop", Restart: retryOften()})
		d.registry.stop()
		s.Submit(api, shop)
		s.awaitOnlyProblem(rules.DependencyDown, "restore "+registryHost, "api", "shop", "connection refused")
		d.registry.start(s.t)
		s.AwaitDeployed(api)
		s.AwaitDeployed(shop)
		s.awaitClear(rules.DependencyDown)
	})

	s.run("registry hangs", func(s *scene) {
		image := d.registry.push(s.t, shellRepository, "5")
		mail := inContainer(image, sandbox.Job{Name: "mail", KillTimeout: time.Second})
		d.registry.isHanging.Store(true)
		s.Submit(mail)
		s.awaitOnlyProblem(rules.StuckPending, image, "can reach the registry")
		s.Stop(mail)
		s.expectFix(s.awaitFinding(rules.Stopping, image), "registry")

		var jobs []sandbox.Job
		for _, name := range []string{"feed", "news"} {
			jobs = append(jobs, inContainer(d.registry.push(s.t, shellRepository, name), sandbox.Job{
				Name: name, Restart: retryOften(),
				Edit: func(j *api.Job) { j.TaskGroups[0].Tasks[0].SetConfig("image_pull_timeout", "20s") },
			}))
		}
		s.Submit(jobs...)
		// By now the stop of mail is long past its kill_timeout, and would be a second problem.
		s.awaitOnlyProblem(rules.DependencyDown, "does not answer", "restore "+registryHost, "feed and news")

		d.registry.isHanging.Store(false)
		s.Deploy(jobs...)
		s.awaitClear(rules.DependencyDown, rules.StuckPending, rules.Stopping)
	})
}

// Each replacement is pending while it pulls, then fails, and the next waits for its turn.
func TestImageOfADeployedServiceIsDeleted(t *testing.T) {
	s := newScene(t, sandbox.Options{})
	d := s.startDocker(2)
	web := inContainer(d.image, sandbox.Job{
		Name:       "web",
		Restart:    &api.RestartPolicy{Attempts: new(1), Delay: new(4 * time.Second), Mode: new("fail")},
		Reschedule: &api.ReschedulePolicy{Delay: new(5 * time.Second), DelayFunction: new("constant"), Unlimited: new(true)},
	})
	s.Deploy(web)
	watch := s.drover.Start("check", "-watch")

	d.registry.remove(shellRepository, "1")
	s.shell("docker rmi --force " + d.image)
	s.shell("nomad alloc stop -detach " + s.Allocs(web)[0].ID)
	watch.Await("critical", "image pull failed")
	seen := len(s.Allocs(web))
	harness.Await(t, "two more replacements", func() bool {
		s.drover.Run("check").Expect(2, "web", "manifest unknown")
		return len(s.Allocs(web)) >= seen+2
	})
	outage := watch.Stdout()

	d.registry.push(t, shellRepository, "1")
	cured := s.AwaitRunning(web, 1)[0]
	s.containerPID(cured.ID)
	s.awaitClear()
	hasCalmed := func(lines string) bool {
		return strings.Contains(lines, "was critical") || strings.Contains(lines, " cleared ")
	}
	harness.Await(t, "the watch to calm", func() bool { return hasCalmed(watch.Stdout()) })
	t.Log(watch.Stdout())
	if hasCalmed(outage) || strings.Count(watch.Stdout(), " opened ") != 1 {
		t.Error("want one row, which stays critical until the cure")
	}

	before := len(watch.Stdout())
	s.act("drain", cured.NodeName, "-yes").Expect(0, "safe to power off")
	s.awaitClear()
	if lines := watch.Stdout()[before:]; strings.Contains(lines, " warning ") || strings.Contains(lines, " critical ") {
		t.Errorf("a drain after the cure pages:\n%s", lines)
	}
}

func TestContainersThatFail(t *testing.T) {
	s := newScene(t, sandbox.Options{})
	d := s.startDocker(1)

	s.run("out of memory during a deployment", func(s *scene) {
		const script = `exec busybox dd if=/dev/zero of=/dev/null bs=48M count=1`
		cache := sandbox.Job{Name: "cache", MemoryMB: 16, Restart: sandbox.NoRestarts()}
		cache.Script = "sleep 1; (" + script + ") || exit $?; " + idleContainerScript
		s.Submit(inContainer(d.image, cache))
		f := s.await("advice on memory", func(r report) bool {
			return len(r.problems()) == 1 && r.find(r.problems()[0].Rule, "out of memory", "16 MB") != nil
		}).problems()[0]
		s.expectFix(f, "memory")
		cache.MemoryMB = 128
		s.Deploy(inContainer(d.image, cache))
		s.awaitClear()
	})

	s.run("killed without the flag for OOM", func(s *scene) {
		worker := inContainer(d.image, sandbox.Job{Name: "worker", Restart: sandbox.NoRestarts(), Reschedule: sandbox.NoRescheduling()})
		s.Deploy(worker)
		s.shell("docker kill main-" + s.Allocs(worker)[0].ID)
		f := s.awaitOnlyProblem(rules.BelowCount, "exit 137", "SIGKILL", "32 MB")
		s.expectFix(f, "more memory")
		worker.MemoryMB = 64
		s.Deploy(worker)
		s.awaitClear()
	})

	s.run("command that is not in the image", func(s *scene) {
		typo := sandbox.Job{Name: "typo", Edit: func(j *api.Job) { j.TaskGroups[0].Tasks[0].SetConfig("command", "/app/server") }}
		s.Submit(inContainer(d.image, typo))
		s.await("the error's cause", func(r report) bool {
			return len(r.problems()) == 1 && r.find(r.problems()[0].Rule, "/app/server: no such file or directory") != nil
		})
		s.Deploy(inContainer(d.image, sandbox.Job{Name: "typo"}))
		s.awaitClear()
	})

	s.run("shell in an image without one", func(s *scene) {
		bare := inContainer(d.registry.push(s.t, noShellRepository, "1"), sandbox.Job{Name: "bare", Edit: func(j *api.Job) {
			j.TaskGroups[0].Tasks[0].SetConfig("command", "/bin/busybox").SetConfig("args", []string{"sleep", "86400"})
		}})
		s.Deploy(bare)
		screen := s.drover.Open(120, 30, s.Allocs(bare)[0].ID)
		screen.Await("bare.app[0]", "Tasks")
		screen.AwaitGone("loading")
		screen.Press("s")
		screen.Await("has no /bin/sh")
	})
}

func TestDockerdKilled(t *testing.T) {
	s := newScene(t, sandbox.Options{})
	d := s.startDocker(1)
	web := inContainer(d.image, sandbox.Job{Name: "web"})
	s.Deploy(web)

	harness.Must(t, d.Kill(s.Context()))
	s.awaitDockerDriver("c1", false)
	s.awaitOnlyProblem(rules.DriverUnhealthy, "restart or repair docker on c1")

	s.start(d.daemon)
	s.awaitDockerDriver("c1", true)
	s.containerPID(s.AwaitRunning(web, 1)[0].ID)
	s.awaitClear(rules.DriverUnhealthy)
}
