package rules

import (
	"cmp"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
)

// allocsOutOfReach lists what ran on a node when it went down, but for system jobs.
func (d *diagnosis) allocsOutOfReach(node *cluster.Node, since time.Time) []*cluster.Alloc {
	outageBegan := since.Add(-sameOutageWindow)
	var allocs []*cluster.Alloc
	for _, a := range d.snap.NodeAllocs(node.ID) {
		if !a.HasEnded() && a.JobType != cluster.SystemJob && !a.Modified.Before(outageBegan) {
			allocs = append(allocs, a)
		}
	}
	return allocs
}

// explainOutOfReach says what has become of a down node's work, and what its return will do.
func (d *diagnosis) explainOutOfReach(f *Finding, node *cluster.Node, allocs []*cluster.Alloc) {
	if len(allocs) == 0 {
		return
	}
	var lost, unknown, replaced []*cluster.Alloc
	for _, a := range allocs {
		f.addAlloc(a)
		if a.ClientStatus == cluster.ClientUnknown {
			unknown = append(unknown, a)
		} else {
			lost = append(lost, a)
		}
		if d.runsElsewhere(a) {
			replaced = append(replaced, a)
		}
	}
	count := human.Count(len(allocs), "allocation")
	switch {
	case len(replaced) == len(allocs):
		f.Summary = count + " replaced"
	case len(unknown) > 0:
		f.Summary = count + " out of reach"
	default:
		f.Summary = count + " lost"
	}
	f.addCause(1, "%s %s out of reach, and may still be running there: %s",
		count, human.Plural(len(allocs), "is", "are"), listTextFunc(allocs, (*cluster.Alloc).QualifiedName))
	if len(replaced) > 0 {
		f.addCause(2, "replaced, and running on other nodes: %s", listTextFunc(replaced, (*cluster.Alloc).QualifiedName))
	}
	if len(lost) > 0 {
		f.addCause(2, "if %s reconnects Nomad kills what it has marked as lost, even if that still runs: %s",
			node.Name, listTextFunc(lost, (*cluster.Alloc).QualifiedName))
	}
	d.explainStopOnClient(f, lost)
	unknown = slices.CompactFunc(unknown, func(a, b *cluster.Alloc) bool { return groupKeyOf(a) == groupKeyOf(b) })
	for _, a := range firstFew(unknown) {
		d.explainDisconnect(f, a)
	}
}

// runsElsewhere reports whether a copy of the same name runs on a node that is up.
func (d *diagnosis) runsElsewhere(a *cluster.Alloc) bool {
	siblings := d.snap.JobAllocs(a.JobKey())
	first, _ := slices.BinarySearchFunc(siblings, a, compareGroupAndName)
	for _, other := range siblings[first:] {
		if other.Name != a.Name {
			break
		}
		if other.NodeID != a.NodeID && d.countsAsRunning(other) && !d.snap.Node(other.NodeID).IsDown() {
			return true
		}
	}
	return false
}

// explainStopOnClient names the first lost allocation that its own client stops.
func (d *diagnosis) explainStopOnClient(f *Finding, lost []*cluster.Alloc) {
	for _, a := range lost {
		if spec, _ := d.snap.SpecOf(a); spec != nil && spec.Disconnect.StopOnClientAfter > 0 {
			f.addCause(2, "%s has stop_on_client_after = %s: a client that still runs stops it then, and Nomad replaces it only after that",
				a.QualifiedName(), human.Duration(spec.Disconnect.StopOnClientAfter))
			return
		}
	}
}

// explainDisconnect says what the disconnect block means for an unknown allocation.
func (d *diagnosis) explainDisconnect(f *Finding, a *cluster.Alloc) {
	spec, _ := d.snap.SpecOf(a)
	if spec == nil {
		return
	}
	policy := spec.Disconnect
	name := a.QualifiedName()
	if policy.LostAfter > 0 {
		left := ""
		if deadline := a.Modified.Add(policy.LostAfter); deadline.After(d.now) {
			left = ", for " + d.untilText(deadline) + " more"
		}
		f.addCause(2, "%s is unknown%s: its disconnect block has lost_after = %s", name, left, human.Duration(policy.LostAfter))
	} else {
		f.addCause(2, "%s is unknown, by its disconnect block", name)
	}
	if policy.IsNeverReplaced {
		f.addCause(3, "with replace = false Nomad starts no other copy; this one goes on if %s reconnects", a.NodeLabel())
		return
	}
	reconcile := cmp.Or(policy.Reconcile, "best_score")
	f.addCause(3, "Nomad replaces it by its reschedule policy, so two may run; if %s reconnects, reconcile = %s %s",
		a.NodeLabel(), reconcile, reconcileOutcome(reconcile))
}

func reconcileOutcome(reconcile string) string {
	switch reconcile {
	case "keep_original":
		return "stops the replacement"
	case "keep_replacement":
		return "stops the original"
	case "longest_running":
		return "stops the one that has run for less time"
	default:
		return "stops the one on the node with the lower score"
	}
}
