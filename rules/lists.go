package rules

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"drover/human"
)

// maxNamed is how many things of a kind an explanation names before it counts the rest.
const maxNamed = 3

// firstFew is the items that an explanation names.
func firstFew[T any](items []T) []T { return items[:min(len(items), maxNamed)] }

// listText names the first few, and counts the rest: "a, b, c and 4 more".
func listText(names []string) string { return human.List(firstFew(names), len(names)) }

// listTextFunc is listText for items whose names a function gives.
func listTextFunc[T any](items []T, name func(T) string) string {
	names := make([]string, 0, maxNamed)
	for _, item := range firstFew(items) {
		names = append(names, name(item))
	}
	return human.List(names, len(items))
}

// namesByCount orders names by their counts, the greatest first.
func namesByCount(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
}

// topCountsText lists the names with the greatest counts: "web (40) and db (2)".
func topCountsText(counts map[string]int) string {
	return listTextFunc(namesByCount(counts), func(name string) string {
		return name + " (" + strconv.Itoa(counts[name]) + ")"
	})
}
