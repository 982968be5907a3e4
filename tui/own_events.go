package tui

import (
	"drover/cluster"
	"drover/rules"
)

// ownEventBit keeps the Seq of drover's own events apart from the mirror's.
const ownEventBit = 1 << 63

// ownEvents are what drover adds to the cluster's events: findings that open and
// clear, and its actions. The slice is only ever appended to, so other goroutines
// may read an earlier value of it.
type ownEvents struct {
	events []*cluster.Event
	added  uint64
}

// shownOwnEvents leaves out what came after the moment on screen.
func (m *model) shownOwnEvents() []*cluster.Event {
	if m.past != nil {
		return m.past.ownEvents
	}
	return m.ownEvents.events
}

func (o *ownEvents) add(e cluster.Event) {
	o.added++
	e.Seq = ownEventBit | o.added
	excess := max(len(o.events)+1-cluster.MaxEvents, 0)
	o.events = append(o.events[excess:], &e)
}

func (o *ownEvents) addChange(snap *cluster.Snapshot, change rules.Change) {
	f := change.Finding
	e := cluster.Event{
		Time:      change.Time,
		Subject:   f.Subject,
		Job:       f.Job,
		NodeID:    f.NodeID,
		Text:      change.Text(),
		IsProblem: change.Kind != rules.Cleared && f.Severity > rules.Info,
		IsMinor:   f.Severity == rules.Info && change.Kind != rules.Changed,
	}
	if node := snap.Node(f.NodeID); node != nil {
		e.NodeName = node.Name
	}
	o.add(e)
}
