// Package rig fills a real Nomad server with simulated nodes. The server
// schedules, stores and streams as usual, and no task runs. The RPCs that it
// uses are internal to Nomad, so it only ever talks to a sandbox of its own.
package rig

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"

	"drover/sandbox"
)

// PerJob is how many allocations a job has, and a node on average.
const PerJob = 20

// patience bounds each wait for the server.
const patience = 3 * time.Minute

// Group is the name of every job's one group.
const Group = "app"

var (
	taskNames = []string{"server", "proxy"}
	jobWords  = []string{"billing", "gateway", "orders", "search", "warehouse"}
)

// The long grace spares the nodes their heartbeats, which no reader can see.
const serverHCL = `log_level = "ERROR"
server {
  heartbeat_grace = "24h"
  default_scheduler_config { scheduler_algorithm = "spread" }
}`

// Rig is a server and the nodes that it believes in. Its methods take turns,
// except that Fail may be called during Churn, on an allocation from AddService.
type Rig struct {
	*sandbox.Cluster

	pool  *pool
	nodes map[string]*node
	// steady are the allocations of Grow, which Churn goes through in turn.
	steady    []*Alloc
	nextChurn int
}

// Start starts an empty server.
func Start(ctx context.Context, progress sandbox.Progress) (*Rig, error) {
	cluster, err := sandbox.Start(ctx, sandbox.Options{Clients: sandbox.Clients(0), ServerHCL: []string{serverHCL}, Progress: progress})
	if err != nil {
		return nil, err
	}
	pool, err := dial(ctx, cluster.Servers[0].RPCAddr)
	if err != nil {
		return nil, errors.Join(err, cluster.Close())
	}
	return &Rig{Cluster: cluster, pool: pool, nodes: map[string]*node{}}, nil
}

// Close removes the server.
func (r *Rig) Close() error { return errors.Join(r.pool.close(), r.Cluster.Close()) }

// JobName is the name of the nth job that Grow makes, such as "orders-0012".
func JobName(n int) string {
	return fmt.Sprintf("%s-%04d", jobWords[n%len(jobWords)], n/len(jobWords))
}

// Grow adds nodes and services until they have total allocations, and returns
// once all are running and healthy and the server is at rest.
func (r *Rig) Grow(ctx context.Context, total int) error {
	// Churn goes on with the new allocations. The old ones would soon have restarted
	// so often that drover lists them first, above those that a measurement watches.
	before := len(r.steady)
	var nodes []*node
	var jobs []*api.Job
	for n := len(r.nodes); n*PerJob < total; n++ {
		added := newNode(n, r.Nomad.Version.String())
		r.nodes[added.ID] = added
		nodes, jobs = append(nodes, added), append(jobs, newJob(JobName(n), api.JobTypeService, datacenter(n), PerJob))
	}
	if err := each(ctx, connections, nodes, r.register); err != nil {
		return err
	}
	// Small steps keep few deployments open. They overlap because the server signs
	// the tasks' identities one at a time, which is what bounds a fill.
	var mu sync.Mutex
	if err := each(ctx, 3, slices.Collect(slices.Chunk(jobs, 16)), func(ctx context.Context, step []*api.Job) error {
		allocs, err := r.run(ctx, step...)
		mu.Lock()
		defer mu.Unlock()
		r.steady = append(r.steady, allocs...)
		return err
	}); err != nil {
		return err
	}
	if added := r.steady[before:]; len(added) > 0 {
		rand.Shuffle(len(added), func(i, j int) { added[i], added[j] = added[j], added[i] })
		r.nextChurn = before
	}
	return r.AwaitRest(ctx)
}

// AddService runs one more service, which Churn leaves alone, and returns its allocations.
func (r *Rig) AddService(ctx context.Context, name string, count int) ([]*Alloc, error) {
	allocs, err := r.run(ctx, newJob(name, api.JobTypeService, datacenter(0), count))
	if err != nil {
		return nil, err
	}
	return allocs, r.AwaitRest(ctx)
}

// RemoveService purges a service that AddService made.
func (r *Rig) RemoveService(ctx context.Context, name string, allocs []*Alloc) error {
	if _, _, err := r.API.Jobs().Deregister(name, false, sandbox.Write(ctx, "")); err != nil {
		return err
	}
	for _, a := range allocs {
		if a.update.ClientStatus == api.AllocClientStatusRunning {
			a.exit(0)
		}
	}
	if err := errors.Join(r.report(ctx, allocs...), r.AwaitRest(ctx)); err != nil {
		return err
	}
	_, _, err := r.API.Jobs().Deregister(name, true, sandbox.Write(ctx, ""))
	return err
}

// AwaitRest waits until no evaluation is pending and no deployment is running.
func (r *Rig) AwaitRest(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return sandbox.Await(ctx, "the server to come to rest", func() (bool, error) {
		q := sandbox.Query(ctx, "")
		q.Filter, q.PerPage = `Status == "running" or Status == "pending"`, 1
		deployments, _, err := r.API.Deployments().List(q)
		if err != nil || len(deployments) > 0 {
			return false, err
		}
		evals, _, err := r.API.Evaluations().List(q)
		return err == nil && len(evals) == 0, err
	})
}

// run registers jobs, waits for the scheduler and starts what it placed.
func (r *Rig) run(ctx context.Context, jobs ...*api.Job) ([]*Alloc, error) {
	placed := make(chan []*Alloc, len(jobs))
	err := each(ctx, 4, jobs, func(ctx context.Context, job *api.Job) error {
		allocs, err := r.place(ctx, job)
		placed <- allocs
		return err
	})
	close(placed)
	if err != nil {
		return nil, err
	}
	var all []*Alloc
	for allocs := range placed {
		all = append(all, allocs...)
	}
	return all, r.report(ctx, all...)
}

func (r *Rig) place(ctx context.Context, job *api.Job) ([]*Alloc, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, _, err := r.API.Jobs().Register(job, sandbox.Write(ctx, "")); err != nil {
		return nil, fmt.Errorf("cannot register %s: %w", *job.ID, err)
	}
	stubs, err := r.AwaitAllocs(ctx, sandbox.Job{Name: *job.ID}, "its placements", func(l sandbox.Allocs) bool {
		return len(l.Status("run", "pending")) == *job.TaskGroups[0].Count
	})
	var allocs []*Alloc
	for _, stub := range stubs.Status("run", "pending") {
		a := &Alloc{Name: stub.Name, node: r.nodes[stub.NodeID], update: allocUpdate{ID: stub.ID, NodeID: stub.NodeID}}
		a.start(*job.Type == api.JobTypeService)
		allocs = append(allocs, a)
	}
	return allocs, err
}

func newJob(name, jobType, datacenter string, count int) *api.Job {
	group := api.NewTaskGroup(Group, count)
	group.ReschedulePolicy = sandbox.NoRescheduling()
	group.Networks = []*api.NetworkResource{{DynamicPorts: []api.Port{{Label: "http"}}}}
	for _, name := range taskNames {
		task := api.NewTask(name, "docker").SetConfig("image", name+":1.0")
		group.AddTask(task.Require(&api.Resources{CPU: new(200), MemoryMB: new(256)}))
	}
	return &api.Job{ID: &name, Name: &name, Type: &jobType, Datacenters: []string{datacenter}, TaskGroups: []*api.TaskGroup{group}}
}

func each[T any](ctx context.Context, atOnce int, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}
