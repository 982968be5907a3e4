package rules

import (
	"fmt"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

const (
	// maxTaskEvents is how many events Nomad keeps of a task.
	maxTaskEvents = 10
	// normalStartTime is how long an allocation may be pending for no known reason
	// before that is reported, even as info.
	normalStartTime = 15 * time.Second
	// shortLifetime is how soon after its placement a copy must fail to count as
	// never having worked.
	shortLifetime = 2 * time.Minute
)

// isActive reports whether the client status is running or pending.
func isActive(a *cluster.Alloc) bool {
	return a.ClientStatus == cluster.ClientRunning || a.ClientStatus == cluster.ClientPending
}

// isLostOrUnknown reports whether the allocation's node went down or disconnected.
func isLostOrUnknown(a *cluster.Alloc) bool {
	return a.ClientStatus == cluster.ClientLost || a.ClientStatus == cluster.ClientUnknown
}

// countsAsRunning reports whether an allocation is one of its group's running copies.
func (d *diagnosis) countsAsRunning(a *cluster.Alloc) bool {
	return !a.IsMeantToStop() && isActive(a) && !d.hasUnstartedMainTask(a)
}

// hasUnstartedMainTask reports whether a main task is known never to have started.
// An allocation reads running as soon as a prestart task or a sidecar does. A paused
// one is not meant to start.
func (d *diagnosis) hasUnstartedMainTask(a *cluster.Alloc) bool {
	if !a.TasksKnown || a.HasPausedTask() {
		return false
	}
	if !a.IsLive() {
		return true
	}
	for i := range a.Tasks {
		t := &a.Tasks[i]
		if !t.StartedAt.IsZero() || t.State != cluster.TaskPending {
			continue
		}
		spec, _ := d.snap.SpecOf(a)
		if task, _ := spec.Task(t.Name); task.Role == cluster.RoleMain {
			return true
		}
	}
	return false
}

func failedSoonAfterPlacement(a *cluster.Alloc) bool {
	return a.ClientStatus == cluster.ClientFailed && endedAt(a).Sub(a.Created) < shortLifetime
}

// startedAt is when an allocation's first task started, as far as restarts have
// not erased that.
func startedAt(a *cluster.Alloc) time.Time {
	var start time.Time
	for i := range a.Tasks {
		if t := &a.Tasks[i]; t.Restarts == 0 {
			start = earlier(start, t.StartedAt)
		}
	}
	return firstNonZero(start, a.Created)
}

// endedAt is when a terminal allocation ended. Its ModifyTime may be much later.
func endedAt(a *cluster.Alloc) time.Time {
	var end time.Time
	if a.HasEnded() {
		for i := range a.Tasks {
			end = later(end, a.Tasks[i].FinishedAt)
		}
	}
	return firstNonZero(end, a.Modified)
}

// compareGroupAndName is the order of Snapshot.JobAllocs, up to the name.
func compareGroupAndName(x, y *cluster.Alloc) int {
	switch {
	case x.Group != y.Group:
		return strings.Compare(x.Group, y.Group)
	case len(x.Name) != len(y.Name):
		return len(x.Name) - len(y.Name)
	}
	return strings.Compare(x.Name, y.Name)
}

// describeEnd says how a terminal allocation ended: "failed on c1 4m ago, task main: exit 78".
func (d *diagnosis) describeEnd(a *cluster.Alloc) string {
	whereAndWhen := " on " + a.NodeLabel() + " " + d.agoText(endedAt(a))
	switch {
	case a.ClientStatus == cluster.ClientUnknown:
		return "went out of reach" + whereAndWhen
	case a.ClientStatus == cluster.ClientLost:
		return "was lost" + whereAndWhen
	case a.ClientStatus == cluster.ClientFailed:
		if failure, ok := a.LastFailure(); ok {
			return "failed" + whereAndWhen + ", task " + failure.Task.Name + ": " + failure.Detail()
		}
		return "failed" + whereAndWhen + ": " + cluster.ShortenError(a.ClientDescription, cluster.MaxErrorLength)
	case a.HasTimedOut():
		return "was killed at its max_run_duration" + whereAndWhen
	case a.IsMeantToStop():
		return "was stopped" + whereAndWhen + ": " + d.stopReason(a)
	}
	return "ended by itself" + whereAndWhen
}

// unhealthyFailure finds a failure that keeps an allocation from being healthy. That of
// a prestart task that has since succeeded does not.
func (d *diagnosis) unhealthyFailure(a *cluster.Alloc) (cluster.Failure, bool) {
	failure, ok := a.LastFailure()
	hasSucceededSince := failure.Task.State == cluster.TaskDead && !failure.Task.Failed && !a.IsTerminal()
	return failure, ok && failure.IsCurrent(d.now) && !hasSucceededSince
}

// missedDeadlineByCheck reports whether an allocation was judged unhealthy although its
// tasks had run for min_healthy_time. Nomad's own message blames that setting even then.
func (d *diagnosis) missedDeadlineByCheck(a *cluster.Alloc) bool {
	spec, _ := d.snap.SpecOf(a)
	if _, hasFailed := d.unhealthyFailure(a); hasFailed || a.Health != cluster.Unhealthy || spec == nil || !spec.HasChecks() {
		return false
	}
	start := lastStartedAt(a, spec)
	return !start.IsZero() && a.HealthAt.Sub(start) > spec.Update.MinHealthyTime
}

// describeVerdict says why Nomad judged an allocation unhealthy, after a colon. It is
// empty if that is unknown.
func (d *diagnosis) describeVerdict(a *cluster.Alloc) string {
	if d.missedDeadlineByCheck(a) {
		spec, _ := d.snap.SpecOf(a)
		return ": its tasks ran, but a check had not passed by its healthy_deadline of " + human.Duration(healthyDeadlineOf(spec))
	}
	for _, t := range a.Tasks {
		if verdict, ok := t.LastEvent(cluster.TaskUnhealthy); ok {
			return ": " + cluster.ShortenError(verdict.Message, cluster.MaxErrorLength)
		}
	}
	return ""
}

// describeHealth says why an allocation does not count as healthy.
func (d *diagnosis) describeHealth(a *cluster.Alloc, minHealthyTime time.Duration) string {
	if a.ClientStatus == cluster.ClientFailed || isLostOrUnknown(a) {
		return d.describeEnd(a)
	}
	node := a.NodeLabel()
	if failure, ok := d.unhealthyFailure(a); ok {
		return fmt.Sprintf("is not healthy on %s: task %s failed %s with %s",
			node, failure.Task.Name, d.agoText(failure.Event.Time), failure.Detail())
	}
	if check := d.snap.Serving(a).FailingCheck; check != nil {
		return "has run on " + node + " for " + d.ageText(startedAt(a)) + ", but " + describeCheck(check)
	}
	if a.Health == cluster.Unhealthy {
		return "is unhealthy on " + node + d.describeVerdict(a)
	}
	if !a.IsLive() {
		return "has not started on " + node
	}
	uptime := d.age(startedAt(a))
	hasRun := "has run on " + node + " for " + human.Duration(uptime)
	if uptime <= minHealthyTime {
		return hasRun + " of its min_healthy_time of " + human.Duration(minHealthyTime)
	}
	return hasRun + " and is not healthy yet: if it has a health check, that may be failing"
}
