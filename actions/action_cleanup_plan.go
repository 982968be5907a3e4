package actions

import (
	"cmp"
	"slices"

	"drover/cluster"
	"drover/human"
	"drover/nomad"
	"drover/rules"
)

// cleanupPlanner plans one cleanup.
type cleanupPlanner struct {
	*planner
	Cleanup
	// These say why something is kept as evidence: an open finding points at it.
	whyKeepAlloc map[string]string
	whyKeepJob   map[cluster.JobKey]string
}

func (c Cleanup) plan(base *planner) {
	p := &cleanupPlanner{planner: base, Cleanup: c}
	p.findTarget()
	for _, gap := range p.snap.Incomplete() {
		p.warn("Not looked at: %s.", gap)
	}
	if c.hasTarget() {
		p.refuseOnError(c.validateTargetCount(1))
	}
	p.findEvidence()
	addBatch := func(isWanted bool, addSteps func()) {
		if isWanted {
			addSteps()
			p.nextBatch()
		}
	}
	addBatch(c.includes(OrphanServices), p.deleteOrphanServices)
	addBatch(c.includes(EndedDirectories), p.deleteDirectories)
	addBatch(c.PurgeJobs, p.purgeDeadJobs)
	addBatch(c.PurgeNodes, p.purgeDownNodes)
	addBatch(c.SystemGC, func() { addSystemGCStep(base) })
	addBatch(c.includes(DriftedSummaries), p.recountSummaries)
	p.leaveOutUnendedAllocs()
}

func (c Cleanup) includes(kind CleanupKind) bool {
	return len(c.Only) == 0 || slices.Contains(c.Only, kind)
}

// findTarget sets the title, and refuses a node, job or namespace that is not there.
func (p *cleanupPlanner) findTarget() {
	switch {
	case p.Node != "":
		p.setTitle("Clean up node %s", listNodes(p.findNodes(p.Node)))
	case p.hasJob():
		p.setTitle("Clean up job %s", p.Job)
		p.findJob(p.Job)
	case p.snap.Scope != "":
		p.setTitle("Clean up namespace %s", p.snap.Scope)
		if !slices.Contains(p.snap.Access.Namespaces, p.snap.Scope) {
			p.refuse("there is no namespace %s, or this token cannot read it", p.snap.Scope)
		}
	default:
		p.setTitle("Clean up the cluster")
	}
}

// covers reports whether the cleanup reaches something of a job on a node. A job's
// cleanup also covers its launches.
func (p *cleanupPlanner) covers(key cluster.JobKey, nodeID string) bool {
	if p.hasJob() {
		job := p.snap.Job(key)
		return key == p.Job || job != nil && job.ParentID == p.Job.ID && key.Namespace == p.Job.Namespace
	}
	return p.snap.InScope(key.Namespace) && (p.Node == "" || p.Node == nodeID)
}

func (p *cleanupPlanner) findEvidence() {
	p.whyKeepAlloc = map[string]string{}
	p.whyKeepJob = map[cluster.JobKey]string{}
	for _, f := range allFindings(p.snap, p.now, rules.Grace{}) {
		if f.Rule == rules.OrphanService || f.Rule == rules.GCBacklog {
			continue // cleaning up is their cure
		}
		for _, id := range append([]string{f.Subject.ID}, f.AllocIDs...) {
			p.whyKeepAlloc[id] = "the open finding " + string(f.Rule) + " points at it"
		}
		p.whyKeepJob[f.Job] = "the job has the open finding " + string(f.Rule)
	}
}

func (p *cleanupPlanner) leaveOutUnendedAllocs() {
	for a := range p.snap.Allocs() {
		if !p.covers(a.JobKey(), a.NodeID) || a.HasEnded() || isMeantToRun(a) {
			continue
		}
		why := "Nomad lost track of it on " + a.NodeName
		if a.IsStopping() {
			why = "it is " + describeStop(p.snap, a, p.now)
		}
		p.leaveOut(Target(a.Subject()), "it may still have a process: %s", why)
	}
}

func (p *cleanupPlanner) deleteOrphanServices() {
	for service := range p.snap.Services() {
		if p.covers(service.JobKey(), service.NodeID) {
			addDeleteStepIfOrphaned(p.planner, service)
		}
	}
}

func (p *cleanupPlanner) deleteDirectories() {
	for a := range p.snap.Allocs() {
		if !a.HasEnded() || !p.covers(a.JobKey(), a.NodeID) {
			continue
		}
		t := Target(a.Subject())
		node := p.snap.Node(a.NodeID)
		if node == nil && p.snap.Access.CanReadNodes {
			continue // its node has been purged
		}
		if node != nil && node.Status != cluster.NodeReady {
			p.leaveOut(t, "its node %s is %s", node.Name, node.Status)
			continue
		}
		p.toRead.directories = append(p.toRead.directories, a)
		if p.facts.isCollected[a.ID] {
			continue
		}
		if why := p.whyKeepDirectory(a); why != "" {
			p.leaveOut(t, "%s", why)
			continue
		}
		p.addStep(Step{
			Op: OpCollectAlloc, Target: p.addTarget(t), Args: Args{Job: a.JobID, Node: a.NodeID},
			Summary: cleanf("delete the directory of %s on %s", t, a.NodeName),
			Proof:   cleanf("its node reported it %s %s ago", a.ClientStatus, human.Duration(p.now.Sub(a.Modified))),
			Command: rules.NomadCommand("operator api", "", "/v1/client/allocation/"+a.ID+"/gc"),
		})
		p.warn("An allocation's logs go with its directory. Nomad keeps its record.")
	}
}

func (p *cleanupPlanner) whyKeepDirectory(a *cluster.Alloc) string {
	switch {
	case !a.TasksKnown:
		return "drover has not read its tasks"
	case !a.HasNoProcesses():
		return "it may still have a process: a task of it has not finished"
	case p.whyKeepAlloc[a.ID] != "":
		return p.whyKeepAlloc[a.ID]
	case a.ClientStatus == cluster.ClientFailed && p.whyKeepJob[a.JobKey()] != "":
		return "it failed, and " + p.whyKeepJob[a.JobKey()]
	case isReplacementPending(p.snap, a):
		return "its replacement has not started, and may inherit its disk"
	}
	return p.snap.WhyDiskIsNeeded(a)
}

// isReplacementPending reports whether a sticky or migrating disk may yet be handed on.
func isReplacementPending(snap *cluster.Snapshot, a *cluster.Alloc) bool {
	if a.NextID != "" {
		next := snap.Alloc(a.NextID)
		return next != nil && !next.IsTerminal() && !next.IsLive()
	}
	return a.ClientStatus == cluster.ClientFailed && !a.IsMeantToStop() && hasOpenEval(snap, a.JobKey())
}

func (p *cleanupPlanner) purgeDeadJobs() {
	if p.Node != "" {
		p.refuse("jobs are purged by job or across the cluster, not by node")
	}
	for _, job := range p.snap.Jobs() {
		key := job.Key()
		// The job that was named is not passed over in silence.
		if !p.covers(key, "") || !isStoppedOrFinished(job) && key != p.Job {
			continue
		}
		t := Target(key.Subject())
		if why := cmp.Or(whyJobNotPurgeable(p.snap, job), p.whyKeepJob[key], nomad.WhyJobCannotBeStopped(job.ID)); why != "" {
			p.leaveOut(t, "not purged: %s", why)
			continue
		}
		p.addStep(Step{
			Op: OpPurgeJob, Target: p.addTarget(t), Args: Args{JobIndex: job.JobModifyIndex},
			Summary: cleanf("purge job %s", key),
			Proof:   "it is stopped or has finished, and none of its allocations is left running",
			Command: rules.NomadCommand("job stop -purge", job.Namespace, job.ID),
		})
		p.warn("A purged job loses its spec and its versions: it can be neither reverted nor started again from Nomad.")
	}
}

// isStoppedOrFinished leaves out a service that reads dead: nobody has stopped that one.
func isStoppedOrFinished(job *cluster.Job) bool {
	return job.Stop || job.Type == cluster.BatchJob && job.Status == cluster.JobDead && !job.IsParent()
}

// whyJobNotPurgeable guards against a purge dropping live allocations from the
// server, after which nothing can signal them.
func whyJobNotPurgeable(snap *cluster.Snapshot, job *cluster.Job) string {
	key := job.Key()
	if !isStoppedOrFinished(job) {
		return "it is not stopped"
	}
	if !job.Stop && hasOpenEval(snap, key) {
		return "it may yet be rescheduled"
	}
	if left := filter(snap.JobAllocs(key), func(a *cluster.Alloc) bool { return !a.HasNoProcesses() }); len(left) > 0 {
		return listAllocs(left) + " may still have a process"
	}
	if slices.ContainsFunc(snap.GhostAllocs(), func(v cluster.GhostAlloc) bool { return v.Alloc.JobKey() == key }) {
		return "an allocation of it vanished while it ran"
	}
	return ""
}

func (p *cleanupPlanner) purgeDownNodes() {
	if p.hasJob() {
		p.refuse("nodes are purged by node or across the cluster, not by job")
	}
	nodes := filter(p.snap.Nodes(), func(n *cluster.Node) bool { return n.ID == p.Node || p.Node == "" && n.IsDown() })
	addPurgeNodeSteps(p.planner, nodes)
}

func (p *cleanupPlanner) recountSummaries() {
	if p.Node != "" {
		return
	}
	var proofs []string
	var drifted []Target
	for _, job := range p.snap.Jobs() {
		key := job.Key()
		if job.IsParent() || !p.covers(key, "") {
			continue
		}
		p.toRead.summaries = append(p.toRead.summaries, key)
		drift := p.facts.summaryDrift[key]
		if drift == "" {
			continue
		}
		if management.isHeld(p.facts.permissions, "") == cluster.No {
			p.leaveOut(Target(key.Subject()), "%s, but correcting that needs a management token", drift)
			continue
		}
		proofs = append(proofs, key.String()+": "+drift)
		drifted = append(drifted, Target(key.Subject()))
	}
	if len(proofs) == 0 {
		return
	}
	p.addStep(Step{
		Op: OpReconcile, Target: p.addTarget(clusterTarget), Args: Args{Jobs: drifted},
		Summary: "recount the job summaries",
		Proof:   cluster.Clean(shortList(proofs)),
		Command: rules.NomadCommand("system reconcile summaries", ""),
	})
	p.addConsequence("Nomad recounts the summary of every job, from the allocations that it still knows. " +
		"Nothing that runs is touched.")
}
