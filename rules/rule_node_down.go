package rules

import (
	"fmt"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// NodeDown reports a node that the servers no longer hear from. Nodes that went
// down together are one row.
const NodeDown Rule = "node-down"

var nodeDownRule = Definition{
	Rule:      NodeDown,
	Title:     "node down",
	Wait:      time.Minute,
	newChecks: func(d *diagnosis) checks { return checks{cluster: d.checkNodesDown} },
}

const (
	// sameOutageWindow is how close together nodes must go down to share a cause.
	sameOutageWindow = 2 * time.Minute
	// suggestPurgeAfter is how long a node must be down before a purge is suggested.
	suggestPurgeAfter = time.Hour
)

func (d *diagnosis) checkNodesDown() {
	down := d.downNodes()
	if len(down) == 0 {
		return
	}
	readyNames := map[string]bool{}
	for _, node := range d.snap.Nodes() {
		if node.Status == cluster.NodeReady {
			readyNames[node.Name] = true
		}
	}
	var outage []*Finding
	for _, node := range down {
		f, isRetired := d.reportDownNode(node, readyNames)
		if isRetired {
			d.foldWithSameKey(f, "retired")
			continue
		}
		if len(outage) > 0 && f.Since.Sub(outage[len(outage)-1].Since) > sameOutageWindow {
			foldOutage(outage)
			outage = nil
		}
		outage = append(outage, f)
	}
	foldOutage(outage)
}

// foldOutage makes one row of the nodes that went down together.
func foldOutage(outage []*Finding) {
	if len(outage) < 2 {
		return
	}
	first := outage[0]
	first.Summary = fmt.Sprintf("%d nodes fell silent together", len(outage))
	names := listTextFunc(outage, func(f *Finding) string { return f.Subject.Name })
	first.addCause(0, "%s went down together: look for a cause that they share, such as a network or a rack", names)
	for _, f := range outage[1:] {
		f.foldUnder(first.ID)
	}
}

// reportDownNode also says whether the node seems to be down on purpose.
func (d *diagnosis) reportDownNode(node *cluster.Node, readyNames map[string]bool) (f *Finding, isRetired bool) {
	since := d.downSince(node)
	f = d.reportNode(NodeDown, node, since)
	f.Summary = "missed its heartbeats"
	f.addCause(0, "%s has been %s for %s: it missed its heartbeats", node.Name, node.Status, d.ageText(since))
	f.Fix = nodeStatusFix(node.ID, "check the agent on "+node.Name+" and its route to the servers")
	lost := d.allocsOutOfReach(node, since)
	d.explainOutOfReach(f, node, lost)

	symptoms := d.downNodeSymptoms[node.ID]
	if jobs := unreplacedJobs(symptoms); len(jobs) > 0 {
		explainUnreplaced(f, jobs, symptoms)
		d.setSeverityAfterWait(f, Critical)
		return f, false
	}

	retiredReason := ""
	if readyNames[node.Name] {
		retiredReason = "a ready node has taken its name"
	} else if node.LastDrain.Status == cluster.DrainComplete && !node.Eligible && len(lost) == 0 {
		retiredReason = "switched off after a drain"
	}
	isRetired = retiredReason != ""
	if isRetired {
		f.Summary = retiredReason
		f.addCause(1, "it looks retired: %s", retiredReason)
	} else {
		d.setSeverityAfterWait(f, Warning)
	}
	if node.Status == cluster.NodeDown && (isRetired || d.age(since) >= suggestPurgeAfter) {
		f.Fix = Fix{
			Summary:   "check the agent on " + node.Name + "; purge the node only if it is gone for good",
			Command:   NomadCommand("operator api -X PUT", "", "/v1/node/"+node.ID+"/purge"),
			LosesWork: true,
			Remedy:    Remedy{Kind: PurgeNode, NodeID: node.ID},
		}
	}
	return f, isRetired
}

// unreplacedJobs names the jobs that still lack a copy that ran on a down node.
func unreplacedJobs(symptoms []*Finding) []string {
	var jobs []string
	for _, symptom := range symptoms {
		if symptom.Rule != BelowCount && symptom.Rule != PlacementBlocked {
			continue
		}
		if job := symptom.Job.String(); !slices.Contains(jobs, job) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// explainUnreplaced says why a down node's work has not moved, and offers a spare
// node where there is one.
func explainUnreplaced(f *Finding, jobs []string, symptoms []*Finding) {
	f.Summary = jobs[0] + " is not replaced"
	if len(jobs) > 1 {
		f.Summary = human.Count(len(jobs), "job") + " are not replaced"
	}
	f.addCause(1, "no other node has taken over the work of %s", listText(jobs))
	i := slices.IndexFunc(symptoms, func(s *Finding) bool { return s.Rule == PlacementBlocked })
	if i < 0 {
		return
	}
	blocked := symptoms[i]
	f.quoteCauses(2, blocked.Causes)
	if blocked.Fix.Remedy.Kind == MakeEligible {
		f.Fix = blocked.Fix
	}
}
