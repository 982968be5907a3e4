package search

import (
	"strings"

	"github.com/sahilm/fuzzy"

	"drover/human"
)

// score is how well something matches. Higher is better.
type score uint32

// What a term scores, by where it is found. A fuzzy match of a name scores
// between scoreFuzzy and scoreSubstring.
const (
	noMatch        score = 0
	scoreUnranked  score = 1 // a match that says nothing of rank, such as a state
	scoreFuzzyNode score = 1
	scoreLabel     score = 100 // the start of a status, a namespace or an ID
	scoreFuzzy     score = 200
	scoreCell      score = 950 // the start of a word in a note, a version or another cell
	scoreSubstring score = 1000
	scoreWordStart score = 1100
	scorePrefix    score = 1200
	scoreLaterPart score = 1300 // all of a later part of a dotted name, such as the group
	scoreFirstPart score = 1400 // all of a name, or of its first part
	scoreID        score = 1500
	// outsideNamePenalty ranks a match elsewhere under the same kind of match in the name.
	outsideNamePenalty score = 50
)

const (
	// minPrefixLen keeps "db" from matching one ID in 256, and "r" all that is running.
	minPrefixLen = 3
	// likelyIDLen is the length from which letters alone are more likely the start
	// of an ID than of a name.
	likelyIDLen = 5
	// shortIDLen is the length from which an ID names one object.
	shortIDLen = 8
)

func scoreIf(condition bool, s score) score {
	if condition {
		return s
	}
	return noMatch
}

// matcher scores rows against a query. Each goroutine needs its own.
type matcher struct {
	query Query
	// isRowRequested is set by scoreRow when a term names the row by its ID or its
	// status. Such a row is shown even if it is finished.
	isRowRequested bool
	// lastFuzzy caches each pattern's last fuzzy score, because neighbouring rows
	// mostly differ in their index alone.
	lastFuzzy map[*pattern]stemScore
}

type stemScore struct {
	stem  string
	score score
}

// scoreRow adds up the best score of each clause. The query must not be empty.
func (m *matcher) scoreRow(row *Row) score {
	m.isRowRequested = false
	var total score
	for _, clause := range m.query.clauses {
		best := noMatch
		for i := range clause {
			best = max(best, m.scoreTerm(&clause[i], row))
		}
		if best == noMatch {
			return noMatch
		}
		total += best
	}
	return total
}

func (m *matcher) scoreTerm(t *term, row *Row) score {
	if t.field == sinceField || t.field == untilField {
		return scoreIf(t.matchesTime(row.Time), scoreUnranked)
	}
	best := noMatch
	for i := range t.patterns {
		p := &t.patterns[i]
		best = max(best, m.scorePattern(t, p, row))
		if p.qualified != nil && (t.field == anyField || t.field == Job) {
			best = max(best, m.scoreQualified(t, p.qualified, row))
		}
	}
	if t.isNegated {
		return scoreIf(best == noMatch, scoreUnranked)
	}
	return best
}

func (m *matcher) scorePattern(t *term, p *pattern, row *Row) score {
	switch t.field {
	case stateField:
		return scoreIf(t.matchesStates(row.States), scoreUnranked)
	case Job:
		return scoreFieldValue(p, row.Job)
	case Namespace:
		return scoreFieldValue(p, row.Namespace)
	case Node:
		matchesID := len(p.text) >= minPrefixLen && p.isPrefixOf(row.NodeID)
		return max(scoreFieldValue(p, row.Node), scoreIf(matchesID, scoreLabel))
	case Status:
		return m.scoreStatusField(t, p, row)
	case ID:
		return m.scoreIDField(t, p, row)
	default:
		return m.scoreAnyField(t, p, row)
	}
}

func (m *matcher) scoreStatusField(t *term, p *pattern, row *Row) score {
	if !p.isPrefixOf(row.Status) {
		return scoreIf(p.isPrefixOf(row.SecondStatus), scoreUnranked)
	}
	if !t.isNegated {
		m.isRowRequested = true
	}
	return scoreUnranked
}

func (m *matcher) scoreIDField(t *term, p *pattern, row *Row) score {
	if !p.isPrefixOf(row.ID) {
		return noMatch
	}
	if len(p.text) >= shortIDLen && !t.isNegated {
		m.isRowRequested = true
	}
	if len(p.text) >= likelyIDLen || !p.ignoresCase || strings.ContainsAny(p.text, "0123456789") {
		return scoreID
	}
	return scoreLabel
}

func (m *matcher) scoreAnyField(t *term, p *pattern, row *Row) score {
	best := scoreNameSubstring(p, row)
	for _, text := range [...]string{row.Node, row.Prose[0], row.Prose[1], row.Prose[2]} {
		if best >= scoreLaterPart || text == "" {
			continue
		}
		if _, s := bestSubstring(p, text); s != noMatch {
			best = max(best, s-outsideNamePenalty)
		}
	}
	if best < scoreCell {
		_, isInCell := p.findWord(row.cells)
		best = max(best, scoreIf(isInCell, scoreCell))
	}
	if len(p.text) >= minPrefixLen {
		matchesLabel := p.isPrefixOf(row.Status) || p.isPrefixOf(row.SecondStatus) ||
			p.isPrefixOf(row.NodeID) || p.isPrefixOf(row.Namespace)
		best = max(best, m.scoreIDField(t, p, row), scoreIf(matchesLabel, scoreLabel))
	}
	beatsFuzzy := best >= scoreSubstring-outsideNamePenalty
	if beatsFuzzy || t.isNegated || !p.allowsFuzzy() {
		return best
	}
	matchesNode := p.index == "" && p.matchesFuzzily(withoutDomain(row.Node), nil)
	return max(best, m.scoreFuzzyName(p, row.Name), scoreIf(matchesNode, scoreFuzzyNode))
}

func scoreNameSubstring(p *pattern, row *Row) score {
	_, best := bestSubstring(p, row.Name)
	if best == noMatch && len(row.FullName) > len(row.Name) {
		_, best = bestSubstring(p, row.FullName)
	}
	return best
}

// withoutRunSuffix leaves out what Nomad generates in the name of a periodic or
// dispatched run, which has the letters of too many terms.
func withoutRunSuffix(name string) string {
	start, end := human.RunSuffix(name)
	return name[:start] + name[end:]
}

// withoutDomain leaves out a node's domain, which every node shares.
func withoutDomain(node string) string {
	host, _, _ := strings.Cut(node, ".")
	return host
}

func (m *matcher) scoreFuzzyName(p *pattern, name string) score {
	name = withoutRunSuffix(name)
	stem, index := cutIndex(name)
	if p.index != "" && !strings.HasPrefix(index, p.index) {
		return noMatch
	}
	if last := m.lastFuzzy[p]; last.stem == stem && last.score != noMatch {
		return last.score
	}
	if !p.matchesFuzzily(stem, nil) {
		// The last digits may be in the index: "web3" matches "web[3]".
		mayEndInIndex := p.index == "" && index != "" && isDigit(p.text[len(p.text)-1])
		return scoreIf(mayEndInIndex && p.matchesFuzzily(name, nil), scoreFuzzy)
	}
	s := rankFuzzyMatch(p.stem, stem)
	if m.lastFuzzy == nil {
		m.lastFuzzy = map[*pattern]stemScore{}
	}
	m.lastFuzzy[p] = stemScore{stem: stem, score: s}
	return s
}

// rankFuzzyMatch maps the fuzzy library's score to one between scoreFuzzy and
// scoreSubstring.
func rankFuzzyMatch(pattern, text string) score {
	const middle = 500
	const maxDistance = 250
	matches := fuzzy.FindNoSort(pattern, []string{text})
	if len(matches) == 0 {
		return middle
	}
	return score(middle + min(max(matches[0].Score, -maxDistance), maxDistance))
}

// bestSubstring finds the occurrence of the pattern that scores highest.
func bestSubstring(p *pattern, s string) (best byteRange, bestScore score) {
	for found, ok := p.findSubstring(s, 0); ok; found, ok = p.findSubstring(s, found.start+1) {
		if foundScore := scorePosition(s, found); foundScore > bestScore {
			best = found
			bestScore = foundScore
		}
	}
	return best, bestScore
}

// scorePosition scores a substring match by where in s it is.
func scorePosition(s string, found byteRange) score {
	endsPart := found.end == len(s) || s[found.end] == '.' || s[found.end] == '['
	switch {
	case found.start == 0 && endsPart:
		return scoreFirstPart
	case found.start == 0:
		return scorePrefix
	case endsPart && s[found.start-1] == '.':
		return scoreLaterPart
	case isWordStart(s, found.start):
		return scoreWordStart
	}
	return scoreSubstring
}

func scoreFieldValue(p *pattern, s string) score {
	if found, ok := p.findFieldValue(s); ok {
		return scorePosition(s, found)
	}
	return noMatch
}
