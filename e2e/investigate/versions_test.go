package investigate

import (
	"strings"
	"testing"

	"drover/e2e/harness"
	"drover/sandbox"
)

func versionsShowValuesAndRevert(t *testing.T, c *harness.Cluster) {
	job := sandbox.Job{
		Name: "edited", Env: map[string]string{"POOL": "20", "DB_PASSWORD": "first-word"},
		Template: "host = db\ntimeout = 5s\n",
	}
	startJob(t, c, job)
	c.AwaitDeployed(job)
	screen := openView(c.Drover(), "4", "edited")
	screen.Await("V versions")
	screen.Press("V")
	screen.AwaitLine("▌", "v0", "current stable", "first version")

	job.Env = map[string]string{"POOL": "2", "DB_PASSWORD": "second-word"}
	job.Template = "host = db\ntimeout = 30s\n"
	c.Deploy(job)
	screen.AwaitMatch(`v1 .* current stable +1 `)
	screen.Press("g")
	screen.Await("from v0 to v1", "with token", "- Env[POOL]: 20", "+ Env[POOL]: 2", "~ Env[DB_PASSWORD]: edited, [hidden]")

	screen.Press("j", "r")
	screen.Await("Revert edited to version 0", "Y confirm", "+ Env[POOL]: 20", "EmbeddedTmpl: edited, [hidden]")
	if output := screen.RawOutput(); strings.Contains(output, "-word") || strings.Contains(output, "30s") {
		screen.Fatalf("a secret was shown before the key was pressed")
	}
	screen.Press("u")
	screen.Await("+ Env[DB_PASSWORD]: first-word", "+     timeout = 5s", "Y confirm")
	screen.Press("Y")
	screen.Await("Verified")
	screen.Press("esc", "g")
	screen.AwaitLine("▌", "v2", "back to v0")
	screen.Press("u", "enter")
	screen.Await("secrets shown", "- Env[DB_PASSWORD]: second-word", "      host = db", "-     timeout = 30s")
}
