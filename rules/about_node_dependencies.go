package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/fit"
	"drover/human"
)

// This is the part of dependency-down that is about one node's own Consul or Vault.

// serfCheckName is the check that Consul's servers fail when an agent leaves their gossip.
const serfCheckName = "Serf Health Status"

type nodeDependency struct {
	nodeID     string
	dependency dependency
}

// nodeLoss is what shows that a node has lost a dependency.
type nodeLoss struct {
	evidence     string
	since        time.Time
	allocs       []*cluster.Alloc
	isUndetected bool
	// failingChecks is set if Consul's servers miss the node's agent: the finding that shows it.
	failingChecks *Finding
}

// noteLoss records a loss, unless there is evidence of it already. It returns nil for a
// node that is not ready, whose loss is no news.
func (c *dependencyDownCheck) noteLoss(dep dependency, nodeID string, since time.Time, evidence string) *nodeLoss {
	if node := c.snap.Node(nodeID); node == nil || node.Status != cluster.NodeReady {
		return nil
	}
	if c.losses == nil {
		c.losses = map[nodeDependency]*nodeLoss{}
	}
	key := nodeDependency{nodeID: nodeID, dependency: dep}
	if c.losses[key] == nil {
		c.losses[key] = &nodeLoss{evidence: evidence}
	}
	loss := c.losses[key]
	loss.since = earlier(loss.since, since)
	return loss
}

// addToLoss adds an allocation to its node's loss, and reports whether there is one.
func (c *dependencyDownCheck) addToLoss(dep dependency, a *cluster.Alloc) bool {
	loss := c.losses[nodeDependency{nodeID: a.NodeID, dependency: dep}]
	if loss != nil && !slices.Contains(loss.allocs, a) {
		loss.allocs = append(loss.allocs, a)
	}
	return loss != nil
}

// undetectedNodeIDs looks at the nodes only once a group needs the dependency.
func (c *dependencyDownCheck) undetectedNodeIDs(dep dependency) map[string]bool {
	if c.undetected[dep] == nil {
		c.undetected[dep] = map[string]bool{}
		for _, node := range c.snap.Nodes() {
			if node.Status == cluster.NodeReady && !dep.isDetectedOn(node) {
				c.undetected[dep][node.ID] = true
			}
		}
	}
	return c.undetected[dep]
}

// checkUndetected finds work on a node that no longer has what the work was placed for.
// A client keeps the attributes while it runs, and starts without them if it finds nothing.
func (c *dependencyDownCheck) checkUndetected(g *groupState) {
	for _, dep := range [...]dependency{consulDependency, vaultDependency} {
		if !dep.isUsedBy(g.spec) || len(c.undetectedNodeIDs(dep)) == 0 {
			continue
		}
		nodeIDs := c.undetectedNodeIDs(dep)
		for _, a := range g.allocs {
			if !isActive(a) || a.IsMeantToStop() || !nodeIDs[a.NodeID] {
				continue
			}
			if spec, isExact := c.snap.SpecOf(a); !isExact || !dep.isUsedBy(spec) {
				continue
			}
			evidence := "its client no longer reports ${attr." + dep.attributePrefix() + "version}, so Nomad places no such work there"
			c.noteLoss(dep, a.NodeID, c.snap.Node(a.NodeID).StatusSince, evidence).isUndetected = true
			c.addToLoss(dep, a)
		}
	}
}

// checkConsulAgents finds the nodes whose agent Consul itself has marked as failed.
func (c *dependencyDownCheck) checkConsulAgents() {
	isSerfFailure := func(r cluster.CheckResult) bool {
		return r.IsImplicit && r.Check == serfCheckName && r.Status == cluster.CheckFailure
	}
	for _, f := range c.findings {
		if f.Rule != CheckFailing {
			continue
		}
		for _, reading := range c.snap.JobCheckReadings(f.Job) {
			a := c.snap.Alloc(reading.AllocID)
			if a != nil && slices.ContainsFunc(reading.Results, isSerfFailure) {
				loss := c.noteLoss(consulDependency, a.NodeID, f.Since, "Consul's servers do not hear from its agent, and route to none of its services")
				if loss != nil && loss.since.Equal(f.Since) {
					loss.failingChecks = f
				}
				c.addToLoss(consulDependency, a)
			}
		}
	}
}

func (c *dependencyDownCheck) noteLocalFaults(dep dependency, faults []faultyStart) {
	for _, s := range faults {
		if s.isLocal {
			c.noteLoss(dep, s.alloc.NodeID, s.event.Time, c.describeFault(s))
		}
	}
}

func (c *dependencyDownCheck) reportLosses() {
	byName := func(a, b nodeDependency) int {
		return cmp.Or(
			human.CompareNames(c.snap.Node(a.nodeID).Name, c.snap.Node(b.nodeID).Name),
			cmp.Compare(a.nodeID, b.nodeID),
			cmp.Compare(a.dependency.name, b.dependency.name),
		)
	}
	for _, key := range slices.SortedFunc(maps.Keys(c.losses), byName) {
		c.reportLoss(c.snap.Node(key.nodeID), key.dependency, c.losses[key])
	}
}

func (c *dependencyDownCheck) reportLoss(node *cluster.Node, dep dependency, loss *nodeLoss) {
	name := strings.ToLower(dep.name)
	f := c.report(DependencyDown, name+"/"+node.ID, node.Subject(), loss.since)
	f.NodeID = node.ID
	f.harm = harmDegraded
	c.setSeverityAfterWait(f, Warning)
	f.Summary = "has lost its " + dep.name
	f.addCause(0, "%s has lost its %s: %s", node.Name, dep.name, loss.evidence)
	f.addCause(1, "work there that needs it: %s", listText(c.jobNamesOfAllocs(loss.allocs)))
	f.Fix = Fix{Summary: "start Consul's agent on " + node.Name + ", or restore its route to Consul", Command: "consul members"}
	if dep == vaultDependency {
		f.Fix = Fix{Summary: "restore Vault, or the route to it from " + node.Name, Command: "vault status"}
	}
	if loss.failingChecks != nil {
		f.IsSinceFirstLook = loss.failingChecks.IsSinceFirstLook && f.Since.Equal(loss.failingChecks.Since)
		f.addCause(1, "the whole machine may be down: Nomad can take 5 minutes to notice that after an election")
		f.Fix.Summary = "see that " + node.Name + " is up; then " + f.Fix.Summary
	}
	c.explainGivenUp(f, loss.allocs)
	c.foldSymptomsOf(f, loss.allocs)
	if loss.isUndetected {
		c.foldBlockedByLoss(f, node, dep)
	}
	f.foldUnder(findingID(DependencyDown, name))
	c.foldWithSameKey(f, name)
}

// foldBlockedByLoss folds the placements that Nomad's constraint on the dependency keeps off the node.
func (c *dependencyDownCheck) foldBlockedByLoss(cause *Finding, node *cluster.Node, dep dependency) {
	for _, b := range c.placements.blocked {
		if b.survey == nil {
			continue
		}
		isLoss := func(set *fit.NodeSet) bool {
			return set.Obstacle == fit.UnmetConstraint && slices.Contains(set.Nodes, node) &&
				strings.HasPrefix(set.Constraint.Left, "${attr."+dep.attributePrefix())
		}
		if slices.ContainsFunc(b.survey.Sets, isLoss) {
			b.finding.becomeSymptomOf(cause)
		}
	}
}
