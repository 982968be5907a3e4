package rig_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/bench/rig"
	"drover/e2e/harness"
	"drover/sandbox"
)

func startRig(t *testing.T) (context.Context, *rig.Rig) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.WaitTimeout)
	t.Cleanup(cancel)
	r, err := rig.Start(ctx, nil)
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, r.Close()) })
	return ctx, r
}

func TestServerBelievesTheSimulatedNodes(t *testing.T) {
	ctx, r := startRig(t)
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

func TestNodesAnswerCallsForUsage(t *testing.T) {
	ctx, r := startRig(t)
	harness.Must(t, r.GrowJobs(ctx, 3, 2))
	query := sandbox.QueryOptions(ctx, "")
	allocs, _, err := r.API.Allocations().List(query)
	harness.Must(t, err)
	if len(allocs) != 6 {
		t.Fatalf("there are %d allocations", len(allocs))
	}
	for _, alloc := range allocs {
		usage, err := r.API.Allocations().Stats(&api.Allocation{ID: alloc.ID}, query)
		harness.Must(t, err)
		task := usage.Tasks["server"]
		if task == nil || task.ResourceUsage.MemoryStats.RSS == 0 || task.Timestamp == 0 {
			t.Errorf("%s uses %+v", alloc.Name, usage)
		}
		host, err := r.API.Nodes().Stats(alloc.NodeID, sandbox.QueryOptions(ctx, ""))
		harness.Must(t, err)
		if host.Memory.Used == 0 || host.AllocDirStats.Available == 0 || len(host.CPU) == 0 {
			t.Errorf("%s uses %+v", alloc.NodeName, host)
		}
	}
}

func TestNodesAnswerCallsForChecks(t *testing.T) {
	ctx, r := startRig(t)
	// expectChecks asks for the checks of each registered copy of a service.
	expectChecks := func(service string, want ...string) {
		t.Helper()
		registrations, _, err := r.API.Services().Get(service, sandbox.QueryOptions(ctx, ""))
		harness.Must(t, err)
		if len(registrations) != 2 {
			t.Fatalf("%s has %d registrations", service, len(registrations))
		}
		var got []string
		for _, registration := range registrations {
			results, err := r.API.Allocations().Checks(registration.AllocID, sandbox.QueryOptions(ctx, ""))
			harness.Must(t, err)
			for _, result := range results {
				got = append(got, result.Status)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("the checks of %s are %q, want %q", service, got, want)
		}
	}

	harness.Must(t, r.AddChecks(ctx, 2))
	harness.Must(t, r.GrowJobs(ctx, 3, 2))
	expectChecks("billing-0000", "success", "success")
	expectChecks("orders-0000")

	r.FailCheck("billing-0000")
	expectChecks("billing-0000", "failure", "failure")
	expectChecks("gateway-0000", "success", "success")
	r.PassCheck("billing-0000")
	expectChecks("billing-0000", "success", "success")

	harness.Must(t, r.AddChecks(ctx, 3))
	expectChecks("orders-0000", "success", "success")
	const all = true
	allocs, _, err := r.API.Jobs().Allocations("orders-0000", all, sandbox.QueryOptions(ctx, ""))
	harness.Must(t, err)
	for _, alloc := range allocs {
		if alloc.JobVersion != 1 || alloc.ClientStatus != api.AllocClientStatusRunning {
			t.Errorf("%s is %s at version %d, want it updated in place", alloc.Name, alloc.ClientStatus, alloc.JobVersion)
		}
	}
}
