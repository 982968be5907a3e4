// Package postmortem runs today's rules over a stretch of history, and tells what
// happened in it. docs/report.md describes the result.
package postmortem

import (
	"time"

	"drover/cluster"
	"drover/rules"
)

// Report is what happened between two times. Its text is safe for a terminal.
type Report struct {
	Cluster   string      `json:"cluster"`
	Since     time.Time   `json:"since"`
	Until     time.Time   `json:"until"`
	Incidents []*Incident `json:"incidents"` // by their start
	Actions   []Action    `json:"actions"`
	Gaps      []Gap       `json:"gaps"`
	// LastInSight is the last moment at which drover could see, and nil if there is none.
	LastInSight *time.Time `json:"last_in_sight"`
	// Incomplete names what the recorder's token could not read.
	Incomplete []string `json:"incomplete"`
	Damage     []string `json:"damage"`
}

// Incident is one spell of trouble that was a warning or critical.
type Incident struct {
	ID       string          `json:"id"`
	Subject  cluster.Subject `json:"subject"`
	Severity rules.Severity  `json:"severity"` // the worst
	Owner    string          `json:"owner,omitempty"`

	Start time.Time `json:"start"`
	// IsStartUnknown means that it began at Start or at some time before.
	IsStartUnknown bool `json:"start_is_unknown,omitempty"`
	// End is nil if it was still open at the last moment in sight.
	End *time.Time `json:"end"`
	// LastSeen is the last moment at which it was seen open.
	LastSeen time.Time `json:"last_seen"`
	// IsEndUnknown means that it ended in a gap, between LastSeen and End.
	IsEndUnknown bool `json:"end_is_unknown,omitempty"`

	// These are from its worst stage.
	Rule    rules.Rule `json:"rule"`
	Summary string     `json:"summary"`
	Causes  []string   `json:"causes"`
	Fix     string     `json:"fix"`

	Latest  Latest    `json:"latest"`
	Serving []Serving `json:"serving"`
	Stages  []Stage   `json:"stages"`
	Changes []Change  `json:"changes"`

	findingIDs  map[string]bool // of its rows and their symptoms
	namesChange bool            // in Causes
	jobs        []cluster.JobKey
	nodeIDs     []string
}

// Latest is an incident as it stood at its LastSeen.
type Latest struct {
	Subject cluster.Subject `json:"subject"`
	Summary string          `json:"summary"`
	Fix     string          `json:"fix"`
}

// Serving is the fewest copies of a service job that were seen to serve in an incident.
type Serving struct {
	Job     string    `json:"job"`
	Fewest  int       `json:"fewest"`
	Unknown int       `json:"unknown"` // that may have served then too
	Wanted  int       `json:"wanted"`
	At      time.Time `json:"at"`
}

// Stage is when an incident took another severity, or another rule came to explain it.
type Stage struct {
	Time     time.Time      `json:"time"`
	Severity rules.Severity `json:"severity"`
	Rule     rules.Rule     `json:"rule"`
	Summary  string         `json:"summary"`
}

// Change is an event of a job, a deployment or a node.
type Change struct {
	Time    time.Time `json:"time"`
	Subject string    `json:"subject"`
	Text    string    `json:"text"`
}

// Action is a run of one of drover's actions.
type Action struct {
	Run     string    `json:"run"`
	Time    time.Time `json:"time"`
	User    string    `json:"user"`
	Title   string    `json:"title"`
	Message string    `json:"message,omitempty"`
	// Outcome is empty if this machine's audit log has no result.
	Outcome string `json:"outcome"`
	// Cluster is the address that it went to.
	Cluster string `json:"-"`
	// Region is empty if it is not known.
	Region string `json:"-"`
}

// Gap is a time of which nothing can be said.
type Gap struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	Why  string    `json:"why"`
}

func wholeSecond(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }
