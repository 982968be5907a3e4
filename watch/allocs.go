package watch

import (
	"time"

	"drover/cluster"
)

// putAlloc stores a new word on an allocation. No one source has every field,
// so what a lacks is carried over from old, or asked for. Nobody else may
// hold a yet.
func (s *store) putAlloc(old, a *cluster.Alloc, from source) {
	hasTasks := a.TasksKnown
	job := s.Job(a.Job())
	if old != nil {
		carryOver(old, a, from)
	} else if from == fromEvent || from == fromPlan {
		if job != nil {
			a.JobType = job.Type
		}
		if job != nil && job.Spec != nil {
			a.JobVersion = job.Spec.Version
		}
	}
	if hasTasks {
		delete(s.lacksTasks, a.ID)
	} else {
		s.lacksTasks[a.ID] = struct{}{}
	}
	s.timeStop(old, a, from)
	current := job != nil && job.Spec != nil && job.Spec.Version == a.JobVersion
	if current && from == fromRead && job.CreateIndex <= a.CreateIndex {
		a.Spec = nil // The job's own copy serves, and is pinned here if the job changes.
	}

	s.PutAlloc(a)
	if old == nil {
		s.ForgetVanishedAllocs(func(g cluster.Ghost) bool { return g.Alloc.ID == a.ID })
	}
	if s.listedOnce {
		s.tell(allocNews(old, a))
	}

	// The scheduler places old versions too, while a canary waits, and updates
	// allocations in place. Only a read says which version it wrote.
	placed := old == nil && from != fromList && (!current || a.JobVersion > 0)
	updated := old != nil && from == fromPlan && !current && !a.MeantToStop()
	if from != fromRead && (placed || updated || s.lacksDetail(a)) {
		s.wanted.add(want{kind: wantAlloc, id: a.ID})
	}
}

func carryOver(old, a *cluster.Alloc, from source) {
	if from == fromEvent || from == fromPlan {
		a.JobType, a.JobVersion = old.JobType, old.JobVersion
	}
	if from == fromList {
		a.Previous, a.AllocModifyIndex = old.Previous, old.AllocModifyIndex
		if old.Desired != a.Desired {
			a.AllocModifyIndex = 0
		}
	}
	if a.NextUnknown && (old.Next != "" || old.ModifyIndex == a.ModifyIndex) {
		a.Next, a.NextUnknown = old.Next, old.NextUnknown
	}
	if !a.TasksKnown {
		a.TasksKnown, a.Tasks, a.Resources = old.TasksKnown, old.Tasks, old.Resources
	}
	if a.Spec == nil && a.JobVersion == old.JobVersion {
		a.Spec = old.Spec
	}
}

// timeStop keeps the best evidence of when a stop was requested.
func (s *store) timeStop(old, a *cluster.Alloc, from source) {
	switch {
	case !a.MeantToStop():
		return
	case old != nil && old.MeantToStop() && (old.StopExact || old.StoppedAt.Before(a.StoppedAt)):
		a.StoppedAt, a.StopExact = old.StoppedAt, old.StopExact
	case old != nil && !old.MeantToStop() && (from == fromEvent || from == fromPlan):
		a.StoppedAt, a.StopExact = a.Modified, true
	}
	if a.StopExact || a.AllocModifyIndex == 0 {
		return
	}
	// The evaluation that stopped it was open when the scheduler last wrote it.
	// Of several, the one that closed soonest after is nearest in time.
	var stopper *cluster.Eval
	for _, e := range s.published.JobEvals(a.Job()) {
		spans := e.Status == cluster.EvalComplete && e.CreateIndex <= a.AllocModifyIndex && a.AllocModifyIndex <= e.ModifyIndex
		if spans && (stopper == nil || e.ModifyIndex < stopper.ModifyIndex) {
			stopper = e
		}
	}
	if stopper != nil && stopper.Modified.Before(a.StoppedAt.Add(time.Second)) {
		a.StoppedAt, a.StopExact = stopper.Modified, true
	}
}

// lacksDetail reports whether only a read by ID can give an allocation's limits,
// the time of its stop, or whether it was replaced.
func (s *store) lacksDetail(a *cluster.Alloc) bool {
	if a.NextUnknown && (a.Client == cluster.ClientFailed || a.Mismatch() && (a.MeantToStop() || a.Terminal())) {
		return true
	}
	if a.Terminal() {
		return false
	}
	if a.MeantToStop() && a.AllocModifyIndex == 0 {
		return true
	}
	switch job := s.Job(a.Job()); {
	case a.Spec != nil:
		return false
	case job == nil:
		return true
	case job.Spec == nil:
		return over(job) // Otherwise its spec is on the way.
	default:
		return job.Spec.Version != a.JobVersion || job.CreateIndex > a.CreateIndex
	}
}

func (s *store) dropAlloc(a *cluster.Alloc) {
	s.RemoveAlloc(a.ID)
	delete(s.lacksTasks, a.ID)
	if !s.readable(a.Namespace) {
		return
	}
	// Garbage collection takes an allocation's registrations without an event.
	for _, service := range s.published.JobServices(a.Job()) {
		if service.AllocID == a.ID {
			s.services.doubt = true
			s.wanted.add(want{kind: wantServiceOwner, id: service.ID})
		}
	}
	if a.Live() {
		last := new(*a)
		last.Spec, _ = s.published.SpecOf(a)
		s.AddGhost(cluster.Ghost{Alloc: last, Vanished: s.now(), AcrossGap: s.unwatched})
		s.tell(allocEvent(a, s.now(), true, "vanished from the server while it was "+string(a.Desired)+"/"+string(a.Client)))
	}
}

// ghostMargin is how long a ghost is remembered after its node, finding it gone
// from the server, should have killed it.
const ghostMargin = 10 * time.Minute

func (s *store) forgetOldGhosts() {
	now := s.now()
	s.ForgetVanishedAllocs(func(g cluster.Ghost) bool {
		limit := ghostMargin
		if spec := g.Alloc.Spec; spec != nil {
			limit += spec.ShutdownDelay
			for _, t := range spec.Tasks {
				limit += t.ShutdownDelay + t.KillTimeout
			}
		}
		return now.Sub(g.Vanished) > limit
	})
}

// needsFullList reports whether so many allocations lack their tasks that one
// full list is cheaper than a read for each. If not, it asks for those reads.
func (s *store) needsFullList() bool {
	if len(s.lacksTasks) > max(16, s.published.AllocCount()/20) {
		return true
	}
	for id := range s.lacksTasks {
		s.wanted.ensure(want{kind: wantTasks, id: id})
	}
	return false
}
