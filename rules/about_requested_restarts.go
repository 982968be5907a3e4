package rules

import (
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// Nomad keeps the events of about three restarts, and a template restarts its task that
// often in any rollout of a service that it lists. So frequent restarts are a loop only
// in a task that has had them all its life, or has had many.
const (
	lifelongMinRestarts = 4
	lifelongMaxInterval = 5 * time.Minute
	manyRestarts        = 10
	manyMaxInterval     = 2 * time.Minute
)

// requestedLoopOf finds a task that is restarted at a high rate without failing.
func (d *diagnosis) requestedLoopOf(a *cluster.Alloc) (failureLoop, bool) {
	if !isActive(a) {
		return failureLoop{}, false
	}
	for _, t := range a.Tasks {
		if t.Restarts < lifelongMinRestarts || t.State == cluster.TaskDead || d.age(t.LastRestart) > loopWindow {
			continue
		}
		requests := restartRequestsOf(t)
		if len(requests) < 2 {
			continue
		}
		loop := failureLoop{alloc: a, task: t, since: requests[0].Time, request: requests[len(requests)-1]}
		for i := 1; i < len(requests); i++ {
			loop.longestRun = max(loop.longestRun, requests[i].Time.Sub(requests[i-1].Time))
		}
		averageInterval := t.LastRestart.Sub(a.Created) / time.Duration(t.Restarts)
		if max(averageInterval, loop.longestRun) <= lifelongMaxInterval {
			if averageInterval <= 2*loop.longestRun {
				loop.since = d.firstRestartRequestAt(a, t)
			}
			return loop, true
		}
		if t.Restarts >= manyRestarts && loop.longestRun <= manyMaxInterval {
			return loop, true
		}
	}
	return failureLoop{}, false
}

// firstRestartRequestAt is when the allocation was placed, unless history has every request.
func (d *diagnosis) firstRestartRequestAt(a *cluster.Alloc, t cluster.Task) time.Time {
	recorded := restartRequestsOf(d.snap.WithEarlierEvents(a, t))
	if len(recorded) < t.Restarts {
		return a.Created
	}
	return recorded[0].Time
}

// restartRequestsOf lists the events in which something other than a check asked for a restart.
func restartRequestsOf(t cluster.Task) []cluster.TaskEvent {
	var requests []cluster.TaskEvent
	for i, e := range t.Events {
		if _, hasFailed := t.FailureAt(i); e.Type == cluster.TaskRestartSignaled && !hasFailed {
			requests = append(requests, e)
		}
	}
	return requests
}

// explainRequestedLoop says who asks for the restarts, and returns that in a few words.
func (d *diagnosis) explainRequestedLoop(f *Finding, loop failureLoop) string {
	a := loop.alloc
	task := loop.task.Name
	message := loop.request.Message
	f.addCause(0, "task %s of %s on %s has restarted %s, lately every %s or less", task, a.QualifiedName(), a.NodeLabel(),
		human.Count(loop.task.Restarts, "time"), human.Duration(max(time.Second, loop.longestRun)))
	f.addCause(1, "it did not fail; the last restart was asked for %s: %s",
		d.agoText(loop.request.Time), cluster.ShortenError(message, cluster.MaxErrorLength))
	switch {
	case strings.HasPrefix(message, "Template"):
		spec, _ := d.snap.SpecOf(a)
		if taskSpec, _ := spec.Task(task); len(taskSpec.RestartingTemplates) > 0 {
			f.addCause(1, `change_mode is "restart" for the template of %s, so each new value restarts the task`,
				listText(taskSpec.RestartingTemplates))
		}
		f.Fix = allocStatusFix(a, `keep the template's value steady, or set its change_mode to "signal" or "noop"`)
		return "its template keeps changing"
	case strings.HasPrefix(message, "Vault"):
		f.Fix = allocStatusFix(a, `give its Vault token a longer life, or set the vault block's change_mode to "signal" or "noop"`)
		return "its Vault token keeps changing"
	}
	f.Fix = allocStatusFix(a, "find who or what restarts task "+task+", and stop that")
	return "restarted on request"
}
