package harness

import (
	"context"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/sandbox"
)

// Cluster is a sandbox whose methods fail the test instead of returning errors,
// and wait for at most WaitTimeout.
type Cluster struct {
	*sandbox.Cluster
	tb testing.TB
}

// StartCluster starts a sandbox that ends with the test. sandbox.Options{} is
// one server with the clients c1 and c2.
func StartCluster(tb testing.TB, options sandbox.Options) *Cluster {
	tb.Helper()
	c := &Cluster{tb: tb}
	options = withBinariesFetched(tb, options)
	var err error
	c.Cluster, err = sandbox.Start(c.Context(), options)
	Must(tb, err)
	tb.Cleanup(func() {
		if tb.Failed() {
			for _, a := range c.Agents() {
				tb.Logf("the log of %s ends:\n%s", a.Name, a.LogTail(4))
			}
		}
		if err := c.Close(); err != nil {
			tb.Error(err)
		}
	})
	return c
}

// withBinariesFetched obtains the programs before the start, because a download
// may take longer than WaitTimeout.
func withBinariesFetched(tb testing.TB, options sandbox.Options) sandbox.Options {
	tb.Helper()
	logStep := func(step string) { tb.Log(step) }
	nomad, err := options.NomadSource.ObtainNomad(tb.Context(), logStep)
	Must(tb, err)
	options.NomadSource = sandbox.Source{Path: nomad.Path}
	if options.Consul {
		consul, err := options.ConsulSource.ObtainConsul(tb.Context(), logStep)
		Must(tb, err)
		options.ConsulSource = sandbox.Source{Path: consul.Path}
	}
	return options
}

// ForSubtest returns the same cluster for a subtest, so that failures are the subtest's.
func (c *Cluster) ForSubtest(tb testing.TB) *Cluster { return &Cluster{Cluster: c.Cluster, tb: tb} }

// Context returns a context that lasts for WaitTimeout. It also works during cleanup.
func (c *Cluster) Context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), WaitTimeout)
	c.tb.Cleanup(cancel)
	return ctx
}

// Drover returns a way to run drover against this cluster, with its token and certificates.
func (c *Cluster) Drover() *Drover {
	c.tb.Helper()
	return NewDrover(c.tb, c.Env()...)
}

// Stage sets up incidents, and returns when each can be seen.
func (c *Cluster) Stage(incidents ...sandbox.Incident) {
	c.tb.Helper()
	Must(c.tb, c.Cluster.Stage(c.Context(), incidents...))
}

// Submit registers jobs, with SkipEmptyLogs, and does not wait.
func (c *Cluster) Submit(jobs ...sandbox.Job) {
	c.tb.Helper()
	for _, job := range jobs {
		job.SkipEmptyLogs = true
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
func (c *Cluster) AwaitAllocs(job sandbox.Job, what string, condition func(sandbox.Allocs) bool) sandbox.Allocs {
	c.tb.Helper()
	allocs, err := c.Cluster.AwaitAllocs(c.Context(), job, what, condition)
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
func (c *Cluster) Trace(job string) []sandbox.TraceEntry {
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
func (c *Cluster) AwaitNode(name, what string, condition func(*api.Node) bool) {
	c.tb.Helper()
	Must(c.tb, c.Cluster.AwaitNode(c.Context(), name, what, condition))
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

// SetEligible sets whether a client may receive work.
func (c *Cluster) SetEligible(name string, eligible bool) {
	c.tb.Helper()
	Must(c.tb, c.Cluster.SetEligible(c.Context(), name, eligible))
}

// CreateNamespace makes a namespace.
func (c *Cluster) CreateNamespace(name string) {
	c.tb.Helper()
	_, err := c.LiveAPI().Namespaces().Register(&api.Namespace{Name: name}, sandbox.WriteOptions(c.Context(), ""))
	Must(c.tb, err)
}

// CreateToken makes a policy from rules in HCL, and a token that has it. Both get the name.
func (c *Cluster) CreateToken(name, rules string) *api.ACLToken {
	c.tb.Helper()
	write := sandbox.WriteOptions(c.Context(), "")
	_, err := c.LiveAPI().ACLPolicies().Upsert(&api.ACLPolicy{Name: name, Rules: rules}, write)
	Must(c.tb, err)
	request := &api.ACLToken{Name: name, Type: "client", Policies: []string{name}}
	token, _, err := c.LiveAPI().ACLTokens().Create(request, write)
	Must(c.tb, err)
	return token
}

// Agent returns the agent with that name.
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

// Thaw resumes a frozen agent.
func (c *Cluster) Thaw(agent string) {
	c.tb.Helper()
	Must(c.tb, c.Agent(agent).Thaw())
}

// ExecutorGoneMessage is how Nomad sometimes answers a SIGKILL that worked: the task's
// executor ended with the task, before it had replied.
const ExecutorGoneMessage = "rpc error: code = Unavailable desc = error reading from server: EOF"
