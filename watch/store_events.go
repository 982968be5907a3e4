package watch

import (
	"slices"
	"time"

	"drover/cluster"
)

// How much of the past the list of events opens with.
const (
	maxRecentEvents   = 200
	maxRecentEventAge = time.Hour
)

// addEvent adds an event to the snapshot, unless it has no text. One without a time happened now.
func (s *store) addEvent(e cluster.Event) {
	if e.Text == "" || !s.hasListed {
		return
	}
	if e.Time.IsZero() {
		e.Time = s.now()
	}
	if node := s.Node(e.NodeID); node != nil {
		e.NodeName = node.Name
	}
	s.AddEvent(e)
}

// addRecentEvents adds the last change to each recently changed record, since
// drover is usually started after the trouble has.
func (s *store) addRecentEvents() {
	recent := recentEvents{since: s.now().Add(-maxRecentEventAge)}
	snapshot := s.snapshot()
	for _, n := range snapshot.Nodes() {
		if n.LastDrain.UpdatedAt.After(recent.since) {
			event := nodeEvent(n, drainText(n))
			event.Time = n.LastDrain.UpdatedAt
			recent.add(event)
		}
	}
	for e := range snapshot.Evals() {
		if e.Modified.After(recent.since) {
			recent.add(describeEvalChange(nil, e))
		}
	}
	for a := range snapshot.Allocs() {
		if a.Modified.After(recent.since) {
			recent.add(describeAllocChange(nil, a))
		}
	}
	recent.sortAndTrim()
	for _, e := range recent.events {
		s.addEvent(e)
	}
}

// recentEvents collects the newest maxRecentEvents of events that come in any order.
type recentEvents struct {
	events []cluster.Event
	since  time.Time // an event from before this would not be kept
}

func (r *recentEvents) add(e cluster.Event) {
	if e.Text != "" {
		r.events = append(r.events, e)
	}
	if len(r.events) > 4*maxRecentEvents {
		r.sortAndTrim()
	}
}

func (r *recentEvents) sortAndTrim() {
	slices.SortStableFunc(r.events, func(a, b cluster.Event) int { return a.Time.Compare(b.Time) })
	if len(r.events) > maxRecentEvents {
		r.events = slices.Delete(r.events, 0, len(r.events)-maxRecentEvents)
		r.since = r.events[0].Time
	}
}
