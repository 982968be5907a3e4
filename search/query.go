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
)

// Field is a part of a row.
type Field uint8

// The fields.
const (
	anywhere Field = iota
	Name
	ID
	Job
	Namespace
	Node
	Status
	Text
	state
)

var fields = map[string]Field{
	"node": Node, "job": Job, "ns": Namespace, "namespace": Namespace, "status": Status, "id": ID, "is": state,
}

// State is a set of the things that "is:" asks about.
type State uint8

// The states.
const (
	// Mismatch is a row whose desired and actual status disagree.
	Mismatch State = 1 << iota
	// Finished is a row that stays hidden until a query asks for it.
	Finished
	// Stopping is an allocation that is meant to stop and has not.
	Stopping
	// Draining is a node that drains, or an allocation on one.
	Draining
	// everything is in every row's set.
	everything
)

var states = map[string]State{
	"mismatch": Mismatch, "finished": Finished, "stopping": Stopping, "draining": Draining, "all": everything,
}

// If returns s when the condition holds and no state otherwise.
func (s State) If(condition bool) State {
	if condition {
		return s
	}
	return 0
}

// Query is a parsed search. The zero value matches every row.
type Query struct {
	text      string
	clauses   [][]term // every clause must hold; one of its terms is enough
	hint      string
	finished  bool
	readsText bool // some term asks for more than a state
}

type term struct {
	field  Field
	not    bool
	values []pattern // one is enough
	states State
}

// Parse reads a query. It accepts any text, since most of what it sees is half
// typed; Hint explains what it did not understand.
func Parse(text string) Query { return parse(text, fields) }

func parse(text string, known map[string]Field) Query {
	q := Query{text: text}
	either := false
	for _, word := range words(text) {
		if word == "|" {
			either = len(q.clauses) > 0
			continue
		}
		t, ok := q.parseTerm(word, known)
		switch last := len(q.clauses) - 1; {
		case !ok:
			continue
		case either:
			q.clauses[last] = append(q.clauses[last], t)
		default:
			q.clauses = append(q.clauses, []term{t})
		}
		either, q.readsText = false, q.readsText || t.field != state
	}
	return q
}

// Empty reports whether the query asks for nothing.
func (q Query) Empty() bool { return len(q.clauses) == 0 }

// Hint says what is probably wrong with the query, or is empty. It quotes the
// query as typed.
func (q Query) Hint() string { return q.hint }

// words splits at white space that no backslash protects.
func words(text string) []string {
	const kept = "\x00"
	list := strings.Fields(strings.NewReplacer(kept, " ", `\ `, kept).Replace(strings.ToValidUTF8(text, " ")))
	for i, word := range list {
		list[i] = strings.ReplaceAll(word, kept, " ")
	}
	return list
}

// parseTerm returns false for a term that says nothing yet, such as "node:".
func (q *Query) parseTerm(word string, known map[string]Field) (term, bool) {
	var t term
	word, t.not = strings.CutPrefix(word, "!")
	values := []string{word}
	if name, value, ok := strings.Cut(word, ":"); ok {
		if field, ok := known[strings.ToLower(name)]; ok {
			t.field, values = field, strings.Split(value, ",")
		} else if name != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz") == "" {
			q.hint = "no field " + name + ": (use node: job: ns: status: id: is:)"
		}
	}
	for _, value := range values {
		if p := newPattern(value); p.text != "" {
			t.values = append(t.values, p)
		}
	}
	if t.field == state {
		q.parseStates(&t)
	}
	return t, len(t.values) > 0
}

func (q *Query) parseStates(t *term) {
	for _, p := range t.values {
		var named State
		for name, s := range states {
			named |= s.If(strings.HasPrefix(name, p.lower))
		}
		if named == 0 {
			q.hint = "no is:" + p.text + " (use " + strings.Join(slices.Sorted(maps.Keys(states)), ", ") + ")"
		}
		t.states |= named
	}
	q.finished = q.finished || !t.not && t.states&(Finished|everything) != 0
}
