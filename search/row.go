package search

import "time"

// Row is what a query can match in one row of a list. Fill it with strings that
// exist already, so that making one allocates nothing, and leave out what the
// row lacks.
type Row struct {
	Name         string // as it is shown; matched fuzzily
	FullName     string // Nomad's, where Name is shorter; matched unbroken
	ID           string // matched by prefix only
	Job          string
	Namespace    string
	Node         string
	NodeID       string
	Status       string
	SecondStatus string // such as an allocation's desired status
	// Prose is prose, such as a summary. It is never matched fuzzily, because a
	// sentence has the letters of almost any term.
	Prose  [3]string
	States State
	Time   time.Time // for "since:" and "until:"
	// IsVolatile means that its cells may change while its record does not, as a countdown does.
	IsVolatile bool

	cells string // the text of its other cells, which an Index fills in
}

// Field is a part of a row.
type Field uint8

// The fields.
const (
	anyField Field = iota // a term without a "field:" prefix
	Name
	ID
	Job
	Namespace
	Node
	Status
	Cell // any other cell; matched from the start of a word
	Text
	stateField // an "is:" term
	sinceField
	untilField
)

var fieldsByName = map[string]Field{
	"node":      Node,
	"job":       Job,
	"ns":        Namespace,
	"namespace": Namespace,
	"status":    Status,
	"id":        ID,
	"is":        stateField,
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
	// Unhealthy is an allocation that fails a check or was judged unhealthy, or a job with one.
	Unhealthy
	// anyState is "is:all", which every row matches.
	anyState
)

var statesByName = map[string]State{
	"mismatch":  Mismatch,
	"finished":  Finished,
	"stopping":  Stopping,
	"draining":  Draining,
	"unhealthy": Unhealthy,
	"all":       anyState,
}

// If returns s when the condition holds and no state otherwise.
func (s State) If(condition bool) State {
	if condition {
		return s
	}
	return 0
}
