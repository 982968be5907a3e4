package actions

import (
	"context"

	"drover/cluster"
	"drover/nomad"
)

// freshSnapshot builds a small snapshot from consistent reads, so that a step
// can ask it what the planner asked the mirror.
type freshSnapshot struct {
	*cluster.Builder
	client *nomad.Client
}

func newFreshSnapshot(client *nomad.Client) freshSnapshot {
	return freshSnapshot{Builder: cluster.NewBuilder(), client: client}
}

// readJob reads a job with its evaluations and deployments. One that is gone is left out.
func (f freshSnapshot) readJob(ctx context.Context, key cluster.JobKey) error {
	job, err := f.client.Job(ctx, key)
	if nomad.IsGone(err) {
		return nil
	}
	if err != nil {
		return err
	}
	f.PutJob(job)
	evals, err := f.client.JobEvals(ctx, key)
	if err != nil {
		return err
	}
	for _, e := range evals {
		f.PutEval(e)
	}
	deployments, err := f.client.JobDeployments(ctx, key)
	for _, d := range deployments {
		f.PutDeployment(d)
	}
	return err
}

func (f freshSnapshot) readJobAllocs(ctx context.Context, key cluster.JobKey) error {
	allocs, err := f.client.JobAllocs(ctx, key)
	for _, a := range allocs {
		f.PutAlloc(a)
	}
	return err
}

func (f freshSnapshot) readNode(ctx context.Context, id string) error {
	node, err := f.client.Node(ctx, id)
	if err == nil {
		f.PutNode(node)
	}
	return err
}

func (f freshSnapshot) readNodeAllocs(ctx context.Context, id string) error {
	allocs, err := f.client.NodeAllocs(ctx, id)
	for _, a := range allocs {
		f.PutAlloc(a)
	}
	return err
}

// recheckNode reads the step's node again just before a change, and returns it
// unless check finds fault with it.
func (s *stepRun) recheckNode(ctx context.Context, check func(*cluster.Node) error) (*cluster.Node, error) {
	var node *cluster.Node
	err := s.recheck(ctx, func(ctx context.Context) error {
		var err error
		node, err = s.client.Node(ctx, s.Target.ID)
		if err != nil {
			return err
		}
		return check(node)
	})
	return node, err
}

// recheckJob reads the step's job again just before a change, and returns it if
// it still has the spec that Args.JobIndex stands for.
func (s *stepRun) recheckJob(ctx context.Context) (*cluster.Job, error) {
	var job *cluster.Job
	err := s.recheck(ctx, func(ctx context.Context) error {
		var err error
		job, err = s.readUnchangedJob(ctx)
		return err
	})
	return job, err
}

// readUnchangedJob reads the step's job, and ends the step if its spec has changed.
func (s *stepRun) readUnchangedJob(ctx context.Context) (*cluster.Job, error) {
	job, err := s.client.Job(ctx, s.jobKey())
	if err == nil && job.JobModifyIndex != s.Args.JobIndex {
		return nil, targetChanged("%s has been updated", s.jobKey())
	}
	return job, err
}

// nodeProbe reads the step's node and tests it.
func (s *stepRun) nodeProbe(test func(*cluster.Node) bool) probe {
	return func(ctx context.Context) (bool, error) {
		node, err := s.client.Node(ctx, s.Target.ID)
		return err == nil && test(node), err
	}
}

// allocProbe reads the step's allocation and tests it.
func (s *stepRun) allocProbe(test func(*cluster.Alloc) bool) probe {
	return func(ctx context.Context) (bool, error) {
		a, err := s.client.Alloc(ctx, s.Target.ID)
		return err == nil && test(a), err
	}
}

// notFoundProbe is satisfied once Nomad says that an object does not exist.
func notFoundProbe[K, T any](read func(context.Context, K) (T, error), key K) probe {
	return func(ctx context.Context) (bool, error) {
		_, err := read(ctx, key)
		if nomad.IsGone(err) {
			return true, nil
		}
		return false, err
	}
}
