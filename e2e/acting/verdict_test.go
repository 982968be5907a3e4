package acting

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

func TestVerdictIsTrueWhenItIsGiven(t *testing.T) {
	c := startCluster(t, 3)
	c.SetEligible("c3", false)
	scenario(t, c, "a disk is yet to be copied", diskIsYetToBeCopied)
	scenario(t, c, "an earlier node is reopened", earlierNodeIsReopened)
	scenario(t, c, "a job is purged", jobIsPurgedDuringDrain)
	scenario(t, c, "a job was purged earlier", jobWasPurgedBeforeWait)
	scenario(t, c, "the agent is dead", func(_ *testing.T, c *harness.Cluster) {
		c.Kill("c3")
		waiting := c.Drover().Start("wait", "c3")
		waiting.Await("its agent does not answer")
		cancelling := c.Drover().Start("drain", "c3", "-cancel", "-yes")
		cancelling.Await("see that c3 answers", "its agent does not answer")
		for _, p := range []*harness.Process{waiting, cancelling} {
			p.Signal(os.Interrupt)
			p.Wait().Expect(1)
		}
	})
}

func diskIsYetToBeCopied(t *testing.T, c *harness.Cluster) {
	db := sandbox.Job{
		Name:   "db",
		Script: `f=$NOMAD_ALLOC_DIR/data/first; [ -e $f ] || echo $NOMAD_ALLOC_ID >$f; cp $f "$SHARED/db-$NOMAD_ALLOC_ID"; ` + sandbox.IdleScript,
		Edit: func(job *api.Job) {
			job.TaskGroups[0].EphemeralDisk.Sticky = new(true)
			job.TaskGroups[0].EphemeralDisk.Migrate = new(true)
		},
	}
	deployOn(c, "c1", db)
	old := c.Allocs(db)[0]
	c.Freeze("c2")
	c.Drain("c1", time.Hour)
	p := c.Drover().Start("wait", "c1")
	p.Await("its replacement on c2 has not started")
	c.Drover().Run("cleanup", "-system-gc", "-yes").Expect(1, "it would erase the disk of db.app[0]")
	expect(t, "still waiting", p.IsRunning(), true)
	c.Thaw("c2")
	p.Wait().Expect(0, "safe to power off: yes")

	c.Kill("c1")
	next := c.AwaitRunning(db, 1)[0]
	harness.Await(t, "the data on c2", func() bool { return readShared(c, "db-"+next.ID) == old.ID })
	c.Restart("c1")
	c.Stop(db)
}

func readShared(c *harness.Cluster, name string) string {
	text, _ := os.ReadFile(filepath.Join(c.SharedDir, name))
	return strings.TrimSpace(string(text))
}

func earlierNodeIsReopened(t *testing.T, c *harness.Cluster) {
	d, proxy := droverViaNewProxy(t, c)
	first := c.Agent("c3").NodeID
	proxy.Answer("/v1/node/"+c.Agent("c1").NodeID+"/drain", func(w http.ResponseWriter, r *http.Request) {
		if _, err := c.API.Nodes().ToggleEligibility(first, true, nil); err != nil {
			t.Error(err)
		}
		proxy.Forward(w, r)
	})
	d.Run("drain", "c3", "c1", "-yes").Expect(1, "somebody made c3 eligible again", "safe to power off: no, the node is eligible")
	c.SetEligible("c3", false)
	c.SetEligible("c1", true)
}

func jobIsPurgedDuringDrain(t *testing.T, c *harness.Cluster) {
	job := slowToStop("deaf", "")
	job.Script = `echo $$ >"$SHARED/deaf.pid"; ` + job.Script
	deployOn(c, "c1", job)
	pid, err := strconv.Atoi(readShared(c, "deaf.pid"))
	harness.Must(t, err)
	process, err := os.FindProcess(pid)
	harness.Must(t, err)
	d := c.Drover()
	p := d.Start("drain", "c1", "-yes", "-m", "kernel update")
	p.Await("Nomad kills it")
	_, _, err = c.API.Jobs().Deregister(job.Name, true, nil)
	harness.Must(t, err)
	if left, _, _ := c.API.Nodes().Allocations(c.Agent("c1").NodeID, nil); hasJob(left, job.Name) {
		// Older servers keep the allocations of a purged job, and their drainer misses the end.
		openGate(t, c, job.Name)
		p.Wait().Expect(0)
		return
	}

	p.Wait().Expect(1, "cannot tell", "deaf.app[0]", "vanished", "keep the node on")
	node := c.Node("c1")
	expect(t, "the drain", node.LastDrain.Status, api.DrainStatusComplete)
	expect(t, "its message", node.LastDrain.Meta["message"], "kernel update")
	d.Run("drain", "c1", "-yes").Expect(1, "cannot tell", "deaf.app[0]")
	onAnotherMachine := c.Drover().With("XDG_STATE_HOME=" + t.TempDir())
	onAnotherMachine.Run("wait", "c1").Expect(1, "cannot tell", "vanished")
	harness.Must(t, process.Signal(syscall.Signal(0)))
	openGate(t, c, job.Name)
}

func jobWasPurgedBeforeWait(t *testing.T, c *harness.Cluster) {
	job := slowToStop("mute", "c2")
	deploy(c, job)
	_, _, err := c.API.Jobs().Deregister(job.Name, true, nil)
	harness.Must(t, err)
	c.SetEligible("c2", false)
	left, _, err := c.API.Nodes().Allocations(c.Agent("c2").NodeID, nil)
	harness.Must(t, err)
	p := c.Drover().Start("wait", "c2")
	if hasJob(left, job.Name) {
		p.Await("1 allocation still runs here")
		p.Signal(os.Interrupt)
	}
	p.Wait().Expect(1, "mute.app[0]")
	c.Drover().Run("wait", "c3").Expect(0)
	openGate(t, c, job.Name)
}

func hasJob(allocs []*api.Allocation, jobID string) bool {
	return slices.ContainsFunc(allocs, func(a *api.Allocation) bool { return a.JobID == jobID })
}
