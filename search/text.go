package search

import "slices"

// Words is a query over lines of text, such as a log. It has the syntax of
// Query without the fields, since "status:500" is common in logs, and its terms
// match only unbroken. The zero value matches every line.
type Words struct{ query Query }

// ParseWords reads a query over text.
func ParseWords(text string) Words { return Words{parse(text, nil)} }

// Empty reports whether the query asks for nothing.
func (w Words) Empty() bool { return w.query.Empty() }

// Match reports whether a line, with the label in front of it, matches.
func (w Words) Match(label, line string) bool {
	for _, clause := range w.query.clauses {
		if !slices.ContainsFunc(clause, func(t term) bool { return t.not != (t.values[0].in(line) || t.values[0].in(label)) }) {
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
		p := &t.values[0]
		for at, ok := p.next(line, 0); ok && !t.not; at, ok = p.next(line, at.to) {
			offsets = append(offsets, at.offsets(line)...)
		}
	}
	slices.Sort(offsets)
	return slices.Compact(offsets)
}

func (p *pattern) in(s string) bool {
	_, ok := p.next(s, 0)
	return ok
}
