package rules

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

const (
	// sameOutage is how close together nodes must fall silent to share a cause.
	sameOutage = 2 * time.Minute
	// goneForGood is how long a node must be down before a purge is suggested.
	goneForGood = time.Hour
)

func (d *diagnosis) noteOutage(node *cluster.Node) {
	if node.Down() {
		d.outages = append(d.outages, node)
	}
}

// blameNode offers an allocation's node, and its drivers, as a finding's cause.
func (d *diagnosis) blameNode(f *Finding, a *cluster.Alloc) {
	if d.snap.Node(a.NodeID).Down() {
		if a.Client != cluster.ClientFailed {
			f.explainedBy(findingID(NodeDown, a.NodeID))
			add(&d.stranded, a.NodeID, f)
		}
		return
	}
	if spec, _ := d.snap.SpecOf(a); spec != nil {
		for _, task := range spec.Tasks {
			f.explainedBy(findingID(DriverUnhealthy, a.NodeID+"/"+task.Driver))
		}
	}
}

// nodeDown reports the nodes that the servers no longer hear from. Those that
// fell silent together are one finding.
func (d *diagnosis) nodeDown() {
	if len(d.outages) == 0 {
		return
	}
	slices.SortStableFunc(d.outages, func(a, b *cluster.Node) int { return a.StatusSince.Compare(b.StatusSince) })
	ready := map[string]bool{}
	for _, node := range d.snap.Nodes() {
		ready[node.Name] = ready[node.Name] || node.Status == cluster.NodeReady
	}
	var together []*Finding
	for _, node := range d.outages {
		f, retired := d.reportDown(node, ready[node.Name])
		if retired {
			d.groupWith(f, "retired")
			continue
		}
		if len(together) > 0 && f.Since.Sub(together[len(together)-1].Since) > sameOutage {
			joinOutage(together)
			together = nil
		}
		together = append(together, f)
	}
	joinOutage(together)
}

func joinOutage(nodes []*Finding) {
	if len(nodes) < 2 {
		return
	}
	first := nodes[0]
	first.Summary = fmt.Sprintf("%d nodes fell silent together", len(nodes))
	first.say(0, "%s went down together: look for a cause that they share, such as a network or a rack",
		listOf(len(nodes), func(i int) string { return nodes[i].Subject.Name }))
	for _, f := range nodes[1:] {
		f.explainedBy(first.ID)
	}
}

func (d *diagnosis) reportDown(node *cluster.Node, replaced bool) (f *Finding, retired bool) {
	f = d.reportNode(NodeDown, node, node.StatusSince)
	var lost, missed []string
	for _, a := range d.snap.NodeAllocs(node.ID) {
		if !a.Ended() && a.JobType != cluster.SystemJob && !a.Modified.Before(node.StatusSince.Add(-sameOutage)) {
			f.pointAt(a)
			lost = append(lost, a.QualifiedName())
		}
	}
	for _, symptom := range d.stranded[node.ID] {
		if symptom.Rule == BelowCount || symptom.Rule == PlacementBlocked {
			missed = addOnce(missed, symptom.Job.String())
		}
	}
	f.say(0, "%s has been %s for %s: it missed its heartbeats", node.Name, node.Status, human.Duration(d.age(node.StatusSince)))
	f.Summary = "missed its heartbeats"
	if len(lost) > 0 {
		f.Summary = human.Count(len(lost), "allocation") + " lost"
		f.say(1, "%s out of reach, and may still be running there: %s", human.Count(len(lost), "allocation")+human.Plural(len(lost), " is", " are"),
			listOf(len(lost), func(i int) string { return lost[i] }))
	}
	f.Fix = lookAtNode(node.ID, "check the agent on "+node.Name+" and its route to the servers")
	drained := node.LastDrain.Status == cluster.DrainComplete && !node.Eligible && len(lost) == 0
	switch {
	case len(missed) > 0:
		f.Summary = missed[0] + " is not replaced"
		if len(missed) > 1 {
			f.Summary = human.Count(len(missed), "job") + " are not replaced"
		}
		f.say(1, "not replaced: %s", listOf(len(missed), func(i int) string { return missed[i] }))
		d.explainStranded(f, d.stranded[node.ID])
		d.rank(f, Critical)
		return f, false
	case replaced:
		f.Summary, retired = "a ready node has taken its name", true
	case drained:
		f.Summary, retired = "switched off after a drain", true
	default:
		d.rank(f, Warning)
	}
	if retired {
		f.say(1, "it looks retired: %s", f.Summary)
	}
	if node.Status == cluster.NodeDown && (retired || d.age(node.StatusSince) >= goneForGood) {
		f.Fix = Fix{
			Summary: "check the agent on " + node.Name + "; purge the node only if it is gone for good", LosesWork: true,
			Command: Command("operator api -X PUT", "", "/v1/node/"+node.ID+"/purge"), Remedy: Remedy{Kind: PurgeNode, NodeID: node.ID},
		}
	}
	return f, retired
}

// explainStranded says why a down node's work has not moved, and offers a spare
// node where there is one.
func (d *diagnosis) explainStranded(f *Finding, symptoms []*Finding) {
	if i := slices.IndexFunc(symptoms, func(s *Finding) bool { return s.Rule == PlacementBlocked }); i >= 0 {
		if f.quote(2, symptoms[i].Causes); symptoms[i].Fix.Remedy.Kind == MakeEligible {
			f.Fix = symptoms[i].Fix
		}
	}
}
