package rules

import (
	"cmp"
	"strconv"
	"strings"

	"drover/cluster"
)

// allocName is an allocation's name, with its namespace unless that is the
// default one.
func allocName(a *cluster.Alloc) string {
	return cluster.JobKey{Namespace: a.Namespace, ID: a.Name}.String()
}

// nodeName is the name of an allocation's node.
func nodeName(a *cluster.Alloc) string { return cmp.Or(a.NodeName, cluster.ShortID(a.NodeID)) }

// listOf names the first few of n things, and counts the rest.
func listOf(n int, name func(i int) string) string {
	var names []string
	for i := range min(n, maxNamed) {
		names = append(names, name(i))
	}
	if n > maxNamed {
		names = append(names, strconv.Itoa(n-maxNamed)+" more")
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}

func verb(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// clip shortens other people's text to at most n characters.
func clip(text string, n int) string {
	text = strings.TrimSpace(text)
	if len(text) <= n {
		return text
	}
	if runes := []rune(text); len(runes) > n {
		return string(runes[:n-3]) + "..."
	}
	return text
}
