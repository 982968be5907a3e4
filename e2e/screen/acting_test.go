//go:build unix

package screen

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

func TestNodesFromTheKeyboard(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{})
	c.Deploy(sandbox.Job{Name: "report", Type: "batch", Node: "c1"})

	t.Run("only a deliberate Y changes anything", func(t *testing.T) {
		c := c.ForSubtest(t)
		proxy := harness.NewProxy(t, c.Addr)
		screen := openDashboard(c.Drover(), "-address", proxy.URL)
		searchAndSelect(screen, "3", "c2", "c2")

		screen.Type("EY\r")
		screen.Await("Make c2 ineligible", "Y confirm")
		screen.Paste("Y")
		screen.Press("enter", "y")
		screen.Await("Only a capital Y confirms")
		screen.Press("esc")
		screen.Await("E eligibility")
		if slices.ContainsFunc(proxy.Requests("/v1/node/"), func(r harness.Request) bool { return r.Method != http.MethodGet }) {
			screen.Fatalf("a change was sent")
		}

		screen.Press("E")
		confirm(screen)
		screen.AwaitLine("c2", "ineligible", "safe to power off")
		screen.Press("E")
		screen.Await("Make c2 eligible")
		confirm(screen)
		screen.AwaitLine("c2", "ready")
	})

	t.Run("read-only opens no plan", func(t *testing.T) {
		screen := openDashboard(c.ForSubtest(t).Drover(), "-read-only")
		searchAndSelect(screen, "3", "c1", "c1")
		screen.Press("D")
		screen.Await("drover is read-only, so actions are off.")
	})

	t.Run("a drain is started, extended, cancelled and forced", func(t *testing.T) {
		c := c.ForSubtest(t)
		screen := openDashboard(c.Drover())
		searchAndSelect(screen, "3", "c1", "c1")
		screen.Type("Dd90\r")
		screen.Await("it needs a unit")
		screen.Type("d30m\rmkernel update\r")
		screen.Await("deadline: 30m", "message: kernel update", "report")
		confirm(screen)
		c.AwaitNode("c1", "a drain with the message", func(n *api.Node) bool {
			return n.Drain && n.DrainStrategy.Deadline == 30*time.Minute && n.LastDrain.Meta["message"] == "kernel update"
		})

		// Stopping the action leaves the drain to Nomad.
		screen.Await("Progress", "report.app[0]", "S stop")
		screen.Press("S")
		screen.Await("Stopped:")
		screen.Press("esc")
		screen.AwaitLine("c1", "draining", "0 of 1")

		screen.Type("Dd2h\r")
		screen.Await("deadline: 2h")
		confirm(screen)
		screen.Await("Progress")
		screen.Press("esc")
		screen.AwaitLine("c1", "draining", "1h5")

		screen.Type("Dc")
		screen.Await("cancel the drain: yes")
		confirm(screen)
		screen.Await("Progress", "Verified")
		screen.Press("esc")
		screen.AwaitLine("c1", "ready")

		screen.Type("Df")
		screen.Await("force: yes", "Press Y, then type c1")
		confirm(screen)
		screen.Await("Type c1 to go ahead")
		screen.Type("c2\r")
		screen.Await("That is not c1")
		screen.Type("Yc1\r")
		screen.Await("safe to power off: yes")
	})
}

func TestRestartsFromTheKeyboard(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	web := sandbox.Job{Name: "web", Count: 3}
	slow := sandbox.Job{Name: "slow", Count: 2, KillTimeout: time.Hour, Script: "trap '' INT TERM; while true; do sleep 1; done"}
	c.Deploy(web, slow)

	t.Run("marked rows and no others, then a cleanup", func(t *testing.T) {
		c := c.ForSubtest(t)
		before := c.AwaitRunning(web, 3)
		screen := openDashboard(c.Drover(), "web")
		screen.AwaitLine("▌", "web.app[0]")
		screen.Press("space", "j", "space")
		screen.Await("2 marked")
		screen.Type("Rb2\r")
		screen.Await("stop web.app[0]", "stop web.app[2]", "batch: 2")
		confirm(screen)
		screen.Await("Verified")
		after := c.AwaitRunning(web, 3)
		for _, a := range before {
			kept := slices.ContainsFunc(after, func(o *api.AllocationListStub) bool { return o.ID == a.ID })
			if kept != (a.Name == "web.app[1]") {
				t.Errorf("%s: kept is %v", a.Name, kept)
			}
		}

		searchAndSelect(screen, "4", "web", "web")
		screen.Press("X")
		screen.Await("purge dead jobs: no", "web.app[0]", "web.app[2]")
		confirm(screen)
		screen.Await("Verified: 2 of 2")
	})

	t.Run("quitting asks, and tells what was not done", func(t *testing.T) {
		c := c.ForSubtest(t)
		screen := openDashboard(c.Drover())
		searchAndSelect(screen, "4", "slow", "slow")
		screen.Press("R")
		confirm(screen)
		screen.Await("1 of 4 done")
		screen.Press("1")
		screen.AwaitLine("Restart slow", "p details")
		screen.Press("q")
		screen.Await("Quit with 1 action still running?")
		screen.Press("n", "p")
		screen.Await("S stop")
		screen.Press("q", "Y")
		screen.Wait()
		screen.Await("What was and was not done", "Stopped: 1 of 4 steps done")
		screen.AwaitLine("not done", "stop slow.app[1]")
	})

	t.Run("a stalled terminal does not hold up an action", func(t *testing.T) {
		c := c.ForSubtest(t)
		drover := c.Drover()
		screen := openDashboard(drover)
		searchAndSelect(screen, "4", "web", "web")
		screen.Type("Rb3\r")
		screen.Await("batch: 3")
		confirm(screen)
		screen.Await("Progress")
		stallTerminal(screen)
		harness.Await(t, "the audit log to hold the result", func() bool {
			logs, _ := filepath.Glob(filepath.Join(drover.StateDir, "drover", "*"))
			return slices.ContainsFunc(logs, func(path string) bool {
				log, _ := os.ReadFile(path)
				return strings.Contains(string(log), `"outcome":"verified"`)
			})
		})
		screen.ResumeReading()
		screen.Press("p")
		screen.Await("Verified: 6 of 6")
	})
}
