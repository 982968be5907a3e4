package actions

import (
	"context"
	"net/http"

	"drover/cluster"
	"drover/nomad"
)

// The operations that stop an allocation.
var (
	OpStopAlloc = declareOp(operation{
		name: "stop-alloc", permission: allocLifecycle, run: (*stepRun).stopAlloc, stops: restartStops,
	})
	OpStopDuplicate = declareOp(operation{
		name: "stop-duplicate", permission: allocLifecycle, run: (*stepRun).stopDuplicate, stops: duplicateStops,
	})
)

// stopAlloc stops an allocation so that Nomad replaces it.
func (s *stepRun) stopAlloc(ctx context.Context) error {
	a, err := s.recheckRestartable(ctx, Replace)
	if err != nil {
		return err
	}
	if err := s.recheckReplacementFits(); err != nil {
		return err
	}
	s.memory.taskEvents.skipEarlier(a)
	s.memory.indexBeforeStop = a.ModifyIndex
	err = s.sendStop(ctx)
	s.memory.wasStopped = s.wasSent
	if err == nil {
		s.setDetail("Nomad is stopping it")
	}
	return err
}

// recheckRestartable reads an allocation, its job and its node again, and holds
// them to what the plan required.
func (s *stepRun) recheckRestartable(ctx context.Context, mode RestartMode) (*cluster.Alloc, error) {
	var a *cluster.Alloc
	err := s.recheck(ctx, func(ctx context.Context) error {
		var err error
		a, err = s.client.Alloc(ctx, s.Target.ID)
		if err != nil {
			return err
		}
		fresh := newFreshSnapshot(s.client)
		if err := fresh.readJob(ctx, a.JobKey()); err != nil {
			return err
		}
		if err := fresh.readNode(ctx, a.NodeID); err != nil && !nomad.IsDenied(err) {
			return err
		}
		snap := fresh.Snapshot()
		if why := whyNotRestartable(snap, a, mode); why != "" {
			return targetChanged("%s", why)
		}
		if mode == Replace && snap.Job(a.JobKey()).JobModifyIndex != s.Args.JobIndex {
			return targetChanged("%s has been updated", a.JobKey())
		}
		for _, risk := range restartRisks(snap, a, mode) {
			if !s.wasOverridden(risk) {
				return targetChanged("%s", risk)
			}
		}
		return nil
	})
	return a, err
}

func (s *stepRun) stopDuplicate(ctx context.Context) error {
	err := s.recheck(ctx, func(ctx context.Context) error {
		extra, err := s.client.Alloc(ctx, s.Target.ID)
		if err != nil {
			return err
		}
		keep, err := s.client.Alloc(ctx, s.Args.Alloc)
		if err != nil {
			return err
		}
		if why := whyNotDuplicates(extra, keep); why != "" {
			return targetChanged("%s", why)
		}
		s.memory.taskEvents.skipEarlier(extra)
		return nil
	})
	if err != nil {
		return err
	}
	return s.sendStop(ctx)
}

func (s *stepRun) sendStop(ctx context.Context) error {
	var reply evalReply
	err := s.send(ctx, writeCall{
		method:     http.MethodPut,
		path:       "/v1/allocation/" + s.Target.ID + "/stop",
		reply:      &reply,
		tookEffect: s.allocProbe(func(a *cluster.Alloc) bool { return a.IsMeantToStop() || a.ShouldMigrate }),
	})
	s.memory.evalID = reply.EvalID
	return err
}
