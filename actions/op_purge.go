package actions

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"drover/nomad"
)

// The operations that make Nomad forget a job or a node.
var (
	OpPurgeJob = declareOp(operation{
		name: "purge-job", permission: submitJobOr("purge-job"), maxParallel: maxParallelCleanups, run: (*stepRun).purgeJob,
	})
	OpPurgeNode = declareOp(operation{
		name: "purge-node", permission: nodeWrite, maxParallel: maxParallelCleanups, run: (*stepRun).purgeNode,
	})
)

func (s *stepRun) purgeJob(ctx context.Context) error {
	key := s.jobKey()
	err := s.recheck(ctx, func(ctx context.Context) error {
		job, err := s.readUnchangedJob(ctx)
		if nomad.IsGone(err) {
			return stepSkipped("it was gone already")
		}
		if err != nil {
			return err
		}
		fresh := newFreshSnapshot(s.client)
		if err := errors.Join(fresh.readJob(ctx, key), fresh.readJobAllocs(ctx, key)); err != nil {
			return err
		}
		if why := whyJobNotPurgeable(fresh.Snapshot(), job); why != "" {
			return targetChanged("%s", why)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.send(ctx, writeCall{
		method:     http.MethodDelete,
		path:       nomad.JobPath(key.ID),
		query:      url.Values{"purge": {"true"}},
		tookEffect: notFoundProbe(s.client.Job, key),
	})
}

func (s *stepRun) purgeNode(ctx context.Context) error {
	err := s.recheck(ctx, func(ctx context.Context) error {
		snap, err := s.readNodeAndAllocs(ctx)
		if nomad.IsGone(err) {
			return stepSkipped("it was gone already")
		}
		if err != nil {
			return err
		}
		fresh := newFreshSnapshot(s.client)
		for _, a := range snap.NodeAllocs(s.Target.ID) {
			if err := fresh.readDiskSuccessor(ctx, a); err != nil {
				return err
			}
		}
		snap, err = s.readNodeInto(ctx, fresh)
		if err != nil {
			return err
		}
		if why := whyNodeNotPurgeable(snap, snap.Node(s.Target.ID)); why != "" {
			return targetChanged("%s", why)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.send(ctx, writeCall{
		method:        http.MethodPut,
		path:          "/v1/node/" + s.Target.ID + "/purge",
		tookEffect:    notFoundProbe(s.client.Node, s.Target.ID),
		isAlreadyGone: errorContaining("node not found"),
	})
}
