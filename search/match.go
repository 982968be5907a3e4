package search

import (
	"strings"

	"github.com/sahilm/fuzzy"
)

// Row is what a query sees of one row. Fill it with strings that exist already
// and leave out what the row lacks.
type Row struct {
	Name      string // matched fuzzily
	ID        string // matched by prefix only
	Job       string
	Namespace string
	Node      string
	NodeID    string
	Status    string
	Desired   string // a second status
	// Text is prose, such as a summary. Only whole terms match it, since a
	// sentence holds the letters of almost anything.
	Text [3]string
	Is   State
}

// What a term scores, by where it is found. A scattered match of a name scores
// between scoreScattered and scoreInside.
const (
	scoreScatteredNode uint32 = 1
	scoreLabel         uint32 = 100
	scoreScattered     uint32 = 200
	scoreInside        uint32 = 1000
	scoreWordStart     uint32 = 1100
	scorePrefix        uint32 = 1200
	scorePart          uint32 = 1300
	scoreWhole         uint32 = 1400
	scoreID            uint32 = 1500
	// belowName ranks a match elsewhere under the same kind of match in the name.
	belowName uint32 = 50
)

const (
	// minPrefix keeps "db" from matching one ID in 256, and "r" all that is running.
	minPrefix = 3
	// shortID is the length from which an ID names one object.
	shortID = 8
)

type matcher struct {
	query Query
	asked bool // a term named the current row by its ID or its status
	// Neighbouring rows mostly differ in their index alone, so each pattern's
	// last scattered score is kept.
	last map[*pattern]scored
}

type scored struct {
	stem  string
	score uint32
}

// match scores a row, with 0 for no match. The query must not be empty.
func (m *matcher) match(row *Row) (total uint32) {
	m.asked = false
	for _, clause := range m.query.clauses {
		var best uint32
		for i := range clause {
			best = max(best, m.term(&clause[i], row))
		}
		if best == 0 {
			return 0
		}
		total += best
	}
	return total
}

// term scores a row, with 0 for no match.
func (m *matcher) term(t *term, row *Row) uint32 {
	var best uint32
	for i := range t.values {
		best = max(best, m.value(t, &t.values[i], row))
	}
	if t.not {
		return when(best == 0, 1)
	}
	return best
}

func (m *matcher) value(t *term, p *pattern, row *Row) uint32 {
	switch t.field {
	case state:
		return when(t.holdsFor(row.Is), 1)
	case Job:
		return wordScore(p, row.Job)
	case Namespace:
		return wordScore(p, row.Namespace)
	case Node:
		return max(wordScore(p, row.Node), when(len(p.text) >= minPrefix && p.prefixOf(row.NodeID), scoreLabel))
	case Status:
		found := p.prefixOf(row.Status)
		m.asked = m.asked || found && !t.not
		return when(found || p.prefixOf(row.Desired), 1)
	case ID:
		return m.id(t, p, row)
	default:
		return m.anywhere(t, p, row)
	}
}

func (m *matcher) id(t *term, p *pattern, row *Row) uint32 {
	if !p.prefixOf(row.ID) {
		return 0
	}
	m.asked = m.asked || len(p.text) >= shortID && !t.not
	// A few letters are more likely the start of a name than of an ID.
	return max(scoreLabel, when(len(p.text) > minPrefix+1 || !p.fold || strings.ContainsAny(p.text, "0123456789"), scoreID))
}

func (m *matcher) anywhere(t *term, p *pattern, row *Row) uint32 {
	best := wholeScore(p, row.Name)
	for _, s := range [...]string{row.Node, row.Text[0], row.Text[1], row.Text[2]} {
		if best < scorePart && s != "" {
			best = max(best, max(wholeScore(p, s), belowName)-belowName)
		}
	}
	if len(p.text) >= minPrefix {
		label := p.prefixOf(row.Status) || p.prefixOf(row.Desired) || p.prefixOf(row.NodeID) || p.prefixOf(row.Namespace)
		best = max(best, m.id(t, p, row), when(label, scoreLabel))
	}
	if best >= scoreInside-belowName || t.not || !p.loose() {
		return best
	}
	return max(best, m.scattered(p, row.Name), when(p.index == "" && p.scattered(host(row.Node), nil), scoreScatteredNode))
}

// host leaves out a node's domain, which every node shares.
func host(node string) string {
	name, _, _ := strings.Cut(node, ".")
	return name
}

func (m *matcher) scattered(p *pattern, name string) uint32 {
	stem, index := cutIndex(name)
	if p.index != "" && !strings.HasPrefix(index, p.index) {
		return 0
	}
	if last := m.last[p]; last.stem == stem && last.score > 0 {
		return last.score
	}
	if !p.scattered(stem, nil) {
		// The index may supply the end, as in "web3".
		return when(p.index == "" && index != "" && isDigit(p.text[len(p.text)-1]) && p.scattered(name, nil), scoreScattered)
	}
	const middle, reach = 500, 250
	score := uint32(middle)
	if found := fuzzy.FindNoSort(p.stem, []string{stem}); len(found) > 0 {
		score = uint32(middle + min(max(found[0].Score, -reach), reach)) //nolint:gosec // clamped to a positive range
	}
	if m.last == nil {
		m.last = map[*pattern]scored{}
	}
	m.last[p] = scored{stem, score}
	return score
}

// wholeScore rates the best place where the pattern occurs unbroken.
func wholeScore(p *pattern, s string) uint32 {
	_, score := bestSpan(p, s)
	return score
}

func bestSpan(p *pattern, s string) (best span, top uint32) {
	for at, ok := p.next(s, 0); ok; at, ok = p.next(s, at.from+1) {
		if score := spanScore(s, at); score > top {
			best, top = at, score
		}
	}
	return best, top
}

func spanScore(s string, at span) uint32 {
	endsPart := at.to == len(s) || s[at.to] == '.' || s[at.to] == '['
	switch {
	case at.from == 0 && endsPart:
		return scoreWhole
	case at.from == 0:
		return scorePrefix
	case endsPart && s[at.from-1] == '.':
		return scorePart
	case startsWord(s, at.from):
		return scoreWordStart
	}
	return scoreInside
}

func wordScore(p *pattern, s string) uint32 {
	if at, ok := p.word(s); ok {
		return spanScore(s, at)
	}
	return 0
}

func when(condition bool, score uint32) uint32 {
	if condition {
		return score
	}
	return 0
}
