package faults_test

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"drover/cluster"
	"drover/e2e/harness"
	"drover/nomad"
	"drover/sandbox"
)

func threeServers(t *testing.T) *harness.Cluster {
	t.Helper()
	c := harness.StartCluster(t, sandbox.Options{Servers: 3, Clients: sandbox.DefaultClients(0)})
	c.Submit(sandbox.Job{Name: "before"})
	return c
}

func followers(c *harness.Cluster) []*sandbox.Agent {
	leader := c.Leader()
	return slices.DeleteFunc(slices.Clone(c.Servers), func(a *sandbox.Agent) bool { return a == leader })
}

func TestLeaderKilledAndThenQuorumLost(t *testing.T) {
	t.Parallel()
	c := threeServers(t)
	leader, others := c.Leader(), followers(c)
	m := startSyncedMirror(t, c, nomad.Config{Address: others[0].Addr})
	screen := harness.NewDrover(t, "NOMAD_ADDR="+others[0].Addr).Open(80, 24)
	screen.Await("live", "before")

	c.Kill(leader.Name)
	submitWhenPossible(t, c, sandbox.Job{Name: "after-election"})
	m.await("the new job", hasJob("after-election"))
	m.awaitInSync()

	// The last server goes on sending heartbeats.
	c.Kill(others[1].Name)
	if s := m.awaitState(cluster.Stale, ""); !hasJob("before")(s) {
		t.Error("the last known state is gone")
	}
	m.awaitState(cluster.Stale, "no leader")
	screen.Await("stale", "no leader", "server down", "before")
	drover := harness.NewDrover(t, "NOMAD_ADDR="+others[0].Addr)
	asJSON := drover.Start("check", "-json")
	watcher := drover.Start("check", "-watch")
	drover.Run("check").Expect(3, "UNKNOWN: server-down", "no leader")
	asJSON.Wait().Expect(3, `"status": "unknown"`, `"rule": "server-down"`)
	watcher.Wait().Expect(3, "opened critical server-down")

	latecomer := harness.NewDrover(t, "NOMAD_ADDR="+others[0].Addr).Open(80, 24)
	latecomer.Await("stale", "no leader")
	latecomer.Press("4")
	latecomer.Await("after-election")

	c.Restart(leader.Name)
	submitWhenPossible(t, c, sandbox.Job{Name: "after-outage"})
	m.await("the new job", hasJob("after-outage"))
	m.awaitInSync()
	screen.AwaitGone("stale")
	latecomer.Await("live", "after-outage")
}

func TestConnectedServerKilledRestartedAndFrozen(t *testing.T) {
	t.Parallel()
	c := threeServers(t)
	others := followers(c)
	near := others[0]
	only := startSyncedMirror(t, c, nomad.Config{Address: near.Addr})
	roaming := startSyncedMirror(t, c, nomad.Config{Address: addresses(near, others[1])})

	c.Kill(near.Name)
	only.awaitState(cluster.Stale, "connection refused")
	submitWhenPossible(t, c, sandbox.Job{Name: "while-dead"})
	roaming.await("the new job", hasJob("while-dead"))
	if s := roaming.awaitInSync(); "http://"+s.Connection.Address != others[1].Addr {
		t.Errorf("the header would name %s, want %s", s.Connection.Address, others[1].Addr)
	}
	c.Restart(near.Name)
	only.await("the new job", hasJob("while-dead"))
	only.awaitInSync()

	roaming = startSyncedMirror(t, c, nomad.Config{Address: addresses(near, others[1])})
	c.Freeze(near.Name)
	only.awaitState(cluster.Stale, "no answer")
	submitWhenPossible(t, c, sandbox.Job{Name: "while-frozen"})
	roaming.await("the new job", hasJob("while-frozen"))
	c.Thaw(near.Name)
	only.await("the new job", hasJob("while-frozen"))
	only.awaitInSync()
}

func TestSnapshotRestored(t *testing.T) {
	t.Parallel()
	c := threeServers(t)
	c.AwaitBlocked(sandbox.Job{Name: "before"})
	m := startSyncedMirror(t, c, nomad.Config{Address: followers(c)[0].Addr})
	saved, err := c.Leader().API.Operator().Snapshot(nil)
	harness.Must(t, err)
	archive, err := io.ReadAll(saved)
	harness.Must(t, err)
	harness.Must(t, saved.Close())

	c.Submit(sandbox.Job{Name: "after"}, sandbox.Job{Name: "before", Count: 5})
	m.await("the new job", hasJob("after"))
	m.awaitInSync()
	_, err = c.Leader().API.Operator().SnapshotRestore(bytes.NewReader(archive), nil)
	harness.Must(t, err)

	m.await("the saved state", func(s *cluster.Snapshot) bool {
		group := s.Job(cluster.JobKey{Namespace: "default", ID: "before"}).Group("app")
		return !hasJob("after")(s) && group != nil && group.Count == 1
	})
	m.awaitInSync()
}
