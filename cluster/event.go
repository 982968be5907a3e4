package cluster

import "time"

// Event is one change in the cluster, in words.
type Event struct {
	Seq       uint64 // rises by one with each event, and so identifies it
	Time      time.Time
	Subject   Subject
	Job       JobKey // zero for a node or the cluster
	NodeID    string
	NodeName  string
	Text      string
	IsProblem bool // a failure, a loss or a block
	IsMinor   bool // about a finding that is only for information
}

// MaxEvents is how many events a snapshot keeps.
const MaxEvents = 5000
