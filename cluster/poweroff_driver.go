package cluster

import (
	"slices"
	"strings"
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
			exitedAt, how := task.doubtfulExit(isMeantToStay)
			clearsAt := exitedAt.Add(driverReportDelay)
			if hasDaemon(taskSpec.Driver) && now.Before(clearsAt) {
				verdict := mayBeSafe(BlockedByDriver, a.QualifiedName()+" ended "+how+", as it would if the daemon behind "+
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

// doubtfulExit is when and how the task's last run ended, if that looks like the loss of
// its container's daemon; or else zero. Nomad records such a loss as an exit with code 0,
// also in the middle of a stop, and adds the driver's error where there is one.
func (t Task) doubtfulExit(isMeantToStay bool) (at time.Time, how string) {
	exit, hasExited := t.LastEvent(TaskTerminated)
	if !hasExited || exit.ExitCode != 0 || exit.Signal != 0 || exit.OOM || exit.Time.Before(t.StartedAt) {
		return time.Time{}, ""
	}
	if strings.Contains(exit.Message, "Exit Message:") {
		return exit.Time, "with an error and no exit code"
	}
	wasAsked := slices.ContainsFunc(t.Events, func(e TaskEvent) bool {
		isRequest := e.Type == TaskKilling || e.Type == TaskRestartSignaled || e.Type == TaskSignaling
		return isRequest && e.Time.After(t.StartedAt) && !e.Time.After(exit.Time)
	})
	if wasAsked || !isMeantToStay {
		return time.Time{}, ""
	}
	return exit.Time, "unasked"
}
