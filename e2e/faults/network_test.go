package faults_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"

	"drover/cluster"
	"drover/e2e/harness"
	"drover/nomad"
	"drover/sandbox"
)

const streamPath = "/v1/event/stream"

func TestProxyCutsAndFails(t *testing.T) {
	t.Parallel()
	c := threeServers(t)
	proxy := harness.NewProxy(t, c.Addr)
	m := startSyncedMirror(t, c, nomad.Config{Address: proxy.URL})

	for i, fault := range []struct {
		reason string
		start  func() (undo func())
	}{
		{"closed the connection", func() func() { return proxy.Refuse("/") }},
		{"too many connections", func() func() { return proxy.Fail("/", http.StatusTooManyRequests, "slow down") }},
		{"503 Service Unavailable", func() func() { return proxy.Fail("/", http.StatusServiceUnavailable, "<html>down</html>") }},
		{"404", func() func() { return proxy.Fail("/", http.StatusNotFound, "404 page not found") }},
	} {
		undo := fault.start()
		if s := m.awaitState(cluster.Stale, fault.reason); !hasJob("before")(s) {
			t.Errorf("%s: the last known state is gone", fault.reason)
		}
		missed := fmt.Sprint("missed-", i)
		c.Submit(sandbox.Job{Name: missed})
		undo()
		m.await(missed, hasJob(missed))
		m.awaitInSync()
	}
}

func TestProxyStallsAndBuffersTheStream(t *testing.T) {
	t.Parallel()
	c := threeServers(t)
	proxy := harness.NewProxy(t, c.Addr)
	m := startSyncedMirror(t, c, nomad.Config{Address: proxy.URL})

	// The open stream goes mute, and new ones never deliver their first line.
	proxy.Stall(streamPath)
	c.Submit(sandbox.Job{Name: "unannounced"})
	m.await("the new job", hasJob("unannounced"))
	m.awaitState(cluster.Polling, "event stream")
	c.Submit(sandbox.Job{Name: "polled"})
	m.await("the new job", hasJob("polled"))
	m.awaitInSync()
}

func TestMoreEventsThanNomadBuffers(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Servers: 3, Clients: sandbox.DefaultClients(0), ServerHCL: []string{sandbox.EventBufferHCL(2)}})
	proxy := harness.NewProxy(t, c.Addr)
	m := startSyncedMirror(t, c, nomad.Config{Address: proxy.URL})

	// Enough bytes to fill every socket on the way, so that Nomad itself falls behind.
	release := proxy.Stall(streamPath)
	for i := range 60 {
		c.Submit(sandbox.Job{Name: fmt.Sprint("flood-", i), Edit: func(j *api.Job) { j.SetMeta("filler", strings.Repeat("x", 200<<10)) }})
	}
	release()
	m.await("every job", func(s *cluster.Snapshot) bool { return len(s.Jobs()) == 60 })
	m.awaitInSync()
}

func TestServersWithoutAnEventStream(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(1), ServerHCL: []string{sandbox.NoEventStreamHCL}})
	m := startSyncedMirror(t, c, nomad.Config{Address: c.Addr})
	c.Deploy(sandbox.Job{Name: "web", Service: "web"})
	m.awaitInSync()
	m.awaitState(cluster.Polling, "event stream")
	c.Drover().Open(80, 24).Await("polling")
}
