package search

import (
	"slices"
	"unicode/utf8"
)

// sketch is enough about a row to rule it out for most queries.
type sketch struct {
	name     letters
	others   letters // of the other parts that a term may match anywhere
	openings letters // of the starts of the parts that it matches by prefix
	is       State
}

// letters is a set of characters, without regard to case. Some share a bit.
type letters uint64

// foreign stands for everything outside ASCII, where case is not so simple.
const foreign letters = 1 << 63

var letterBits = func() (bits [256]letters) {
	for c := range bits {
		switch small := lower(rune(c)); {
		case c >= utf8.RuneSelf:
			bits[c] = foreign
		case 'a' <= small && small <= 'z':
			bits[c] = 1 << (small - 'a')
		case '0' <= small && small <= '9':
			bits[c] = 1 << (26 + small - '0')
		default:
			bits[c] = 1 << (36 + small%27)
		}
	}
	return bits
}()

func lettersOf(s string) (set letters) {
	for i := range len(s) {
		set |= letterBits[s[i]]
	}
	return set
}

func openingOf(s string) letters { return lettersOf(s[:min(len(s), minPrefix)]) }

func (l letters) hold(wanted letters) bool { return l&foreign != 0 || wanted&^l == 0 }

func sketchOf(row *Row) sketch {
	return sketch{
		name:     lettersOf(row.Name),
		others:   lettersOf(row.Node) | lettersOf(row.Text[0]) | lettersOf(row.Text[1]) | lettersOf(row.Text[2]),
		openings: openingOf(row.ID) | openingOf(row.Status) | openingOf(row.Desired) | openingOf(row.NodeID) | openingOf(row.Namespace),
		is:       row.Is,
	}
}

// allows reports whether a row may match. The answer is certain when it is no,
// and when the query asks only for states.
func (q *Query) allows(s *sketch) bool {
	for _, clause := range q.clauses {
		if !slices.ContainsFunc(clause, func(t term) bool { return t.allows(s) }) {
			return false
		}
	}
	return true
}

func (t *term) allows(s *sketch) bool {
	switch {
	case t.field == state:
		return t.not != t.holdsFor(s.is)
	case t.field != anywhere || t.not:
		return true
	}
	p := &t.values[0]
	return s.name.hold(p.letters) || s.others.hold(p.letters) || len(p.text) >= minPrefix && s.openings.hold(p.opening)
}

func (t *term) holdsFor(is State) bool { return t.states&(is|everything) != 0 }
