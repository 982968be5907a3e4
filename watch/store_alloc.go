package watch

import (
	"time"

	"drover/cluster"
)

// putAlloc stores a new version of an allocation. No one source has every field,
// so what a lacks is carried over from old, or fetched. It changes a, so nobody
// else may hold a yet.
func (s *store) putAlloc(old, a *cluster.Alloc, from source) {
	if a.TasksKnown {
		delete(s.allocsLackingTasks, a.ID)
	} else {
		s.allocsLackingTasks[a.ID] = struct{}{}
	}
	job := s.Job(a.JobKey())
	if old != nil {
		carryOverFields(old, a, from)
	} else if from.isStream() && job != nil {
		a.JobType = job.Type
		if job.Spec != nil {
			a.JobVersion = job.Spec.Version
		}
	}
	s.setStopTime(old, a, from)
	runsCurrentVersion := job != nil && job.Spec != nil && job.Spec.Version == a.JobVersion
	if runsCurrentVersion && from == fromFetch && job.CreateIndex <= a.CreateIndex {
		a.Spec = nil // The job's own spec serves, until copySpecToAllocs.
	}

	if s.keepsEarlierEvents && old != nil && hasDroppedTaskEvents(old, a) {
		s.keepTaskEvents(s.earlierEvents(a.ID), old, a)
	}
	if s.keepsEarlierEvents && (old == nil || old.PreviousID != a.PreviousID) {
		s.keepReschedules(s.lastSnapshot, a)
	}
	s.PutAlloc(a)
	if old == nil {
		s.forgetGhost(a.ID)
	}
	if s.hasListed {
		s.addEvent(describeAllocChange(old, a))
		isNewStatus := old == nil || old.ClientStatus != a.ClientStatus || old.DesiredStatus != a.DesiredStatus
		s.hasNewAllocStatus = s.hasNewAllocStatus || isNewStatus
	}

	// The scheduler places old versions too, while a canary waits, and updates
	// allocations in place. Only a fetch says which version it wrote.
	mayBeOldVersion := old == nil && from != fromList && (!runsCurrentVersion || a.JobVersion > 0)
	mayBeUpdatedInPlace := old != nil && from == fromPlanResult && !runsCurrentVersion && !a.IsMeantToStop()
	if from != fromFetch && (mayBeOldVersion || mayBeUpdatedInPlace || s.allocNeedsFetch(a)) {
		s.fetches.add(fetchKey{detail: allocDetails, id: a.ID})
	}
}

// carryOverFields copies from old what a's source leaves out.
func carryOverFields(old, a *cluster.Alloc, from source) {
	if from.isStream() {
		a.JobType = old.JobType
		a.JobVersion = old.JobVersion
	}
	if from == fromList {
		a.PreviousID = old.PreviousID
		a.AllocModifyIndex = old.AllocModifyIndex
		if old.DesiredStatus != a.DesiredStatus {
			a.AllocModifyIndex = 0
		}
	}
	if a.NextUnknown && (old.NextID != "" || old.ModifyIndex == a.ModifyIndex) {
		a.NextID = old.NextID
		a.NextUnknown = old.NextUnknown
	}
	if !a.TasksKnown {
		a.TasksKnown = old.TasksKnown
		a.Tasks = old.Tasks
		a.Resources = old.Resources
	}
	if a.Spec == nil && a.JobVersion == old.JobVersion {
		a.Spec = old.Spec
	}
}

// setStopTime keeps the best evidence of when a stop was requested.
func (s *store) setStopTime(old, a *cluster.Alloc, from source) {
	switch {
	case !a.IsMeantToStop():
		return
	case old != nil && old.IsMeantToStop() && (old.StopTimeExact || old.StoppedAt.Before(a.StoppedAt)):
		a.StoppedAt = old.StoppedAt
		a.StopTimeExact = old.StopTimeExact
	case old != nil && !old.IsMeantToStop() && from.isStream():
		a.StoppedAt = a.Modified
		a.StopTimeExact = true
	}
	if a.StopTimeExact || a.AllocModifyIndex == 0 {
		return
	}
	eval := s.evalThatStopped(a)
	if eval != nil && eval.Modified.Before(a.StoppedAt.Add(time.Second)) {
		a.StoppedAt = eval.Modified
		a.StopTimeExact = true
	}
}

// evalThatStopped finds an evaluation that was open when the scheduler last wrote
// the allocation. Of several, the one that closed soonest after is nearest in time.
func (s *store) evalThatStopped(a *cluster.Alloc) *cluster.Eval {
	var nearest *cluster.Eval
	for _, e := range s.lastSnapshot.JobEvals(a.JobKey()) {
		wasOpen := e.CreateIndex <= a.AllocModifyIndex && a.AllocModifyIndex <= e.ModifyIndex
		if wasOpen && e.Status == cluster.EvalComplete && (nearest == nil || e.ModifyIndex < nearest.ModifyIndex) {
			nearest = e
		}
	}
	return nearest
}

// allocNeedsFetch reports whether only a read by ID can give an allocation's
// spec, the time of its stop, or whether it was replaced.
func (s *store) allocNeedsFetch(a *cluster.Alloc) bool {
	switch {
	case a.NextUnknown && replacementMatters(a):
		return true
	case a.IsTerminal():
		return false
	case a.IsMeantToStop() && a.AllocModifyIndex == 0:
		return true
	case a.Spec != nil:
		return false
	}
	job := s.Job(a.JobKey())
	switch {
	case job == nil:
		return true
	case job.Spec == nil:
		return isJobFinished(job) // Otherwise its spec is on the way.
	}
	return job.Spec.Version != a.JobVersion || job.CreateIndex > a.CreateIndex
}

// replacementMatters reports whether an allocation is judged by whether it has been replaced.
func replacementMatters(a *cluster.Alloc) bool {
	return a.ClientStatus == cluster.ClientFailed || a.HasStatusMismatch() && (a.IsMeantToStop() || a.IsTerminal())
}

func (s *store) dropAlloc(a *cluster.Alloc) {
	s.RemoveAlloc(a.ID)
	cluster.EarlierEventsTable.Remove(s.Builder, a.ID)
	cluster.EarlierReschedulesTable.Remove(s.Builder, a.ID)
	if s.keepsEarlierEvents {
		s.keepLaunch(s.lastSnapshot, a.JobKey())
	}
	delete(s.allocsLackingTasks, a.ID)
	if !s.canReadNamespace(a.Namespace) {
		return
	}
	// Garbage collection takes an allocation's registrations without an event.
	for _, service := range s.lastSnapshot.JobServices(a.JobKey()) {
		if service.AllocID == a.ID {
			s.services.mayHaveRemovals = true
			s.fetches.add(fetchKey{detail: serviceAlloc, id: service.ID})
		}
	}
	if a.IsLive() {
		s.addGhost(a)
	}
}
