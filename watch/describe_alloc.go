package watch

import (
	"slices"
	"strings"

	"drover/cluster"
)

func allocEvent(a *cluster.Alloc, text string) cluster.Event {
	return cluster.Event{
		Time:     a.Modified,
		Subject:  a.Subject(),
		Job:      a.Job(),
		NodeID:   a.NodeID,
		NodeName: a.NodeName,
		Text:     text,
	}
}

func describeAllocChange(old, a *cluster.Alloc) cluster.Event {
	isNew := old == nil
	if isNew {
		old = &cluster.Alloc{
			Desired: cluster.DesiredRun,
			Client:  cluster.ClientPending,
			Health:  a.Health,
			Migrate: a.Migrate,
		}
	}
	var changes changeList
	if a.Migrate && !old.Migrate && !a.MeantToStop() {
		changes.add("released to move")
	}
	if a.MeantToStop() && !old.MeantToStop() && !a.Terminal() {
		reason := strings.TrimPrefix(strings.TrimPrefix(a.DesiredDescription, "alloc "), "is ")
		changes.add("told to " + string(a.Desired) + colonPrefixed(reason))
	}
	hasRestarted := false
	for _, t := range a.Tasks {
		if before, ok := old.Task(t.Name); ok && t.Restarts > before.Restarts {
			hasRestarted = true
			changes.addRestart(t)
		}
	}
	// An allocation reads pending between restarts and during a shutdown_delay.
	isPendingExplained := a.Client == cluster.ClientPending && (hasRestarted || a.MeantToStop())
	if a.Client != old.Client && !isPendingExplained {
		changes.addClientStatus(a)
	}
	if a.Health != old.Health && a.Health == cluster.Healthy {
		changes.add("healthy")
	} else if a.Health != old.Health && a.Health == cluster.Unhealthy {
		changes.addProblem("unhealthy")
	}
	if isNew && len(changes.phrases) == 0 {
		changes.add("placed")
	}
	event := allocEvent(a, changes.text())
	event.Trouble = changes.hasProblem
	return event
}

func (c *changeList) addRestart(t cluster.Task) {
	reason, isFailure := restartReason(t)
	c.add(t.Name + " restarts (" + reason + ")")
	c.hasProblem = c.hasProblem || isFailure
}

func (c *changeList) addClientStatus(a *cluster.Alloc) {
	switch {
	case a.Client == cluster.ClientFailed:
		c.addProblem("failed" + colonPrefixed(failureReason(a)))
	case a.Client == cluster.ClientComplete && a.MeantToStop():
		c.add("stopped")
	case a.Client == cluster.ClientLost || a.Client == cluster.ClientUnknown:
		c.addProblem(string(a.Client) + ": its node does not answer")
	default:
		c.add(string(a.Client))
	}
}

// failureReason names the task that made an allocation fail, and how.
func failureReason(a *cluster.Alloc) string {
	failure, ok := a.LastFailure()
	if !ok {
		return ""
	}
	return failure.Task.Name + ", " + failure.Detail()
}

// restartReason says reason a task last restarted, and whether that was a failure.
func restartReason(t cluster.Task) (reason string, isFailure bool) {
	for i, e := range slices.Backward(t.Events) {
		if e.Type != cluster.TaskRestarting {
			continue
		}
		if failure, ok := t.RestartCause(i); ok {
			return failure.Detail(), true
		}
		if _, ok := t.Last(cluster.TaskRestartSignaled); ok {
			return "on request", false
		}
		break
	}
	return "no reason given", true
}
