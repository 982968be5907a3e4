package rules

import (
	"slices"

	"drover/cluster"
)

// isPulling reports whether a task's driver is still fetching its image. A stop does not
// interrupt that.
func isPulling(t cluster.Task) bool {
	if t.State != cluster.TaskPending {
		return false
	}
	for _, e := range slices.Backward(t.Events) {
		if e.Type != cluster.TaskKilling && e.Type != cluster.TaskUnhealthy {
			return e.Type == cluster.TaskDriver && isPullMessage(e.Message)
		}
	}
	return false
}

// setFromPull makes the stop wait for a task that is pulling its image, unless it waits
// for a process too. The driver's own timeout ends a pull, so it is never overdue.
func (s *Stop) setFromPull(a *cluster.Alloc, spec *cluster.Group) {
	isBeingKilled := func(t cluster.Task) bool {
		_, hasKillingEvent := killingEventOf(t, s.Since)
		return t.State == cluster.TaskRunning && hasKillingEvent
	}
	i := slices.IndexFunc(a.Tasks, isPulling)
	if i < 0 || s.Phase == StopGroupDelay || slices.ContainsFunc(a.Tasks, isBeingKilled) {
		return
	}
	task, _ := spec.Task(a.Tasks[i].Name)
	*s = Stop{Phase: StopPulling, Task: a.Tasks[i].Name, Since: s.Since, image: task.Image}
}

// describePull says what a stop in the phase StopPulling waits for.
func describePull(stop Stop) string {
	image := "its image"
	if stop.image != "" {
		image = "the image " + cluster.ShortenError(stop.image, cluster.MaxErrorLength)
	}
	return "task " + stop.Task + " is still pulling " + image + ", which Nomad cannot interrupt; there is no process to kill"
}

func awaitPullFix(a *cluster.Alloc) Fix {
	return allocStatusFix(a, "wait for the pull to end or time out (5m by default), or restore the registry")
}
