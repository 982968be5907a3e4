package acting

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/actions"
	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

func hasDirectory(c *harness.Cluster, a *api.AllocationListStub) bool {
	_, err := os.Stat(filepath.Join(c.Agent(a.NodeName).DataDir, "alloc", a.ID, "alloc", "logs"))
	return err == nil
}

func knowsJob(t *testing.T, c *harness.Cluster, name string) bool {
	t.Helper()
	jobs, _, err := c.API.Jobs().List(nil)
	harness.Must(t, err)
	return slices.ContainsFunc(jobs, func(j *api.JobListStub) bool { return j.ID == name })
}

// finished runs a batch job to its end.
func finished(c *harness.Cluster, name string) *api.AllocationListStub {
	job := sandbox.Job{Name: name, Type: "batch", Script: sandbox.SucceedScript}
	c.Submit(job)
	return c.AwaitAllocs(job, "its end", func(l sandbox.Allocs) bool { return len(l.WithStatus("", "complete")) == 1 })[0]
}

func TestCleanupRemovesOnlyWhatIsDead(t *testing.T) {
	c := startCluster(t, 1)
	done := finished(c, "done")
	stopped := sandbox.Job{Name: "stopped"}
	delayed := sandbox.Job{Name: "delayed", Script: sandbox.TracedScript(0), ShutdownDelay: time.Hour}
	crashed := sandbox.Job{Name: "crashed", Script: sandbox.CrashScript(0, 3, "no database"), Restart: sandbox.NoRestarts(), Reschedule: sandbox.NoRescheduling()}
	c.Submit(crashed)
	c.Deploy(stopped, delayed)
	stopJobs(c, stopped)
	c.Stop(delayed)
	awaitEvent(c, delayed, "Killing")
	evidence := c.AwaitAllocs(crashed, "its failure", func(l sandbox.Allocs) bool { return len(l.WithStatus("", "failed")) == 1 })[0]
	inDelay := c.Allocs(delayed)[0]

	c.Drover().Run("cleanup", "done", "-yes").Expect(0, "proof: its node reported it complete", "logs go with its directory").ExpectNone("stopped.app")
	expect(t, "the finished directory", hasDirectory(c, done), false)
	expect(t, "another job's directory", hasDirectory(c, c.Allocs(stopped)[0]), true)

	c.Drover().Run("cleanup", "-system-gc", "-yes").Expect(1, "system GC is not safe now", "delayed.app[0]", "Nothing was changed")
	c.Drover().Run("cleanup", "c1", "-yes").Expect(0, "delete the directory of stopped.app[0]",
		"it may still have a process: it is in the shutdown_delay of task main", "crashed.app[0]", "open finding").ExpectNone("done.app")
	c.Drover().Run("cleanup", "-purge-jobs", "-yes").Expect(0, "purge job stopped", "delayed: not purged: delayed.app[0] may still have a process")

	expect(t, "the stopped job", knowsJob(t, c, "stopped"), false)
	expect(t, "the finished job", knowsJob(t, c, "done"), false)
	expect(t, "the service that reads dead", knowsJob(t, c, "crashed"), true)
	expect(t, "the job in its delay", knowsJob(t, c, "delayed"), true)
	expect(t, "its allocation", len(c.Allocs(delayed)), 1)
	expect(t, "its directory", hasDirectory(c, inDelay), true)
	expect(t, "its task", words(c.Trace("delayed")), "main start")
	expect(t, "the directory that a finding points at", hasDirectory(c, evidence), true)
	c.Drover().Run("cleanup").Expect(0, "Nothing to do")
	c.Drover().Run("cleanup", "-namespace", "prdo").Expect(1, "prdo")

	c.Drover().Run("kill", inDelay.ID, "-yes").Expect(0)
	screen := c.Drover().Open(100, 60, "cleanup", "-system-gc")
	screen.Await("Type gc to go ahead")
	screen.Type("gc\n")
	expect(t, "the exit code", screen.Wait(), 0)
	harness.Await(t, "the collection", func() bool { return !knowsJob(t, c, "delayed") })
}

func TestCleanupOfWhatAnAbsentNodeLeaves(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{ServerHCL: []string{sandbox.QuickHeartbeatsHCL}})
	job := sandbox.Job{Name: "web", Node: "c2"}
	id := deploy(c, job).ID
	c.Drover().Run("cleanup", "c2", "-purge-nodes", "-yes").Expect(0, "not purged: it is ready, not down")

	c.Kill("c2")
	awaitStatus(c, job, id, "stop", "lost")
	c.Drover().Run("cleanup", "-yes").Expect(0, "Nomad lost track of it on c2", "Nothing to do")
	c.Drover().Run("cleanup", "-system-gc", "-yes").Expect(1, "was lost and may still run")

	r := reportOf(c.Drover().Run("cleanup", "-purge-nodes", "-yes", "-json").Expect(0, "they may still run"))
	expect(t, "what must be typed", r.Plan.Confirm, "c2")
	nodes, _, err := c.API.Nodes().List(nil)
	harness.Must(t, err)
	expect(t, "the nodes", len(nodes), 1)
	expect(t, "the one that is left", nodes[0].Name, "c1")
}

func TestCleanupCorrectsADriftedSummary(t *testing.T) {
	c := startCluster(t, 1)
	starting := func() int {
		summary, _, err := c.API.Jobs().Summary("web", nil)
		harness.Must(t, err)
		return summary.Summary["app"].Starting
	}
	// The collector takes an allocation that was stopped before its node had
	// reported on it, and forgets to count it off.
	job := sandbox.Job{Name: "web"}
	deploy(c, job)
	c.Freeze("c1")
	for _, job.Count = range []int{2, 1} {
		c.Submit(job)
		c.AwaitAllocs(job, "the new count", func(l sandbox.Allocs) bool { return len(l.WithStatus("run", "")) == job.Count })
	}
	harness.Await(t, "the collection", func() bool { return c.API.System().GarbageCollect() == nil && len(c.Allocs(job)) == 1 })
	c.Thaw("c1")
	expect(t, "starting", starting(), 1)

	c.Drover().Run("cleanup", "-only", "summaries", "-yes").Expect(0, "says 1 running and 1 starting, but there are 1 and 0")

	expect(t, "starting", starting(), 0)
}

func registrations(t *testing.T, c *harness.Cluster, service string) int {
	t.Helper()
	found, _, err := c.API.Services().Get(service, nil)
	harness.Must(t, err)
	return len(found)
}

func TestCleanupDeletesOrphanedRegistrations(t *testing.T) {
	c := startCluster(t, 1)
	c.Deploy(sandbox.Job{Name: "live", Service: "live"})
	orphans := []string{"first", "second"}
	stageOrphans(t, c, orphans)

	c.Drover().Run("cleanup", "-only", "services", "-dry-run").Expect(0, "service first", "service second", "proof:").ExpectNone("service live")
	d := newOperator(t, c.Addr, "")
	d.run(d.fix(rules.DeleteRegistration), actions.Verified)
	expect(t, "orphans after the fix", registrations(t, c, "first")+registrations(t, c, "second"), 1)
	c.Drover().Run("cleanup", "-only", "services", "-yes").Expect(0, "1 of 1 step done")

	expect(t, "orphans", registrations(t, c, "first")+registrations(t, c, "second"), 0)
	expect(t, "live registrations", registrations(t, c, "live"), 1)
}

// stageOrphans leaves registrations without live allocations, by a fault that the
// agents' version has.
func stageOrphans(t *testing.T, c *harness.Cluster, names []string) {
	t.Helper()
	var jobs []sandbox.Job
	for _, name := range names {
		jobs = append(jobs, sandbox.Job{Name: name, Service: name})
	}
	c.Deploy(jobs...)
	for _, name := range names {
		harness.Await(t, "a registration", func() bool { return registrations(t, c, name) == 1 })
	}
	c.Kill("c1")
	if c.NomadIsAtLeast("1.8") {
		// A purge drops the allocations, and their node is not there to deregister them.
		for _, job := range jobs {
			_, _, err := c.API.Jobs().Deregister(job.Name, true, nil)
			harness.Must(t, err)
		}
		return
	}
	// A node that has lost its state withdraws only the name that a service has now.
	for _, job := range jobs {
		job.Service = "renamed"
		c.Submit(job)
		c.AwaitAllocs(job, "the new name", func(l sandbox.Allocs) bool { return l[0].JobVersion == 1 })
	}
	harness.Must(t, os.Remove(filepath.Join(c.Agent("c1").DataDir, "client", "state.db")))
	c.Restart("c1")
	harness.Await(t, "the new registrations", func() bool { return registrations(t, c, "renamed") == len(jobs) })
	stopJobs(c, jobs...)
	harness.Await(t, "their withdrawal", func() bool { return registrations(t, c, "renamed") == 0 })
}
