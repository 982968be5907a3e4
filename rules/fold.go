package rules

import (
	"cmp"
	"slices"

	"drover/human"
)

// fold puts each finding in the Related of its root cause, and returns the root
// causes, the worst first.
func fold(findings []*Finding) []*Finding {
	forest := newCauseForest(findings)
	rows := make([]*Finding, 0, len(findings))
	for i, f := range findings {
		row := findings[forest.root(i)]
		if row == f {
			rows = append(rows, f)
			continue
		}
		row.Related = append(row.Related, f)
		row.Severity = max(row.Severity, f.ownSeverity)
		row.harm = max(row.harm, f.harm)
		row.harmSince = earlier(row.harmSince, f.harmSince)
		row.IsWithinWait = row.IsWithinWait && row.Severity == Info
	}
	for _, row := range rows {
		slices.SortFunc(row.Related, compareWorstFirst)
	}
	slices.SortFunc(rows, compareRows)
	return rows
}

// compareRows orders rows of equal harm by when it began, so that a row keeps its place
// when another rule comes to explain it.
func compareRows(a, b *Finding) int {
	if a.Severity == b.Severity && a.harm == b.harm && !a.harmSince.Equal(b.harmSince) {
		return a.harmSince.Compare(b.harmSince)
	}
	return compareWorstFirst(a, b)
}

// causeForest has, for each finding in a list, the index of its cause. A root
// cause has its own index.
type causeForest []int

func newCauseForest(findings []*Finding) causeForest {
	indexByID := make(map[string]int, len(findings))
	forest := make(causeForest, len(findings))
	for i, f := range findings {
		indexByID[f.ID] = i
		forest[i] = i
	}
	for i, f := range findings {
		for _, id := range f.causeIDs {
			// Two findings may each explain the other: the first link wins.
			if cause, ok := indexByID[id]; ok && forest.root(cause) != i {
				forest[i] = cause
				break
			}
		}
	}
	return forest
}

// root finds a finding's root cause, and shortens the path to it on the way.
func (forest causeForest) root(i int) int {
	for forest[i] != i {
		forest[i] = forest[forest[i]]
		i = forest[i]
	}
	return i
}

func compareWorstFirst(a, b *Finding) int {
	switch {
	case a.Severity != b.Severity:
		return cmp.Compare(b.Severity, a.Severity)
	case a.harm != b.harm:
		return cmp.Compare(b.harm, a.harm)
	case a.priority != b.priority:
		return cmp.Compare(a.priority, b.priority)
	case !a.Since.Equal(b.Since):
		return a.Since.Compare(b.Since)
	}
	return cmp.Or(human.CompareNames(a.Subject.Name, b.Subject.Name), cmp.Compare(a.ID, b.ID))
}
