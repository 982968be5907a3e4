package cluster

import (
	"slices"
	"time"
)

// TaskState is where a task is in its life.
type TaskState string

// The task states.
const (
	TaskPending TaskState = "pending"
	TaskRunning TaskState = "running"
	TaskDead    TaskState = "dead"
)

// Task is the state of one task of an allocation. Its times come from the
// node's clock.
type Task struct {
	Name        string
	State       TaskState
	Failed      bool
	IsPaused    bool // by its schedule or by an operator, and pending meanwhile; Enterprise only
	Restarts    int  // over its whole life, requested ones included
	StartedAt   time.Time
	FinishedAt  time.Time
	LastRestart time.Time
	Events      []TaskEvent // oldest first; Nomad keeps ten
}

// HasStarted reports whether the task has ever run.
func (t Task) HasStarted() bool { return !t.StartedAt.IsZero() }

// HasPausedTask reports whether the allocation is idle on purpose.
func (a *Alloc) HasPausedTask() bool {
	return slices.ContainsFunc(a.Tasks, func(t Task) bool { return t.IsPaused })
}

// LastEvent finds the newest event of a type.
func (t Task) LastEvent(eventType TaskEventType) (TaskEvent, bool) {
	for i := len(t.Events) - 1; i >= 0; i-- {
		if t.Events[i].Type == eventType {
			return t.Events[i], true
		}
	}
	return TaskEvent{}, false
}

// TaskEventType is Nomad's name for a task event.
type TaskEventType string

// The task events that carry meaning for drover. Nomad has more.
const (
	TaskReceived         TaskEventType = "Received"
	TaskSetup            TaskEventType = "Task Setup"
	TaskSetupFailure     TaskEventType = "Setup Failure"
	TaskDriver           TaskEventType = "Driver"
	TaskDriverFailure    TaskEventType = "Driver Failure"
	TaskFailedValidation TaskEventType = "Failed Validation"
	TaskDownloading      TaskEventType = "Downloading Artifacts"
	TaskDownloadFailed   TaskEventType = "Failed Artifact Download"
	TaskHookFailed       TaskEventType = "Task hook failed"
	TaskTemplate         TaskEventType = "Template"
	TaskStarted          TaskEventType = "Started"
	TaskTerminated       TaskEventType = "Terminated"
	TaskRestartSignaled  TaskEventType = "Restart Signaled"
	TaskRestarting       TaskEventType = "Restarting"
	TaskNotRestarting    TaskEventType = "Not Restarting"
	TaskSignaling        TaskEventType = "Signaling"
	TaskPausing          TaskEventType = "Pausing"
	TaskKilling          TaskEventType = "Killing"
	TaskShutdownDelay    TaskEventType = "Waiting for shutdown delay"
	TaskKilled           TaskEventType = "Killed"
	TaskSiblingFailed    TaskEventType = "Sibling Task Failed"
	TaskUnhealthy        TaskEventType = "Alloc Unhealthy"
)

// TaskEvent is one step in a task's life.
type TaskEvent struct {
	Type    TaskEventType
	Time    time.Time
	Message string // as Nomad displays it
	// Delay is the kill timeout of a Killing event, already capped by the node,
	// or the wait of a Restarting event.
	Delay     time.Duration
	ExitCode  int32
	Signal    int16
	OOM       bool
	FailsTask bool
}
