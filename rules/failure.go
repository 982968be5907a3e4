package rules

import (
	"strconv"
	"strings"

	"drover/cluster"
)

// isFailure reports whether an event tells of something going wrong.
func isFailure(e cluster.TaskEvent) bool {
	switch e.Type {
	case cluster.TaskDriverFailure, cluster.TaskDownloadFailed, cluster.TaskSetupFailure, cluster.TaskFailedValidation, "Task hook failed":
		return true
	case cluster.TaskRestartSignaled:
		return strings.HasPrefix(e.Message, "healthcheck")
	case cluster.TaskKilling:
		return e.FailsTask
	default:
		return false
	}
}

// failureSummary names a failure or an exit in a few words.
func failureSummary(e cluster.TaskEvent) string {
	switch {
	case e.OOM:
		return "out of memory (OOM)"
	case e.Type == cluster.TaskTerminated && e.Signal != 0:
		return "signal " + strconv.Itoa(int(e.Signal))
	case e.Type == cluster.TaskTerminated:
		return "exit " + strconv.Itoa(int(e.ExitCode))
	case e.Type == cluster.TaskRestartSignaled:
		return "failing health check"
	case e.Type == cluster.TaskDownloadFailed:
		return "artifact download failed"
	case e.Type == cluster.TaskKilling:
		what, _, _ := strings.Cut(e.Message, ":")
		return strings.ToLower(clip(what, 24))
	}
	return strings.ToLower(string(e.Type))
}

// failureDetail is the summary and whatever Nomad adds to it.
func failureDetail(e cluster.TaskEvent) string {
	switch {
	case e.Type == cluster.TaskTerminated && (e.OOM || e.Signal != 0):
		return failureSummary(e) + ", exit " + strconv.Itoa(int(e.ExitCode))
	case e.Type == cluster.TaskTerminated || e.Message == "":
		return failureSummary(e)
	case e.Type == cluster.TaskKilling:
		return clip(e.Message, 240)
	}
	return failureSummary(e) + ": " + clip(e.Message, 240)
}

// lastFailure finds the task that brought an allocation down, and the event that
// says how. The other tasks were only killed along with it.
func lastFailure(a *cluster.Alloc) (task string, why cluster.TaskEvent, ok bool) {
	for _, t := range a.Tasks {
		if ok && !t.Failed {
			continue
		}
		var cause cluster.TaskEvent
		for _, e := range t.Events {
			switch {
			case e.Type == cluster.TaskStarted:
				cause = cluster.TaskEvent{}
			case isFailure(e), e.Type == cluster.TaskTerminated && cause.Type == "":
				cause = e
			}
		}
		if cause.Type != "" {
			if task, why, ok = t.Name, cause, true; t.Failed {
				break
			}
		}
	}
	return task, why, ok
}

// fate says how a terminal allocation ended: "failed on c1 4m ago: exit 78".
func (d *diagnosis) fate(a *cluster.Alloc) string {
	where := " on " + nodeName(a) + " " + d.ago(endedAt(a))
	task, why, known := lastFailure(a)
	switch {
	case a.Client == cluster.ClientLost || a.Client == cluster.ClientUnknown:
		return "was lost" + where
	case a.Client == cluster.ClientFailed && known:
		return "failed" + where + ", task " + task + ": " + failureDetail(why)
	case a.Client == cluster.ClientFailed:
		return "failed" + where + ": " + clip(a.ClientDescription, 160)
	case a.MeantToStop():
		return "was stopped" + where + ": " + d.stopReason(a)
	}
	return "ended by itself" + where
}
