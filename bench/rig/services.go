package rig

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/nomad/api"
)

// addService gives a job a service of its own name in Nomad's catalogue.
func addService(job *api.Job) {
	job.TaskGroups[0].Services = []*api.Service{{Name: *job.ID, PortLabel: portLabel, Provider: "nomad"}}
}

type upsertServicesRequest struct {
	requestHeader
	Services []api.ServiceRegistration
}

// registerServices takes allocations of jobs that have a service. A node may register only its own.
func (r *Rig) registerServices(ctx context.Context, allocs []*Alloc) error {
	byNode := map[*Node][]api.ServiceRegistration{}
	for _, a := range allocs {
		byNode[a.node] = append(byNode[a.node], api.ServiceRegistration{
			ID:          fmt.Sprintf("_nomad-task-%s-group-%s-%s-%s", a.update.ID, GroupName, a.job, portLabel),
			ServiceName: a.job,
			Namespace:   api.DefaultNamespace,
			NodeID:      a.node.ID,
			Datacenter:  a.node.Datacenter,
			JobID:       a.job,
			AllocID:     a.update.ID,
			Address:     nodeIP,
			// This is not the port that the scheduler chose, which the list of allocations lacks.
			Port: a.node.NodeResources.MinDynamicPort + len(byNode[a.node]),
		})
	}
	nodes := slices.Collect(maps.Keys(byNode))
	return forEachParallel(ctx, poolSize, nodes, func(ctx context.Context, n *Node) error {
		request := upsertServicesRequest{requestHeader: newRequestHeader(n.SecretID), Services: byNode[n]}
		return r.pool.call(ctx, "ServiceRegistration.Upsert", request)
	})
}
