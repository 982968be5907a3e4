package acting

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"drover/e2e/harness"
	"drover/sandbox"
)

// script makes a Drover that runs one of the manual's scripts instead, with an
// ssh that only says what it was asked to do.
func script(t *testing.T, c *harness.Cluster, name string) *harness.Drover {
	t.Helper()
	text := `ssh() { echo "would ssh $*"; }` + "\n" + fromManual(t, "scripting.md", "sh\n(#!/bin/sh\n# "+name)
	d := c.Drover().With("PATH=" + filepath.Dir(harness.BinaryPath(t)) + ":" + os.Getenv("PATH"))
	d.Prepare = func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", text, name}, cmd.Args[1:]...)
	}
	return d
}

func TestTheManualsScripts(t *testing.T) {
	c := startCluster(t, 2)
	deployOn(c, "c1", sandbox.Job{Name: "web"})
	expect(t, "a healthy cluster's mail", script(t, c, "nomad-check").Run().Expect(0).Stdout, "")
	script(t, c, "nomad-check").With("NOMAD_ADDR="+harness.RefusingAddr(t)).Run().Expect(3, "cannot reach Nomad")

	script(t, c, "safe-reboot").Run("c1").Expect(0, "would ssh c1 sudo systemctl reboot")
	script(t, c, "safe-reboot").Run("c2").Expect(1, "will not fit").ExpectNone("would ssh")
	expectUntouched(t, c, "c2")
}
