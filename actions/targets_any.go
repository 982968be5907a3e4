package actions

import "drover/cluster"

// AnyTarget names one job, node or allocation, for a command that only looks at it.
func AnyTarget() Targets {
	return Targets{kinds: []cluster.Kind{cluster.KindJob, cluster.KindNode, cluster.KindAlloc}}
}

// TargetOfKind names one job, or one node, for a command that only looks at it.
func TargetOfKind(kind cluster.Kind) Targets { return Targets{kinds: []cluster.Kind{kind}} }
