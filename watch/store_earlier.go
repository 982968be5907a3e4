package watch

import (
	"maps"
	"slices"
	"time"

	"drover/cluster"
)

const (
	// eventsNomadKeeps is of a task, and of a node.
	eventsNomadKeeps = 10
	// maxEarlierEvents is how many more the mirror keeps of each.
	maxEarlierEvents = 100
	// maxAllocsWithEarlierEvents bounds their memory. Those that began first go first.
	maxAllocsWithEarlierEvents = 1000
)

// eventLog says how to compare the events of a task, or those of a node.
type eventLog[E any] struct {
	timeOf    func(E) time.Time
	nameOf    func(E) string
	missingAt func(time.Time) E
}

var taskEventLog = eventLog[cluster.TaskEvent]{
	timeOf: func(e cluster.TaskEvent) time.Time { return e.Time },
	nameOf: func(e cluster.TaskEvent) string { return string(e.Type) },
	missingAt: func(t time.Time) cluster.TaskEvent {
		return cluster.TaskEvent{Time: t, Type: cluster.TaskEventsMissing}
	},
}

var nodeEventLog = eventLog[cluster.NodeEvent]{
	timeOf: func(e cluster.NodeEvent) time.Time { return e.Time },
	nameOf: func(e cluster.NodeEvent) string { return e.Message },
	missingAt: func(t time.Time) cluster.NodeEvent {
		return cluster.NodeEvent{Time: t, Message: cluster.NodeEventsMissing}
	},
}

func (l eventLog[E]) isSame(a, b E) bool {
	return l.timeOf(a).Equal(l.timeOf(b)) && l.nameOf(a) == l.nameOf(b)
}

// beginAlike reports whether Nomad has dropped nothing between two versions of a list.
func (l eventLog[E]) beginAlike(old, current []E) bool {
	return len(old) > 0 && len(current) > 0 && l.isSame(old[0], current[0])
}

// dropped returns the known events that come before Nomad's current ones. Where the two
// do not overlap, it ends with an event that says so.
func (l eventLog[E]) dropped(known, current []E, keepFrom time.Time) []E {
	if len(current) < eventsNomadKeeps {
		return nil
	}
	first := current[0]
	var earlier []E
	if i := slices.IndexFunc(known, func(e E) bool { return l.isSame(e, first) }); i >= 0 {
		earlier = slices.Clone(known[:i])
	} else {
		earlier = slices.DeleteFunc(slices.Clone(known), func(e E) bool { return !l.timeOf(e).Before(l.timeOf(first)) })
		if len(earlier) > 0 {
			earlier = append(earlier, l.missingAt(l.timeOf(first).Add(-time.Nanosecond)))
		}
	}
	earlier = slices.DeleteFunc(earlier, func(e E) bool { return l.timeOf(e).Before(keepFrom) })
	return earlier[max(0, len(earlier)-maxEarlierEvents):]
}

// keepNodeEvents keeps what n has lost since old, whose own earlier events may be nil.
func (s *store) keepNodeEvents(earlier *cluster.EarlierEvents, old, n *cluster.Node) {
	dropped := old.Events
	if earlier != nil {
		dropped = slices.Concat(earlier.Node, old.Events)
	}
	// A node from a list has no events, so all count as earlier until it has been fetched.
	if n.HasDetails {
		dropped = nodeEventLog.dropped(dropped, n.Events, s.keepFrom)
	}
	if len(dropped) > 0 {
		cluster.EarlierEventsTable.Put(s.Builder, &cluster.EarlierEvents{ID: n.ID, Node: dropped})
	} else {
		cluster.EarlierEventsTable.Remove(s.Builder, n.ID)
	}
}

// keepTaskEvents keeps what a's tasks have lost since old, whose own earlier events may be nil.
func (s *store) keepTaskEvents(earlier *cluster.EarlierEvents, old, a *cluster.Alloc) {
	byTask := map[string][]cluster.TaskEvent{}
	if earlier != nil {
		maps.Copy(byTask, earlier.Tasks)
	}
	for _, t := range a.Tasks {
		before, _ := old.Task(t.Name)
		byTask[t.Name] = taskEventLog.dropped(slices.Concat(byTask[t.Name], before.Events), t.Events, s.keepFrom)
	}
	maps.DeleteFunc(byTask, func(_ string, events []cluster.TaskEvent) bool { return len(events) == 0 })
	if len(byTask) == 0 {
		cluster.EarlierEventsTable.Remove(s.Builder, a.ID)
		return
	}
	if s.earlierEvents(a.ID) == nil {
		s.makeRoomForEarlierEvents()
		s.allocsWithEarlierEvents = append(s.allocsWithEarlierEvents, a.ID)
	}
	cluster.EarlierEventsTable.Put(s.Builder, &cluster.EarlierEvents{ID: a.ID, Tasks: byTask})
}

func (s *store) earlierEvents(id string) *cluster.EarlierEvents {
	return cluster.EarlierEventsTable.Current(s.Builder, id)
}

func (s *store) makeRoomForEarlierEvents() {
	if len(s.allocsWithEarlierEvents) < maxAllocsWithEarlierEvents {
		return
	}
	ids := slices.DeleteFunc(s.allocsWithEarlierEvents, func(id string) bool { return s.earlierEvents(id) == nil })
	if len(ids) == maxAllocsWithEarlierEvents {
		cluster.EarlierEventsTable.Remove(s.Builder, ids[0])
		ids = ids[1:]
	}
	s.allocsWithEarlierEvents = ids
}

// hasDroppedTaskEvents reports whether a task's oldest event is another than in old.
func hasDroppedTaskEvents(old, a *cluster.Alloc) bool {
	return slices.ContainsFunc(a.Tasks, func(t cluster.Task) bool {
		before, _ := old.Task(t.Name)
		return len(before.Events) > 0 && !taskEventLog.beginAlike(before.Events, t.Events)
	})
}
