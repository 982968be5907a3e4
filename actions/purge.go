package actions

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

func (w *sweep) deadJobs() {
	if w.Node != "" {
		w.refuse("jobs are purged by job or across the cluster, not by node")
	}
	for _, job := range w.snap.Jobs() {
		key := job.Key()
		if !w.covers(key, "") || !over(job) && key != w.Job {
			continue
		}
		t := Target(key.Subject())
		if why := cmp.Or(unpurgeable(w.snap, job), w.jobs[key]); why != "" {
			w.leaveOut(t, "not purged: %s", why)
			continue
		}
		w.add(Step{
			Op: OpPurgeJob, Target: w.target(t), Args: Args{JobIndex: job.JobModifyIndex}, Summary: sentence("purge job %s", key),
			Proof:   "it is stopped or has finished, and none of its allocations is left running",
			Command: rules.Command("job stop -purge", job.Namespace, job.ID),
		})
		w.warn("A purged job loses its spec and its versions: it can be neither reverted nor started again from Nomad.")
	}
}

// over leaves out a service that reads dead: nobody has stopped that one.
func over(job *cluster.Job) bool {
	return job.Stop || job.Type == cluster.BatchJob && job.Status == cluster.JobDead && !job.Parent()
}

// unpurgeable guards against a purge dropping live allocations from the server,
// after which nothing can signal them.
func unpurgeable(snap *cluster.Snapshot, job *cluster.Job) string {
	if !over(job) {
		return "it is not stopped"
	}
	if !job.Stop && slices.ContainsFunc(snap.JobEvals(job.Key()), (*cluster.Eval).Open) {
		return "it may yet be rescheduled"
	}
	if left := where(snap.JobAllocs(job.Key()), func(a *cluster.Alloc) bool { return !a.Gone() }); len(left) > 0 {
		return allocNames(left) + " may still have a process"
	}
	if slices.ContainsFunc(snap.Ghosts(), func(g cluster.Ghost) bool { return g.Alloc.Job() == job.Key() }) {
		return "an allocation of it vanished while it ran"
	}
	return ""
}

func (w *sweep) downNodes() {
	if w.Job != (cluster.JobKey{}) {
		w.refuse("nodes are purged by node or across the cluster, not by job")
	}
	planPurges(w.planner, where(w.snap.Nodes(), func(n *cluster.Node) bool {
		return n.ID == w.Node || w.Node == "" && (n.Down())
	}))
}

func (r PurgeNode) draft(p *planner) {
	nodes := p.nodes(r.Node)
	p.title("cleanup", "Purge node %s", nameNodes(nodes))
	if planPurges(p, nodes); len(p.Steps) == 0 {
		p.refuseLeftOut("purge", "")
	}
}

func planPurges(p *planner, nodes []*cluster.Node) {
	var purged []*cluster.Node
	for _, n := range nodes {
		t := Target(n.Subject())
		if why := nodeInUse(p.snap, n); why != "" {
			p.leaveOut(t, "not purged: %s", why)
			continue
		}
		proof := "it is down"
		if !n.StatusSince.IsZero() {
			proof = "it has been down for " + human.Duration(p.now.Sub(n.StatusSince))
		}
		p.add(Step{
			Op: OpPurgeNode, Target: p.target(t), Summary: sentence("purge node %s", t), Proof: proof + ", and nothing is meant to run there",
			Command: rules.Command("operator api -X PUT", "", "/v1/node/"+n.ID+"/purge"),
		})
		purged = append(purged, n)
		if lost := where(p.snap.NodeAllocs(n.ID), func(a *cluster.Alloc) bool { return !a.Ended() }); len(lost) > 0 {
			p.warn("Nomad lost track of %s on %s. If the machine is still up, they may still run.", allocNames(lost), n.Name)
		}
		p.warn("A purged node that comes back joins as eligible, even if it was not.")
	}
	if len(purged) == 1 {
		p.mustType(purged[0].Name, "Confirm that the machine behind %s is gone for good.", purged[0].Name)
	} else if len(purged) > 1 {
		p.mustType(strconv.Itoa(len(purged)), "Confirm that the machines behind these %d nodes are gone for good.", len(purged))
	}
}

// nodeInUse guards against Nomad purging any node, whatever its status.
func nodeInUse(snap *cluster.Snapshot, n *cluster.Node) string {
	switch left := where(snap.NodeAllocs(n.ID), func(a *cluster.Alloc) bool { return !a.Terminal() }); {
	case n.Status != cluster.NodeDown:
		return "it is " + string(n.Status) + ", not down"
	case len(left) > 0:
		return "Nomad has not given up on " + allocNames(left)
	case !snap.Access.AllNamespaces:
		return "this token cannot read every namespace, so it cannot see all that was there"
	}
	return ""
}

func (SystemGC) draft(p *planner) {
	p.title("cleanup", "Run Nomad's garbage collector")
	planSystemGC(p)
}

func planSystemGC(p *planner) {
	purged := func(nodeID string) bool {
		return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Op == OpPurgeNode && s.Target.ID == nodeID })
	}
	if why := uncollectable(p.snap, purged); why != "" {
		p.refuse("Nomad's system GC is not safe now: %s", why)
	}
	p.add(Step{
		Op: OpSystemGC, Target: p.target(wholeCluster), Summary: "run Nomad's system GC",
		Proof: "no allocation in any namespace is stopping or lost", Command: rules.Command("system gc", ""),
	})
	p.warn("System GC erases every dead job, down node, and finished allocation, evaluation and deployment, in all namespaces and however recent. The logs go too, also of what is left out here.")
	p.mustType("gc", "%s", strings.TrimSpace(p.Caution+" System GC erases the history of the whole cluster."))
}

// uncollectable guards against the collector, which spares only what reads
// running. A task reads pending during its shutdown_delay, and any stopping
// allocation may enter one at any moment.
func uncollectable(snap *cluster.Snapshot, purged func(nodeID string) bool) string {
	if !snap.Access.AllNamespaces {
		return "this token cannot read every namespace"
	}
	var stopping, lost []*cluster.Alloc
	for a := range snap.Allocs() {
		switch {
		case a.Gone():
		case winding(a) || a.Migrate && !a.Terminal():
			stopping = append(stopping, a)
		case (a.MeantToStop() || a.Terminal()) && snap.Node(a.NodeID) != nil && !purged(a.NodeID):
			lost = append(lost, a)
		}
	}
	switch {
	case len(stopping) > 0:
		return "it could make Nomad forget what is still stopping: " + allocNames(stopping)
	case len(lost) > 0:
		return "it would erase what was lost and may still run: " + allocNames(lost) + "; purge the node first if its machine is gone"
	}
	return ""
}
