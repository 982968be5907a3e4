package actions

import (
	"fmt"
	"slices"
	"strings"

	"drover/cluster"
)

// minIDPrefix is the shortest ID prefix that names a target. Anything shorter is
// too likely a mistyped name: c3 is also the start of one ID in 256.
const minIDPrefix = 4

// maxMatchesShown bounds the matches that an error prints.
const maxMatchesShown = 20

// NameError is a name that matches nothing, or more than one thing.
type NameError struct {
	Problem string
	Matches []string // each begins with what to type for it
}

func (e *NameError) Error() string {
	lines := append([]string{e.Problem}, e.Matches[:min(len(e.Matches), maxMatchesShown)]...)
	if more := len(e.Matches) - maxMatchesShown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n  ")
}

// nameMatch is one thing that a typed name may stand for.
type nameMatch struct {
	subject     cluster.Subject
	description string // begins with what to type for it
}

// Find resolves a typed name: a node's name or ID prefix in any case, a job's
// ID, or an allocation's ID prefix or name, in full or as it is shown. Its error is a [*NameError].
func (t Targets) Find(snap *cluster.Snapshot, typed string) (cluster.Subject, error) {
	var matches []nameMatch
	for _, kind := range t.kinds {
		matches = append(matches, targetKindOf(kind).match(t, snap, typed)...)
	}
	switch len(matches) {
	case 0:
		return cluster.Subject{}, &NameError{Problem: t.explainNoMatch(snap, typed)}
	case 1:
		return matches[0].subject, nil
	}
	return cluster.Subject{}, &NameError{
		Problem: cluster.ShellQuote(typed) + " is ambiguous; name one of these:",
		Matches: mapSlice(matches, func(m nameMatch) string { return m.description }),
	}
}

func (t Targets) explainNoMatch(snap *cluster.Snapshot, typed string) string {
	problem := fmt.Sprintf("no %s matches %s", strings.Join(t.nouns(), " or "), cluster.ShellQuote(typed))
	isNamespaced := t.Takes(cluster.KindJob) || t.Takes(cluster.KindAlloc)
	if snap.Scope != "" && isNamespaced {
		problem += " in namespace " + cluster.Clean(snap.Scope)
	}
	isHex := typed != "" && strings.Trim(strings.ToLower(typed), "0123456789abcdef") == ""
	if isHex && len(typed) < minIDPrefix {
		problem += fmt.Sprintf(" (an ID prefix needs %d characters)", minIDPrefix)
	}
	if hidden := snap.HiddenByACL(); len(hidden) > 0 {
		problem += "; drover cannot see " + cluster.Clean(strings.Join(hidden, " or "))
	}
	return problem
}

func hasIDPrefix(id, typed string) bool {
	return len(typed) >= minIDPrefix && len(typed) <= len(id) && strings.EqualFold(id[:len(typed)], typed)
}

// matchesName reports whether typed is a name, bare or as name@namespace. It
// compares and never splits, because a job's ID may itself hold an @. A
// namespace that is spelled out overrides the scope.
func matchesName(snap *cluster.Snapshot, typed, name, namespace string) bool {
	rest, ok := strings.CutPrefix(typed, name)
	return ok && (rest == "" && snap.InScope(namespace) || rest == "@"+namespace)
}

// matchNodes does not prefer a ready node to a dead one of the same name: a
// drain is meant for the one and a purge for the other, and a wait on the
// wrong one would vouch for a machine that nobody has heard from.
func (Targets) matchNodes(snap *cluster.Snapshot, typed string) []nameMatch {
	var nodes []*cluster.Node
	for _, n := range snap.Nodes() {
		if strings.EqualFold(n.ID, typed) {
			nodes = []*cluster.Node{n}
			break
		}
		if strings.EqualFold(n.Name, typed) || hasIDPrefix(n.ID, typed) {
			nodes = append(nodes, n)
		}
	}
	return mapSlice(nodes, func(n *cluster.Node) nameMatch {
		return nameMatch{subject: n.Subject(), description: cleanf("%s  node %s, %s", n.ID, n.Name, n.Status)}
	})
}

func (Targets) matchJobs(snap *cluster.Snapshot, typed string) []nameMatch {
	jobs := filter(snap.Jobs(), func(j *cluster.Job) bool { return matchesName(snap, typed, j.ID, j.Namespace) })
	return mapSlice(jobs, func(j *cluster.Job) nameMatch {
		fullName := cluster.ShellQuote(j.ID + "@" + j.Namespace)
		return nameMatch{subject: j.Key().Subject(), description: cleanf("%s  %s job, %s", fullName, j.Type, j.Status)}
	})
}

func (t Targets) matchAllocs(snap *cluster.Snapshot, typed string) []nameMatch {
	var allocs []*cluster.Alloc
	sameName := map[cluster.JobKey][]*cluster.Alloc{}
	for a := range snap.Allocs() {
		switch {
		case hasIDPrefix(a.ID, typed) && snap.InScope(a.Namespace):
			allocs = append(allocs, a)
		case matchesName(snap, typed, a.Name, a.Namespace) || matchesName(snap, typed, a.ShownName(), a.Namespace):
			sameName[a.JobKey()] = append(sameName[a.JobKey()], a)
		}
	}
	// A name outlives its allocations, so it means the one that fits the
	// command. The choice is made within a job, never between namespaces.
	for _, ofOneJob := range sameName {
		allocs = append(allocs, t.mostSuitable(ofOneJob)...)
	}
	slices.SortFunc(allocs, func(x, y *cluster.Alloc) int { return strings.Compare(x.ID, y.ID) })
	return mapSlice(allocs, func(a *cluster.Alloc) nameMatch {
		description := cleanf("%s  allocation %s on %s, %s/%s", a.ID, allocName(a), a.NodeName, a.DesiredStatus, a.ClientStatus)
		return nameMatch{subject: a.Subject(), description: description}
	})
}

// mostSuitable keeps the preferred allocations, or else those that are not
// terminal, or else all.
func (t Targets) mostSuitable(allocs []*cluster.Alloc) []*cluster.Alloc {
	if preferred := filter(allocs, t.PrefersAlloc); len(preferred) > 0 {
		return preferred
	}
	if live := filter(allocs, isNotTerminal); len(live) > 0 {
		return live
	}
	return allocs
}
