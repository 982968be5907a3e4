package actions

import (
	"fmt"
	"slices"
	"strings"

	"drover/cluster"
)

// minPrefix is the shortest ID prefix that names a target. Anything shorter is
// too likely a mistyped name: c3 is also the start of one ID in 256.
const minPrefix = 4

// maxMatches bounds the matches that an error prints.
const maxMatches = 20

// NameError is a name that matches nothing, or more than one thing.
type NameError struct {
	Problem string
	Matches []string // each begins with what to type for it
}

func (e *NameError) Error() string {
	lines := append([]string{e.Problem}, e.Matches[:min(len(e.Matches), maxMatches)]...)
	if more := len(e.Matches) - maxMatches; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n  ")
}

// Subject is what a typed name stands for. One field is set.
type Subject struct {
	Node  *cluster.Node
	Job   *cluster.Job
	Alloc *cluster.Alloc
}

// FindNode resolves a node's name or ID prefix, in any case.
func FindNode(snap *cluster.Snapshot, typed string) (*cluster.Node, error) {
	found, err := only(snap, "node", typed, matchNodes(snap, typed))
	return found.Node, err
}

// FindStopping resolves an allocation's ID prefix or name. Of the allocations
// that share a name, it takes those that are stopping if there are any.
func FindStopping(snap *cluster.Snapshot, typed string) (*cluster.Alloc, error) {
	found, err := only(snap, "allocation", typed, matchAllocs(snap, typed, (*cluster.Alloc).Stopping))
	return found.Alloc, err
}

// FindJobOrAlloc resolves a job's ID, or an allocation's ID prefix or name. Of
// the allocations that share a name, it takes those that are meant to run.
func FindJobOrAlloc(snap *cluster.Snapshot, typed string) (Subject, error) {
	current := func(a *cluster.Alloc) bool { return !a.MeantToStop() && !a.Terminal() }
	return only(snap, "job or allocation", typed, slices.Concat(matchJobs(snap, typed), matchAllocs(snap, typed, current)))
}

// FindNodeOrJob resolves a node's name or ID prefix, or a job's ID.
func FindNodeOrJob(snap *cluster.Snapshot, typed string) (Subject, error) {
	return only(snap, "node or job", typed, slices.Concat(matchNodes(snap, typed), matchJobs(snap, typed)))
}

func only(snap *cluster.Snapshot, noun, typed string, matches []Subject) (Subject, error) {
	shown := cluster.ShellQuote(typed)
	switch len(matches) {
	case 1:
		return matches[0], nil
	case 0:
		problem := fmt.Sprintf("no %s matches %s", noun, shown)
		if snap.Scope != "" && noun != "node" {
			problem += " in namespace " + cluster.Clean(snap.Scope)
		}
		if typed != "" && len(typed) < minPrefix && strings.Trim(strings.ToLower(typed), "0123456789abcdef") == "" {
			problem += fmt.Sprintf(" (an ID prefix needs %d characters)", minPrefix)
		}
		if hidden := snap.Hidden(); len(hidden) > 0 {
			problem += "; drover cannot see " + cluster.Clean(strings.Join(hidden, " or "))
		}
		return Subject{}, &NameError{Problem: problem}
	}
	err := &NameError{Problem: fmt.Sprintf("%s is ambiguous; name one of these:", shown)}
	for _, m := range matches {
		err.Matches = append(err.Matches, m.describe())
	}
	return Subject{}, err
}

func (s Subject) describe() string {
	switch {
	case s.Node != nil:
		return cluster.Clean(fmt.Sprintf("%s  node %s, %s", s.Node.ID, s.Node.Name, s.Node.Status))
	case s.Job != nil:
		return cluster.Clean(fmt.Sprintf("%s  %s job, %s", cluster.ShellQuote(s.Job.ID+"@"+s.Job.Namespace), s.Job.Type, s.Job.Status))
	}
	a := s.Alloc
	return cluster.Clean(fmt.Sprintf("%s  allocation %s on %s, %s/%s", a.ID, cluster.Qualify(a.Name, a.Namespace), a.NodeName, a.Desired, a.Client))
}

func hasIDPrefix(id, typed string) bool {
	return len(typed) >= minPrefix && len(typed) <= len(id) && strings.EqualFold(id[:len(typed)], typed)
}

// matchNodes does not prefer a ready node to a dead one of the same name: a
// drain is meant for the one and a purge for the other, and a wait on the
// wrong one would vouch for a machine that nobody has heard from.
func matchNodes(snap *cluster.Snapshot, typed string) []Subject {
	var matches []Subject
	for _, n := range snap.Nodes() {
		if strings.EqualFold(n.ID, typed) {
			return []Subject{{Node: n}}
		}
		if strings.EqualFold(n.Name, typed) || hasIDPrefix(n.ID, typed) {
			matches = append(matches, Subject{Node: n})
		}
	}
	return matches
}

// named reports whether typed is a name, bare or as name@namespace. It compares
// and never splits, because a job's ID may itself hold an @. A namespace that
// is spelled out overrides the scope.
func named(snap *cluster.Snapshot, typed, name, namespace string) bool {
	rest, ok := strings.CutPrefix(typed, name)
	return ok && (rest == "" && snap.InScope(namespace) || rest == "@"+namespace)
}

func matchJobs(snap *cluster.Snapshot, typed string) []Subject {
	var matches []Subject
	for _, j := range snap.Jobs() {
		if named(snap, typed, j.ID, j.Namespace) {
			matches = append(matches, Subject{Job: j})
		}
	}
	return matches
}

func matchAllocs(snap *cluster.Snapshot, typed string, preferred func(*cluster.Alloc) bool) []Subject {
	var matches []Subject
	byName := map[cluster.JobKey][]Subject{}
	for a := range snap.Allocs() {
		switch {
		case hasIDPrefix(a.ID, typed) && snap.InScope(a.Namespace):
			matches = append(matches, Subject{Alloc: a})
		case named(snap, typed, a.Name, a.Namespace):
			byName[a.Job()] = append(byName[a.Job()], Subject{Alloc: a})
		}
	}
	// A name outlives its allocations, so it means the one that fits the
	// command. The choice is made within a job, never between namespaces.
	for _, namesakes := range byName {
		matches = append(matches, narrow(namesakes, preferred, func(a *cluster.Alloc) bool { return !a.Terminal() })...)
	}
	slices.SortFunc(matches, func(x, y Subject) int { return strings.Compare(x.Alloc.ID, y.Alloc.ID) })
	return matches
}

// narrow keeps the allocations that pass the first test that any of them pass.
func narrow(allocs []Subject, tests ...func(*cluster.Alloc) bool) []Subject {
	for _, test := range tests {
		if kept := slices.DeleteFunc(slices.Clone(allocs), func(s Subject) bool { return !test(s.Alloc) }); len(kept) > 0 {
			return kept
		}
	}
	return allocs
}
