package fit

import (
	"strconv"

	"drover/cluster"
)

// The constraints that depend on where the job's other allocations are.
const (
	operandDistinctHosts    = "distinct_hosts"
	operandDistinctProperty = "distinct_property"
)

// distinctLimits is where distinct_hosts and distinct_property keep a group from going.
type distinctLimits struct {
	takenNodes map[string]bool // by node ID
	properties []propertyLimit
}

// propertyLimit is one distinct_property constraint.
type propertyLimit struct {
	attribute     string
	maxPerValue   int
	allocsByValue map[string]int
}

// HasDistinctProperty reports whether a distinct_property constraint applies to a group.
func (s *Simulator) HasDistinctProperty(job *cluster.Job, group *cluster.Group) bool {
	limits := s.distinctLimitsOf(job, group)
	return limits != nil && len(limits.properties) > 0
}

// distinctLimitsOf returns nil for a group that has neither constraint.
func (s *Simulator) distinctLimitsOf(job *cluster.Job, group *cluster.Group) *distinctLimits {
	limits, ok := s.distinct[group]
	if ok {
		return limits
	}
	add := func(constraints []cluster.Constraint, appliesTo func(groupName string) bool) {
		for _, c := range constraints {
			if !isDistinctConstraint(c) {
				continue
			}
			if limits == nil {
				limits = &distinctLimits{takenNodes: map[string]bool{}}
			}
			limits.add(c, s.nodesCountedBy(c, job, appliesTo))
		}
	}
	if job.Spec != nil {
		add(job.Spec.Constraints, func(string) bool { return true })
	}
	add(group.Constraints, func(name string) bool { return name == group.Name })
	s.distinct[group] = limits
	return limits
}

func isDistinctConstraint(c cluster.Constraint) bool {
	if c.Operand == operandDistinctHosts {
		return c.Right != "false"
	}
	return c.Operand == operandDistinctProperty
}

// nodesCountedBy lists the node of each allocation that counts towards a constraint.
func (s *Simulator) nodesCountedBy(c cluster.Constraint, job *cluster.Job, appliesTo func(string) bool) []*cluster.Node {
	var nodes []*cluster.Node
	for _, a := range s.snap.JobAllocs(job.Key()) {
		if a.IsTerminal() || s.released[a.ID] || !appliesTo(a.Group) {
			continue
		}
		// An allocation that is stopping still occupies its host, but no longer its property.
		if a.IsMeantToStop() && c.Operand == operandDistinctProperty {
			continue
		}
		if node := s.snap.Node(a.NodeID); node != nil {
			nodes = append(nodes, node)
		}
	}
	for _, p := range s.placed[job.Key()] {
		if appliesTo(p.group) {
			nodes = append(nodes, p.node)
		}
	}
	return nodes
}

func (l *distinctLimits) add(c cluster.Constraint, allocNodes []*cluster.Node) {
	if c.Operand == operandDistinctHosts {
		for _, node := range allocNodes {
			l.takenNodes[node.ID] = true
		}
		return
	}
	maxPerValue, err := strconv.Atoi(c.Right)
	if err != nil {
		maxPerValue = 1
	}
	property := propertyLimit{attribute: c.Left, maxPerValue: maxPerValue, allocsByValue: map[string]int{}}
	for _, node := range allocNodes {
		if value := resolveTarget(c.Left, node); value.isSet {
			property.allocsByValue[value.text]++
		}
	}
	l.properties = append(l.properties, property)
}

func (r *Result) checkDistinct(limits *distinctLimits, node *cluster.Node) bool {
	if limits == nil {
		return true
	}
	if limits.takenNodes[node.ID] {
		r.reject(DistinctHosts, "")
		return false
	}
	for _, property := range limits.properties {
		value := resolveTarget(property.attribute, node)
		switch {
		case value.isUnread:
			r.Unchecked = "a constraint"
		case !value.isSet || property.allocsByValue[value.text] >= property.maxPerValue:
			r.reject(DistinctProperty, property.attribute)
			return false
		}
	}
	return true
}
