package fit

import (
	"slices"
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
	job        cluster.JobKey
	group      string
	hosts      distinctScope
	properties []propertyLimit
}

// distinctScope is whose allocations a constraint counts.
type distinctScope uint8

const (
	noScope distinctScope = iota
	groupScope
	jobScope
)

// propertyLimit is one distinct_property constraint.
type propertyLimit struct {
	attribute     string
	scope         distinctScope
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
	var jobConstraints []cluster.Constraint
	if job.Spec != nil {
		jobConstraints = job.Spec.Constraints
	}
	if !slices.ContainsFunc(jobConstraints, isDistinctConstraint) && !slices.ContainsFunc(group.Constraints, isDistinctConstraint) {
		return nil
	}
	limits := s.distinct[group]
	if limits == nil {
		limits = &distinctLimits{job: job.Key(), group: group.Name}
		s.addLimits(limits, group.Constraints, groupScope)
		s.addLimits(limits, jobConstraints, jobScope)
		s.distinct[group] = limits
	}
	return limits
}

func isDistinctConstraint(c cluster.Constraint) bool {
	if c.Operand == operandDistinctHosts {
		isOn, err := strconv.ParseBool(c.Right)
		return isOn || err != nil
	}
	return c.Operand == operandDistinctProperty
}

func (s *Simulator) addLimits(limits *distinctLimits, constraints []cluster.Constraint, scope distinctScope) {
	for _, c := range constraints {
		switch {
		case c.Operand == operandDistinctProperty:
			limits.properties = append(limits.properties, s.countProperty(limits, c, scope))
		case isDistinctConstraint(c):
			limits.hosts = scope
		}
	}
}

func (s *Simulator) countProperty(limits *distinctLimits, c cluster.Constraint, scope distinctScope) propertyLimit {
	maxPerValue, err := strconv.Atoi(c.Right)
	if err != nil {
		maxPerValue = 1
	}
	property := propertyLimit{attribute: c.Left, scope: scope, maxPerValue: maxPerValue, allocsByValue: map[string]int{}}
	for _, r := range s.residentsOfJob(limits.job) {
		// An allocation that is stopping still occupies its host, but no longer its property.
		if !limits.counts(scope, r.jobKey(), r.groupName()) || (r.alloc != nil && r.alloc.IsMeantToStop()) {
			continue
		}
		if node := s.snap.Node(r.nodeID()); node != nil {
			if value := resolveTarget(c.Left, node); value.isSet {
				property.allocsByValue[value.text]++
			}
		}
	}
	return property
}

// counts reports whether a copy of some group counts towards a constraint.
func (l *distinctLimits) counts(scope distinctScope, job cluster.JobKey, group string) bool {
	return scope != noScope && job == l.job && (scope == jobScope || group == l.group)
}

func (r *Result) checkDistinct(limits *distinctLimits, state *nodeState) bool {
	if limits == nil {
		return true
	}
	occupiesHost := func(other resident) bool { return limits.counts(limits.hosts, other.jobKey(), other.groupName()) }
	if limits.hosts != noScope && slices.ContainsFunc(state.residents, occupiesHost) {
		r.reject(DistinctHosts, "")
		return false
	}
	for _, property := range limits.properties {
		value := resolveTarget(property.attribute, state.node)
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
