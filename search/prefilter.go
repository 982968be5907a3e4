package search

import (
	"slices"
	"unicode/utf8"
)

// rowSummary is which characters and states a row has. That is enough to rule
// the row out for most queries without reading its record.
type rowSummary struct {
	nameChars   charSet
	textChars   charSet // of the node, the prose and the cells
	prefixChars charSet // of the first bytes of the fields that are matched by prefix
	states      State
	isVolatile  bool
	hasCells    bool
	cells       string // valid if hasCells
}

// setCells adds the text of the row's cells, which is kept because it is costly to make.
func (s *rowSummary) setCells(text string) {
	s.hasCells = true
	s.cells = text
	s.textChars |= charsOf(text)
}

func summarize(row *Row) rowSummary {
	summary := rowSummary{
		nameChars:  charsOf(row.Name),
		textChars:  charsOf(row.Node),
		states:     row.States,
		isVolatile: row.IsVolatile,
	}
	if len(row.FullName) > len(row.Name) {
		summary.nameChars |= charsOf(row.FullName)
	}
	for _, text := range &row.Prose {
		summary.textChars |= charsOf(text)
	}
	for _, text := range [...]string{row.ID, row.Status, row.SecondStatus, row.NodeID, row.Namespace} {
		summary.prefixChars |= prefixCharsOf(text)
	}
	return summary
}

// mayMatch reports whether a row may match. The answer is certain when it is no,
// and when the query has only "is:" terms.
func (q *Query) mayMatch(summary *rowSummary) bool {
	for _, clause := range q.clauses {
		if !slices.ContainsFunc(clause, func(t term) bool { return t.mayMatch(summary) }) {
			return false
		}
	}
	return true
}

func (t *term) mayMatch(summary *rowSummary) bool {
	switch {
	case t.field == stateField:
		return t.matchesStates(summary.states) != t.isNegated
	case t.field != anyField || t.isNegated:
		return true
	}
	p := &t.patterns[0]
	return summary.nameChars.mayContain(p.chars) ||
		p.qualified != nil && summary.nameChars.mayContain(p.qualified.name.chars) ||
		summary.textChars.mayContain(p.chars) ||
		len(p.text) >= minPrefixLen && summary.prefixChars.mayContain(p.prefixChars)
}

// charSet is a set of characters, without regard to case. Each ASCII letter and
// digit has a bit of its own, and other characters share bits.
type charSet uint64

const (
	firstDigitBit  = 26
	firstSymbolBit = 36
	symbolBitCount = 27
	// nonASCII stands for every character outside ASCII. A set that has it rules
	// nothing out, since some of those are capitals of ASCII letters.
	nonASCII charSet = 1 << 63
)

var charSetOfByte = func() (sets [256]charSet) {
	for c := range sets {
		lower := toLower(rune(c))
		switch {
		case c >= utf8.RuneSelf:
			sets[c] = nonASCII
		case 'a' <= lower && lower <= 'z':
			sets[c] = 1 << (lower - 'a')
		case '0' <= lower && lower <= '9':
			sets[c] = 1 << (firstDigitBit + lower - '0')
		default:
			sets[c] = 1 << (firstSymbolBit + lower%symbolBitCount)
		}
	}
	return sets
}()

func charsOf(s string) charSet {
	var set charSet
	for i := range len(s) {
		set |= charSetOfByte[s[i]]
	}
	return set
}

func prefixCharsOf(s string) charSet { return charsOf(s[:min(len(s), minPrefixLen)]) }

func (s charSet) mayContain(wanted charSet) bool { return s&nonASCII != 0 || wanted&^s == 0 }
