package actions

import (
	"context"
	"net/http"

	"drover/cluster"
	"drover/nomad"
)

// OpSystemGC runs Nomad's own collector.
var OpSystemGC = declareOp(operation{name: "system-gc", permission: management, run: (*stepRun).systemGC})

// systemGC proves that the collector has run by something that it must remove:
// the call itself only queues it.
func (s *stepRun) systemGC(ctx context.Context) error {
	var removalProbes []probe
	err := s.recheck(ctx, func(ctx context.Context) error {
		snap, err := s.readWholeCluster(ctx)
		if err != nil {
			return err
		}
		if why := whySystemGCIsUnsafe(snap, func(string) bool { return false }); why != "" {
			return targetChanged("%s", why)
		}
		removalProbes = s.garbageProbes(snap)
		return nil
	})
	if err != nil {
		return err
	}
	call := writeCall{method: http.MethodPut, path: "/v1/system/gc"}
	detail := "Nomad collects in the background; there was no stopped job or replaced allocation to see it by"
	if len(removalProbes) > 0 {
		call.tookEffect = anyProbe(removalProbes)
		detail = "finished objects are going; Nomad carries on in the background"
	}
	if err := s.send(ctx, call); err != nil {
		return err
	}
	s.setDetail("%s", detail)
	return nil
}

func (s *stepRun) readWholeCluster(ctx context.Context) (*cluster.Snapshot, error) {
	access, err := s.client.Access(ctx)
	if err != nil {
		return nil, err
	}
	fresh := newFreshSnapshot(s.client)
	fresh.Access = access
	if _, err := nomad.NodeKind.List(ctx, s.client, nomad.FullList, fresh.PutNode); err != nil {
		return nil, err
	}
	if _, err := nomad.JobKind.List(ctx, s.client, nomad.FullList, fresh.PutJob); err != nil {
		return nil, err
	}
	if _, err := nomad.AllocKind.List(ctx, s.client, nomad.FullList, fresh.PutAlloc); err != nil {
		return nil, err
	}
	if _, err := nomad.EvalKind.List(ctx, s.client, nomad.FullList, fresh.PutEval); err != nil {
		return nil, err
	}
	// Lists lack the specs, which say whether a disk is handed on.
	listed := fresh.Snapshot()
	for a := range listed.Allocs() {
		mayBeNeeded := a.IsTerminal() && (listed.WhyDiskIsNeeded(a) != "" || hasBlockedEval(listed, a.JobKey()))
		if job := fresh.Job(a.JobKey()); mayBeNeeded && job != nil && job.Spec == nil {
			if err := fresh.readJob(ctx, a.JobKey()); err != nil {
				return nil, err
			}
		}
	}
	return fresh.Snapshot(), nil
}

// garbageProbes watch for the removal of a few things that a forced collection takes.
func (s *stepRun) garbageProbes(snap *cluster.Snapshot) []probe {
	const maxJobProbes = 5
	const maxProbes = 10
	var probes []probe
	for _, job := range snap.Jobs() {
		isStoppedAndDead := job.Stop && job.Status == cluster.JobDead && !job.IsParent()
		if len(probes) < maxJobProbes && isStoppedAndDead && whyJobNotPurgeable(snap, job) == "" {
			probes = append(probes, notFoundProbe(s.client.Job, job.Key()))
		}
	}
	for a := range snap.Allocs() {
		if len(probes) < maxProbes && a.HasEnded() && a.IsMeantToStop() && a.JobType == cluster.ServiceJob {
			probes = append(probes, notFoundProbe(s.client.Alloc, a.ID))
		}
	}
	return probes
}

// anyProbe is satisfied once one of the probes is.
func anyProbe(probes []probe) probe {
	return func(ctx context.Context) (bool, error) {
		for _, isDone := range probes {
			if done, err := isDone(ctx); done || err != nil {
				return done, err
			}
		}
		return false, nil
	}
}
