package rig

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"

	"drover/sandbox"
)

const (
	portLabel = "http"
	// Each task reserves this much.
	taskMHz      = 200
	taskMemoryMB = 256
)

// runJobsInBatches takes jobs that have a service, and registers that too.
func (r *Rig) runJobsInBatches(ctx context.Context, jobs []*api.Job) ([]*Alloc, error) {
	batches := slices.Collect(slices.Chunk(jobs, jobsPerBatch))
	return collectAllocs(ctx, parallelBatches, batches, func(ctx context.Context, batch []*api.Job) ([]*Alloc, error) {
		allocs, err := r.runJobs(ctx, batch...)
		if err != nil {
			return nil, err
		}
		return allocs, r.registerServices(ctx, allocs)
	})
}

// runJobs registers jobs, waits for the scheduler and reports what it placed as running.
func (r *Rig) runJobs(ctx context.Context, jobs ...*api.Job) ([]*Alloc, error) {
	allocs, err := collectAllocs(ctx, parallelRegistrations, jobs, r.placeJob)
	if err != nil {
		return nil, err
	}
	return allocs, r.sendUpdates(ctx, allocs...)
}

// placeJob registers a job and returns its allocations, marked as running. The server
// still has them as pending.
func (r *Rig) placeJob(ctx context.Context, job *api.Job) ([]*Alloc, error) {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	if _, _, err := r.API.Jobs().Register(job, sandbox.WriteOptions(ctx, "")); err != nil {
		return nil, fmt.Errorf("cannot register %s: %w", *job.ID, err)
	}
	stubs, err := r.AwaitAllocs(ctx, sandbox.Job{Name: *job.ID}, "its placements", func(stubs sandbox.Allocs) bool {
		return len(stubs.WithStatus("run", "pending")) == *job.TaskGroups[0].Count
	})
	if err != nil {
		return nil, err
	}
	var allocs []*Alloc
	for _, stub := range stubs.WithStatus("run", "pending") {
		alloc := r.newRunningAlloc(stub)
		if *job.Type == api.JobTypeService {
			alloc.markHealthy()
		}
		allocs = append(allocs, alloc)
	}
	return allocs, nil
}

func newJob(name, jobType, datacenter string, count int) *api.Job {
	group := api.NewTaskGroup(GroupName, count)
	group.ReschedulePolicy = sandbox.NoRescheduling()
	group.Networks = []*api.NetworkResource{{DynamicPorts: []api.Port{{Label: portLabel}}}}
	for _, taskName := range taskNames {
		task := api.NewTask(taskName, "docker").SetConfig("image", taskName+":1.0")
		group.AddTask(task.Require(&api.Resources{CPU: new(taskMHz), MemoryMB: new(taskMemoryMB)}))
	}
	return &api.Job{
		ID:          &name,
		Name:        &name,
		Type:        &jobType,
		Datacenters: []string{datacenter},
		TaskGroups:  []*api.TaskGroup{group},
	}
}

// collectAllocs is forEachParallel for a function that returns allocations.
func collectAllocs[T any](
	ctx context.Context, limit int, items []T, do func(context.Context, T) ([]*Alloc, error),
) ([]*Alloc, error) {
	var mu sync.Mutex
	var all []*Alloc
	err := forEachParallel(ctx, limit, items, func(ctx context.Context, item T) error {
		allocs, err := do(ctx, item)
		mu.Lock()
		defer mu.Unlock()
		all = append(all, allocs...)
		return err
	})
	return all, err
}

// forEachParallel calls do for each item, at most limit at once. The first error cancels the rest.
func forEachParallel[T any](ctx context.Context, limit int, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}
