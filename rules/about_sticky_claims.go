package rules

import (
	"slices"

	"drover/cluster"
	"drover/fit"
)

// stickyTie is a claim that ties a group to the volume on one node.
type stickyTie struct {
	claim cluster.StickyClaim // only VolumeName is set where claims are unread
	node  *cluster.Node       // nil if no node has the volume any more
}

// findStickyClaim finds a claim that no copy uses and whose node cannot take one, or
// returns nil. While there is such a claim, Nomad takes no other volume of that name.
func (d *diagnosis) findStickyClaim(g *groupState, wanted cluster.Volume) *heldVolume {
	for _, tie := range d.stickyTies(g, wanted) {
		if tie.node == nil {
			return d.describeStickyTie(g, tie, fit.Result{})
		}
		usesClaim := func(a *cluster.Alloc) bool {
			return a.NodeID == tie.node.ID && !a.IsTerminal() && !a.IsMeantToStop() && a.JobVersion == g.job.Spec.Version
		}
		result := d.simulator().Check(g.job, g.spec, tie.node)
		if result.Fits == cluster.No && !slices.ContainsFunc(g.allocs, usesClaim) {
			return d.describeStickyTie(g, tie, result)
		}
	}
	return nil
}

// stickyTies lists a group's claims on a volume. Where they are unread, it goes by
// the node on which each copy last ran.
func (d *diagnosis) stickyTies(g *groupState, wanted cluster.Volume) []stickyTie {
	var ties []stickyTie
	read := cluster.StickyClaimsTable.Get(d.snap, g.key)
	if read == nil {
		for sameName := range g.allocsByName {
			last := sameName[0]
			claim := cluster.StickyClaim{VolumeName: wanted.SourceFor(last.NameIndex())}
			ties = append(ties, stickyTie{claim: claim, node: d.snap.Node(last.NodeID)})
		}
		return ties
	}
	for _, claim := range read.Claims {
		if claim.Group == g.name && (claim.VolumeName == wanted.Source || wanted.PerAlloc) {
			ties = append(ties, stickyTie{claim: claim, node: d.nodeWithVolume(claim.VolumeID)})
		}
	}
	return ties
}

func (d *diagnosis) nodeWithVolume(id string) *cluster.Node {
	for _, node := range d.snap.Nodes() {
		if slices.ContainsFunc(node.HostVolumes, func(v cluster.HostVolume) bool { return v.ID == id }) {
			return node
		}
	}
	return nil
}

// describeStickyTie takes what keeps the group off the tie's node.
func (d *diagnosis) describeStickyTie(g *groupState, tie stickyTie, obstacle fit.Result) *heldVolume {
	name := tie.claim.VolumeName
	held := &heldVolume{name: name}
	release := releaseStickyClaimFix(g.key, tie.claim)
	if tie.claim.ID == "" {
		held.addCause(0, "its volume %s has sticky = true, so %s should hold a claim on the one that it last used; its claims are unread",
			name, g.qualifiedName())
	} else {
		held.addCause(0, "its volume %s has sticky = true, and %s holds the claim %s on the one with ID %s; no other of that name will do",
			name, g.qualifiedName(), cluster.ShortID(tie.claim.ID), cluster.ShortID(tie.claim.VolumeID))
	}
	node := tie.node
	if node == nil {
		held.summary = "claims a volume " + name + " that is gone"
		held.addCause(1, "no node has that volume any more")
		held.fix = release
		return held
	}
	held.nodeID = node.ID
	held.summary = "its claim on " + name + " ties it to " + node.Name
	held.addCause(1, "that volume is on %s, which %s", node.Name, obstacle)
	held.addCause(1, "to move it and leave its data behind on %s, delete the claim: %s", node.Name, release.Command)
	switch {
	case obstacle.Obstacle != fit.NodeClosed:
		held.fix = nodeStatusFix(node.ID, "make it fit on "+node.Name)
	case obstacle.Detail == fit.StateIneligible:
		held.fix = makeEligibleFix(node)
	case obstacle.Detail == fit.StateDraining:
		held.fix = cancelDrainFix(node, "cancel the drain of "+node.Name)
	default:
		held.fix = nodeStatusFix(node.ID, "bring "+node.Name+" back")
	}
	held.fix.Summary += ", which keeps its data; or delete the claim, to start without it"
	return held
}

// releaseStickyClaimFix ends with an evaluation, since to delete a claim unblocks none.
func releaseStickyClaimFix(job cluster.JobKey, claim cluster.StickyClaim) Fix {
	fix := Fix{Summary: "delete the claim: the job then starts on another volume, without its data", LosesWork: true}
	if claim.ID == "" {
		fix.Command = NomadCommand("volume claim list -verbose -job "+cluster.ShellQuote(job.ID), job.Namespace)
		return fix
	}
	fix.Command = NomadCommand("volume claim delete -y", job.Namespace, claim.ID) + " && " +
		NomadCommand("job eval -detach", job.Namespace, job.ID)
	return fix
}
