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
			event := describeAllocChange(nil, a)
			event.Time = lastChangedAt(snapshot, a)
			recent.add(event)
		}
	}
	recent.sortAndTrim()
	for _, e := range recent.events {
		s.addEvent(e)
	}
	s.rebuiltEvents = map[uint64]string{}
	for _, e := range s.Snapshot().Events() {
		s.rebuiltEvents[e.Seq] = listedState(snapshot, e.Subject)
	}
}

// lastChangedAt is when an allocation came to its present status. A reschedule writes
// to the failed one again, so its own time may be much later than its failure. Where
// its tasks are unread, the evaluation that Nomad made on the failure has that time.
func lastChangedAt(snap *cluster.Snapshot, a *cluster.Alloc) time.Time {
	if a.ClientStatus != cluster.ClientFailed {
		return a.Modified
	}
	if failure, ok := a.LastFailure(); ok {
		return failure.Event.Time
	}
	if followup := snap.Eval(a.FollowupEvalID); followup != nil && followup.Created.Before(a.Modified) {
		return followup.Created
	}
	return a.Modified
}

// recentEvents collects the newest maxRecentEvents of events that come in any order.
type recentEvents struct {
	events []cluster.Event
	since  time.Time // an event from before this would not be kept
}

func (r *recentEvents) add(e cluster.Event) {
	if e.Text != "" && !e.Time.Before(r.since) {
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
