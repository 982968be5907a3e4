package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"
)

const pollInterval = 100 * time.Millisecond

// Await asks until the condition holds or the context ends. An error from the
// condition means "not yet", and the last one is reported on giving up.
func Await(ctx context.Context, what string, holds func() (bool, error)) error {
	var last error
	for {
		ok, err := holds()
		if ok {
			return nil
		}
		if ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return errors.Join(fmt.Errorf("gave up waiting for %s: %w", what, ctx.Err()), last)
		case <-time.After(pollInterval):
		}
	}
}

// Allocs is a list of allocations that can be narrowed.
type Allocs []*api.AllocationListStub

// Where keeps those for which keep is true.
func (l Allocs) Where(keep func(*api.AllocationListStub) bool) Allocs {
	return slices.DeleteFunc(slices.Clone(l), func(a *api.AllocationListStub) bool { return !keep(a) })
}

// Status keeps those with a desired and a client status. "" matches any.
func (l Allocs) Status(desired, client string) Allocs {
	return l.Where(func(a *api.AllocationListStub) bool {
		return (desired == "" || a.DesiredStatus == desired) && (client == "" || a.ClientStatus == client)
	})
}

// Running keeps those that run and are meant to.
func (l Allocs) Running() Allocs { return l.Status("run", "running") }

// On keeps those on a client.
func (l Allocs) On(node string) Allocs {
	return l.Where(func(a *api.AllocationListStub) bool { return a.NodeName == node })
}

// WithEvent keeps those in which a task has had an event of a type such as "Killing".
func (l Allocs) WithEvent(eventType string) Allocs {
	return l.Where(func(a *api.AllocationListStub) bool {
		for _, task := range a.TaskStates {
			if slices.ContainsFunc(task.Events, func(e *api.TaskEvent) bool { return e.Type == eventType }) {
				return true
			}
		}
		return false
	})
}

func (l Allocs) String() string {
	lines := make([]string, len(l))
	for i, a := range l {
		lines[i] = fmt.Sprintf("%.8s %s v%d on %s: %s/%s", a.ID, a.Name, a.JobVersion, a.NodeName, a.DesiredStatus, a.ClientStatus)
	}
	return "[" + strings.Join(lines, "; ") + "]"
}

// AwaitAllocs waits until a job's allocations meet a condition, and returns them.
func (c *Cluster) AwaitAllocs(ctx context.Context, job Job, what string, holds func(Allocs) bool) (Allocs, error) {
	var allocs Allocs
	err := Await(ctx, job.Name+": "+what, func() (ok bool, err error) {
		if allocs, err = c.Allocs(ctx, job); err != nil {
			return false, err
		}
		return holds(allocs), fmt.Errorf("its allocations are %v", allocs)
	})
	return allocs, err
}

// AwaitRunning waits until exactly n of a job's allocations run and are meant to, and returns those.
func (c *Cluster) AwaitRunning(ctx context.Context, job Job, n int) (Allocs, error) {
	allocs, err := c.AwaitAllocs(ctx, job, fmt.Sprint(n, " running"), func(l Allocs) bool { return len(l.Running()) == n })
	return allocs.Running(), err
}

// AwaitDeployed waits as Deploy does.
func (c *Cluster) AwaitDeployed(ctx context.Context, job Job) error {
	return Await(ctx, job.Name+" to be deployed", func() (bool, error) {
		jobs, q := c.Live().Jobs(), Query(ctx, job.Namespace)
		current, _, err := jobs.Info(job.Name, q)
		if err != nil {
			return false, err
		}
		evals, _, err := jobs.Evaluations(job.Name, q)
		if err != nil || slices.ContainsFunc(evals, func(e *api.Evaluation) bool { return e.Status == api.EvalStatusPending && e.WaitUntil.IsZero() }) {
			return false, err
		}
		deployment, _, err := jobs.LatestDeployment(job.Name, q)
		if err != nil {
			return false, err
		}
		allocs, err := c.Allocs(ctx, job)
		if err != nil {
			return false, err
		}
		state := fmt.Errorf("its allocations are %v", allocs)
		if deployment != nil && deployment.JobVersion == *current.Version && deployment.JobCreateIndex == *current.CreateIndex {
			return deployment.Status == api.DeploymentStatusSuccessful, state
		}
		placed := allocs.Where(func(a *api.AllocationListStub) bool { return a.JobVersion == *current.Version })
		return len(placed) > 0 && len(placed.Status("", "pending")) == 0, state
	})
}

// AwaitBlocked waits until a job has a blocked evaluation.
func (c *Cluster) AwaitBlocked(ctx context.Context, job Job) error {
	return Await(ctx, job.Name+" to be blocked", func() (bool, error) {
		evals, _, err := c.Live().Jobs().Evaluations(job.Name, Query(ctx, job.Namespace))
		return slices.ContainsFunc(evals, func(e *api.Evaluation) bool { return e.Status == api.EvalStatusBlocked }), err
	})
}

// AwaitNode waits until a client's record meets a condition.
func (c *Cluster) AwaitNode(ctx context.Context, name, what string, holds func(*api.Node) bool) error {
	return Await(ctx, name+": "+what, func() (bool, error) {
		node, err := c.Node(ctx, name)
		return err == nil && holds(node), err
	})
}
