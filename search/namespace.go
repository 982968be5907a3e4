package search

import "strings"

// qualifiedPattern is a pattern read as name@namespace. Either part may be empty.
type qualifiedPattern struct {
	name, namespace pattern
}

// splitAtNamespace returns nil for a pattern without an @. A job's ID or a sentence may
// hold one too, so the pattern is also matched whole.
func splitAtNamespace(p *pattern) *qualifiedPattern {
	at := strings.LastIndexByte(p.text, '@')
	if at < 0 {
		return nil
	}
	q := &qualifiedPattern{name: literalPattern(p.text[:at]), namespace: literalPattern(p.text[at+1:])}
	q.name.isExact = p.isExact
	q.name.isPrefix = p.isPrefix
	q.namespace.isSuffix = p.isSuffix
	return q
}

// scoreQualified ranks a namespace that is typed in full above one that only starts so.
func (m *matcher) scoreQualified(t *term, q *qualifiedPattern, row *Row) score {
	isInNamespace := row.Namespace != "" && (q.namespace.text == "" || q.namespace.isPrefixOf(row.Namespace))
	if !isInNamespace {
		return noMatch
	}
	var s score
	switch {
	case q.name.text == "":
		s = scoreLabel
	case t.field == Job:
		s = scoreFieldValue(&q.name, row.Job)
	default:
		s = scoreNameSubstring(&q.name, row)
		if s == noMatch && !t.isNegated && q.name.allowsFuzzy() {
			s = m.scoreFuzzyName(&q.name, row.Name)
		}
	}
	if s != noMatch && len(q.namespace.text) == len(row.Namespace) {
		s++
	}
	return s
}

// matchOffsets lists the characters that the pattern matches in a cell that shows a name,
// with or without its namespace.
func (q *qualifiedPattern) matchOffsets(termField Field, text string) []int {
	var offsets []int
	if at := strings.LastIndexByte(text, '@'); at >= 0 {
		end := at + 1 + prefixLen(text[at+1:], q.namespace.lower, true)
		offsets = byteRange{start: at, end: end}.charOffsets(text)
		text = text[:at]
	}
	if q.name.text == "" {
		return offsets
	}
	return append(offsets, q.name.matchOffsets(termField, Name, text)...)
}
