package rig_test

import (
	"context"
	"testing"
	"time"

	"drover/bench/rig"
	"drover/e2e/harness"
	"drover/sandbox"
)

func TestServerBelievesTheSimulatedNodes(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.WaitTimeout)
	defer cancel()
	r, err := rig.Start(ctx, nil)
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, r.Close()) })
	list := func() sandbox.Allocs {
		allocs, _, err := r.API.Allocations().List(sandbox.QueryOptions(ctx, ""))
		harness.Must(t, err)
		return allocs
	}

	harness.Must(t, r.Grow(ctx, 100))
	harness.Must(t, r.Grow(ctx, 300))
	if n := len(list().Running().WithEvent("Started")); n != 300 {
		t.Fatalf("%d allocations run", n)
	}

	victims, err := r.AddService(ctx, "victim", 2)
	harness.Must(t, err)
	harness.Must(t, r.Fail(ctx, victims[0]))
	if failed := list().WithStatus("", "failed"); len(failed) != 1 || failed[0].Name != victims[0].Name {
		t.Errorf("the failed allocations are %v", failed)
	}
	harness.Must(t, r.RemoveService(ctx, "victim", victims))

	loadCtx, stopLoad := context.WithCancel(ctx)
	done := make(chan error)
	go func() {
		_, err := r.RestartTasks(loadCtx, 100)
		done <- err
	}()
	harness.Await(t, "restarts", func() bool { return len(list().WithEvent("Restarting")) >= 10 })
	stopLoad()
	harness.Must(t, <-done)

	loadCtx, stopLoad = context.WithCancel(ctx)
	go func() {
		_, err := r.RunBatchJobs(loadCtx, 100*time.Millisecond)
		done <- err
	}()
	harness.Await(t, "finished batch work", func() bool { return len(list().WithStatus("run", "complete")) >= rig.AllocsPerJob })
	stopLoad()
	harness.Must(t, <-done)
}
