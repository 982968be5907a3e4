package fit

import (
	"fmt"
	"slices"
	"strings"

	"drover/cluster"
	"drover/human"
)

// Explain says in a few lines, however many nodes there are, what keeps a group
// off each. The lines are safe for a terminal.
func (s *Simulator) Explain(job *cluster.Job, group *cluster.Group) []string {
	if job == nil || group == nil {
		return nil
	}
	return s.explain(anyCopy(job, group))
}

func (s *Simulator) explain(c *Copy) []string {
	lines := s.survey(c).Explain(func(node *cluster.Node) bool { return s.stateOf(node).isLeaving() })
	for i, line := range lines {
		lines[i] = cluster.Clean(line)
	}
	return lines
}

// Explain writes a line for each set of nodes, with names as Nomad sent them. It
// leaves out a lone closed node that the reader already knows of, such as the one
// being drained. isKnownClosed may be nil.
func (s *Survey) Explain(isKnownClosed func(*cluster.Node) bool) []string {
	return s.explain(s.Sets, isKnownClosed)
}

// ExplainObstacles is Explain without the nodes that seem to have room, for when
// Nomad has refused the group for a reason that a Simulator does not know.
func (s *Survey) ExplainObstacles() []string {
	seemsToHaveRoom := func(set *NodeSet) bool { return set.Obstacle == NoObstacle || set.Obstacle == NodeClosed }
	return s.explain(slices.DeleteFunc(slices.Clone(s.Sets), seemsToHaveRoom), nil)
}

func (s *Survey) explain(sets []*NodeSet, isKnownClosed func(*cluster.Node) bool) []string {
	const maxLines = 8
	if len(s.sim.snap.Nodes()) == 0 {
		return []string{"the cluster has no nodes"}
	}
	var lines []string
	otherNodes := 0
	for _, set := range sets {
		isLoneClosed := set.Obstacle == NodeClosed && set.Count == 1 && len(s.Sets) > 1
		if isLoneClosed && isKnownClosed != nil && isKnownClosed(set.Nodes[0]) {
			continue
		}
		if len(lines) >= maxLines {
			otherNodes += set.Count
			continue
		}
		lines = append(lines, s.explainSet(set))
		if set.Obstacle == UnmetConstraint {
			lines = append(lines, s.explainConstraint(set)...)
		}
		// Each shortage has a line of its own, and nodes out of scope matter only if all are.
		isBesideThePoint := set.Obstacle.IsShortage() || (set.IsOutOfScope() && len(s.Sets) > 1)
		if len(set.Further) > 0 && !isBesideThePoint {
			lines = append(lines, s.FurtherText(set))
		}
	}
	if otherNodes > 0 {
		lines = append(lines, "other limits of the job exclude "+human.Count(otherNodes, "more node"))
	}
	return lines
}

func (s *Survey) explainSet(set *NodeSet) string {
	names := set.nodeNames()
	first := set.Nodes[0]
	isOrAre := human.Plural(set.Count, "is", "are")
	hasOrHave := human.Plural(set.Count, "has", "have")
	switch set.Obstacle {
	case NoObstacle:
		if set.Unchecked != "" {
			return fmt.Sprintf("%s may have room; not checked: %s", names, set.Unchecked)
		}
		return names + " " + hasOrHave + " room now"
	case WrongDatacenter:
		wanted := strings.Join(s.job.Datacenters, " or ")
		if len(s.Sets) == 1 {
			return fmt.Sprintf("no node is in datacenter %s; %s is in %s", wanted, first.Name, first.Datacenter)
		}
		return fmt.Sprintf("%s %s outside datacenter %s", names, isOrAre, wanted)
	case WrongPool:
		if len(s.Sets) == 1 {
			return "node pool " + s.job.NodePool + " has no open node"
		}
		return fmt.Sprintf("%s %s outside node pool %s", names, isOrAre, s.job.NodePool)
	case UnmetConstraint:
		return fmt.Sprintf("the constraint %s excludes %s%s", set.ConstraintText(), names, actualValueNote(set.Constraint, first))
	case MissingDriver:
		return fmt.Sprintf("the driver %s is missing on %s", set.Detail, names)
	case UnhealthyDriver:
		return fmt.Sprintf("the driver %s is unhealthy on %s", set.Detail, names)
	case MissingVolume:
		return fmt.Sprintf("the host volume %s is missing or read-only on %s", set.Detail, names)
	case MissingDevice:
		return fmt.Sprintf("the device %s is missing on %s", set.Detail, names)
	case MissingNetwork:
		return fmt.Sprintf("the network mode %s is missing on %s", set.Detail, names)
	case MissingHostNetwork:
		return fmt.Sprintf("the host network %s is missing on %s", set.Detail, names)
	case UnusableVolume:
		return fmt.Sprintf("%s cannot have the volume %s, which %s", names, set.Detail, set.Why)
	case ShortOfAllocs:
		return fmt.Sprintf("%s %s reached node_max_allocs (%d on %s)", names, hasOrHave, first.MaxAllocs, first.Name)
	case MissingPlugin:
		return fmt.Sprintf("the CSI plugin %s is missing on %s", set.Detail, names)
	case UnhealthyPlugin:
		return fmt.Sprintf("the CSI plugin %s is unhealthy on %s", set.Detail, names)
	case VolumeInUse:
		return fmt.Sprintf("the host volume %s already has its one writer on %s", set.Detail, names)
	case DistinctHosts:
		runsOrRun := human.Plural(set.Count, "runs", "run")
		return fmt.Sprintf("the constraint distinct_hosts excludes %s, which already %s a copy", names, runsOrRun)
	case DistinctProperty:
		return fmt.Sprintf("the constraint distinct_property on %s excludes %s", set.Detail, names)
	case PortTaken:
		return fmt.Sprintf("it needs port %d, which is taken on %s%s", set.Need, names, s.sim.PortHolderNote(first, set.Need))
	case NodeClosed:
		if set.Unchecked != "" {
			hasOrHave = "may have"
		}
		return fmt.Sprintf("%s %s room but %s %s", names, hasOrHave, isOrAre, set.Detail)
	default:
		return s.explainShortage(set)
	}
}

// explainConstraint says where an unmet constraint came from, or that its attribute does not exist.
func (s *Survey) explainConstraint(set *NodeSet) []string {
	if implied, ok := ImpliedBy(s.group, set.Constraint); ok {
		return []string{"that constraint is not in the job file: Nomad added it for " + implied.Block}
	}
	unknown := set.Unknown
	switch {
	case unknown.Nearest != "":
		return []string{"no node has the attribute " + unknown.Name + "; the nearest name is " + unknown.Nearest}
	case unknown.Name != "":
		return []string{"no node has the attribute " + unknown.Name}
	}
	return nil
}

func (s *Survey) explainShortage(set *NodeSet) string {
	if set == s.FindTooSmall() {
		return fmt.Sprintf("it needs %s; the largest node it may use has %s in all",
			set.NeedText(), set.WithUnit(set.LargestTotal))
	}
	if set.Count > maxNamedNodes {
		return fmt.Sprintf("it needs %s; the most free on any of %d nodes is %s, on %s",
			set.NeedText(), set.Count, set.WithUnit(set.FreeOnNodes[0]), set.Nodes[0].Name)
	}
	line := "it needs " + set.NeedText()
	for i, node := range set.Nodes {
		line += fmt.Sprintf("; %s has %s free", node.Name, set.WithUnit(set.FreeOnNodes[i]))
		if state := s.sim.closedState(node); state != "" {
			line += " and is " + state
		}
	}
	return line
}

// nodeNames names the first few nodes, and counts the rest.
func (set *NodeSet) nodeNames() string {
	names := make([]string, 0, maxNamedNodes)
	for _, node := range set.Nodes[:min(len(set.Nodes), maxNamedNodes)] {
		names = append(names, node.Name)
	}
	return human.List(names, set.Count)
}

// actualValueNote says, in brackets after a space, what a node has in place of
// what a constraint wants. It is empty where that would tell nothing new.
func actualValueNote(c cluster.Constraint, node *cluster.Node) string {
	value := resolveTarget(c.Left, node)
	switch {
	case !value.isSet:
		return " (not set on " + node.Name + ")"
	case value.text == node.Name || value.text == node.ID || value.text == c.Left:
		return ""
	}
	return fmt.Sprintf(" (%s has %q)", node.Name, human.Truncate(value.text, 40))
}
