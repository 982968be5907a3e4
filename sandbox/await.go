package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/clock"
)

const pollInterval = 100 * time.Millisecond

// Await polls until the condition holds or the context ends. An error from the
// condition means "not yet", and the last one is reported on giving up.
func Await(ctx context.Context, what string, condition func() (bool, error)) error {
	var lastErr error
	for {
		ok, err := condition()
		if ok {
			return nil
		}
		if ctx.Err() == nil {
			lastErr = err
		}
		if err := clock.Sleep(ctx, pollInterval); err != nil {
			return errors.Join(fmt.Errorf("gave up waiting for %s: %w", what, err), lastErr)
		}
	}
}

// AwaitAllocs waits until a job's allocations meet a condition, and returns them.
func (c *Cluster) AwaitAllocs(ctx context.Context, job Job, what string, condition func(Allocs) bool) (Allocs, error) {
	var allocs Allocs
	err := Await(ctx, job.Name+": "+what, func() (bool, error) {
		var err error
		allocs, err = c.Allocs(ctx, job)
		if err != nil {
			return false, err
		}
		return condition(allocs), fmt.Errorf("its allocations are %v", allocs)
	})
	return allocs, err
}

// AwaitRunning waits until exactly n of a job's allocations run and are meant to, and returns those.
func (c *Cluster) AwaitRunning(ctx context.Context, job Job, n int) (Allocs, error) {
	allocs, err := c.AwaitAllocs(ctx, job, fmt.Sprint(n, " running"), func(allocs Allocs) bool {
		return len(allocs.Running()) == n
	})
	return allocs.Running(), err
}

// AwaitDeployed waits as Deploy does.
func (c *Cluster) AwaitDeployed(ctx context.Context, job Job) error {
	return Await(ctx, job.Name+" to be deployed", func() (bool, error) { return c.isDeployed(ctx, job) })
}

// isDeployed is a condition for Await. Its error also describes a job that is not deployed yet.
func (c *Cluster) isDeployed(ctx context.Context, job Job) (bool, error) {
	jobs := c.LiveAPI().Jobs()
	query := QueryOptions(ctx, job.Namespace)
	current, _, err := jobs.Info(job.Name, query)
	if err != nil {
		return false, err
	}
	evals, _, err := jobs.Evaluations(job.Name, query)
	if err != nil || slices.ContainsFunc(evals, isAwaitingScheduler) {
		return false, err
	}
	deployment, _, err := jobs.LatestDeployment(job.Name, query)
	if err != nil {
		return false, err
	}
	allocs, err := c.Allocs(ctx, job)
	if err != nil {
		return false, err
	}
	notYet := fmt.Errorf("its allocations are %v", allocs)
	if deployment != nil && deploysVersion(deployment, current) {
		return deployment.Status == api.DeploymentStatusSuccessful, notYet
	}
	placed := allocs.Where(func(a *api.AllocationListStub) bool { return a.JobVersion == *current.Version })
	return len(placed) > 0 && len(placed.WithStatus("", "pending")) == 0, notYet
}

// deploysVersion also compares the create index, since a job that is purged and
// submitted again starts over at version 0.
func deploysVersion(deployment *api.Deployment, job *api.Job) bool {
	return deployment.JobVersion == *job.Version && deployment.JobCreateIndex == *job.CreateIndex
}

// isAwaitingScheduler is false for an evaluation that is delayed until a later time.
func isAwaitingScheduler(eval *api.Evaluation) bool {
	return eval.Status == api.EvalStatusPending && eval.WaitUntil.IsZero()
}

func isBlocked(eval *api.Evaluation) bool { return eval.Status == api.EvalStatusBlocked }

// AwaitBlocked waits until a job has a blocked evaluation.
func (c *Cluster) AwaitBlocked(ctx context.Context, job Job) error {
	return Await(ctx, job.Name+" to be blocked", func() (bool, error) {
		evals, _, err := c.LiveAPI().Jobs().Evaluations(job.Name, QueryOptions(ctx, job.Namespace))
		return slices.ContainsFunc(evals, isBlocked), err
	})
}

// AwaitNode waits until a client's record meets a condition.
func (c *Cluster) AwaitNode(ctx context.Context, name, what string, condition func(*api.Node) bool) error {
	return Await(ctx, name+": "+what, func() (bool, error) {
		node, err := c.Node(ctx, name)
		return err == nil && condition(node), err
	})
}
