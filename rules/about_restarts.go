package rules

import (
	"time"

	"drover/cluster"
)

const (
	// A restart loop is loopMinFailures failures, the last within about loopWindow.
	loopMinFailures = 3
	loopWindow      = 10 * time.Minute
	// failureLookback is how far back failures count towards a loop that is still on.
	failureLookback = time.Hour
	// longRestartDelay is a wait between restarts that amounts to being down.
	longRestartDelay = 2 * time.Minute
)

// restartHistory is what a task's events say of its restarts. Task.Restarts is a
// lifetime total and counts requested restarts too, so only the events can tell.
type restartHistory struct {
	failures      int // recent restarts that followed a failure
	otherRestarts int // requested, or older than failureLookback
	firstFailedAt time.Time
	lastFailure   cluster.Failure
	longestRun    time.Duration // between two of the failures
	nextTry       time.Time     // zero unless the task waits to be restarted
}

func (d *diagnosis) restartHistoryOf(t *cluster.Task) restartHistory {
	var history restartHistory
	wasSignalled := false
	var start time.Time
	for i, e := range t.Events {
		switch e.Type {
		case cluster.TaskStarted:
			wasSignalled = false
			start = e.Time
			history.nextTry = time.Time{}
		case cluster.TaskEventsMissing:
			wasSignalled = false
			start = time.Time{}
		case cluster.TaskRestartSignaled:
			wasSignalled = true
		case cluster.TaskRestarting:
			failure, hasFailed := t.RestartCause(i)
			wasRequested := wasSignalled && !hasFailed
			nextTry := e.Time.Add(e.Delay)
			if wasRequested || d.age(nextTry) > failureLookback {
				history.otherRestarts++
			} else if hasFailed {
				if run := failure.Event.Time.Sub(start); history.failures > 0 && run < loopWindow {
					history.longestRun = max(history.longestRun, run)
				}
				history.failures++
				history.firstFailedAt = firstNonZero(history.firstFailedAt, failure.Event.Time)
				history.lastFailure = failure
				history.nextTry = nextTry
			}
			start = time.Time{}
		}
	}
	return history
}

// failureLoop is one allocation's run of failures, or of restarts that were asked for.
type failureLoop struct {
	alloc       *cluster.Alloc
	failed      *cluster.Alloc // where lastFailure happened: alloc, or the one that it replaces
	lastFailure cluster.Failure
	since       time.Time
	longestRun  time.Duration // between two restarts
	nextTry     time.Time     // of a task that waits to be restarted
	reschedules int           // zero if it loops by restarting in place

	// These are set instead of failed and lastFailure if the restarts were asked for.
	task    cluster.Task
	request cluster.TaskEvent
}

func (l failureLoop) isRequested() bool { return l.failed == nil }

// steadyFor is how long every task of a looping copy has been up. It is 0 if one is down.
func (d *diagnosis) steadyFor(a *cluster.Alloc) time.Duration {
	since := d.upSince(a)
	if since.IsZero() {
		return 0
	}
	for _, t := range a.Tasks {
		if t.Restarts > 0 && t.State == cluster.TaskPending {
			return 0
		}
		since = later(since, t.StartedAt)
	}
	return d.age(since)
}

func (d *diagnosis) hasRecovered(loop failureLoop) bool {
	return d.steadyFor(loop.alloc) > d.proofTime(loop.longestRun)
}

// restartLoopOf finds a task that keeps failing and being restarted in place.
func (d *diagnosis) restartLoopOf(a *cluster.Alloc) (failureLoop, bool) {
	if !isActive(a) {
		return failureLoop{}, false
	}
	for i := range a.Tasks {
		if loop, ok := d.taskLoopOf(a, &a.Tasks[i]); ok {
			return loop, true
		}
	}
	return failureLoop{}, false
}

func (d *diagnosis) taskLoopOf(a *cluster.Alloc, t *cluster.Task) (failureLoop, bool) {
	if t.Restarts == 0 || t.State == cluster.TaskDead {
		return failureLoop{}, false
	}
	restartedOften := t.Restarts >= loopMinFailures
	restartedRecently := d.age(t.LastRestart) <= loopWindow
	if t.State == cluster.TaskRunning && (!restartedOften || !restartedRecently) {
		return failureLoop{}, false
	}
	history := d.restartHistoryOf(t)
	if history.failures == 0 {
		return failureLoop{}, false
	}
	lastFailedAt := history.lastFailure.Event.Time

	// Ten events hold fewer than three restarts when each takes four or more.
	onlyFailuresKept := len(t.Events) >= maxTaskEvents && history.otherRestarts == 0
	hasDroppedFailures := onlyFailuresKept && history.failures >= loopMinFailures-1
	recorded := d.restartHistoryOf(new(d.snap.WithEarlierEvents(a, *t)))
	failedOften := restartedOften && (max(history.failures, recorded.failures) >= loopMinFailures || hasDroppedFailures)
	failedRecently := restartedRecently && d.age(lastFailedAt) <= loopWindow+longRestartDelay
	isWaiting := t.State == cluster.TaskPending && history.nextTry.After(d.now)

	keepsFailing := failedOften && (isWaiting || failedRecently)
	isDownForLong := isWaiting && history.nextTry.Sub(lastFailedAt) >= longRestartDelay
	if !keepsFailing && !isDownForLong {
		return failureLoop{}, false
	}

	loop := failureLoop{
		alloc:       a,
		failed:      a,
		lastFailure: history.lastFailure,
		since:       earlier(history.firstFailedAt, recorded.firstFailedAt),
		longestRun:  history.longestRun,
		nextTry:     history.nextTry,
	}
	// Where Nomad has dropped the early events, the loop is older than they show. If
	// restarts at this interval would fill half its life, it has looped from the start.
	isWhollyRecorded := recorded.failures+recorded.otherRestarts >= t.Restarts
	if hasDroppedFailures && !isWhollyRecorded {
		interval := lastFailedAt.Sub(history.firstFailedAt) / time.Duration(history.failures-1)
		if lastFailedAt.Sub(a.Created) <= 2*interval*time.Duration(t.Restarts) {
			loop.since = a.Created
		}
	}
	return loop, true
}
