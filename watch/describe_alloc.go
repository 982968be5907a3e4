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
		Job:      a.JobKey(),
		NodeID:   a.NodeID,
		NodeName: a.NodeName,
		Text:     text,
	}
}

func describeAllocChange(old, a *cluster.Alloc) cluster.Event {
	isNew := old == nil
	if isNew {
		old = &cluster.Alloc{
			DesiredStatus: cluster.DesiredRun,
			ClientStatus:  cluster.ClientPending,
			Health:        a.Health,
			ShouldMigrate: a.ShouldMigrate,
		}
	}
	var changes changeList
	if a.ShouldMigrate && !old.ShouldMigrate && !a.IsMeantToStop() {
		changes.add("migrating")
	}
	if a.IsMeantToStop() && !old.IsMeantToStop() && !a.IsTerminal() {
		reason := strings.TrimPrefix(strings.TrimPrefix(a.DesiredDescription, "alloc "), "is ")
		changes.add("told to " + string(a.DesiredStatus) + colonPrefixed(reason))
	}
	hasRestarted := false
	for _, t := range a.Tasks {
		if before, ok := old.Task(t.Name); ok && t.Restarts > before.Restarts {
			hasRestarted = true
			changes.addRestart(t)
		}
	}
	// An allocation reads pending between restarts and during a shutdown_delay.
	isPendingExplained := a.ClientStatus == cluster.ClientPending && (hasRestarted || a.IsMeantToStop())
	if a.ClientStatus != old.ClientStatus && !isPendingExplained {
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
	event.IsProblem = changes.hasProblem
	return event
}

func (c *changeList) addRestart(t cluster.Task) {
	reason, isFailure := restartReason(t)
	c.add(t.Name + " restarts (" + reason + ")")
	c.hasProblem = c.hasProblem || isFailure
}

func (c *changeList) addClientStatus(a *cluster.Alloc) {
	switch {
	case a.ClientStatus == cluster.ClientFailed:
		c.addProblem("failed" + colonPrefixed(failureReason(a)))
	case a.ClientStatus == cluster.ClientComplete && a.IsMeantToStop():
		c.add("stopped")
	case a.ClientStatus == cluster.ClientLost || a.ClientStatus == cluster.ClientUnknown:
		c.addProblem(string(a.ClientStatus) + ": its node does not answer")
	default:
		c.add(string(a.ClientStatus))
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

// restartReason says why a task last restarted, and whether that was a failure.
func restartReason(t cluster.Task) (reason string, isFailure bool) {
	for i, e := range slices.Backward(t.Events) {
		if e.Type != cluster.TaskRestarting {
			continue
		}
		if failure, ok := t.RestartCause(i); ok {
			return failure.Detail(), true
		}
		if _, ok := t.LastEvent(cluster.TaskRestartSignaled); ok {
			return "on request", false
		}
		break
	}
	return "no reason given", true
}
