package cluster

import (
	"encoding/json"
	"fmt"
	"time"

	"drover/human"
)

// RollMetaKey is the key in a drain's metadata that holds a RollRecord, as JSON.
const RollMetaKey = "drover_roll"

// RollLifetime is how long after its latest record a roll can be resumed. What was
// patched earlier than that is no longer taken to be up to date.
const RollLifetime = 24 * time.Hour

// RollStage is how far a roll has come with one node.
type RollStage string

// The stages, in order.
const (
	RollDraining RollStage = "draining"
	RollCommand  RollStage = "command" // the command may have begun
	RollReturned RollStage = "returned"
)

// RollRecord is what a roll has written on one node. It is all that another drover
// needs to show the roll, or to go on with it.
type RollRecord struct {
	ID string `json:"id"`
	// Request is a hash of the command, which may hold a secret, and of the choice of nodes.
	Request string    `json:"request"`
	Owner   RollOwner `json:"owner"`
	Started time.Time `json:"started"`
	Updated time.Time `json:"updated"`

	Position int       `json:"position"` // of this node, from 1
	Total    int       `json:"total"`
	Stage    RollStage `json:"stage"`
	// NodeStarted is when the roll turned to this node.
	NodeStarted time.Time `json:"node_started"`
	// SecondsPerNode is the mean of the nodes so far; 0 before the first is done.
	SecondsPerNode int `json:"seconds_per_node,omitempty"`

	// KnownFindings are the IDs of the critical findings that are older than the roll.
	KnownFindings []string `json:"known_findings,omitempty"`
	// StaysIneligible means that somebody had closed the node before the roll.
	StaysIneligible bool `json:"stays_ineligible,omitempty"`
	// Groups ran on the node before its drain.
	Groups []RolledGroup `json:"groups,omitempty"`
	// Before is the node just before the command.
	Before NodeLife `json:"before,omitzero"`
}

// RollOwner is the drover that wrote a record.
type RollOwner struct {
	Run  string `json:"run"` // as in its audit log
	User string `json:"user"`
	Host string `json:"host"`
	PID  int    `json:"pid"`
}

// RolledGroup is how many copies of a group served before a node was drained: on
// that node for a system job, and otherwise anywhere.
type RolledGroup struct {
	Namespace string `json:"namespace"`
	Job       string `json:"job"`
	Group     string `json:"group"`
	IsSystem  bool   `json:"system,omitempty"`
	Serving   int    `json:"serving"`
}

// ParseRollRecord is nil unless a drain's metadata holds a record.
func ParseRollRecord(meta Labels) *RollRecord {
	text, ok := meta[RollMetaKey]
	var record RollRecord
	if !ok || json.Unmarshal([]byte(text), &record) != nil || record.ID == "" {
		return nil
	}
	return &record
}

// LatestRoll finds the node that a roll turned to last, or nil if no roll can be resumed.
func (s *Snapshot) LatestRoll(now time.Time) *Node {
	var latest *Node
	for _, n := range s.Nodes() {
		if n.Roll != nil && (latest == nil || n.Roll.Updated.After(latest.Roll.Updated)) {
			latest = n
		}
	}
	if latest == nil || now.Sub(latest.Roll.Updated) > RollLifetime {
		return nil
	}
	return latest
}

// IsHeldByRoll reports whether a roll has closed the node, and has yet to open it again.
func (n *Node) IsHeldByRoll() bool {
	if n.Roll == nil || n.Eligible {
		return false
	}
	return n.Roll.Stage != RollReturned || !n.Roll.StaysIneligible
}

// HasNodesLeft reports whether the roll has more to do than to see this node's work serve.
func (r *RollRecord) HasNodesLeft() bool { return r.Position < r.Total || r.Stage != RollReturned }

// IsRecent reports whether the roll may still be waiting for the work of a node that it has opened again.
func (r *RollRecord) IsRecent(now time.Time) bool { return now.Sub(r.Updated) < time.Hour }

// DescribePosition reads "c2 is node 2 of 4, 2 to follow, about 6m left".
func (r *RollRecord) DescribePosition(nodeName string, now time.Time) string {
	text := fmt.Sprintf("%s is node %d of %d", nodeName, r.Position, r.Total)
	later := r.Total - r.Position
	if later > 0 {
		text += fmt.Sprintf(", %d to follow", later)
	}
	perNode := time.Duration(r.SecondsPerNode) * time.Second
	spent := now.Sub(r.NodeStarted)
	left := time.Duration(later)*perNode + max(perNode-spent, 0)
	// A node that takes far longer than the others may never be done.
	if left >= time.Second && spent < 2*perNode+time.Minute {
		text += ", about " + human.Duration(left) + " left"
	}
	return text
}
