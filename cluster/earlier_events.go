package cluster

import (
	"cmp"
	"slices"
	"time"
)

// EarlierEvents are those of a node, or of an allocation's tasks, that Nomad has dropped
// for newer ones. A snapshot has them only while history is on.
type EarlierEvents struct {
	ID    string // of the node or the allocation
	Node  []NodeEvent
	Tasks map[string][]TaskEvent // by the task's name
}

// These stand among earlier events where Nomad may have dropped some that drover never saw.
const (
	TaskEventsMissing TaskEventType = "Events Missing"
	NodeEventsMissing string        = "Events Missing"
)

// EarlierEventsTable holds them by the ID of the node or the allocation.
var EarlierEventsTable = &Table[string, EarlierEvents]{
	Key:     func(e *EarlierEvents) string { return e.ID },
	field:   func(s *Snapshot) *tableData[string, EarlierEvents] { return &s.earlierEvents },
	compare: func(a, b *EarlierEvents) int { return cmp.Compare(a.ID, b.ID) },
}

// AllNodeEvents lists a node's earlier events, and then those that Nomad has.
func (s *Snapshot) AllNodeEvents(n *Node) []NodeEvent {
	earlier := EarlierEventsTable.Get(s, n.ID)
	if earlier == nil {
		return n.Events
	}
	// A node that was read by ID, apart from the snapshot, may have some of them.
	events := slices.DeleteFunc(slices.Clone(earlier.Node), func(e NodeEvent) bool {
		return slices.ContainsFunc(n.Events, func(kept NodeEvent) bool { return kept.Time.Equal(e.Time) && kept.Message == e.Message })
	})
	return append(events, n.Events...)
}

// WithEarlierEvents returns a task of an allocation with its earlier events before Nomad's.
func (s *Snapshot) WithEarlierEvents(a *Alloc, t Task) Task {
	if earlier := EarlierEventsTable.Get(s, a.ID); earlier != nil {
		t.Events = slices.Concat(earlier.Tasks[t.Name], t.Events)
	}
	return t
}

// Recording is the last that history knows of the time before a mirror started.
type Recording struct {
	Snapshot *Snapshot // nil if it knows nothing
	// GapFrom is when its writer stopped or went blind. It is zero if that still records.
	GapFrom time.Time
	// KeepFrom is the time of the oldest event that is still wanted.
	KeepFrom time.Time
}
