package search

import "slices"

// Words is a query over lines of text, such as a log. It has the syntax of
// Query without the fields, since "status:500" is common in logs, and it never
// matches fuzzily. The zero value matches every line.
type Words struct{ query Query }

// ParseWords reads a query over text.
func ParseWords(text string) Words { return Words{query: parse(text, nil)} }

// Empty reports whether the query has no terms.
func (w Words) Empty() bool { return w.query.Empty() }

// Match reports whether a line, with the label in front of it, matches.
func (w Words) Match(label, line string) bool {
	matches := func(t term) bool {
		p := &t.patterns[0]
		isFound := p.isSubstringOf(line) || p.isSubstringOf(label)
		return isFound != t.isNegated
	}
	for _, clause := range w.query.clauses {
		if !slices.ContainsFunc(clause, matches) {
			return false
		}
	}
	return true
}

// Highlight lists the characters of every occurrence of every term, as rising
// byte offsets.
func (w Words) Highlight(line string) []int {
	var offsets []int
	for _, t := range slices.Concat(w.query.clauses...) {
		if t.isNegated {
			continue
		}
		p := &t.patterns[0]
		for found, ok := p.findSubstring(line, 0); ok; found, ok = p.findSubstring(line, found.end) {
			offsets = append(offsets, found.charOffsets(line)...)
		}
	}
	slices.Sort(offsets)
	return slices.Compact(offsets)
}
