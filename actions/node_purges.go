package actions

import (
	"cmp"
	"context"
	"slices"

	"drover/cluster"
)

// traceEarlierPurges notes what job purges took from the step's node before the run first read it.
func (s *stepRun) traceEarlierPurges(ctx context.Context) {
	mirrored := s.run.executor.latestSnapshot()
	if mirrored == nil {
		return
	}
	purges := mirrored.Purges()
	if len(purges) == 0 {
		return
	}
	latest := slices.MaxFunc(purges, func(x, y cluster.Purge) int { return cmp.Compare(x.Index, y.Index) })
	replayed := s.client.PurgedJobs(ctx, latest.Index)
	memory := s.nodeMemory()
	for _, purge := range purges {
		i := slices.IndexFunc(replayed, func(j cluster.PurgedJob) bool { return j.Index == purge.Index && j.Job.Key() == purge.Job })
		var vanished []cluster.VanishedAlloc
		if i >= 0 {
			vanished = replayed[i].VanishedFrom(s.Target.ID, purge.At)
			memory.notes.Vanished = append(memory.notes.Vanished, vanished...)
		}
		if i < 0 || !replayed[i].HasAllAllocs && len(vanished) == 0 {
			memory.untracedPurges = append(memory.untracedPurges, purge)
		}
	}
}

// warnOfUnseenPurges names the jobs whose work may have vanished from a node without a trace.
func (s *stepRun) warnOfUnseenPurges(node *cluster.Node) {
	var jobs []string
	for _, purge := range s.nodeMemory().untracedPurges {
		if purge.MayStillRunOn(node, s.client.ServerTime()) {
			jobs = appendUnique(jobs, purge.Job.String())
		}
	}
	if len(jobs) > 0 {
		s.run.warn("Purged shortly before drover looked: %s. Nomad no longer says where that work ran; "+
			"if it was on %s, its processes may still be stopping.", shortList(jobs), node.Name)
	}
}
