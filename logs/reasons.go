package logs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"drover/cluster"
	"drover/nomad"
)

// WhyUnreadable says in a sentence why something cannot be had from an
// allocation's node. What is its name in the plural, such as "logs".
func WhyUnreadable(snap *cluster.Snapshot, a *cluster.Alloc, what string, err error) string {
	node := snap.Node(a.NodeID)
	switch {
	case nomad.IsDenied(err) && what == "logs":
		return "This token may not read logs: it lacks read-logs in namespace " + a.Namespace + "."
	case errors.Is(err, nomad.ErrCollected):
		return "Nomad has garbage-collected this allocation, so its " + what + " are gone."
	case hasNoLogFile(err):
		return "Its node has no log of this task, as when its job sets logs { disabled = true }."
	case node.IsDown():
		return "Node " + a.NodeName + " is " + string(node.Status) + ", and only it has the " + what + "."
	case errors.Is(err, nomad.ErrNodeUnreachable):
		return "The servers cannot reach node " + a.NodeName + ", and only it has the " + what + "."
	}
	return "Cannot read the " + what + ": " + err.Error()
}

// hasNoLogFile reports whether the node has the allocation, but no log of the task.
func hasNoLogFile(err error) bool {
	e, ok := errors.AsType[*nomad.Error](err)
	return ok && strings.Contains(e.Body, "log entry for task")
}

// whyNotStarted explains why a task has no logs yet.
func whyNotStarted(a *cluster.Alloc, name string) string {
	if !a.TasksKnown {
		return "drover is still loading its tasks."
	}
	task, _ := a.Task(name)
	if a.IsTerminal() {
		return "Task " + name + " never started, so it has no logs." + quoteLastEvent(task)
	}
	return "Task " + name + " has not started, so it has no logs yet." + quoteLastEvent(task)
}

// quoteLastEvent gives the task's failure, or else its last event, as a further sentence.
func quoteLastEvent(task cluster.Task) string {
	if failure, failed := task.LastFailure(); failed {
		return " Nomad says: " + failure.Event.Message
	}
	if n := len(task.Events); n > 0 && task.Events[n-1].Type != cluster.TaskReceived {
		return " Nomad says: " + task.Events[n-1].Message
	}
	return ""
}

// prefixLabels puts in front of a reason which tasks it is about.
func prefixLabels(labels []string, reason string) string {
	first := slices.Min(labels)
	switch {
	case first == "":
		return reason
	case len(labels) == 1:
		return first + ": " + reason
	default:
		return fmt.Sprintf("%s and %d more: %s", first, len(labels)-1, reason)
	}
}

// Unchecked says that the log of one of a job's failed tasks could not be read.
func Unchecked(job cluster.JobKey, err error) cluster.Unchecked {
	u := cluster.Unchecked{What: cluster.UncheckedLogs, Why: err.Error(), Cure: "try nomad alloc logs"}
	switch {
	case nomad.IsDenied(err):
		u.Why = "the token lacks read-logs"
		u.Cure = "grant read-logs in namespace " + job.Namespace
	case errors.Is(err, nomad.ErrNodeUnreachable):
		u.Why = "the servers cannot reach a node of job " + job.String()
		u.Cure = "bring the node back"
	case hasNoLogFile(err):
		u.Why = "Nomad keeps no log of a task of job " + job.String() + ", as when its logs are disabled"
		u.Cure = "look where its driver sends its output, or set disabled = false in its logs block"
	case errors.Is(err, context.DeadlineExceeded):
		u.Why = "a node of job " + job.String() + " did not answer in time"
		u.Cure = "look at the node's agent"
	}
	u.Why = cluster.Clean(u.Why)
	u.Cure = cluster.Clean(u.Cure)
	return u
}
