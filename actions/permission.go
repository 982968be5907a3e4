package actions

import (
	"slices"

	"drover/cluster"
	"drover/nomad"
)

// permission is something that a token may need. Nomad's 403 names none, so drover must.
type permission struct {
	capability string
	narrower   string // accepted in its place from Nomad 1.11.2 on
	// isNamespaced marks a capability that is needed in the target's namespace.
	isNamespaced bool
}

// The permissions that operations need, beside those of submitJobOr.
var (
	allocLifecycle = permission{capability: "alloc-lifecycle", isNamespaced: true}
	nodeWrite      = permission{capability: "node:write"}
	operatorWrite  = permission{capability: "operator:write"}
	management     = permission{capability: "management rights"}
)

// submitJobOr is submit-job, or a narrower capability such as "scale-job".
func submitJobOr(narrower string) permission {
	return permission{capability: "submit-job", narrower: narrower, isNamespaced: true}
}

// describe names the permission as it is needed for a target in a namespace.
func (p permission) describe(namespace string) string {
	if !p.isNamespaced || namespace == "" {
		return p.capability
	}
	return p.capability + " in namespace " + namespace
}

func (p permission) isHeld(token nomad.Permissions, namespace string) cluster.Answer {
	switch p {
	case permission{}:
		return cluster.Yes
	case nodeWrite:
		return token.NodeWrite
	case operatorWrite:
		return token.OperatorWrite
	case management:
		return token.Management
	}
	if p.narrower != "" && token.HasCapability(namespace, p.narrower) == cluster.Yes {
		return cluster.Yes
	}
	return token.HasCapability(namespace, p.capability)
}

func (s *Step) permission() permission { return operations[s.Op].permission }

// checkPermissions names everything that is missing at once, so that a plan
// never stops halfway for a reason that could have been known.
func (p *planner) checkPermissions() {
	var missing, unknown []string
	for i := range p.Steps {
		needed := p.Steps[i].permission()
		namespace := p.Steps[i].Target.Namespace
		switch needed.isHeld(p.facts.permissions, namespace) {
		case cluster.No:
			missing = appendUnique(missing, needed.describe(namespace))
		case cluster.CannotTell:
			unknown = appendUnique(unknown, needed.describe(namespace))
		case cluster.Yes:
		}
	}
	slices.Sort(missing)
	if len(missing) > 0 {
		p.refuse("this token lacks %s", shortList(missing))
	}
	if len(unknown) > 0 {
		p.warn("drover cannot read this token's policies. The plan needs %s.", shortList(unknown))
	}
}
