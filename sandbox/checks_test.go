//go:build unix

package sandbox_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

// consulCheck is an entry of Consul's /v1/health/checks.
type consulCheck struct{ Node, ServiceID, Status, Output string }

// awaitConsulCheck waits until Consul's server gives an allocation's check a status and an output.
func awaitConsulCheck(t *testing.T, c *harness.Cluster, alloc *api.AllocationListStub, status, output string) {
	t.Helper()
	harness.Await(t, "the check on "+alloc.NodeName+" to be "+status, func() bool {
		var checks []consulCheck
		server := c.Agent(sandbox.ConsulServerName)
		harness.Must(t, server.ReadConsul(c.Context(), "/v1/health/checks/"+alloc.JobID, &checks))
		return slices.ContainsFunc(checks, func(check consulCheck) bool {
			isOfAlloc := check.Node == "consul-"+alloc.NodeName && strings.Contains(check.ServiceID, alloc.ID)
			return isOfAlloc && check.Status == status && strings.Contains(check.Output, output)
		})
	})
}

func TestConsulSeesACheckPassAndThenFail(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Consul: true})
	if want := "CONSUL_HTTP_ADDR=" + c.Agent(sandbox.ConsulServerName).Addr; !slices.Contains(c.Env(), want) {
		t.Errorf("%q lacks %s", c.Env(), want)
	}
	web := sandbox.Job{
		Name:            "web",
		Type:            "system",
		Service:         "web",
		ServiceProvider: "consul",
		HTTPCheckPath:   "/ready",
		Script:          sandbox.HTTPServerScript,
	}
	c.Submit(web)
	allocs := c.AwaitRunning(web, 2)
	awaitConsulCheck(t, c, allocs[0], "passing", "200")
	awaitConsulCheck(t, c, allocs[1], "passing", "200")

	harness.Must(t, c.SetHTTPFailing(allocs[0].ID, true))
	awaitConsulCheck(t, c, allocs[0], "critical", "out of order")
	awaitConsulCheck(t, c, allocs[1], "passing", "200")

	c.Restart("consul-c1")
	pids, err := c.PIDs()
	harness.Must(t, err)
	for _, agent := range c.ConsulAgents {
		pids = append(pids, agent.PID())
	}
	harness.Must(t, c.Close())
	if left := (footprint{Dir: c.Dir, PIDs: pids}); !left.isGone() {
		t.Errorf("something of %v is left", left)
	}
}

func TestNomadSeesItsOwnCheckPassAndThenFail(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	if !c.NomadIsAtLeast("1.4") {
		t.Skip("Nomad has checks of its own since 1.4")
	}
	web := sandbox.Job{Name: "web", Service: "web", HTTPCheckPath: "/ready", Script: sandbox.HTTPServerScript}
	c.Submit(web)
	allocID := c.AwaitRunning(web, 1)[0].ID
	awaitStatus := func(status string) {
		t.Helper()
		harness.Await(t, "the check's "+status, func() bool {
			checks, err := c.API.Allocations().Checks(allocID, sandbox.QueryOptions(c.Context(), ""))
			harness.Must(t, err)
			for _, check := range checks {
				if check.Status == status {
					return true
				}
			}
			return false
		})
	}

	awaitStatus("success")
	harness.Must(t, c.SetHTTPFailing(allocID, true))
	awaitStatus("failure")
	harness.Must(t, c.SetHTTPFailing(allocID, false))
	awaitStatus("success")
}
