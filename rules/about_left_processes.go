package rules

import (
	"regexp"
	"strings"

	"drover/cluster"
)

// portInUse matches how programs and Docker say that they cannot bind a port.
var portInUse = regexp.MustCompile(`(?i)address (already )?in use|EADDRINUSE|port is already allocated|port \d+ (is|was) already in use`)

// adviseOnLeftProcess covers a process on the node that Nomad does not know of: one that
// holds the task's port, or the task's own after its executor has died.
func (d *diagnosis) adviseOnLeftProcess(a *cluster.Alloc, failure cluster.Failure) settingAdvice {
	node := a.NodeLabel()
	name := failure.Task.Name
	if isExecutorDeath(failure.Event) {
		return settingAdvice{
			summary:      "its executor died",
			cause:        "the executor of task " + name + " died, and the task's own process may still run on " + node,
			change:       "end what is left of task " + name + " on " + node + ", and look there for what killed its executor",
			isOutsideJob: true,
		}
	}
	said := failure.Event.Message
	if log := cluster.TaskLogTable.Get(d.snap, cluster.TaskLogKeyOf(a, failure)); log != nil {
		said += " " + log.Line
	}
	if !portInUse.MatchString(said) {
		return settingAdvice{}
	}
	advice := settingAdvice{
		summary:      "it found its port in use",
		cause:        "another process on " + node + " holds its port; Nomad knows only of the ports in network blocks",
		change:       "end the process that holds its port on " + node + ", or give the task another port",
		isOutsideJob: true,
	}
	if death, ok := d.executorDeathOnNode(a, name); ok {
		advice.cause = "its executor on " + node + " died " + d.agoText(death.Time) + ", so the process from before may still hold the port"
		advice.change = "end the old process of task " + name + " on " + node + ", which holds its port"
	}
	return advice
}

// isExecutorDeath reports whether Nomad lost a task's executor, and so never saw the task exit.
func isExecutorDeath(e cluster.TaskEvent) bool {
	return e.Type == cluster.TaskTerminated && strings.Contains(e.Message, "executor: error waiting on process")
}

// executorDeathOnNode looks at a task in each of its job's allocations on the node of a.
func (d *diagnosis) executorDeathOnNode(a *cluster.Alloc, name string) (cluster.TaskEvent, bool) {
	for _, other := range d.snap.JobAllocs(a.JobKey()) {
		if other.NodeID != a.NodeID {
			continue
		}
		task, _ := other.Task(name)
		for _, e := range task.Events {
			if isExecutorDeath(e) {
				return e, true
			}
		}
	}
	return cluster.TaskEvent{}, false
}
