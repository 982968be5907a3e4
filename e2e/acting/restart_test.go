package acting

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/actions"
	"drover/cluster"
	"drover/e2e/harness"
	"drover/sandbox"
)

// marksDuring is what a job's tasks record, by their own clocks, while act runs.
func marksDuring(c *harness.Cluster, job string, act func()) []sandbox.TraceEntry {
	before := len(c.Trace(job))
	act()
	return c.Trace(job)[before:]
}

func words(marks []sandbox.TraceEntry, keep ...string) string {
	var kept []string
	for _, m := range marks {
		if len(keep) == 0 || slices.Contains(keep, m.Event) {
			kept = append(kept, m.String())
		}
	}
	return strings.Join(kept, ", ")
}

func indexOf(t *testing.T, marks []sandbox.TraceEntry, mark string) int {
	t.Helper()
	i := slices.IndexFunc(marks, func(m sandbox.TraceEntry) bool { return m.String() == mark })
	if i < 0 {
		t.Fatalf("no %q in: %s", mark, words(marks))
	}
	return i
}

func TestRestartKeepsTheOrderThatNomadDoesNot(t *testing.T) {
	c := startCluster(t, 1)
	const delay = 2 * time.Second
	job := sandbox.LifecycleJob("shop", delay, time.Second)
	first := deploy(c, job)
	awaitStarts := func(n int) {
		harness.Await(t, "the tasks to start", func() bool { return strings.Count(words(c.Trace("shop"), sandbox.TraceStart), "start,")+1 >= n })
	}
	awaitStarts(5)

	own := marksDuring(c, "shop", func() {
		harness.Must(t, c.API.Allocations().Restart(&api.Allocation{ID: first.ID}, "", sandbox.QueryOptions(c.Context(), "")))
		c.AwaitAllocs(job, "three restarts", func(l sandbox.Allocs) bool {
			return !slices.ContainsFunc([]string{"leader", "regular", "sidecar"}, func(task string) bool {
				return l[0].TaskStates[task].Restarts != 1 || l[0].TaskStates[task].State != "running"
			})
		})
		awaitStarts(8)
	})
	if indexOf(t, own, "sidecar signal") > indexOf(t, own, "leader exit") {
		t.Fatalf("Nomad's own restart kept the order, so this proves nothing: %s", words(own))
	}

	inPlace := marksDuring(c, "shop", func() {
		c.Drover().Run("restart", "shop", "-mode", "in-place", "-settle", "1s", "-yes").Expect(0,
			"leader, then regular, then sidecar", "shutdown_delay of task leader (2s) is skipped", "services of group app stay registered",
			"only one running copy", "leader told to stop", "sidecar started", "lifecycle order kept: yes")
		awaitStarts(11)
	})
	expect(t, "in place", words(inPlace, sandbox.TraceSignal, sandbox.TraceExit),
		"leader signal, leader exit, regular signal, regular exit, sidecar signal, sidecar exit")
	expect(t, "the starts", words(inPlace, sandbox.TraceStart), "leader start, regular start, sidecar start")
	if indexOf(t, inPlace, "leader start") > indexOf(t, inPlace, "regular exit") {
		t.Fatalf("two tasks were down at once: %s", words(inPlace))
	}
	expect(t, "the allocation", c.AwaitRunning(job, 1)[0].ID, first.ID)

	reversed := marksDuring(c, "shop", func() {
		c.Drover().Run("restart", "shop.app[0]", "-mode", "in-place", "-sidecars-first", "-settle", "1s", "-yes").Expect(0)
		awaitStarts(14)
	})
	expect(t, "sidecars first", words(reversed, sandbox.TraceSignal), "sidecar signal, regular signal, leader signal")

	var r report
	replaced := marksDuring(c, "shop", func() { r = reportOf(c.Drover().Run("restart", first.ID[:8], "-yes", "-json").Expect(0)) })
	old := slices.DeleteFunc(slices.Clone(replaced), func(m sandbox.TraceEntry) bool { return m.AllocID != first.ID })
	expect(t, "the old copy", words(old),
		"leader signal, leader exit, regular signal, regular exit, sidecar signal, sidecar exit, poststop start, poststop exit")
	// Older clients start a replacement while the old copy's poststop task still runs.
	if c.NomadIsAtLeast("1.6") {
		expect(t, "what came before the new copy", words(replaced[:len(old)]), words(old))
	}
	expect(t, "what never overlaps it", words(replaced[:6]), words(old[:6]))
	if indexOf(t, replaced, "prestart exit") > indexOf(t, replaced, "leader start") {
		t.Fatalf("the leader did not wait for the prestart task: %s", words(replaced))
	}
	if waited := replaced[0].Time.Sub(r.Result.Steps[0].Started); waited < delay {
		t.Fatalf("the leader was signalled after %v, inside its shutdown_delay", waited)
	}
	var shown []string
	for _, m := range r.Result.Order {
		if m.Alloc.ID == first.ID && m.Event == "exited" {
			shown = append(shown, m.Task)
		}
	}
	expect(t, "the exits that drover shows", strings.Join(shown, " "), "leader regular sidecar poststop")
	expect(t, "the verdict", r.Result.Verdicts[0].Answer, cluster.Yes)
	expect(t, "the replacement", c.AwaitRunning(job, 1)[0].ID, replaced[len(replaced)-1].AllocID)
}

// crashOnDemand runs until the test opens its gate; started after that, it crashes.
func crashOnDemand(gate string) string {
	return `[ -e "$SHARED/` + gate + `" ] && exit 3; exec sleep 86400`
}

func TestRestartInBatches(t *testing.T) {
	c := startCluster(t, 1)
	scenario(t, c, "a batch waits for the health of the one before", func(t *testing.T, c *harness.Cluster) {
		job := sandbox.Job{Name: "web", Count: 3}
		c.Deploy(job)
		defer stopJobs(c, job)
		old := c.AwaitRunning(job, 3)
		r := reportOf(c.Drover().Run("restart", "web", "-group", "app", "-batch", "2", "-yes", "-json").Expect(0))

		fresh := c.AwaitRunning(job, 3)
		last := r.Result.Steps[4]
		expectText(t, last.Summary, "stop web.app[2]")
		for _, a := range fresh {
			if slices.ContainsFunc(old, func(o *api.AllocationListStub) bool { return o.ID == a.ID }) {
				t.Fatalf("%s was not replaced", a.Name)
			}
			if a.Name != "web.app[2]" && !a.DeploymentStatus.Timestamp.Before(last.Started) {
				t.Fatalf("the second batch began before %s was healthy", a.Name)
			}
		}
		c.Drover().Run("restart", "web", "-batch", "3", "-dry-run").Expect(0, "All 3 copies of web.app are in one batch")
		c.Drover().Run("restart", "web", "-group", "ap", "-yes").Expect(1, "web has no group ap; it has app")
	})

	for _, mode := range []string{"replace", "in-place"} {
		scenario(t, c, mode+" halts at the first failure", func(t *testing.T, c *harness.Cluster) {
			job := sandbox.Job{Name: mode, Count: 2, Script: crashOnDemand(mode), Restart: sandbox.NoRestarts(), Reschedule: sandbox.NoRescheduling()}
			c.Deploy(job)
			defer stopJobs(c, job)
			spared := c.AwaitRunning(job, 2).Where(func(a *api.AllocationListStub) bool { return strings.HasSuffix(a.Name, "[1]") })[0]
			openGate(t, c, mode)

			c.Drover().Run("restart", mode, "-mode", mode, "-settle", "20s", "-yes").Expect(1, "Halted", "Exit Code: 3", "not done", "What was and was not done")

			left := c.Allocs(job).Running()
			expect(t, "what runs", len(left), 1)
			expect(t, "the copy that was spared", left[0].ID, spared.ID)
			expect(t, "its restarts", left[0].TaskStates["main"].Restarts, 0)
		})
	}

	scenario(t, c, "in place waits for Nomad's checks", func(_ *testing.T, c *harness.Cluster) {
		job := sandbox.Job{Name: "checked", Service: "checked", Edit: func(j *api.Job) {
			j.TaskGroups[0].Update.HealthCheck = new("task_states")
			j.TaskGroups[0].Services[0].Checks = []api.ServiceCheck{{Name: "alive", Type: "tcp", Interval: time.Second, Timeout: time.Second}}
		}}
		deploy(c, job)
		defer stopJobs(c, job)
		p := c.Drover().Start("restart", "checked", "-mode", "in-place", "-settle", "1s", "-yes")
		p.Await("2/2   check alive reports failure")
		p.Signal(os.Interrupt)
		p.Wait().Expect(1, "Stopped: 1 of 2 steps done, 1 unfinished")
	})
}

func TestRestartOfEachJobType(t *testing.T) {
	c := startCluster(t, 1)
	for _, kind := range []string{"system", "batch"} {
		scenario(t, c, kind, func(t *testing.T, c *harness.Cluster) {
			job := sandbox.Job{Name: kind, Type: kind}
			old := deploy(c, job)
			defer stopJobs(c, job)
			c.Drover().Run("restart", kind, "-mode", "in-place", "-settle", "1s", "-yes").Expect(0)
			expect(t, "the restarts", c.AwaitRunning(job, 1)[0].TaskStates["main"].Restarts, 1)

			result := c.Drover().Run("restart", kind, "-settle", "1s", "-yes").Expect(0, "stay up for 1s")
			if running := c.Allocs(job).Running(); len(running) != 1 || running[0].ID == old.ID {
				t.Fatalf("not replaced: %v\n%v", c.Allocs(job), result)
			}
			if kind == "batch" {
				result.Expect(0, "runs again from the beginning")
			}
		})
	}

	scenario(t, c, "sysbatch is refused replacement", func(t *testing.T, c *harness.Cluster) {
		job := sandbox.Job{Name: "sweep", Type: "sysbatch"}
		old := deploy(c, job)
		defer stopJobs(c, job)
		c.Drover().Run("restart", "sweep", "-yes", "-anyway").Expect(1, "never replaces a stopped sysbatch allocation")
		c.Drover().Run("restart", "sweep", "-mode", "in-place", "-settle", "1s", "-yes").Expect(0)
		expect(t, "the allocation", c.AwaitRunning(job, 1)[0].ID, old.ID)
	})

	scenario(t, c, "a failed version, and no room for a successor", func(t *testing.T, c *harness.Cluster) {
		job := sandbox.Job{Name: "api"}
		old := deploy(c, job)
		job.MemoryMB = 9000
		job.Edit = func(j *api.Job) { j.TaskGroups[0].Update.Canary = new(1) }
		c.Submit(job)
		c.AwaitBlocked(job)
		c.Drover().Run("restart", "api", "-yes").Expect(1, "has not ended", "already has work that cannot be placed", "-anyway")

		d, _, err := c.API.Jobs().LatestDeployment("api", nil)
		harness.Must(t, err)
		_, _, err = c.API.Deployments().Fail(d.ID, nil)
		harness.Must(t, err)
		c.Drover().Run("restart", "api", "-yes").Expect(1, "version 1 of api failed", "runs version 0, but its replacement may run the job's version 1")
		expect(t, "the allocation", c.AwaitRunning(job, 1)[0].ID, old.ID)
		stopJobs(c, job)

		pinned := sandbox.Job{Name: "pinned"}
		deploy(c, pinned)
		c.SetEligible("c1", false)
		defer c.SetEligible("c1", true)
		c.Drover().Run("restart", "pinned", "-yes").Expect(1, "c1 takes no new work")
		c.Drover().Run("restart", "pinned", "-yes", "-anyway").Expect(1, "Overridden by -anyway", "it is stopped and has no successor")
		stopJobs(c, pinned)
	})
}

func TestNamesReachOnlyTheirOwnTarget(t *testing.T) {
	c := startCluster(t, 1)
	c.CreateNamespace("prod")
	twins := []sandbox.Job{{Name: "web"}, {Name: "web", Namespace: "prod"}, {Name: "café/überall"}}
	c.Deploy(twins...)
	restarts := func() (counts [3]uint64) {
		for i, job := range twins {
			counts[i] = c.AwaitRunning(job, 1)[0].TaskStates["main"].Restarts
		}
		return counts
	}
	restart := func(d *harness.Drover, name string) harness.Result {
		return d.Run("restart", name, "-mode", "in-place", "-settle", "100ms", "-yes")
	}

	restart(c.Drover(), "web").Expect(1, "web is ambiguous", "web@default", "web@prod")
	restart(c.Drover(), "web.app[0]").Expect(1, "is ambiguous")
	restart(c.Drover(), "we").Expect(1, "no job or allocation matches we")
	expect(t, "the matches", len(reportOf(c.Drover().Run("cleanup", "web", "-json").Expect(1)).Matches), 2)
	expect(t, "the restarts", restarts(), [3]uint64{})

	restart(c.Drover(), "web@prod").Expect(0)
	expect(t, "the restarts", restarts(), [3]uint64{0, 1, 0})
	restart(c.Drover().With("NOMAD_NAMESPACE=default"), "web").Expect(0)
	expect(t, "the restarts", restarts(), [3]uint64{1, 1, 0})
	restart(c.Drover(), "café/überall").Expect(0)
	expect(t, "the restarts", restarts(), [3]uint64{1, 1, 1})

	c.Drover().Run("drain", "C1", "-dry-run").Expect(1, "Drain c1", "café/überall.app[0]")
	c.Drover().Run("drain", strings.ToUpper(c.Agent("c1").NodeID[:6]), "-dry-run").Expect(1, "Drain c1")

	// Marked rows of different jobs go through one plan.
	d := newOperator(t, c.Addr, "")
	marked := []string{c.AwaitRunning(twins[1], 1)[0].ID, c.AwaitRunning(twins[2], 1)[0].ID}
	d.run(d.plan(actions.Restart{Allocs: marked, Batch: 2}), actions.Verified)
	expect(t, "the restarts", restarts(), [3]uint64{1, 0, 0})
	if _, err := os.Stat(filepath.Join(c.Agent("c1").DataDir, "alloc", marked[0])); err != nil {
		t.Fatalf("a restart removed the old copy's logs: %v", err)
	}
}
