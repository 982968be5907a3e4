package investigate

import (
	"strings"
	"testing"

	"drover/e2e/harness"
	"drover/sandbox"
)

func searchAsTyped(t *testing.T, c *harness.Cluster) {
	c.CreateNamespace("money")
	report := sandbox.Job{Name: "nightly", Namespace: "money", Type: "batch", Script: sandbox.SucceedScript}
	submitJob(t, c, report)
	wanted := startJob(t, c, sandbox.Job{Name: "payments-reconciler", Namespace: "money", Node: "c1"})[0]
	startJob(t, c, sandbox.Job{Name: "paypal-redirect", Namespace: "money", Node: "c2", Count: 2})
	c.AwaitAllocs(report, "its end", func(l sandbox.Allocs) bool { return len(l.WithStatus("run", "complete")) == 1 })
	screen := c.Drover().Open(120, 30, "-namespace", "money")
	screen.Await("live")
	screen.Press("2")
	screen.Await("paypal-redirect.app[1]", "1 finished")

	screen.Press("/")
	finds := func(query, first string, absent ...string) {
		t.Helper()
		screen.Press("ctrl+u")
		screen.Paste(query)
		screen.Await("/" + query)
		screen.AwaitGone(absent...)
		screen.AwaitLine("▌", first)
	}
	finds("redirect[1]", "paypal-redirect.app[1]", "app[0]")
	finds("payrec", "payments-reconciler", "nightly")
	finds("node:c2 !'[0]", "paypal-redirect.app[1]", "app[0]")
	finds(strings.ToUpper(wanted.ID), "payments-reconciler", "paypal")
	finds("is:finished", "nightly", "payments", "paypal")

	screen.Press("ctrl+u")
	screen.Type("nod:c1")
	screen.Await("no field nod:")
}
