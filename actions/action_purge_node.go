package actions

import (
	"strconv"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// PurgeNode makes Nomad forget a node that is down.
type PurgeNode struct{ Node string }

var purgeNodeAction = declare(declaration[PurgeNode]{name: cleanupName})

func (r PurgeNode) plan(p *planner) {
	nodes := p.findNodes(r.Node)
	p.setTitle("Purge node %s", listNodes(nodes))
	addPurgeNodeSteps(p, nodes)
	if len(p.Steps) == 0 {
		p.refuseAllLeftOut("purge", "")
	}
}

func addPurgeNodeSteps(p *planner, nodes []*cluster.Node) {
	var purged []*cluster.Node
	for _, n := range nodes {
		t := Target(n.Subject())
		if why := whyNodeNotPurgeable(p.snap, n); why != "" {
			p.leaveOut(t, "not purged: %s", why)
			continue
		}
		proof := "it is down"
		if !n.StatusSince.IsZero() {
			proof = "it has been down for " + human.Duration(p.now.Sub(n.StatusSince))
		}
		p.addStep(Step{
			Op: OpPurgeNode, Target: p.addTarget(t),
			Summary: cleanf("purge node %s", t),
			Proof:   proof + ", and nothing is meant to run there",
			Command: rules.NomadCommand("operator api -X PUT", "", "/v1/node/"+n.ID+"/purge"),
		})
		purged = append(purged, n)
		if lost := filter(p.snap.NodeAllocs(n.ID), func(a *cluster.Alloc) bool { return !a.HasEnded() }); len(lost) > 0 {
			p.warn("Nomad lost track of %s on %s. If the machine is still up, they may still run.", listAllocs(lost), n.Name)
		}
		p.warn("A purged node that comes back joins as eligible, even if it was not.")
	}
	if len(purged) == 1 {
		p.requireTyping(purged[0].Name, "Confirm that the machine behind %s is gone for good.", purged[0].Name)
	} else if count := len(purged); count > 1 {
		p.requireTyping(strconv.Itoa(count), "Confirm that the machines behind these %d nodes are gone for good.", count)
	}
}

// whyNodeNotPurgeable guards against Nomad purging any node, whatever its status.
func whyNodeNotPurgeable(snap *cluster.Snapshot, n *cluster.Node) string {
	left := filter(snap.NodeAllocs(n.ID), isNotTerminal)
	switch {
	case n.Status != cluster.NodeDown:
		return "it is " + string(n.Status) + ", not down"
	case len(left) > 0:
		return "Nomad has not given up on " + listAllocs(left)
	case !snap.Access.AllNamespaces:
		return "this token cannot read every namespace, so it cannot see all that was there"
	}
	for _, a := range snap.NodeAllocs(n.ID) {
		if why := snap.WhyDiskIsAwaited(a); why != "" {
			return "the disk of " + allocName(a) + " is there: " + why
		}
	}
	return ""
}
