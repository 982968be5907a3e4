package cluster

import (
	"slices"
	"time"

	"drover/human"
)

// driverReportDelay is how long a driver may read healthy after its daemon has died.
// A node tests it every 30 s, and reports in batches.
const driverReportDelay = 45 * time.Second

// hasDaemon reports whether a driver may leave its tasks to another program, such as
// dockerd. When that dies, Nomad takes the tasks for ended, and they run on.
func hasDaemon(driver string) bool {
	return !slices.Contains([]string{"exec", "exec2", "raw_exec", "java", "qemu"}, driver)
}

func (s *Snapshot) judgeDrivers(node *Node, now time.Time) *PowerOffVerdict {
	for _, driver := range node.Drivers {
		if driver.Healthy {
			continue
		}
		// After a restart of the agent, a dead daemon reads as not detected.
		if driver.Detected && hasDaemon(driver.Name) || s.hasRunTaskOf(node, driver.Name) {
			return mayBeSafe(BlockedByDriver, "its "+driver.Name+" driver is unhealthy, so Nomad cannot see whether its tasks have ended")
		}
	}
	for _, a := range s.NodeAllocs(node.ID) {
		spec, _ := s.SpecOf(a)
		for _, task := range a.Tasks {
			taskSpec, isKnown := spec.Task(task.Name)
			isMeantToStay := isKnown && !a.JobType.IsBatch() && !taskSpec.Role.IsOneShot()
			clearsAt := task.unaskedCleanExit().Add(driverReportDelay)
			if isMeantToStay && hasDaemon(taskSpec.Driver) && now.Before(clearsAt) {
				verdict := mayBeSafe(BlockedByDriver, a.QualifiedName()+" ended unasked, as it would if the daemon behind "+
					taskSpec.Driver+" had died; Nomad would notice that within "+human.Duration(driverReportDelay))
				verdict.ClearsAt = clearsAt
				return verdict
			}
		}
	}
	return nil
}

func (s *Snapshot) hasRunTaskOf(node *Node, driver string) bool {
	return slices.ContainsFunc(s.NodeAllocs(node.ID), func(a *Alloc) bool {
		spec, _ := s.SpecOf(a)
		return slices.ContainsFunc(a.Tasks, func(task Task) bool {
			taskSpec, _ := spec.Task(task.Name)
			return task.HasStarted() && taskSpec.Driver == driver
		})
	})
}

// unaskedCleanExit is when the task's last run ended with code 0 though nobody had
// told it to stop, or zero. That is how Nomad records the loss of a container's daemon.
func (t Task) unaskedCleanExit() time.Time {
	exit, hasExited := t.LastEvent(TaskTerminated)
	if !hasExited || exit.ExitCode != 0 || exit.Signal != 0 || exit.Time.Before(t.StartedAt) {
		return time.Time{}
	}
	wasAsked := slices.ContainsFunc(t.Events, func(e TaskEvent) bool {
		isRequest := e.Type == TaskKilling || e.Type == TaskRestartSignaled || e.Type == TaskSignaling
		return isRequest && e.Time.After(t.StartedAt) && !e.Time.After(exit.Time)
	})
	if wasAsked {
		return time.Time{}
	}
	return exit.Time
}
