package investigate

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

// failingJob fails once and for all.
func failingJob(name string, code int, stderr string) sandbox.Job {
	return sandbox.Job{Name: name, Script: sandbox.CrashScript(0, code, stderr), Restart: sandbox.NoRestarts(), Reschedule: sandbox.NoRescheduling()}
}

func evidenceNeedsNoKey(t *testing.T, c *harness.Cluster) {
	c.CreateNamespace("shop")
	submitJob(t, c, sandbox.Job{
		Name: "orders", Namespace: "shop", Restart: sandbox.RestartForever(),
		Script: sandbox.CrashScript(0, 3, "starting\npanic: cannot reach db:5432"),
	})
	screen := c.Drover().Open(80, 24, "-namespace", "shop", "-grace", "0s")

	screen.Await("restart loop", "exited with code 3", "from stderr", "│ panic: cannot reach db:5432")
	screen.Press("2")
	screen.Await("DESIRED", "exited with code 3", "│ panic: cannot reach db:5432")
}

func evidenceKeepsToItsRow(t *testing.T, c *harness.Cluster) {
	slow, quick := failingJob("twin-a", 5, "words of the first"), failingJob("twin-b", 6, "words of the second")
	submitJob(t, c, slow)
	submitJob(t, c, quick)
	first := awaitFailed(c, slow, 1)[0]
	awaitFailed(c, quick, 1)
	proxy := harness.NewProxy(t, c.Addr)
	abandoned := make(chan struct{}, 16)
	mend := proxy.Answer(logsPath+first.ID, func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
		abandoned <- struct{}{}
	})
	screen := c.Drover().With("NOMAD_ADDR="+proxy.URL).Open(80, 24, "job:twin")

	screen.Await("exited with code 5", "reading its logs")
	harness.Await(t, "the request", func() bool { return len(proxy.Requests(logsPath+first.ID)) > 0 })
	screen.Press("j")
	screen.Await("exited with code 6", "words of the second")
	harness.Await(t, "the first request to be given up", func() bool { return len(abandoned) > 0 })
	screen.Press("k")
	screen.Await("exited with code 5", "reading its logs")
	if strings.Contains(screen.Text(), "words of") {
		screen.Fatalf("another row's output is shown")
	}
	mend()
	proxy.Cut(logsPath)
	screen.Await("words of the first")
}

func usageIsLive(t *testing.T, c *harness.Cluster) {
	grow := newCue(t)
	a := startJob(t, c, sandbox.Job{
		Name: "hungry", Node: "c1", MemoryMB: 200, CPU: 150,
		Script: grow.await() + `x=$(head -c 30000000 /dev/zero | tr '\0' x); while :; do sleep 1; done`,
	})[0]
	screen := openOnAlloc(c.Drover(), a)

	screen.Await("of 150 MHz")
	before := mustAtoi(t, screen.AwaitMatch(`(\d+) of 200 MB`)[1])
	grow.give(t)
	harness.Await(t, "the memory to grow", func() bool { return mustAtoi(t, screen.AwaitMatch(`(\d+) of 200 MB`)[1]) > before+20 })

	// From the first screen, a word finds it among all that runs.
	screen = c.Drover().Open(80, 24)
	screen.Await("live")
	screen.Type(":memory")
	screen.AwaitLine("▌", "Allocs by memory used")
	screen.Press("enter")
	screen.AwaitMatch(`MEM USED↓.*\n.*` + a.ID[:8] + `.* \d+ MB .* \d+%`)
	screen.Press("3", "u")
	screen.Await("usage of all 2 read")
	screen.AwaitMatch(`Uses +\d+% of \d+ cores? · .* memory`)
}

func usageIsMissingAndACheckFails(t *testing.T, c *harness.Cluster) {
	// Nothing listens on the task's port.
	a := startJob(t, c, sandbox.Job{Name: "deaf", Node: "c2", Service: "deaf", Edit: func(j *api.Job) {
		j.TaskGroups[0].Services[0].Checks = []api.ServiceCheck{{Name: "alive", Type: "tcp", Interval: time.Second, Timeout: time.Second}}
	}})[0]
	screen := openOnAlloc(c.Drover(), a)

	screen.Await("alive fails", "refused")
	if c.NomadIsAtLeast("1.10.0") {
		screen.Await("publish_allocation_metrics off on c2")
		screen.Press("u")
		screen.Await("usage of 0 of 1 read", "c2 does not publish it")
	} else {
		screen.Await("of 32 MB")
	}
}
