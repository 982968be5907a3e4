package search

import "slices"

// TextQuery is a query over lines of text, such as a log. It has the syntax of
// Query without the fields, since "status:500" is common in logs, and it never
// matches fuzzily. The zero value matches every line.
type TextQuery struct{ query Query }

// ParseTextQuery reads a query over text.
func ParseTextQuery(text string) TextQuery { return TextQuery{query: parse(text, nil)} }

// IsEmpty reports whether the query has no terms.
func (w TextQuery) IsEmpty() bool { return w.query.IsEmpty() }

// Matches reports whether a line, with the label in front of it, matches.
func (w TextQuery) Matches(label, line string) bool {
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
func (w TextQuery) Highlight(line string) []int {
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
