package sandbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/nomad/api"
)

// Submit registers a job and does not wait.
func (c *Cluster) Submit(ctx context.Context, job Job) error {
	if _, _, err := c.LiveAPI().Jobs().Register(job.ToAPI(), WriteOptions(ctx, job.Namespace)); err != nil {
		return fmt.Errorf("cannot submit %s: %w", job.Name, err)
	}
	return nil
}

// Deploy submits a job and waits for it: a service until its deployment has
// succeeded, any other until every allocation of this version has started.
func (c *Cluster) Deploy(ctx context.Context, job Job) error {
	if err := c.Submit(ctx, job); err != nil {
		return err
	}
	return c.AwaitDeployed(ctx, job)
}

// Stop stops a job and does not wait.
func (c *Cluster) Stop(ctx context.Context, job Job) error {
	const purge = false
	_, _, err := c.LiveAPI().Jobs().Deregister(job.Name, purge, WriteOptions(ctx, job.Namespace))
	return err
}

// Allocs lists a job's allocations, oldest first.
func (c *Cluster) Allocs(ctx context.Context, job Job) (Allocs, error) {
	allocs, _, err := c.LiveAPI().Jobs().Allocations(job.Name, false, QueryOptions(ctx, job.Namespace))
	slices.Reverse(allocs)
	return allocs, err
}

func (c *Cluster) nodeID(name string) (string, error) {
	if a := c.Agent(name); a != nil && a.NodeID != "" {
		return a.NodeID, nil
	}
	return "", fmt.Errorf("this sandbox has no client named %s", name)
}

// Node reads a client's record from the servers.
func (c *Cluster) Node(ctx context.Context, name string) (*api.Node, error) {
	id, err := c.nodeID(name)
	if err != nil {
		return nil, err
	}
	node, _, err := c.LiveAPI().Nodes().Info(id, QueryOptions(ctx, ""))
	return node, err
}

// Drain starts to drain a client and does not wait.
func (c *Cluster) Drain(ctx context.Context, name string, deadline time.Duration) error {
	return c.updateDrain(ctx, name, &api.DrainOptions{DrainSpec: &api.DrainSpec{Deadline: deadline}})
}

// CancelDrain ends a client's drain and makes it eligible.
func (c *Cluster) CancelDrain(ctx context.Context, name string) error {
	return c.updateDrain(ctx, name, &api.DrainOptions{MarkEligible: true})
}

func (c *Cluster) updateDrain(ctx context.Context, name string, options *api.DrainOptions) error {
	id, err := c.nodeID(name)
	if err != nil {
		return err
	}
	_, err = c.LiveAPI().Nodes().UpdateDrainOpts(id, options, WriteOptions(ctx, ""))
	return err
}

// SetEligible sets whether a client may receive work.
func (c *Cluster) SetEligible(ctx context.Context, name string, eligible bool) error {
	id, err := c.nodeID(name)
	if err != nil {
		return err
	}
	_, err = c.LiveAPI().Nodes().ToggleEligibility(id, eligible, WriteOptions(ctx, ""))
	return err
}
