package harness

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/sandbox"
)

// Cluster is a sandbox whose methods fail the test instead of returning errors,
// and wait for at most Patience.
type Cluster struct {
	*sandbox.Cluster
	tb testing.TB
}

// StartCluster starts a sandbox that ends with the test. sandbox.Options{} is
// one server with the clients c1 and c2.
func StartCluster(tb testing.TB, options sandbox.Options) *Cluster {
	tb.Helper()
	// Fetching Nomad may take longer than any other wait.
	bin, err := options.Nomad.Obtain(tb.Context(), func(step string) { tb.Log(step) })
	Must(tb, err)
	options.Nomad = sandbox.Source{Path: bin.Path}

	c := &Cluster{tb: tb}
	c.Cluster, err = sandbox.Start(c.Context(), options)
	Must(tb, err)
	tb.Cleanup(func() {
		if tb.Failed() {
			for _, a := range slices.Concat(c.Servers, c.Clients) {
				tb.Logf("the log of %s ends:\n%s", a.Name, a.Log(4))
			}
		}
		if err := c.Close(); err != nil {
			tb.Error(err)
		}
	})
	return c
}

// For returns the same cluster for a subtest, so that failures are the subtest's.
func (c *Cluster) For(tb testing.TB) *Cluster { return &Cluster{Cluster: c.Cluster, tb: tb} }

// Context returns a context that lasts for Patience. It also works during cleanup.
func (c *Cluster) Context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	c.tb.Cleanup(cancel)
	return ctx
}

// Drover returns a way to run drover against this cluster, with its token and certificates.
func (c *Cluster) Drover() *Drover {
	c.tb.Helper()
	return NewDrover(c.tb, c.Env()...)
}

// Stage brings incidents about.
func (c *Cluster) Stage(incidents ...sandbox.Incident) {
	c.tb.Helper()
	Must(c.tb, c.Cluster.Stage(c.Context(), incidents...))
}

// Submit registers jobs and does not wait.
func (c *Cluster) Submit(jobs ...sandbox.Job) {
	c.tb.Helper()
	for _, job := range jobs {
		Must(c.tb, c.Cluster.Submit(c.Context(), job))
	}
}

// Deploy submits jobs and waits: for a service until its deployment has
// succeeded, for any other until its allocations have started.
func (c *Cluster) Deploy(jobs ...sandbox.Job) {
	c.tb.Helper()
	c.Submit(jobs...)
	for _, job := range jobs {
		c.AwaitDeployed(job)
	}
}

// AwaitDeployed waits as Deploy does.
func (c *Cluster) AwaitDeployed(job sandbox.Job) {
	c.tb.Helper()
	Must(c.tb, c.Cluster.AwaitDeployed(c.Context(), job))
}

// Stop stops a job and does not wait.
func (c *Cluster) Stop(job sandbox.Job) {
	c.tb.Helper()
	Must(c.tb, c.Cluster.Stop(c.Context(), job))
}

// Allocs lists a job's allocations, oldest first.
func (c *Cluster) Allocs(job sandbox.Job) sandbox.Allocs {
	c.tb.Helper()
	allocs, err := c.Cluster.Allocs(c.Context(), job)
	Must(c.tb, err)
	return allocs
}

// AwaitAllocs waits until a job's allocations meet a condition, and returns them.
func (c *Cluster) AwaitAllocs(job sandbox.Job, what string, holds func(sandbox.Allocs) bool) sandbox.Allocs {
	c.tb.Helper()
	allocs, err := c.Cluster.AwaitAllocs(c.Context(), job, what, holds)
	Must(c.tb, err)
	return allocs
}

// AwaitRunning waits until exactly n of a job's allocations run and are meant to, and returns those.
func (c *Cluster) AwaitRunning(job sandbox.Job, n int) sandbox.Allocs {
	c.tb.Helper()
	allocs, err := c.Cluster.AwaitRunning(c.Context(), job, n)
	Must(c.tb, err)
	return allocs
}

// AwaitBlocked waits until a job has a blocked evaluation.
func (c *Cluster) AwaitBlocked(job sandbox.Job) {
	c.tb.Helper()
	Must(c.tb, c.Cluster.AwaitBlocked(c.Context(), job))
}

// Trace returns what a job's traced tasks have recorded, oldest first.
func (c *Cluster) Trace(job string) []sandbox.Mark {
	c.tb.Helper()
	marks, err := c.Cluster.Trace(job)
	Must(c.tb, err)
	return marks
}

// Node reads a client's record from the servers.
func (c *Cluster) Node(name string) *api.Node {
	c.tb.Helper()
	node, err := c.Cluster.Node(c.Context(), name)
	Must(c.tb, err)
	return node
}

// AwaitNode waits until a client's record meets a condition.
func (c *Cluster) AwaitNode(name, what string, holds func(*api.Node) bool) {
	c.tb.Helper()
	Must(c.tb, c.Cluster.AwaitNode(c.Context(), name, what, holds))
}

// Drain starts to drain a client and does not wait.
func (c *Cluster) Drain(name string, deadline time.Duration) {
	c.tb.Helper()
	Must(c.tb, c.Cluster.Drain(c.Context(), name, deadline))
}

// CancelDrain ends a client's drain and makes it eligible.
func (c *Cluster) CancelDrain(name string) {
	c.tb.Helper()
	Must(c.tb, c.Cluster.CancelDrain(c.Context(), name))
}

// SetEligible says whether a client may receive work.
func (c *Cluster) SetEligible(name string, eligible bool) {
	c.tb.Helper()
	Must(c.tb, c.Cluster.SetEligible(c.Context(), name, eligible))
}

// CreateNamespace makes a namespace.
func (c *Cluster) CreateNamespace(name string) {
	c.tb.Helper()
	_, err := c.Live().Namespaces().Register(&api.Namespace{Name: name}, sandbox.Write(c.Context(), ""))
	Must(c.tb, err)
}

// CreateToken makes a policy from rules in HCL, and a token that has it. Both get the name.
func (c *Cluster) CreateToken(name, rules string) *api.ACLToken {
	c.tb.Helper()
	write := sandbox.Write(c.Context(), "")
	_, err := c.Live().ACLPolicies().Upsert(&api.ACLPolicy{Name: name, Rules: rules}, write)
	Must(c.tb, err)
	token, _, err := c.Live().ACLTokens().Create(&api.ACLToken{Name: name, Type: "client", Policies: []string{name}}, write)
	Must(c.tb, err)
	return token
}

// Agent returns the server or client with that name.
func (c *Cluster) Agent(name string) *sandbox.Agent {
	c.tb.Helper()
	a := c.Cluster.Agent(name)
	if a == nil {
		c.tb.Fatalf("this sandbox has no agent named %s", name)
	}
	return a
}

// Leader waits until a server leads, and returns it.
func (c *Cluster) Leader() *sandbox.Agent {
	c.tb.Helper()
	a, err := c.Cluster.Leader(c.Context())
	Must(c.tb, err)
	return a
}

// Kill ends an agent as a crash would. A client's tasks run on.
func (c *Cluster) Kill(agent string) {
	c.tb.Helper()
	Must(c.tb, c.Agent(agent).Kill(c.Context()))
}

// Restart starts an agent again, after killing it if it runs.
func (c *Cluster) Restart(agent string) {
	c.tb.Helper()
	Must(c.tb, c.Agent(agent).Restart(c.Context()))
}

// Freeze suspends an agent.
func (c *Cluster) Freeze(agent string) {
	c.tb.Helper()
	Must(c.tb, c.Agent(agent).Freeze())
}

// Thaw lets a frozen agent go on.
func (c *Cluster) Thaw(agent string) {
	c.tb.Helper()
	Must(c.tb, c.Agent(agent).Thaw())
}

// ExecutorGone is how Nomad sometimes answers a SIGKILL that worked: the task's
// executor ended with the task, before it had replied.
const ExecutorGone = "rpc error: code = Unavailable desc = error reading from server: EOF"
