// Package rig fills a real Nomad server with simulated nodes. The server
// schedules, stores and streams as usual, and no task runs. The RPCs that it
// uses are internal to Nomad, so it only ever talks to a sandbox of its own.
package rig

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/sandbox"
)

// AllocsPerJob is how many allocations a job has, and a node on average.
const AllocsPerJob = 20

// serverTimeout bounds each wait for the server.
const serverTimeout = 3 * time.Minute

// A fill registers jobs in small batches, which keeps few deployments open. Batches overlap
// because the server signs the tasks' identities one at a time, which bounds a fill's speed.
const (
	jobsPerBatch    = 16
	parallelBatches = 3
	// parallelRegistrations is within one batch.
	parallelRegistrations = 4
)

// GroupName is the name of every job's one group.
const GroupName = "app"

var (
	taskNames       = []string{"server", "proxy"}
	jobNamePrefixes = []string{"billing", "gateway", "orders", "search", "warehouse"}
)

// With this long grace the nodes need send no heartbeats, which the API does not show anyway.
// They all connect from one address, from which a server allows 100 connections by default.
const serverHCL = `log_level = "ERROR"
limits { rpc_max_conns_per_client = 0 }
server {
  heartbeat_grace = "24h"
  default_scheduler_config { scheduler_algorithm = "spread" }
}`

// Rig is a server and its simulated nodes. Its methods must not run concurrently, except for
// SetStatus, FailCheck and PassCheck, and that Fail may be called during RestartTasks,
// on an allocation from AddService.
type Rig struct {
	*sandbox.Cluster

	pool   *rpcPool
	nodes  map[string]*Node
	conns  *nodeConns
	checks *checkTable
	// jobs are those of Grow. The first checkedJobs of them have a check.
	jobs        []*api.Job
	checkedJobs int
	// restartable are the allocations of Grow, which RestartTasks goes through in turn.
	restartable   []*Alloc
	nextToRestart int
}

// Start starts an empty server.
func Start(ctx context.Context, progress sandbox.Progress) (*Rig, error) {
	cluster, err := sandbox.Start(ctx, sandbox.Options{
		Clients:   sandbox.DefaultClients(0),
		ServerHCL: []string{serverHCL},
		Progress:  progress,
	})
	if err != nil {
		return nil, err
	}
	pool, err := dialRPCPool(ctx, cluster.Servers[0].RPCAddr)
	if err != nil {
		return nil, errors.Join(err, cluster.Close())
	}
	checks := newCheckTable()
	return &Rig{
		Cluster: cluster,
		pool:    pool,
		nodes:   map[string]*Node{},
		conns:   &nodeConns{checks: checks},
		checks:  checks,
	}, nil
}

// Close removes the server.
func (r *Rig) Close() error { return errors.Join(r.conns.close(), r.pool.close(), r.Cluster.Close()) }

// jobName is the name of the nth job that Grow makes, such as "orders-0012".
func jobName(n int) string {
	return fmt.Sprintf("%s-%04d", jobNamePrefixes[n%len(jobNamePrefixes)], n/len(jobNamePrefixes))
}

// Grow adds nodes and services until they have totalAllocs allocations, and returns
// once all are running and healthy and the scheduler is idle.
func (r *Rig) Grow(ctx context.Context, totalAllocs int) error {
	return r.GrowJobs(ctx, (totalAllocs+AllocsPerJob-1)/AllocsPerJob, AllocsPerJob)
}

// GrowJobs is Grow to a number of jobs and as many nodes, with count allocations in each new job.
func (r *Rig) GrowJobs(ctx context.Context, totalJobs, count int) error {
	var nodes []*Node
	var jobs []*api.Job
	for n := len(r.jobs); n < totalJobs; n++ {
		nodes = append(nodes, r.NewNode(fmt.Sprintf("node-%04d", n), datacenterOf(n)))
		job := newJob(jobName(n), api.JobTypeService, datacenterOf(n), count)
		addService(job)
		if n < r.checkedJobs {
			addCheck(job)
		}
		jobs = append(jobs, job)
	}
	if err := r.AddNodes(ctx, nodes); err != nil {
		return err
	}
	connect := func(ctx context.Context, n *Node) error { return r.conns.connect(ctx, r.Servers[0].RPCAddr, n) }
	if err := forEachParallel(ctx, poolSize, nodes, connect); err != nil {
		return err
	}
	allocs, err := r.runJobsInBatches(ctx, jobs)
	if err != nil {
		return err
	}
	r.jobs = append(r.jobs, jobs...)
	r.checks.add(r.CheckedJobs(), allocs)
	if len(allocs) > 0 {
		rand.Shuffle(len(allocs), func(i, j int) { allocs[i], allocs[j] = allocs[j], allocs[i] })
		// RestartTasks goes on with the new allocations. The old ones would soon have restarted
		// so often that drover lists them first, above those that a measurement watches.
		r.nextToRestart = len(r.restartable)
		r.restartable = append(r.restartable, allocs...)
	}
	return r.awaitSchedulerIdle(ctx)
}

// AddService runs one more service job, and returns its allocations. It registers no service,
// and RestartTasks leaves it alone.
func (r *Rig) AddService(ctx context.Context, name string, count int) ([]*Alloc, error) {
	allocs, err := r.runJobs(ctx, newJob(name, api.JobTypeService, datacenterOf(0), count))
	if err != nil {
		return nil, err
	}
	return allocs, r.awaitSchedulerIdle(ctx)
}

// RemoveService purges a service that AddService made.
func (r *Rig) RemoveService(ctx context.Context, name string, allocs []*Alloc) error {
	if err := r.Stop(ctx, sandbox.Job{Name: name}); err != nil {
		return err
	}
	for _, a := range allocs {
		if a.update.ClientStatus == api.AllocClientStatusRunning {
			a.markExited(0)
		}
	}
	if err := errors.Join(r.sendUpdates(ctx, allocs...), r.awaitSchedulerIdle(ctx)); err != nil {
		return err
	}
	const purge = true
	_, _, err := r.API.Jobs().Deregister(name, purge, sandbox.WriteOptions(ctx, ""))
	return err
}

// awaitSchedulerIdle waits until no evaluation is pending and no deployment is running.
func (r *Rig) awaitSchedulerIdle(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	return sandbox.Await(ctx, "the server to come to rest", func() (bool, error) { return r.isSchedulerIdle(ctx) })
}

func (r *Rig) isSchedulerIdle(ctx context.Context) (bool, error) {
	query := sandbox.QueryOptions(ctx, "")
	query.Filter = `Status == "running" or Status == "pending"`
	query.PerPage = 1
	deployments, _, err := r.API.Deployments().List(query)
	if err != nil || len(deployments) > 0 {
		return false, err
	}
	evals, _, err := r.API.Evaluations().List(query)
	return err == nil && len(evals) == 0, err
}
