package investigate

import (
	"strings"
	"testing"

	"drover/e2e/harness"
	"drover/sandbox"
)

func jsonIsSearchable(t *testing.T, c *harness.Cluster) {
	a := startJob(t, c, sandbox.Job{Name: "spec", Env: map[string]string{"MOTTO": "this && that", "OWN_TOKEN": c.Token}})[0]
	screen := openOnAlloc(c.Drover(), a)

	screen.Press("v")
	screen.Await(`"AllocModifyIndex": `)
	answerPrompt(screen, "/", "motto")
	screen.AwaitLine("▌", `"MOTTO": "this && that"`)
	screen.Await(`"OWN_TOKEN": "[hidden]"`, ".Job.TaskGroups[0].Tasks[0].Env.MOTTO")
	if strings.Contains(screen.RawOutput(), c.Token) {
		screen.Fatalf("the token was shown")
	}

	screen = openView(c.Drover(), "3", "c1")
	screen.Press("v")
	answerPrompt(screen, "/", "SecretID")
	screen.AwaitMatch(`"SecretID": "(\[hidden\])?"`)
}
