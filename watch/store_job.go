package watch

import (
	"cmp"
	"slices"

	"drover/cluster"
)

// isJobFinished reports whether a job has nothing left to do, so that its spec is
// not worth a fetch. A service that reads dead without being stopped is not finished.
func isJobFinished(j *cluster.Job) bool {
	return j.Status == cluster.JobDead && (j.Stop || j.Type.IsBatch())
}

// mayHaveSuitedNoNode reports whether a finished job may be a sysbatch job that was never
// placed, which only its spec can explain.
func mayHaveSuitedNoNode(j *cluster.Job) bool { return j.Type == cluster.SysbatchJob && !j.Stop }

// isSpecNeeded is asked when a fetch is due, by when the allocations have been listed.
func (s *store) isSpecNeeded(key cluster.JobKey) bool {
	j := s.Job(key)
	if j == nil || j.Spec != nil || !isJobFinished(j) || !mayHaveSuitedNoNode(j) {
		return true
	}
	return !slices.ContainsFunc(s.lastSnapshot.JobAllocs(key), func(a *cluster.Alloc) bool { return a.CreateIndex > j.JobModifyIndex })
}

func (s *store) putJob(old, j *cluster.Job, from source) {
	if j.Spec == nil {
		if old != nil && old.CreateIndex == j.CreateIndex {
			j = new(*j)
			j.Spec = old.Spec
			j.MetaHash = cmp.Or(j.MetaHash, old.MetaHash)
			j.Owner = cmp.Or(j.Owner, old.Owner)
		}
		isSpecOutdated := j.Spec != nil && old.JobModifyIndex != j.JobModifyIndex
		isSpecMissing := j.Spec == nil && (!isJobFinished(j) || mayHaveSuitedNoNode(j))
		if from != fromFetch && (isSpecOutdated || isSpecMissing) {
			s.fetches.add(fetchKey{detail: jobSpec, id: j.ID, namespace: j.Namespace})
		}
	}
	specChanged := old == nil || !haveSameSpec(old, j)
	if specChanged && old != nil {
		s.copySpecToAllocs(old)
	}
	s.PutJob(j)
	s.addEvent(describeJobChange(old, j))
	if !specChanged {
		return
	}
	for _, published := range s.lastSnapshot.JobAllocs(j.Key()) {
		a := s.Alloc(published.ID)
		if a != nil && s.allocNeedsFetch(a) {
			s.fetches.add(fetchKey{detail: allocDetails, id: a.ID})
		}
	}
}

// haveSameSpec reports whether two records are of one job, and both lack a spec
// or both have the same version of it.
func haveSameSpec(a, b *cluster.Job) bool {
	if a.CreateIndex != b.CreateIndex {
		return false
	}
	if a.Spec == nil || b.Spec == nil {
		return a.Spec == b.Spec
	}
	return a.Spec.Version == b.Spec.Version
}

// copySpecToAllocs gives a job's allocations their own reference to a spec that
// is about to leave the mirror, since their stop is governed by it.
func (s *store) copySpecToAllocs(job *cluster.Job) {
	if job.Spec == nil {
		return
	}
	for _, published := range s.lastSnapshot.JobAllocs(job.Key()) {
		a := s.Alloc(published.ID)
		if a != nil && a.Spec == nil && !a.IsTerminal() && a.JobVersion == job.Spec.Version {
			withSpec := new(*a)
			withSpec.Spec = job.Group(a.Group)
			s.PutAlloc(withSpec)
		}
	}
}

func (s *store) dropJob(j *cluster.Job) {
	s.copySpecToAllocs(j)
	s.RemoveJob(j.Key())
	cluster.CollectedLaunchesTable.Remove(s.Builder, j.Key())
	if s.keepsEarlierEvents {
		s.keepLaunch(s.lastSnapshot, j.Key())
	}
	// A purge takes these too, running allocations included, without an event.
	s.allocs.mayHaveRemovals = true
	s.evals.mayHaveRemovals = true
	s.deployments.mayHaveRemovals = true
	if s.canReadNamespace(j.Namespace) && !isJobFinished(j) {
		text := "purged"
		if !s.isStreaming {
			text = "purged, or lost to a restored snapshot"
		}
		s.addEvent(cluster.Event{Subject: j.Key().Subject(), Job: j.Key(), Text: text})
	}
}
