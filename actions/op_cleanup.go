package actions

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"drover/clock"
	"drover/cluster"
	"drover/crash"
	"drover/nomad"
)

// maxParallelCleanups bounds the calls of a cleanup, whose batches may hold
// thousands of targets.
const maxParallelCleanups = 4

// The operations that remove what an ended allocation has left behind.
var (
	OpDeleteService = declareOp(operation{
		name: "delete-service", permission: submitJobOr("delete-service-registration"),
		maxParallel: maxParallelCleanups, run: (*stepRun).deleteService,
	})
	OpCollectAlloc = declareOp(operation{
		name: "gc-alloc", permission: submitJobOr("gc-allocation"),
		maxParallel: maxParallelCleanups, run: (*stepRun).collectAlloc,
	})
)

// deleteService makes the second of two reads. Nomad deletes any registration
// that it is asked to, and a live one does not come back.
func (s *stepRun) deleteService(ctx context.Context) error {
	if err := clock.Sleep(ctx, time.Until(s.run.started.Add(s.timing.orphanRecheckDelay))); err != nil {
		return err
	}
	path := "/v1/service/" + url.PathEscape(s.Target.Name)
	isDeleted := func(ctx context.Context) (bool, error) {
		type registration struct{ ID string }
		var registrations []registration
		err := s.client.Get(ctx, path, nomad.InNamespace(s.Target.Namespace), &registrations)
		return err == nil && !slices.Contains(registrations, registration{ID: s.Target.ID}), err
	}
	err := s.recheck(ctx, func(ctx context.Context) error {
		isGone, err := isDeleted(ctx)
		if err != nil {
			return err
		}
		if isGone {
			return stepSkipped("it was gone already")
		}
		a, err := s.client.Alloc(ctx, s.Args.Alloc)
		if nomad.IsGone(err) {
			return nil
		}
		if err == nil && !a.HasNoProcesses() {
			return targetChanged("its allocation is %s", a.ClientStatus)
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.send(ctx, writeCall{
		method:        http.MethodDelete,
		path:          path + "/" + url.PathEscape(s.Target.ID),
		tookEffect:    isDeleted,
		isAlreadyGone: errorContaining("service registration not found"),
	})
}

// isDirectoryGone asks an allocation's node. It needs read-fs.
func isDirectoryGone(ctx context.Context, client *nomad.Client, alloc Target) (bool, error) {
	query := nomad.InNamespace(alloc.Namespace)
	query.Set("path", "/")
	err := client.Get(ctx, "/v1/client/fs/stat/"+alloc.ID, query, nil)
	switch {
	case errorContaining("no such file", "cannot find the", "not found on client")(err):
		return true, nil
	case !errorContaining("unknown allocation")(err):
		return false, err
	}
	// A server answers that from its own state, which just after its start is empty.
	_, err = client.Alloc(ctx, alloc.ID)
	if nomad.IsGone(err) {
		return true, nil
	}
	return false, err
}

// readCollected notes the directories that nodes have removed already, since the
// servers list their allocations all the same. What it cannot learn in time
// stays in the plan, and is skipped when its turn comes.
func (f *serverFacts) readCollected(ctx context.Context, client *nomad.Client, allocs []*cluster.Alloc) {
	ctx, cancel := context.WithTimeout(ctx, defaultTiming.effectTimeout)
	defer cancel()
	var reads errgroup.Group
	reads.SetLimit(2 * maxParallelReads)
	for _, a := range allocs {
		if ctx.Err() != nil || f.permissions.HasCapability(a.Namespace, "read-fs") == cluster.No {
			continue
		}
		reads.Go(func() error {
			defer crash.Guard()
			isGone, _ := isDirectoryGone(ctx, client, Target(a.Subject()))
			f.update(func() { f.isCollected[a.ID] = isGone })
			return nil
		})
	}
	_ = reads.Wait() // none fails
}

func (s *stepRun) collectAlloc(ctx context.Context) error {
	var directoryErr error // why drover cannot see the directory
	err := s.recheck(ctx, func(ctx context.Context) error {
		a, err := s.client.Alloc(ctx, s.Target.ID)
		switch {
		case nomad.IsGone(err):
			return stepSkipped("Nomad has collected it already")
		case err != nil:
			return err
		case !a.HasNoProcesses():
			return targetChanged("it is %s", a.ClientStatus)
		}
		fresh := newFreshSnapshot(s.client)
		if err := fresh.readDiskSuccessor(ctx, a); err != nil {
			return err
		}
		if why := fresh.Snapshot().WhyDiskIsNeeded(a); why != "" {
			return stepSkipped("left alone: %s", why)
		}
		var isGone bool
		isGone, directoryErr = isDirectoryGone(ctx, s.client, s.Target)
		if isGone {
			return stepSkipped("it was gone already")
		}
		return nil
	})
	if err != nil {
		return err
	}
	call := writeCall{method: http.MethodGet, path: "/v1/client/allocation/" + s.Target.ID + "/gc"}
	if directoryErr == nil {
		call.tookEffect = func(ctx context.Context) (bool, error) { return isDirectoryGone(ctx, s.client, s.Target) }
	} else {
		// The node answers once it has removed the directory, and has only this
		// one refusal for an allocation that has ended.
		call.isAlreadyGone = errorContaining("not eligible for gc")
	}
	return s.send(ctx, call)
}
