package actions

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"drover/cluster"
)

// The values of LifecycleEvent.Event.
const (
	eventToldToStop = "told to stop"
	eventExited     = "exited"
	eventStarted    = "started"
)

var lifecycleEventNames = map[cluster.TaskEventType]string{
	cluster.TaskKilling:         eventToldToStop,
	cluster.TaskRestartSignaled: eventToldToStop,
	cluster.TaskTerminated:      eventExited,
	cluster.TaskStarted:         eventStarted,
}

type taskKey struct{ allocID, task string }

// taskEventLog gathers task events as they come, because Nomad keeps only ten.
type taskEventLog struct {
	readUntil map[taskKey]time.Time // the time of the newest event that was read
	lastEvent map[taskKey]string
	events    []LifecycleEvent
}

// readNew returns what has happened in an allocation since it was last read.
func (l *taskEventLog) readNew(a *cluster.Alloc) []LifecycleEvent {
	if l.readUntil == nil {
		l.readUntil = map[taskKey]time.Time{}
		l.lastEvent = map[taskKey]string{}
	}
	var events []LifecycleEvent
	for _, task := range a.Tasks {
		key := taskKey{allocID: a.ID, task: task.Name}
		spec, _ := a.Spec.Task(task.Name)
		since := l.readUntil[key]
		for _, e := range task.Events {
			if !e.Time.After(since) {
				continue
			}
			l.readUntil[key] = e.Time
			name := lifecycleEventNames[e.Type]
			// Older clients also tell tasks to stop that finished long ago.
			isAfterFinish := e.Type == cluster.TaskKilling && !task.FinishedAt.IsZero() && task.FinishedAt.Before(e.Time)
			// A task is told to stop twice when its leader has died.
			isRepeat := name == l.lastEvent[key]
			if name == "" || isAfterFinish || isRepeat {
				continue
			}
			l.lastEvent[key] = name
			events = append(events, LifecycleEvent{
				Time: e.Time, Alloc: Target(a.Subject()), Task: cluster.Clean(task.Name), Role: roleName(spec), Event: name,
			})
		}
	}
	return events
}

// skipEarlier sets aside what happened before the run first touched an allocation.
func (l *taskEventLog) skipEarlier(a *cluster.Alloc) {
	if l.readUntil == nil {
		l.readNew(a)
	}
}

// recordTaskEvents adds what is new in an allocation to the run's Order.
func (s *stepRun) recordTaskEvents(a *cluster.Alloc) {
	log := &s.memory.taskEvents
	events := log.readNew(a)
	if len(events) == 0 {
		return
	}
	log.events = append(log.events, events...)
	s.run.update(func(p *Progress) {
		p.Order = append(p.Order, events...)
		slices.SortStableFunc(p.Order, func(x, y LifecycleEvent) int { return x.Time.Compare(y.Time) })
	})
}

// verifyStopOrder gives the verdict on whether the tasks of each stage had exited
// before those of the next were told to stop.
func (s *stepRun) verifyStopOrder(stages [][]string) error {
	stages = filter(stages, func(tasks []string) bool { return len(tasks) > 0 })
	if len(stages) < 2 {
		return nil
	}
	answer, reason := s.memory.taskEvents.wasOrderKept(s.Target.ID, stages)
	s.setVerdict(OrderKept, answer, reason)
	if answer == cluster.No {
		return stepFailed("the order was not kept: %s", reason)
	}
	return nil
}

// firstTime is zero if the event was not seen.
func (l *taskEventLog) firstTime(allocID, task, event string) time.Time {
	for _, e := range l.events {
		if e.Alloc.ID == allocID && e.Task == cluster.Clean(task) && e.Event == event {
			return e.Time
		}
	}
	return time.Time{}
}

func (l *taskEventLog) wasOrderKept(allocID string, stages [][]string) (answer cluster.Answer, reason string) {
	var order []string
	whyUnknown := ""
	for i, stage := range stages {
		order = append(order, strings.Join(stage, " and "))
		for _, earlier := range stage {
			exitedAt := l.firstTime(allocID, earlier, eventExited)
			for _, later := range slices.Concat(stages[i+1:]...) {
				toldAt := l.firstTime(allocID, later, eventToldToStop)
				switch {
				case exitedAt.IsZero():
					whyUnknown = cmp.Or(whyUnknown, "Nomad has no record of the exit of "+earlier)
				case toldAt.IsZero():
					whyUnknown = cmp.Or(whyUnknown, "Nomad has no record of telling "+later+" to stop")
				case toldAt.Before(exitedAt):
					return cluster.No, later + " was told to stop before " + earlier + " had exited"
				}
			}
		}
	}
	if whyUnknown != "" {
		return cluster.CannotTell, whyUnknown
	}
	return cluster.Yes, strings.Join(order, ", then ")
}
