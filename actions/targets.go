package actions

import (
	"slices"
	"strings"

	"drover/cluster"
)

// Targets says what an action can be pointed at. The zero value takes nothing.
type Targets struct {
	kinds []cluster.Kind // of KindNode, KindJob and KindAlloc
	count targetCount
	// prefersAlloc picks among the allocations that share a name, and those that
	// a shell completes. If it is nil, those that are meant to run are picked.
	prefersAlloc func(*cluster.Alloc) bool
}

// targetCount is how many targets an action takes.
type targetCount int

const (
	exactlyOne targetCount = iota
	atMostOne
	oneOrMore
)

// targetKind is how targets of one kind are named and found.
type targetKind struct {
	placeholder string // in a usage line
	noun        string
	match       func(t Targets, snap *cluster.Snapshot, typed string) []nameMatch
}

// targetKindOf is not a map, because declarations call it while the package's
// variables are still being initialised.
func targetKindOf(kind cluster.Kind) targetKind {
	switch kind {
	case cluster.KindNode:
		return targetKind{placeholder: "NODE", noun: "node", match: Targets.matchNodes}
	case cluster.KindJob:
		return targetKind{placeholder: "JOB", noun: "job", match: Targets.matchJobs}
	case cluster.KindAlloc:
		return targetKind{placeholder: "ALLOC", noun: "allocation", match: Targets.matchAllocs}
	default:
		panic("an action cannot take a target of kind " + string(kind))
	}
}

// namedTarget is a target, with the name by which the operator chose it.
type namedTarget struct {
	cluster.Subject
	typedName string
}

func targetIDs(targets []namedTarget) []string {
	return mapSlice(targets, func(t namedTarget) string { return t.ID })
}

// Takes reports whether a target may be of the given kind.
func (t Targets) Takes(kind cluster.Kind) bool { return slices.Contains(t.kinds, kind) }

// TakesSeveral reports whether there may be more than one target.
func (t Targets) TakesSeveral() bool { return t.count == oneOrMore }

// PrefersAlloc reports whether an allocation is in the state that the action is for.
func (t Targets) PrefersAlloc(a *cluster.Alloc) bool {
	if t.prefersAlloc == nil {
		return isMeantToRun(a)
	}
	return t.prefersAlloc(a)
}

func (t Targets) allowsCount(n int) bool {
	switch {
	case len(t.kinds) == 0:
		return n == 0
	case t.count == atMostOne:
		return n == 0 || n == 1
	case t.count == oneOrMore:
		return n >= 1
	}
	return n == 1
}

// usage reads "JOB|ALLOC", "NODE..." or "[NODE|JOB]".
func (t Targets) usage() string {
	placeholders := mapSlice(t.kinds, func(kind cluster.Kind) string { return targetKindOf(kind).placeholder })
	usage := strings.Join(placeholders, "|")
	switch t.count {
	case atMostOne:
		return "[" + usage + "]"
	case oneOrMore:
		return usage + "..."
	default:
		return usage
	}
}

func (t Targets) nouns() []string {
	return mapSlice(t.kinds, func(kind cluster.Kind) string { return targetKindOf(kind).noun })
}

// describe reads "one job or allocation" or "one or more nodes".
func (t Targets) describe() string {
	switch {
	case len(t.kinds) == 0:
		return "no target"
	case t.count == atMostOne:
		return "one " + strings.Join(t.nouns(), " or ") + " at most"
	case t.count == oneOrMore:
		return "one or more " + strings.Join(t.nouns(), "s or ") + "s"
	}
	return "one " + strings.Join(t.nouns(), " or ")
}
