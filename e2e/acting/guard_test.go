package acting

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

// checkedPair is a service of two copies that answer an HTTP check.
func checkedPair(name string) sandbox.Job {
	return sandbox.Job{Name: name, Count: 2, Service: name, HTTPCheckPath: "/ready", Script: sandbox.HTTPServerScript}
}

// copiesByName lists a job's two running copies, [0] first.
func copiesByName(c *harness.Cluster, job sandbox.Job) sandbox.Allocs {
	copies := c.AwaitRunning(job, 2)
	slices.SortFunc(copies, func(x, y *api.AllocationListStub) int { return strings.Compare(x.Name, y.Name) })
	return copies
}

// makeSick returns once the copy's node has seen its check fail.
func makeSick(t *testing.T, c *harness.Cluster, allocID string) {
	t.Helper()
	harness.Must(t, c.SetHTTPFailing(allocID, true))
	harness.Await(t, "the check to fail", func() bool {
		results, _ := c.API.Allocations().Checks(allocID, nil)
		for _, result := range results {
			return result.Status == "failure"
		}
		return false
	})
}

func isMeantToRun(t *testing.T, c *harness.Cluster, allocID string) bool {
	t.Helper()
	a, _, err := c.API.Allocations().Info(allocID, nil)
	harness.Must(t, err)
	return a.DesiredStatus == api.AllocDesiredStatusRun && !a.DesiredTransition.ShouldMigrate()
}

func TestARestartKeepsACopyServing(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(1), Consul: true})
	web := checkedPair("web")
	web.Restart = sandbox.NoRestarts()
	web.Reschedule = sandbox.NoRescheduling()
	// Each copy of shop fails its check from its second start on.
	shop := checkedPair("shop")
	shop.ServiceProvider = "consul"
	shop.Script = `[ -e ran ] && touch "$SHARED/http-failing-$NOMAD_ALLOC_ID"; touch ran; ` + shop.Script
	c.Deploy(web, shop)

	scenario(t, c, "a stop waits for a sick sibling to recover", func(t *testing.T, c *harness.Cluster) {
		copies := copiesByName(c, web)
		screen := c.Drover().Open(160, 80, "restart", "web.app[0]", "-mode", "in-place", "-settle", "100ms")
		screen.Await("[y/N]")
		makeSick(t, c, copies[1].ID)
		screen.Type("y\n")
		screen.Await("it would leave 0 copies")
		expect(t, "the restarts meanwhile", copiesByName(c, web)[0].TaskStates["main"].Restarts, 0)
		harness.Must(t, c.SetHTTPFailing(copies[1].ID, false))
		expect(t, "the exit code", screen.Wait(), 0)
		expect(t, "the restarts", copiesByName(c, web)[0].TaskStates["main"].Restarts, 1)
	})

	scenario(t, c, "a copy that has turned sick since the plan goes first", func(t *testing.T, c *harness.Cluster) {
		old := copiesByName(c, web)
		screen := c.Drover().Open(120, 80, "restart", "web")
		screen.Await("At least 1 of 2 copies of web.app keeps serving", "[y/N]")
		makeSick(t, c, old[1].ID)
		c.Drover().Run("restart", "web.app[0]", "-yes").Expect(1, "stops the last serving copy", "out of order")
		screen.Type("y\n")
		expect(t, "the exit code", screen.Wait(), 0)

		fresh := copiesByName(c, web)
		if replaced := time.Unix(0, fresh[0].CreateTime); replaced.Before(fresh[1].DeploymentStatus.Timestamp) {
			t.Fatal("the serving copy was stopped before the sick one's replacement was healthy")
		}
	})

	scenario(t, c, "a sibling that has failed since the plan brings a new question", func(t *testing.T, c *harness.Cluster) {
		copies := copiesByName(c, web)
		screen := c.Drover().Open(120, 80, "restart", "web")
		screen.Await("[y/N]")
		// The signal may take effect and still be answered with an error.
		_ = c.API.Allocations().Signal(&api.Allocation{ID: copies[1].ID}, nil, "main", "SIGKILL")
		awaitStatus(c, web, copies[1].ID, "run", "failed")
		// The second y is typed before the second plan, and must not confirm it.
		screen.Type("y\ny\n")
		screen.Await("it would leave 0 copies", "here is a new one", "only one running copy")
		screen.AwaitThat("the second question", func(text string) bool { return strings.Count(text, "[y/N]") == 2 })
		screen.Type("n\n")
		expect(t, "the exit code", screen.Wait(), 1)
		expect(t, "the last copy runs on", isMeantToRun(t, c, copies[0].ID), true)
	})

	scenario(t, c, "a pass in Consul from before the restart does not count", func(t *testing.T, c *harness.Cluster) {
		args := []string{"restart", "shop", "-mode", "in-place", "-settle", "100ms"}
		blind := reportOf(c.Drover().With("CONSUL_HTTP_ADDR=").Run(append(args, "-dry-run", "-json")...).Expect(0))
		expectText(t, strings.Join(blind.Plan.Warnings, " "), "cannot see the health of shop.app, and does not promise it")

		p := c.Drover().Start(append(args, "-yes")...)
		p.Await("check ready reports failure")
		p.Signal(os.Interrupt)
		p.Wait().Expect(1, "Stopped: 1 of 4 steps done")
		expect(t, "the restarts of the second copy", copiesByName(c, shop)[1].TaskStates["main"].Restarts, 0)
	})
}

func TestADrainStopsOnlyWhatItsPlanShowed(t *testing.T) {
	c := startCluster(t, 2)
	web := checkedPair("web")
	// The second copy to start on c2 fails its check, and makes the first fail, which Nomad has called healthy.
	web.Env = map[string]string{"NODE": "${node.unique.name}"}
	web.Script = `if [ "$NODE" = c2 ]; then
		[ -e "$SHARED/first" ] && touch "$SHARED/http-failing-$NOMAD_ALLOC_ID" "$SHARED/http-failing-$(cat "$SHARED/first")"
		echo "$NOMAD_ALLOC_ID" >"$SHARED/first"
	fi; ` + web.Script

	scenario(t, c, "the dashboard asks again about work that has arrived", func(t *testing.T, c *harness.Cluster) {
		screen := c.Drover().Open(80, 24)
		screen.Await("● live")
		screen.Type("3/c1\r")
		screen.AwaitLine("▌", "c1")
		screen.Press("D")
		screen.Await("Nothing runs on c1", "Y confirm")
		deployOn(c, "c1", web)
		screen.Press("Y")
		screen.Await("Moves off c1: web.app[0] and web.app[1]", "Y confirm")
		expect(t, "c1 drains", c.Node("c1").Drain, false)
		screen.Press("esc")
		screen.Await("it would also stop web.app[0]")
	})

	scenario(t, c, "copies that Nomad moves into sickness are reported", func(t *testing.T, c *harness.Cluster) {
		p := c.Drover().Start("drain", "c1", "-yes")
		p.Await("takes the next even if", "web.app is down to 0 serving copies", "web.app[1]", "does not serve on c2")
		harness.Await(t, "the drain to end once they are cured", func() bool {
			for _, a := range c.Allocs(web) {
				harness.Must(t, c.SetHTTPFailing(a.ID, false))
			}
			return !p.IsRunning()
		})
		p.Wait().Expect(0, "all work runs elsewhere: yes", "where the plan said 1")
	})
}
