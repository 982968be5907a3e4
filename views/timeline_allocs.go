package views

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/theme"
)

// stopReasonTexts reword Nomad's reasons. It blames a job update for a plain stop
// and for scaling down too.
var stopReasonTexts = map[string]string{
	"alloc not needed due to job update":       "its job no longer needed it",
	"alloc is being updated due to job update": "its job was updated",
	"alloc is being migrated":                  "a drain or an operator moved it",
}

// addAlloc adds an allocation's placement, health, stop and end, and its
// replacement unless that is nil.
func (t *timeline) addAlloc(a *cluster.Alloc, who string, replacement *cluster.Alloc) {
	placed := Plain("was placed on " + a.NodeName)
	if a.Canary {
		placed = placed.Add(theme.Plain, " as a canary")
	}
	if previous := t.frame.Snap.Predecessor(a); previous != nil {
		placed = placed.Add(theme.Plain, " to replace "+cluster.ShortID(previous.ID))
	}
	t.add(a.Created, who, placed)

	switch a.Health {
	case cluster.Healthy:
		t.add(a.HealthAt, who, Text(theme.Good, "became healthy"))
	case cluster.Unhealthy:
		t.add(a.HealthAt, who, Text(theme.Warning, "was marked unhealthy"))
	}

	// Nomad also tells an allocation to stop after it has failed.
	hadFailedFirst := a.ClientStatus == cluster.ClientFailed && !a.StoppedAt.Before(afterLastExit(a))
	if a.IsMeantToStop() && !hadFailedFirst {
		t.add(a.StoppedAt, who, allocStopText(a))
	}
	if replacement != nil {
		t.add(replacement.Created, who, Plain("got a replacement, "+allocOnNode(replacement)))
	}

	switch a.ClientStatus {
	case cluster.ClientComplete:
		t.add(afterLastExit(a), who, Plain("ended"))
	case cluster.ClientFailed:
		t.add(afterLastExit(a), who, Text(theme.Critical, "failed"))
	case cluster.ClientLost, cluster.ClientUnknown:
		t.add(a.Modified, who, Text(theme.Critical, "was marked "+string(a.ClientStatus)+", as its node fell silent"))
	}
}

func allocStopText(a *cluster.Alloc) Line {
	text := "was told to stop"
	if !a.StopTimeExact {
		text = "had been told to stop by now"
	}
	return withReason(Plain(text), cmp.Or(stopReasonTexts[a.DesiredDescription], a.DesiredDescription))
}

// afterLastExit returns where an allocation's end belongs in a timeline: just after
// the last of its tasks' finish times and Terminated events, so that it sorts
// below them.
func afterLastExit(a *cluster.Alloc) time.Time {
	var ends []time.Time
	for _, task := range a.Tasks {
		if exit, ok := task.LastEvent(cluster.TaskTerminated); ok {
			ends = append(ends, exit.Time)
		}
		if !task.FinishedAt.IsZero() {
			ends = append(ends, task.FinishedAt)
		}
	}
	if len(ends) == 0 {
		return a.Modified
	}
	return justAfterLatest(ends)
}

func justAfterLatest(times []time.Time) time.Time {
	return slices.MaxFunc(times, time.Time.Compare).Add(time.Nanosecond)
}

func (t *timeline) addAllTaskEvents(a *cluster.Alloc) {
	isTruncated := false
	for _, name := range t.frame.Snap.TaskNames(a) {
		task, _ := a.Task(name)
		task = t.frame.Snap.WithEarlierEvents(a, task)
		for i, event := range task.Events {
			t.add(event.Time, name, taskEventText(task, i))
		}
		if len(task.Events) > 0 && task.Events[0].Type != cluster.TaskReceived {
			isTruncated = true
		}
	}
	if isTruncated && cluster.EarlierEventsTable.Get(t.frame.Snap, a.ID) != nil {
		t.notes = append(t.notes, "History does not reach back to the first events of a task.")
	} else if isTruncated {
		t.notes = append(t.notes, "Nomad keeps only the last 10 events of a task, so earlier ones are missing.")
	}
}

// notableTaskEvents are those, besides failures, that the timeline of a job or a
// node shows.
var notableTaskEvents = []cluster.TaskEventType{
	cluster.TaskNotRestarting,
	cluster.TaskRestartSignaled,
	cluster.TaskTemplate,
	cluster.TaskEventsMissing,
}

func (t *timeline) addNotableTaskEvents(a *cluster.Alloc, who string) {
	for _, task := range a.Tasks {
		task = t.frame.Snap.WithEarlierEvents(a, task)
		for i, event := range task.Events {
			_, isFailure := task.FailureAt(i)
			if isFailure || slices.Contains(notableTaskEvents, event.Type) {
				t.add(event.Time, who, Join(Plain("task "+task.Name+" "), taskEventText(task, i)))
			}
		}
	}
}

var missingEventsText = Text(theme.Warning, "may have had more events here, which Nomad dropped unseen")

// fixedTaskEventTexts are for the events whose message adds nothing.
var fixedTaskEventTexts = map[cluster.TaskEventType]Line{
	cluster.TaskReceived:      dimmed("reached the node"),
	cluster.TaskDownloading:   Plain("began to download its artifacts"),
	cluster.TaskEventsMissing: missingEventsText,
	cluster.TaskStarted:       Plain("started"),
	cluster.TaskShutdownDelay: Plain("began to wait out its shutdown_delay"),
	"Leader Task Dead":        Plain("must stop, since the leader has ended"),
	"Main Tasks Dead":         Plain("must stop, since the main tasks have ended"),
}

// taskEventPrefixes go before the event's own message.
var taskEventPrefixes = map[cluster.TaskEventType]Line{
	cluster.TaskNotRestarting:   Text(theme.Critical, "will not be restarted"),
	cluster.TaskUnhealthy:       Text(theme.Warning, "made the allocation unhealthy"),
	cluster.TaskSiblingFailed:   Text(theme.Warning, "must stop"),
	cluster.TaskTemplate:        Text(theme.Warning, "waited for a template"),
	cluster.TaskRestartSignaled: Plain("was told to restart"),
	cluster.TaskKilling:         Plain("was told to stop"),
	cluster.TaskSignaling:       Plain("was sent a signal"),
}

// taskEventText words a task's i-th event, to complete a sentence that starts with
// the task's name.
func taskEventText(task cluster.Task, i int) Line {
	if failure, ok := task.FailureAt(i); ok {
		return failureText(failure)
	}
	event := task.Events[i]
	if text, ok := fixedTaskEventTexts[event.Type]; ok {
		return text
	}
	switch {
	case event.Type == cluster.TaskSetup && event.Message == "Building Task Directory":
		return dimmed("had its folder built")
	case event.Type == cluster.TaskTerminated:
		return Plain(exitText(event))
	case event.Type == cluster.TaskRestarting:
		return Plain("was to restart in " + human.Duration(event.Delay.Round(time.Second)))
	case event.Type == cluster.TaskKilling && event.Delay > 0:
		return Plain("was told to stop, with " + human.Duration(event.Delay) + " to exit")
	case event.Type == cluster.TaskKilled && strings.Contains(event.Message, "successfully"):
		return dimmed("has stopped")
	}
	prefix, ok := taskEventPrefixes[event.Type]
	if !ok {
		prefix = Plain(string(event.Type))
	}
	return withReason(prefix, event.Message)
}
