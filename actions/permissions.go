package actions

import (
	"slices"

	"drover/cluster"
	"drover/nomad"
)

// need is a permission. Nomad's 403 names none, so drover must.
type need struct {
	capability string
	narrower   string // accepted in its place from Nomad 1.11.2 on
	namespace  string // empty unless the capability is a namespace's
}

// The permissions that belong to no namespace.
var (
	nodeWrite     = need{capability: "node:write"}
	operatorWrite = need{capability: "operator:write"}
	management    = need{capability: "management rights"}
)

// need is what a step requires beyond reading. A wait requires nothing.
func (s *Step) need() need {
	in := func(capability, narrower string) need { return need{capability, narrower, s.Target.Namespace} }
	switch s.Op {
	case OpStopAlloc, OpStopDuplicate, OpRestartTask, OpSkipDelay, OpKillTask:
		return in("alloc-lifecycle", "")
	case OpDrain, OpCancelDrain, OpNudgeDrain, OpEligibility, OpPurgeNode:
		return nodeWrite
	case OpResumeBroker:
		return operatorWrite
	case OpReconcile, OpSystemGC:
		return management
	case OpEvaluate, OpReschedule:
		return in("submit-job", "evaluate-job")
	case OpCollectAlloc:
		return in("submit-job", "gc-allocation")
	case OpDeleteService:
		return in("submit-job", "delete-service-registration")
	case OpPurgeJob:
		return in("submit-job", "purge-job")
	case OpStopJob:
		return in("submit-job", "deregister-job")
	case OpRevert:
		return in("submit-job", "revert-job")
	case OpPromote:
		return in("submit-job", "promote-deployment")
	case OpFailDeployment:
		return in("submit-job", "fail-deployment")
	case OpResume:
		return in("submit-job", "pause-deployment")
	default:
		return need{}
	}
}

func (n need) String() string {
	if n.namespace == "" {
		return n.capability
	}
	return n.capability + " in namespace " + n.namespace
}

func (n need) heldBy(p nomad.Permissions) cluster.Answer {
	switch n {
	case need{}:
		return cluster.Yes
	case nodeWrite:
		return p.NodeWrite
	case operatorWrite:
		return p.OperatorWrite
	case management:
		return p.Management
	}
	if n.narrower != "" && p.Namespace(n.namespace, n.narrower) == cluster.Yes {
		return cluster.Yes
	}
	return p.Namespace(n.namespace, n.capability)
}

// checkPermissions names everything that is missing at once, so that a plan
// never stops halfway for a reason that could have been known.
func (p *planner) checkPermissions() {
	var missing, doubtful []string
	for i := range p.Steps {
		switch n := p.Steps[i].need(); n.heldBy(p.facts.permissions) {
		case cluster.No:
			missing = appendNew(missing, n.String())
		case cluster.CannotTell:
			doubtful = appendNew(doubtful, n.String())
		case cluster.Yes:
		}
	}
	slices.Sort(missing)
	if len(missing) > 0 {
		p.refuse("this token lacks %s", listOf(missing))
	}
	if len(doubtful) > 0 {
		p.warn("drover cannot read this token's policies. The plan needs %s.", listOf(doubtful))
	}
}
