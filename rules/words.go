package rules

import "drover/human"

// maxNamed is how many things of a kind an explanation names before it counts.
const maxNamed = 3

// listOf names the first few of n things, and counts the rest.
func listOf(n int, name func(i int) string) string {
	var names []string
	for i := range min(n, maxNamed) {
		names = append(names, name(i))
	}
	return human.List(names, n)
}
