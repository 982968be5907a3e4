package investigate

import (
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

func TestCheckAndWhyRememberALaunchThatNomadHasCollected(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	backup := sandbox.Job{Name: "backup", Type: "batch", Script: "exit 7", Restart: sandbox.NoRestarts()}
	backup.Edit = func(job *api.Job) {
		job.Periodic = &api.PeriodicConfig{Spec: new("0 0 29 2 *"), SpecType: new("cron")}
		job.TaskGroups[0].ReschedulePolicy = sandbox.NoRescheduling()
	}
	c.Submit(backup)
	drover := c.Drover()
	recorder := drover.Start("record", "-grace", "0s")
	recorder.Await("watching")
	_, _, err := c.LiveAPI().Jobs().PeriodicForce("backup", nil)
	harness.Must(t, err)
	isFailing := func(r harness.Result) bool { return strings.Contains(r.Stdout, "the last launch failed: exit 7") }
	drover.RunUntil(isFailing, "check", "-at", "now", "-grace", "0s").Expect(1, "This is not the present")

	harness.Await(t, "Nomad to collect the launch", func() bool {
		harness.Must(t, c.LiveAPI().System().GarbageCollect())
		children, _, err := c.LiveAPI().Jobs().PrefixList("backup/")
		return err == nil && len(children) == 0
	})
	drover.Run("check", "-grace", "0s").Expect(1, "the last launch failed: exit 7", "has collected it")
	recorder.Signal(syscall.SIGTERM)
	recorder.Wait().Expect(0)

	stored := textOfFiles(t, drover.StateDir)
	drover.Run("why", "backup", "-grace", "0s").Expect(1, "the last launch failed: exit 7")
	drover.Run("check", "-grace", "0s", "-no-history").Expect(0)
	if textOfFiles(t, drover.StateDir) != stored {
		t.Error("check or why has written to the state folder")
	}
	drover.Run("report", "-namespace", "prod").Expect(1, `no namespace "prod"`, "history has default")
	drover.Run("report", "-namespace", "default", "-grace", "0s").Expect(0, "backup")
}
