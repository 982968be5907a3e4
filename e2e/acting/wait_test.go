package acting

import (
	"os"
	"testing"
	"time"

	"drover/cluster"
	"drover/e2e/harness"
	"drover/sandbox"
)

func TestWait(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	job := slowToStop("ledger", "")
	old := deploy(c, job)
	c.Drain("c1", time.Second)
	awaitDrained(c, "c1")

	d, proxy := droverViaNewProxy(t, c)
	cutOff := d.Start("wait", "c1")
	cutOff.Await("1 allocation still runs here")
	proxy.Refuse("/")

	p := c.Drover().Start("wait", "c1")
	p.Await("Nomad calls the drain complete, but 1 allocation still runs here", "Nomad kills it in")
	r := c.Drover().RunUntil(func(r harness.Result) bool { return reportOf(r).Status != "error" }, "wait", "c1", "-timeout", "3s", "-json").Expect(1)
	expect(t, "the status", reportOf(r).Status, "timed-out")
	expect(t, "still waiting", p.IsRunning(), true)

	openGate(t, c, "ledger")
	p.Wait().Expect(0, "safe to power off: yes")
	expect(t, "the allocation", c.Allocs(job)[0].ID+c.Allocs(job)[0].ClientStatus, old.ID+"complete")

	cutOff.Wait().Expect(1, "safe to power off: cannot tell", "lost the server")
	expectNoChanges(t, proxy)
	if _, err := os.Stat(auditPath(d)); err == nil {
		t.Fatal("a wait wrote to the audit log")
	}
}

func TestWaitOutlastsThePoststopTaskOfAFailedAllocation(t *testing.T) {
	c := startCluster(t, 1)
	job := sandbox.Job{Name: "export", Type: "batch", Restart: sandbox.NoRestarts(), Reschedule: sandbox.NoRescheduling(), Tasks: []sandbox.Task{
		{Name: "main", Script: "exit 3"},
		{Name: "upload", Hook: "poststop"},
	}}
	c.Submit(job)
	failed := c.AwaitAllocs(job, "its failure", func(l sandbox.Allocs) bool { return len(l.WithStatus("", "failed")) == 1 })[0]
	c.SetEligible("c1", false)

	p := c.Drover().Start("wait", "c1")
	p.Await("a poststop task has yet to finish")
	c.Drover().Run("cleanup", "-yes").Expect(0, "it may still have a process", "Nothing to do")
	expect(t, "its directory", hasDirectory(c, failed), true)
	expect(t, "still waiting", p.IsRunning(), true)

	c.AwaitAllocs(job, "its poststop task", func(l sandbox.Allocs) bool { return l[0].TaskStates["upload"].State == "running" })
	c.Drover().Run("kill", "export.app[0]", "-yes").Expect(0, "send SIGKILL to task upload")
	p.Wait().Expect(0, "safe to power off: yes")
}

func TestWaitCannotTell(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{ServerHCL: []string{sandbox.QuickHeartbeatsHCL}})
	scenario(t, c, "an allocation vanishes alive", func(t *testing.T, c *harness.Cluster) {
		job := sandbox.Job{Name: "delayed", Node: "c1", ShutdownDelay: time.Hour}
		id := deploy(c, job).ID
		c.Drain("c1", -1)
		awaitEvent(c, job, "Killing")
		text := c.Drover().Start("wait", "c1")
		text.Await("1 allocation still runs here")
		if !c.NomadIsAtLeast("1.6") {
			// These servers keep it running through the delay, and so never collect it.
			harness.Must(t, c.API.System().GarbageCollect())
			c.Drover().Run("kill", id, "-yes").Expect(0)
			text.Wait().Expect(0)
			return
		}
		awaitStatus(c, job, id, "stop", "pending")
		harness.Await(t, "its collection", func() bool { return c.API.System().GarbageCollect() == nil && len(c.Allocs(job)) == 0 })
		text.Wait().Expect(1, "cannot tell", "delayed.app[0]", "vanished")
	})

	scenario(t, c, "an allocation is lost", func(t *testing.T, c *harness.Cluster) {
		job := slowToStop("ledger", "c2")
		id := deploy(c, job).ID
		c.Drain("c2", time.Hour)
		p := c.Drover().Start("wait", "c2", "-json")
		c.Kill("c2")
		awaitStatus(c, job, id, "stop", "lost")
		expect(t, "the verdict", reportOf(p.Wait().Expect(1)).Result.Verdicts[0].Answer, cluster.CannotTell)
		c.Drover().Run("wait", "c2").Expect(1, "cannot tell", "the node is down")
		c.Drover().Run("kill", id, "-yes").Expect(1, "it is lost, so Nomad cannot reach it")
	})
}
