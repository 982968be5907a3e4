package actions

import (
	"slices"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// sweep is a cleanup being planned.
type sweep struct {
	*planner
	Cleanup
	// evidence says why an allocation or a job is worth keeping: a finding points at it.
	evidence map[string]string
	jobs     map[cluster.JobKey]string
}

func (c Cleanup) draft(p *planner) {
	w := &sweep{planner: p, Cleanup: c}
	switch p.title("cleanup", "Clean up the cluster"); {
	case c.Node != "":
		p.title("cleanup", "Clean up node %s", nameNodes(p.nodes(c.Node)))
	case c.Job != cluster.JobKey{}:
		p.title("cleanup", "Clean up job %s", c.Job)
		p.job(c.Job)
	case p.snap.Scope != "":
		p.title("cleanup", "Clean up namespace %s", p.snap.Scope)
		if !slices.Contains(p.snap.Access.Namespaces, p.snap.Scope) {
			p.refuse("there is no namespace %s, or this token cannot read it", p.snap.Scope)
		}
	}
	for _, gap := range p.snap.Incomplete() {
		p.warn("Not looked at: %s.", gap)
	}
	if c.SystemGC && (c.Node != "" || c.Job != cluster.JobKey{}) {
		p.refuse("Nomad's system GC covers the whole cluster, so it cannot go with a node or a job")
	}
	w.findEvidence()
	for _, part := range []struct {
		wanted bool
		plan   func()
	}{
		{w.includes(OrphanServices), w.services}, {w.includes(EndedDirectories), w.directories},
		{c.PurgeJobs, w.deadJobs}, {c.PurgeNodes, w.downNodes},
		{c.SystemGC, func() { planSystemGC(p) }}, {w.includes(DriftedSummaries), w.summaries},
	} {
		if part.wanted {
			part.plan()
			p.nextBatch()
		}
	}
	for a := range p.snap.Allocs() {
		if w.covers(a.Job(), a.NodeID) && !a.Ended() && (a.MeantToStop() || a.Terminal()) {
			p.leaveOut(Target(a.Subject()), "it may still have a process: %s", w.unended(a))
		}
	}
}

func (w *sweep) unended(a *cluster.Alloc) string {
	if a.Stopping() {
		return "it is " + stopWords(w.snap, a, w.now)
	}
	return "Nomad lost track of it on " + a.NodeName
}

func (w *sweep) includes(kind Debris) bool { return len(w.Only) == 0 || slices.Contains(w.Only, kind) }

func (w *sweep) covers(job cluster.JobKey, nodeID string) bool {
	if w.Job != (cluster.JobKey{}) {
		launched := w.snap.Job(job)
		return job == w.Job || launched != nil && launched.ParentID == w.Job.ID && job.Namespace == w.Job.Namespace
	}
	return w.snap.InScope(job.Namespace) && (w.Node == "" || w.Node == nodeID)
}

func (w *sweep) findEvidence() {
	w.evidence, w.jobs = map[string]string{}, map[cluster.JobKey]string{}
	for _, f := range openFindings(w.snap, w.now, rules.Grace{}) {
		if f.Rule == rules.OrphanService || f.Rule == rules.GCBacklog {
			continue // cleaning up is their cure
		}
		why := "the open finding " + string(f.Rule) + " points at it"
		for _, id := range append([]string{f.Subject.ID}, f.Allocs...) {
			w.evidence[id] = why
		}
		w.jobs[f.Job] = "the job has the open finding " + string(f.Rule)
	}
}

func (w *sweep) services() {
	for service := range w.snap.Services() {
		if w.covers(service.Job(), service.NodeID) {
			planRegistration(w.planner, service)
		}
	}
}

func planRegistration(p *planner, service *cluster.Service) {
	t, id := Target(service.Subject()), service.AllocID
	a := p.snap.Alloc(id)
	if a != nil && !a.Terminal() {
		return
	}
	p.wants.allocs = append(p.wants.allocs, id)
	if p.facts.read {
		a = p.facts.allocs[id]
	}
	proof := "Nomad does not know its allocation " + cluster.ShortID(id)
	switch {
	case a != nil && !a.Terminal():
		return
	case a != nil && !a.Gone():
		p.leaveOut(t, "its allocation %s is %s, and may still serve", cluster.ShortID(id), a.Client)
		return
	case slices.ContainsFunc(p.snap.Ghosts(), func(g cluster.Ghost) bool { return g.Alloc.ID == id }):
		p.leaveOut(t, "its allocation %s vanished while it ran, and may still serve", cluster.ShortID(id))
		return
	case a != nil:
		proof = "its allocation " + cluster.ShortID(id) + " is " + string(a.Client)
	}
	p.add(Step{
		Op: OpDeleteService, Target: p.target(t), Args: Args{Job: service.JobID, Node: service.NodeID, Alloc: id}, Proof: cluster.Clean(proof),
		Summary: sentence("delete the registration of service %s at %s:%d", t, service.Address, service.Port),
		Command: rules.Command("service delete", service.Namespace, service.Name, service.ID),
	})
	p.expect("A registration is deleted only after a second read, some seconds later, has shown the same.")
}

func (d DeleteRegistration) draft(p *planner) {
	p.title("cleanup", "Delete an orphaned registration")
	for _, service := range lookUp(p, "registration", []string{d.ID}, p.snap.Service) {
		p.title("cleanup", "Delete an orphaned registration of %s", Target(service.Subject()))
		planRegistration(p, service)
	}
	if len(p.Steps) == 0 {
		p.refuseLeftOut("delete the registration of", "its allocation has not ended")
	}
}

func (w *sweep) directories() {
	for a := range w.snap.Allocs() {
		if !a.Ended() || !w.covers(a.Job(), a.NodeID) {
			continue
		}
		t, node := Target(a.Subject()), w.snap.Node(a.NodeID)
		if node == nil && w.snap.Access.Nodes {
			continue // its node has been purged
		}
		if node != nil && node.Status != cluster.NodeReady {
			w.leaveOut(t, "its node %s is %s", node.Name, node.Status)
			continue
		}
		if w.wants.directories = append(w.wants.directories, a); w.facts.collected[a.ID] {
			continue
		}
		if why := w.worthKeeping(a); why != "" {
			w.leaveOut(t, "%s", why)
			continue
		}
		w.add(Step{
			Op: OpCollectAlloc, Target: w.target(t), Args: Args{Job: a.JobID, Node: a.NodeID},
			Summary: sentence("delete the directory of %s on %s", t, a.NodeName),
			Proof:   sentence("its node reported it %s %s ago", a.Client, human.Duration(w.now.Sub(a.Modified))),
			Command: rules.Command("operator api", "", "/v1/client/allocation/"+a.ID+"/gc"),
		})
		w.warn("An allocation's logs go with its directory. Nomad keeps its record.")
	}
}

func (w *sweep) worthKeeping(a *cluster.Alloc) string {
	switch {
	case !a.TasksKnown:
		return "drover has not read its tasks"
	case !a.Gone():
		return "it may still have a process: a task of it has not finished"
	case w.evidence[a.ID] != "":
		return w.evidence[a.ID]
	case a.Client == cluster.ClientFailed && w.jobs[a.Job()] != "":
		return "it failed, and " + w.jobs[a.Job()]
	case heirToCome(w.snap, a):
		return "its replacement has not started, and may inherit its disk"
	}
	return ""
}

// heirToCome reports whether a sticky or migrating disk may yet be handed on.
func heirToCome(snap *cluster.Snapshot, a *cluster.Alloc) bool {
	if a.Next != "" {
		next := snap.Alloc(a.Next)
		return next != nil && !next.Terminal() && !next.Live()
	}
	return a.Client == cluster.ClientFailed && !a.MeantToStop() && slices.ContainsFunc(snap.JobEvals(a.Job()), (*cluster.Eval).Open)
}

func (w *sweep) summaries() {
	if w.Node != "" {
		return
	}
	var proofs []string
	var drifted []Target
	for _, job := range w.snap.Jobs() {
		if job.Parent() || !w.covers(job.Key(), "") {
			continue
		}
		w.wants.summaries = append(w.wants.summaries, job.Key())
		switch drift := w.facts.drift[job.Key()]; {
		case drift == "":
		case management.heldBy(w.facts.permissions) == cluster.No:
			w.leaveOut(Target(job.Key().Subject()), "%s, but correcting that needs a management token", drift)
		default:
			proofs = append(proofs, job.Key().String()+": "+drift)
			drifted = append(drifted, Target(job.Key().Subject()))
		}
	}
	if len(proofs) == 0 {
		return
	}
	w.add(Step{
		Op: OpReconcile, Target: w.target(wholeCluster), Summary: "recount the job summaries", Args: Args{Jobs: drifted},
		Proof: cluster.Clean(listOf(proofs)), Command: rules.Command("system reconcile summaries", ""),
	})
	w.expect("Nomad recounts the summary of every job, from the allocations that it still knows. Nothing that runs is touched.")
}
