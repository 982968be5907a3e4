// Package search parses what an operator types after "/", and matches and
// ranks rows against it.
//
// The syntax follows fzf: every term must match, a term with a capital is
// case-sensitive, and 'exact, ^prefix, suffix$, !not and a | b mean what they
// do there. Fields (node:c1, status:failed,lost, is:mismatch) look in one place.
package search

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// Query is a parsed search. The zero value matches every row.
type Query struct {
	text             string
	clauses          [][]term // every clause must match; one of its terms is enough
	hint             string
	includesFinished bool      // it has is:finished or is:all
	hasTextTerms     bool      // some term is not an "is:" term
	keepsOrder       bool      // the rows are not ranked
	now, latest      time.Time // zero for rows that have no time
}

// term is one word of a query.
type term struct {
	field     Field
	isNegated bool
	patterns  []pattern // the values between commas; one match is enough
	states    State     // what an "is:" term asks for
	time      time.Time // of a "since:" or "until:" term; zero if it is none
}

// Parse reads a query. It accepts any text, since most of what it sees is half
// typed; Hint explains what it did not understand.
func Parse(text string) Query { return parse(text, fieldsByName) }

func parse(text string, fields map[string]Field) Query {
	q := Query{text: text}
	q.parseWords(fields)
	return q
}

func (q *Query) parseWords(fields map[string]Field) {
	isAlternative := false // a "|" came between the last term and the next
	for _, word := range splitWords(q.text) {
		if word == "|" {
			isAlternative = len(q.clauses) > 0
			continue
		}
		t, ok := q.parseTerm(word, fields)
		if !ok {
			continue
		}
		if isAlternative {
			last := len(q.clauses) - 1
			q.clauses[last] = append(q.clauses[last], t)
		} else {
			q.clauses = append(q.clauses, []term{t})
		}
		isAlternative = false
		if t.field != stateField {
			q.hasTextTerms = true
		}
	}
}

// IsEmpty reports whether the query has no terms.
func (q Query) IsEmpty() bool { return len(q.clauses) == 0 }

// HasTextTerms reports whether the query looks at the text of rows, and not only at their states.
func (q Query) HasTextTerms() bool { return q.hasTextTerms }

// SyntaxHint says what is probably wrong with the query, or is empty. It quotes the
// query as typed.
func (q Query) SyntaxHint() string { return q.hint }

// splitWords splits at white space, except at a space after a backslash.
func splitWords(text string) []string {
	const escapedSpace = "\x00"
	text = strings.ToValidUTF8(text, " ")
	text = strings.NewReplacer(escapedSpace, " ", `\ `, escapedSpace).Replace(text)
	words := strings.Fields(text)
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, escapedSpace, " ")
	}
	return words
}

// parseTerm returns false for a term that has no value yet, such as "node:".
func (q *Query) parseTerm(word string, fields map[string]Field) (t term, ok bool) {
	word, t.isNegated = strings.CutPrefix(word, "!")
	values := []string{word}
	if name, value, hasColon := strings.Cut(word, ":"); hasColon {
		if _, isTime := timeFieldsByName[strings.ToLower(name)]; isTime && fields != nil {
			return q.parseTimeTerm(t, name, value)
		}
		if field, isKnown := fields[strings.ToLower(name)]; isKnown {
			t.field = field
			values = strings.Split(value, ",")
		} else if looksLikeFieldName(name) {
			q.hint = "no field " + name + ": (use node: job: ns: status: id: is:)"
		}
	}
	for _, value := range values {
		if p := newPattern(value); p.text != "" {
			t.patterns = append(t.patterns, p)
		}
	}
	if t.field == stateField {
		q.parseStates(&t)
	}
	return t, len(t.patterns) > 0
}

func looksLikeFieldName(s string) bool {
	return s != "" && strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz") == ""
}

// parseStates sets the states of an "is:" term. A prefix of a name is enough.
func (q *Query) parseStates(t *term) {
	for _, p := range t.patterns {
		var named State
		for name, state := range statesByName {
			named |= state.If(strings.HasPrefix(name, p.lower))
		}
		if named == 0 {
			names := slices.Sorted(maps.Keys(statesByName))
			q.hint = "no is:" + p.text + " (use " + strings.Join(names, ", ") + ")"
		}
		t.states |= named
	}
	if !t.isNegated && t.states&(Finished|anyState) != 0 {
		q.includesFinished = true
	}
}

// matchesStates reports whether a row has one of the states that an "is:" term names.
func (t *term) matchesStates(rowStates State) bool { return t.states&(rowStates|anyState) != 0 }
