package actions

import (
	"fmt"

	"drover/cluster"
	"drover/human"
)

// cleanf formats text that may hold names from the cluster, and makes it safe to print.
func cleanf(format string, args ...any) string { return cluster.Clean(fmt.Sprintf(format, args...)) }

// shortList joins up to six names as a sentence does. Of more, it gives five
// and counts the rest.
func shortList(names []string) string {
	const maxShown = 5
	if len(names) > maxShown+1 {
		return human.List(names[:maxShown], len(names))
	}
	return human.List(names, len(names))
}

// groupName reads "web.app@prod".
func groupName(a *cluster.Alloc) string { return a.JobKey().GroupName(a.Group) }

// allocName reads "web.app[0]@prod".
func allocName(a *cluster.Alloc) string { return a.QualifiedName() }

func listAllocs(allocs []*cluster.Alloc) string { return shortList(mapSlice(allocs, allocName)) }

// nameOrCountAllocs names a single allocation, and counts several.
func nameOrCountAllocs(allocs []*cluster.Alloc) string {
	if len(allocs) == 1 {
		return Target(allocs[0].Subject()).String()
	}
	return human.Count(len(allocs), "allocation")
}

func listNodes(nodes []*cluster.Node) string {
	return shortList(mapSlice(nodes, func(n *cluster.Node) string { return n.Name }))
}

// describePlacementFailure gives the scheduler's own reasons for placing nothing.
func describePlacementFailure(f cluster.PlacementFailure) string {
	var reasons []string
	for _, t := range f.Exhausted {
		reasons = append(reasons, "too little "+t.Name+" on "+human.Count(t.Nodes, "node"))
	}
	for _, t := range f.Filtered {
		reasons = append(reasons, t.Name+" rules out "+human.Count(t.Nodes, "node"))
	}
	for _, quota := range f.Quotas {
		reasons = append(reasons, "its quota is used up ("+quota+")")
	}
	if len(reasons) == 0 {
		return "no other node can take it"
	}
	return shortList(reasons)
}

// troubleSuffix quotes the newest task event that tells of trouble, as
// " (task main: Exit Code: 1)". It is empty if there is none.
func troubleSuffix(a *cluster.Alloc) string {
	var newest cluster.TaskEvent
	suffix := ""
	for _, t := range a.Tasks {
		for i, e := range t.Events {
			_, isFailure := t.FailureAt(i)
			if (isFailure || e.Type == cluster.TaskTemplate) && e.Time.After(newest.Time) {
				newest = e
				suffix = " (task " + t.Name + ": " + e.Message + ")"
			}
		}
	}
	return suffix
}
