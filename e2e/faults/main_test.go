// Package faults_test checks on real agents that drover tells the truth while
// the cluster, the network or the token fails it. The deadlines that go with
// these faults are tested in package watch, on a simulated clock.
package faults_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"drover/cluster"
	"drover/e2e/harness"
	"drover/nomad"
	"drover/sandbox"
	"drover/watch"
)

func TestMain(m *testing.M) { harness.Main(m) }

// mirror is a running mirror and the cluster that it is compared with.
type mirror struct {
	*watch.Mirror
	t       *testing.T
	cluster *harness.Cluster
	config  nomad.Config
}

func connect(t *testing.T, config nomad.Config) *nomad.Client {
	t.Helper()
	client, err := nomad.New(config)
	harness.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

func startMirror(t *testing.T, c *harness.Cluster, config nomad.Config) mirror {
	t.Helper()
	m := mirror{watch.Start(context.Background(), connect(t, config), watch.Options{}), t, c, config}
	t.Cleanup(m.Close)
	return m
}

// startSyncedMirror starts a mirror and waits until it is complete.
func startSyncedMirror(t *testing.T, c *harness.Cluster, config nomad.Config) mirror {
	t.Helper()
	m := startMirror(t, c, config)
	m.awaitInSync()
	return m
}

func (m mirror) await(what string, holds func(*cluster.Snapshot) bool) (s *cluster.Snapshot) {
	m.t.Helper()
	done := false
	defer func() {
		if !done {
			m.t.Logf("link %+v\ngaps %q\n%s", s.Connection, s.Incomplete(), strings.Join(describeRecords(s), "\n"))
		}
	}()
	harness.Await(m.t, what, func() bool { s = m.Latest(); return holds(s) })
	done = true
	return s
}

func (m mirror) awaitState(state cluster.ConnectionState, reason string) *cluster.Snapshot {
	m.t.Helper()
	return m.await(fmt.Sprintf("link state %d with %q", state, reason), func(s *cluster.Snapshot) bool {
		return s.Connection.State == state && strings.Contains(s.Connection.Reason, reason)
	})
}

// awaitInSync waits until the mirror is current and equals a fresh listing that
// went to the servers directly.
func (m mirror) awaitInSync() *cluster.Snapshot {
	m.t.Helper()
	direct := connect(m.t, nomad.Config{Address: addresses(m.cluster.Servers...), Token: m.config.Token})
	return m.await("the mirror to equal a fresh listing", func(s *cluster.Snapshot) bool {
		if !s.Connection.IsCurrent() || len(s.Loading) > 0 {
			return false
		}
		fresh, err := watch.Once(m.cluster.Context(), direct, watch.Options{})
		return err == nil && slices.Equal(describeRecords(s), describeRecords(fresh))
	})
}

func addresses(agents ...*sandbox.Agent) string {
	var all []string
	for _, a := range agents {
		all = append(all, a.Addr)
	}
	return strings.Join(all, ",")
}

// describeRecords writes out what a snapshot says of every record.
func describeRecords(s *cluster.Snapshot) []string {
	var rows []string
	for a := range s.Allocs() {
		row := fmt.Sprint("alloc ", a.ID, " ", a.Name, " ", a.ModifyIndex, " ", a.DesiredStatus, "/", a.ClientStatus, " ", a.JobType, " ", a.Resources)
		if !a.IsTerminal() {
			row += fmt.Sprint(" v", a.JobVersion)
		}
		if a.IsStopping() || a.ClientStatus == cluster.ClientFailed {
			row += " next " + a.NextID
		}
		for _, t := range a.Tasks {
			row += fmt.Sprint(" ", t.Name, ":", t.State, ":", len(t.Events))
		}
		rows = append(rows, row)
	}
	for _, n := range s.Nodes() {
		rows = append(rows, fmt.Sprint("node ", n.Name, " ", n.ModifyIndex, " ", n.Status, " ", n.Eligible, n.Draining, n.Drain != nil, n.Capacity))
	}
	for _, j := range s.Jobs() {
		rows = append(rows, fmt.Sprint("job ", j.Key(), " ", j.JobModifyIndex, " ", j.Status, " ", j.Stop))
	}
	for e := range s.Evals() {
		rows = append(rows, fmt.Sprint("eval ", e.ID, " ", e.ModifyIndex, " ", e.Status))
	}
	for d := range s.Deployments() {
		rows = append(rows, fmt.Sprint("deployment ", d.ID, " ", d.ModifyIndex, " ", d.Status))
	}
	for v := range s.Services() {
		rows = append(rows, fmt.Sprint("service ", v.ID, " ", v.Port))
	}
	return rows
}

func hasJob(name string) func(*cluster.Snapshot) bool {
	return func(s *cluster.Snapshot) bool {
		return slices.ContainsFunc(s.Jobs(), func(j *cluster.Job) bool { return j.ID == name })
	}
}

// submitWhenPossible waits out an election.
func submitWhenPossible(t *testing.T, c *harness.Cluster, job sandbox.Job) {
	t.Helper()
	harness.Await(t, "the servers to take "+job.Name, func() bool { return c.Cluster.Submit(c.Context(), job) == nil })
}
