package cluster

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/human"
)

// FailureKind is the way in which a task failed.
type FailureKind uint8

// The kinds of failure.
const (
	NoFailure     FailureKind = iota
	Exited                    // its process ended, and nobody had asked it to
	OutOfMemory               // the kernel killed its process
	FailedCheck               // check_restart restarted it
	KilledByNomad             // Nomad gave up on it, such as for a template that cannot render
	FailedToStart             // its driver, an artifact or a hook failed
)

// Failure is an event in which a task failed.
type Failure struct {
	Kind  FailureKind
	Task  Task
	Event TaskEvent
}

// FailureAt classifies the task's i-th event. It is the only code that decides
// what counts as a failure: rules, screens, events and actions all ask it.
func (t Task) FailureAt(i int) (Failure, bool) {
	kind := t.failureKind(i)
	if kind == NoFailure {
		return Failure{}, false
	}
	return Failure{Kind: kind, Task: t, Event: t.Events[i]}, true
}

func (t *Task) failureKind(i int) FailureKind {
	e := &t.Events[i]
	switch e.Type {
	case TaskTerminated:
		return t.exitKind(i)
	case TaskDriverFailure, TaskSetupFailure, TaskFailedValidation, TaskDownloadFailed, TaskHookFailed:
		return FailedToStart
	case TaskRestartSignaled:
		if strings.HasPrefix(e.Message, "healthcheck") {
			return FailedCheck
		}
	case TaskNotRestarting:
		// It has FailsTask, but the event before it is the cause.
	default:
		if e.FailsTask {
			return KilledByNomad
		}
	}
	return NoFailure
}

// exitKind classifies the Terminated event at i.
func (t *Task) exitKind(i int) FailureKind {
	e := &t.Events[i]
	switch {
	case e.OOM:
		return OutOfMemory
	case t.signalledBefore(i):
		return NoFailure
	case e.ExitCode != 0 || e.Signal != 0:
		return Exited
	}
	// Exit code 0 is a failure only in a task that should have kept running,
	// which Nomad then restarts or gives up on.
	for _, next := range t.Events[i+1:] {
		if next.Type == TaskRestarting || next.Type == TaskNotRestarting {
			return Exited
		}
		if next.Type != TaskUnhealthy {
			break
		}
	}
	return NoFailure
}

// signalledBefore reports whether Nomad told the task to stop or restart between
// its latest start and the event at i.
func (t *Task) signalledBefore(i int) bool {
	for before := i - 1; before >= 0; before-- {
		e := &t.Events[before]
		if e.Type == TaskStarted {
			return t.killedWhileStarting(before)
		}
		if e.Type == TaskEventsMissing {
			return false
		}
		if e.Type == TaskKilling || e.Type == TaskRestartSignaled || e.Type == TaskPausing {
			return true
		}
	}
	return false
}

// killedWhileStarting reports whether a stop came during the start that the event at i
// completes. Nomad lets the start finish, and kills the task then.
func (t *Task) killedWhileStarting(i int) bool {
	for _, e := range slices.Backward(t.Events[:i]) {
		switch e.Type {
		case TaskKilling:
			return true
		case TaskStarted, TaskTerminated, TaskKilled, TaskRestartSignaled, TaskRestarting:
			return false
		}
	}
	return false
}

// LastFailure finds the task's newest failure.
func (t Task) LastFailure() (Failure, bool) {
	for i := range slices.Backward(t.Events) {
		if t.failureKind(i) != NoFailure {
			return t.FailureAt(i)
		}
	}
	return Failure{}, false
}

// HasFailure reports whether LastFailure would find one. It copies nothing, since the rules
// ask it of every allocation that has restarted.
func (a *Alloc) HasFailure() bool {
	for i := range a.Tasks {
		t := &a.Tasks[i]
		for event := range t.Events {
			if t.failureKind(event) != NoFailure {
				return true
			}
		}
	}
	return false
}

// RestartCause finds the failure that led to the Restarting event at i. There is
// none if somebody asked for the restart, or if Nomad has dropped the event.
func (t Task) RestartCause(i int) (Failure, bool) {
	for before := i - 1; before >= 0; before-- {
		if failure, ok := t.FailureAt(before); ok {
			return failure, true
		}
		eventType := t.Events[before].Type
		if eventType == TaskStarted || eventType == TaskRestarting || eventType == TaskEventsMissing {
			break
		}
	}
	return Failure{}, false
}

// LastFailure finds why an allocation fails. That is the first task to fail for
// good, since Nomad then stops the others, or else the newest failure of any task.
func (a *Alloc) LastFailure() (Failure, bool) {
	var cause Failure
	for _, t := range a.Tasks {
		failure, ok := t.LastFailure()
		if ok && failure.explainsMoreThan(cause) {
			cause = failure
		}
	}
	return cause, cause.Kind != NoFailure
}

func (f Failure) explainsMoreThan(other Failure) bool {
	switch {
	case other.Kind == NoFailure:
		return true
	case f.Task.Failed != other.Task.Failed:
		return f.Task.Failed
	case f.Task.Failed:
		return f.Event.Time.Before(other.Event.Time)
	}
	return f.Event.Time.After(other.Event.Time)
}

// IsCurrent reports whether the failure still explains how its task stands: the
// task has failed for good, waits to restart, or failed within the hour.
func (f Failure) IsCurrent(now time.Time) bool {
	return f.Task.Failed || f.Task.State == TaskPending || now.Sub(f.Event.Time) < time.Hour
}

// ProcessRan reports whether the task had started, so that its logs may say more.
func (f Failure) ProcessRan() bool {
	return f.Kind == Exited || f.Kind == OutOfMemory || f.Kind == FailedCheck
}

// Summary names the failure in a few words: "exit 1", "driver failure".
func (f Failure) Summary() string {
	e := f.Event
	switch {
	case f.Kind == OutOfMemory:
		return "out of memory"
	case f.Kind == Exited && e.Signal != 0:
		return "signal " + strconv.Itoa(int(e.Signal))
	case f.Kind == Exited:
		return "exit " + strconv.Itoa(int(e.ExitCode))
	case f.Kind == FailedCheck:
		return "failing health check"
	case e.Type == TaskDownloadFailed:
		return "artifact download failed"
	case e.Type == TaskDriverFailure && strings.Contains(e.Message, "Failed to pull"):
		return "image pull failed"
	case e.Type == TaskKilling && e.Message != "":
		return killSummary(e.Message)
	}
	return strings.ToLower(string(e.Type))
}

// killSummary shortens the reason of a Killing event to its first clause, such as
// "template failed". Where that only names a source, such as Vault, it adds the last.
func killSummary(message string) string {
	const maxClauseLength = 32
	clauses := strings.Split(strings.Join(strings.Fields(message), " "), ": ")
	first := strings.ToLower(human.Truncate(clauses[0], maxClauseLength))
	if strings.Contains(first, " ") {
		return first
	}
	if len(clauses) == 1 {
		return "killed by Nomad: " + first
	}
	last := strings.TrimLeft(clauses[len(clauses)-1], "* ")
	return first + ": " + human.Truncate(last, maxClauseLength)
}

// Detail is the summary with whatever Nomad adds to it.
func (f Failure) Detail() string {
	e := f.Event
	exit := ", exit " + strconv.Itoa(int(e.ExitCode))
	switch {
	case f.Kind == OutOfMemory:
		return f.Summary() + " (OOM)" + exit
	case f.Kind == Exited && e.Signal != 0:
		return f.Summary() + exit
	case f.Kind == Exited || e.Message == "":
		return f.Summary()
	case e.Type == TaskKilling:
		return ShortenError(e.Message, MaxErrorLength)
	}
	return f.Summary() + ": " + ShortenError(e.Message, MaxErrorLength)
}

// MaxErrorLength is the most characters of one error that drover shows.
const MaxErrorLength = 600

// ShortenError puts an error on one line of at most n characters. It cuts from the
// middle, since the start says what was tried and the end why that failed.
func ShortenError(text string, n int) string {
	const gap = " ... "
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) <= n {
		return string(runes)
	}
	kept := max(0, n-len(gap))
	head := kept / 3
	return string(runes[:head]) + gap + string(runes[len(runes)-(kept-head):])
}
