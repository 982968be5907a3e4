package rules

import (
	"fmt"
	"time"

	"drover/cluster"
	"drover/fit"
)

// CopiesTogether reports a service whose copies all run on one node though another
// would do. Nomad never moves work back to a node that returns. It is only ever info.
const CopiesTogether Rule = "copies-together"

var copiesTogetherRule = Definition{
	Rule:       CopiesTogether,
	Title:      "copies together",
	Wait:       10 * time.Minute,
	needsNodes: true,
	newChecks: func(d *diagnosis) checks {
		c := &copiesTogetherCheck{diagnosis: d, idsByNamespace: map[string][]string{}}
		return checks{group: c.checkGroup}
	},
}

const (
	// maxCopiesTogether bounds the findings in one namespace, which are all one row.
	maxCopiesTogether = 20
	// maxSpreadChecks bounds the pairs of group and node that the rule checks in one evaluation.
	maxSpreadChecks = 20_000
)

type copiesTogetherCheck struct {
	*diagnosis
	idsByNamespace map[string][]string // of the findings so far
	fitChecks      int
}

func (c *copiesTogetherCheck) checkGroup(g *groupState) {
	// A volume may be the reason for the node, and its data would not move.
	if g.runningCount < 2 || g.spec == nil || len(g.spec.Volumes) > 0 || g.job.Type != cluster.ServiceJob {
		return
	}
	newest := newestIfOnOneNode(g.allocs)
	if newest == nil || !isAtRest(g) || c.age(newest.Created) < c.waitOf(CopiesTogether) {
		return
	}
	earlierIDs := c.idsByNamespace[g.key.Namespace]
	node := c.snap.Node(newest.NodeID)
	if len(earlierIDs) == maxCopiesTogether || node == nil || node.Status != cluster.NodeReady || node.Draining {
		return
	}
	other := c.findOtherNode(g, node)
	if other == nil {
		return
	}
	f := c.reportGroup(CopiesTogether, g, newest.Created)
	f.NodeID = node.ID
	f.addAlloc(newest)
	f.Summary = fmt.Sprintf("%sall %d copies are on %s", g.summaryPrefix(), g.runningCount, node.Name)
	f.addCause(0, "all %d copies of %s run on %s, so to lose that node stops them all", g.runningCount, g.qualifiedName(), node.Name)
	f.addCause(1, "%s has room for one, but Nomad does not move running work", other.Name)
	if g.spec.HasSpread {
		f.addCause(1, "its spread block counts only when a copy is placed")
	}
	f.Fix = moveCopyFix(g.spec, newest, node)
	for _, id := range earlierIDs {
		f.foldUnder(id)
	}
	c.idsByNamespace[g.key.Namespace] = append(earlierIDs, f.ID)
}

// newestIfOnOneNode returns the newest allocation that has not ended, if all such
// share a node, or else nil.
func newestIfOnOneNode(allocs []*cluster.Alloc) *cluster.Alloc {
	var newest *cluster.Alloc
	for _, a := range allocs {
		switch {
		case a.IsTerminal():
			continue
		case newest != nil && a.NodeID != newest.NodeID:
			return nil
		case newest == nil || a.CreateIndex > newest.CreateIndex:
			newest = a
		}
	}
	return newest
}

// isAtRest reports whether a group has its count, and nothing is changing or wrong.
func isAtRest(g *groupState) bool {
	isDeploying := g.deployment != nil && g.deployment.Status != cluster.DeploymentSuccessful
	isChanging := isDeploying || len(g.unstarted) > 0 || len(g.stopping) > 0 || g.hasRepeatedName
	return g.wantsAllocs() && g.runningCount == g.spec.Count && g.found.cause == nil && !isChanging
}

func (c *copiesTogetherCheck) findOtherNode(g *groupState, own *cluster.Node) *cluster.Node {
	for _, node := range c.snap.Nodes() {
		if c.fitChecks == maxSpreadChecks {
			return nil
		}
		c.fitChecks++
		if node == own || !node.IsSchedulable() || !node.HasDetails {
			continue
		}
		result := c.simulator().Check(g.job, g.spec, node)
		if result.Obstacle == fit.NoObstacle && (result.Unchecked == "" || result.Unchecked == fit.UncheckedNetworkMode) {
			return node
		}
	}
	return nil
}

// moveCopyFix replaces one copy. The scheduler's penalty for a node that has all the
// other copies outweighs any gain from bin packing, but not a sticky disk or an affinity.
func moveCopyFix(group *cluster.Group, a *cluster.Alloc, node *cluster.Node) Fix {
	stop := NomadCommand("alloc stop", a.Namespace, a.ID)
	if !node.Eligible || (!group.HasStickyDisk && !group.HasAffinity) {
		return Fix{
			Summary:   "replace one copy, which Nomad then places on another node",
			Command:   stop,
			LosesWork: group.HasStickyDisk,
			Remedy:    Remedy{Kind: ReplaceAlloc, Job: a.JobKey(), AllocID: a.ID},
		}
	}
	setting := "affinity"
	if group.HasStickyDisk {
		setting = "sticky ephemeral_disk"
	}
	return Fix{
		Summary: "replace one copy while " + node.Name + " is ineligible, or its " + setting + " may put it back",
		Command: NomadCommand("node eligibility -disable", "", node.ID) + " && " + stop + "; " +
			NomadCommand("node eligibility -enable", "", node.ID),
		LosesWork: group.HasStickyDisk,
	}
}
