package rig

import (
	"context"
	"errors"

	"github.com/hashicorp/nomad/api"

	"drover/sandbox"
)

// Settle does what the nodes would, until the scheduler has nothing left to do: it reports
// new allocations as healthy, and stopped ones as complete. It returns all allocations.
// Nomad does not show that it is trying a blocked evaluation again, so one may yet place more.
func (r *Rig) Settle(ctx context.Context) (sandbox.Allocs, error) {
	var stubs sandbox.Allocs
	err := sandbox.Await(ctx, "the allocations to settle", func() (bool, error) {
		isIdle, err := r.isSchedulerIdle(ctx)
		if err != nil {
			return false, err
		}
		query := sandbox.QueryOptions(ctx, "")
		query.Params = map[string]string{"task_states": "false"}
		stubs, _, err = r.API.Allocations().List(query)
		if err != nil {
			return false, err
		}
		changed := r.followServer(stubs)
		if len(changed) > 0 {
			return false, r.sendUpdates(ctx, changed...)
		}
		return isIdle, errors.New("an evaluation is pending, or a deployment is running")
	})
	return stubs, err
}

// followServer returns the allocations that a node would start or stop, in their new states.
func (r *Rig) followServer(stubs sandbox.Allocs) []*Alloc {
	var changed []*Alloc
	for _, stub := range stubs {
		isPending := stub.ClientStatus == api.AllocClientStatusPending
		mustStop := stub.DesiredStatus != api.AllocDesiredStatusRun && stub.ClientStatus == api.AllocClientStatusRunning
		if !isPending && !mustStop {
			continue
		}
		alloc := r.newRunningAlloc(stub)
		alloc.markHealthy()
		if mustStop {
			alloc.markExited(0)
		}
		changed = append(changed, alloc)
	}
	return changed
}

func (r *Rig) newRunningAlloc(stub *api.AllocationListStub) *Alloc {
	alloc := &Alloc{
		Name:   stub.Name,
		job:    stub.JobID,
		node:   r.nodes[stub.NodeID],
		update: allocUpdate{ID: stub.ID, NodeID: stub.NodeID},
	}
	alloc.markRunning()
	return alloc
}
