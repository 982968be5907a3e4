package investigate

import (
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

func expectOutput(t *testing.T, result harness.Result, want string) {
	t.Helper()
	if result.Code != 0 || result.Stdout != want {
		t.Errorf("want exit code 0 and the output %q from %v", want, result)
	}
}

func logsArePrinted(t *testing.T, c *harness.Cluster) {
	// Its 1.5 MB fill two of Nomad's files.
	job := sandbox.Job{Name: "ledger", Script: `seq -f 'entry %08g' 100000; printf 'bell \a\n' >&2; ` + sandbox.IdleScript}
	job.Edit = func(j *api.Job) { j.TaskGroups[0].Tasks[0].LogConfig.MaxFileSizeMB = new(1) }
	a := startJob(t, c, job)[0]
	awaitWritten(t, c, a, "stdout", "entry 00100000")
	awaitWritten(t, c, a, "stderr", "bell")
	drover := c.Drover()

	all := drover.Run("logs", a.ID).Stdout
	if count := strings.Count(all, "\n"); count != 100001 || !strings.HasPrefix(all, "entry 00000001\n") {
		t.Errorf("got %d lines, starting with %.40q", count, all)
	}
	expectOutput(t, drover.Run("logs", a.ID, "-n", "2"), "entry 00099999\nentry 00100000\nbell \\x07\n")
	expectOutput(t, drover.Run("logs", a.ID, "-stderr"), "bell \\x07\n")
	expectOutput(t, drover.Run("logs", a.ID, "-grep", "nowhere"), "")
	label := "app[0] " + a.ID[:8] + " | "
	expectOutput(t, drover.Run("logs", "ledger", "-n", "2", "-grep", "'0000001 !00000019"), label+"entry 00000017\n"+label+"entry 00000018\n")

	drover.Run("logs", "ledger", "-task", "mian").Expect(1, `no task "mian"; it has main`)
	drover.Run("logs", "ledgre").Expect(1, "no job or node or allocation matches ledgre")
	drover.Run("logs", "ledger", "-n", "-3").Expect(2, "0 or more")
}

func logsArePrintedAsTheyCome(t *testing.T, c *harness.Cluster) {
	end := newCue(t)
	job := sandbox.Job{Name: "import", Type: "batch", Script: "seq -f 'row %g.' 30; " + end.await() + "echo skipped; printf 'row last.'"}
	a := startJob(t, c, job)[0]
	awaitWritten(t, c, a, "stdout", "row 30.")
	ofAlloc := c.Drover().Start("logs", a.ID, "-f", "-n", "2", "-grep", "row")
	ofJob := c.Drover().Start("logs", "import", "-f")
	ofAlloc.Await("row 30.")
	ofJob.Await("row 30.")

	end.give(t)
	expectOutput(t, ofAlloc.Wait(), "row 29.\nrow 30.\nrow last.\n")
	ofJob.Await("row last.")
	ofJob.Signal(os.Interrupt)
	ofJob.Wait().Expect(0, "| row 21.", "| skipped").ExpectNone("row 20.", "press H")
}
