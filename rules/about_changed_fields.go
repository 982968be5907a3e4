package rules

import (
	"cmp"
	"regexp"
	"slices"

	"drover/cluster"
	"drover/human"
)

// maxNamedFields is how many of a version's fields a finding names before it counts the rest.
const maxNamedFields = 4

// fieldKinds are the parts of a job, in the order of how often a change to one breaks it.
// A field is of the first kind that matches.
var fieldKinds = []*regexp.Regexp{
	regexp.MustCompile(`(^|\.)Config\.image$`),
	regexp.MustCompile(`(^|\.)(Config|Driver|User)($|\.)`),
	regexp.MustCompile(`(^|\.)Env\[`),
	regexp.MustCompile(`(^|\.)(Template|Artifact|Vault)($|\.)`),
	regexp.MustCompile(`(^|\.)(Resources|Count)($|\.)`),
	regexp.MustCompile(`(^|\.)(Constraint|Datacenters|NodePool|Volume|VolumeMount)($|\.)`),
	regexp.MustCompile(`(^|\.)(Network|Service)($|\.)`),
}

// metaField is a label. Most pipelines change one with every release.
var metaField = regexp.MustCompile(`(^|\.)Meta\[`)

// MostTellingFirst orders a version's changes for a list that may be cut. It takes one of
// each kind in turn, so that many variables do not hide a new limit. Meta comes last.
func MostTellingFirst(changes []cluster.FieldChange) []cluster.FieldChange {
	type rankedChange struct {
		change     cluster.FieldChange
		turn, kind int
	}
	ranked := make([]rankedChange, len(changes))
	countByKind := map[int]int{}
	for i, c := range changes {
		if metaField.MatchString(c.Field) {
			ranked[i] = rankedChange{change: c, turn: len(changes)}
			continue
		}
		kind := slices.IndexFunc(fieldKinds, func(kind *regexp.Regexp) bool { return kind.MatchString(c.Field) })
		if kind < 0 {
			kind = len(fieldKinds)
		}
		ranked[i] = rankedChange{change: c, turn: countByKind[kind], kind: kind}
		countByKind[kind]++
	}
	slices.SortStableFunc(ranked, func(a, b rankedChange) int { return cmp.Or(cmp.Compare(a.turn, b.turn), cmp.Compare(a.kind, b.kind)) })
	ordered := make([]cluster.FieldChange, len(ranked))
	for i, r := range ranked {
		ordered[i] = r.change
	}
	return ordered
}

// describeFieldChanges names each field once. Nomad shows an edited block, such as a
// constraint, as one that was deleted and one that was added.
func describeFieldChanges(changes []cluster.FieldChange) string {
	var texts []string
	seen := map[string]bool{}
	for _, c := range MostTellingFirst(changes) {
		text := human.Truncate(cmp.Or(c.ShortField, c.Field), maxValueLength)
		if c.Old != "" && c.New != "" {
			text += " from " + shortValue(c.Old) + " to " + shortValue(c.New)
		}
		if !seen[text] {
			seen[text] = true
			texts = append(texts, text)
		}
	}
	// To name one more field takes no more room than "and 1 more".
	if len(texts) <= maxNamedFields+1 {
		return human.List(texts, len(texts))
	}
	return human.List(texts[:maxNamedFields], len(texts))
}

// shortValue keeps the end of a long value, which is where an image has its tag.
func shortValue(value string) string {
	runes := []rune(value)
	if len(runes) <= maxValueLength {
		return value
	}
	return "..." + string(runes[len(runes)-maxValueLength:])
}
