package watch

import "drover/cluster"

// over reports whether a job has nothing left to do, so that its spec is not
// worth a read. A service that reads dead without being stopped is not over.
func over(j *cluster.Job) bool {
	return j.Status == cluster.JobDead && (j.Stop || j.Type.Finite())
}

func (s *store) putJob(old, j *cluster.Job, from source) {
	if j.Spec == nil {
		same := old != nil && old.CreateIndex == j.CreateIndex
		if same {
			j = new(*j)
			j.Spec = old.Spec
		}
		if outdated := j.Spec != nil && old.JobModifyIndex != j.JobModifyIndex; from != fromRead && (outdated || j.Spec == nil && !over(j)) {
			s.wanted.add(want{kind: wantJob, id: j.ID, namespace: j.Namespace})
		}
	}
	changed := old == nil || old.CreateIndex != j.CreateIndex || (old.Spec == nil) != (j.Spec == nil) ||
		j.Spec != nil && old.Spec.Version != j.Spec.Version
	if changed && old != nil {
		s.pinSpec(old)
	}
	s.PutJob(j)
	s.tell(jobNews(old, j))
	if changed {
		for _, a := range s.published.JobAllocs(j.Key()) {
			if a = s.Alloc(a.ID); a != nil && s.lacksDetail(a) {
				s.wanted.add(want{kind: wantAlloc, id: a.ID})
			}
		}
	}
}

// pinSpec gives a job's allocations their own copy of a spec that is about to
// leave the mirror, since their stop is governed by it.
func (s *store) pinSpec(job *cluster.Job) {
	if job.Spec == nil {
		return
	}
	for _, a := range s.published.JobAllocs(job.Key()) {
		if a = s.Alloc(a.ID); a != nil && a.Spec == nil && !a.Terminal() && a.JobVersion == job.Spec.Version {
			pinned := new(*a)
			pinned.Spec = job.Group(a.Group)
			s.PutAlloc(pinned)
		}
	}
}

func (s *store) dropJob(j *cluster.Job) {
	s.pinSpec(j)
	s.RemoveJob(j.Key())
	// A purge takes the job's allocations too, running or not, without an event.
	s.allocs.doubt, s.evals.doubt, s.deployments.doubt = true, true, true
	if s.readable(j.Namespace) && !over(j) {
		s.tell(cluster.Event{Subject: j.Key().Subject(), Job: j.Key(), Text: "purged"})
	}
}

func (s *store) putNode(old, n *cluster.Node, from source) {
	// A list lacks details, so it must not replace the same write's event.
	if old != nil && old.Detailed && old.ModifyIndex == n.ModifyIndex && from != fromRead && !s.wanted.has(want{kind: wantNode, id: n.ID}) {
		return
	}
	if !n.Detailed {
		if old != nil && old.Detailed && old.Status == n.Status && old.Draining == n.Draining {
			n = new(*n)
			n.Detailed, n.Drain, n.StatusSince = true, old.Drain, old.StatusSince
			n.Events, n.Attributes, n.Meta = old.Events, old.Attributes, old.Meta
		}
		if from != fromRead {
			s.wanted.add(want{kind: wantNode, id: n.ID})
		}
	}
	s.PutNode(n)
	s.tell(nodeNews(old, n, s.now()))
}

func (s *store) dropNode(n *cluster.Node) {
	s.RemoveNode(n.ID)
	if s.Access.Nodes {
		s.tell(nodeEvent(n, s.now(), false, "removed from the cluster"))
	}
}

func (s *store) putService(old, v *cluster.Service, from source) {
	s.PutService(v)
	if s.Alloc(v.AllocID) == nil {
		s.wanted.add(want{kind: wantServiceOwner, id: v.ID})
	}
	if old == nil && (from != fromList || s.services.floor > 0) {
		s.tell(serviceEvent(v, "registered"))
	}
}

func (s *store) dropService(v *cluster.Service) {
	s.RemoveService(v.ID)
	if s.readable(v.Namespace) {
		s.tell(serviceEvent(v, "deregistered"))
	}
}
