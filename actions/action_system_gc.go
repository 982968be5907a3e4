package actions

import (
	"strings"

	"drover/cluster"
	"drover/rules"
)

// SystemGC runs Nomad's own collector on the whole cluster.
type SystemGC struct{}

var systemGCAction = declare(declaration[SystemGC]{name: cleanupName})

func (SystemGC) plan(p *planner) {
	p.setTitle("Run Nomad's garbage collector")
	addSystemGCStep(p)
}

func addSystemGCStep(p *planner) {
	isPurgedFirst := func(nodeID string) bool { return p.hasStep(OpPurgeNode, nodeID) }
	if why := whySystemGCIsUnsafe(p.snap, isPurgedFirst); why != "" {
		p.refuse("Nomad's system GC is not safe now: %s", why)
	}
	p.addStep(Step{
		Op: OpSystemGC, Target: p.addTarget(clusterTarget),
		Summary: "run Nomad's system GC",
		Proof:   "no allocation in any namespace is stopping or lost",
		Command: rules.NomadCommand("system gc", ""),
	})
	p.warn("System GC erases every dead job, down node, and finished allocation, evaluation and deployment, " +
		"in all namespaces and however recent. The logs go too, also of what is left out here.")
	p.requireTyping("gc", "%s", strings.TrimSpace(p.Caution+" System GC erases the history of the whole cluster."))
}

// whySystemGCIsUnsafe guards against the collector, which spares only what reads
// running. A task reads pending during its shutdown_delay, and any stopping
// allocation may enter one at any moment.
func whySystemGCIsUnsafe(snap *cluster.Snapshot, isPurgedFirst func(nodeID string) bool) string {
	if !snap.Access.AllNamespaces {
		return "this token cannot read every namespace"
	}
	var stopping, lost, needed []*cluster.Alloc
	for a := range snap.Allocs() {
		switch {
		case a.IsTerminal() && snap.WhyDiskIsNeeded(a) != "":
			needed = append(needed, a)
		case a.HasNoProcesses():
		case isShuttingDown(a) || a.ShouldMigrate && !a.IsTerminal():
			stopping = append(stopping, a)
		case !isMeantToRun(a) && snap.Node(a.NodeID) != nil && !isPurgedFirst(a.NodeID):
			lost = append(lost, a)
		}
	}
	switch {
	case len(stopping) > 0:
		return "it could make Nomad forget what is still stopping: " + listAllocs(stopping)
	case len(lost) > 0:
		return "it would erase what was lost and may still run: " + listAllocs(lost) +
			"; purge the node first if its machine is gone"
	case len(needed) > 0:
		return "it would erase the disk of " + listAllocs(needed) + ": " + snap.WhyDiskIsNeeded(needed[0])
	}
	return ""
}
